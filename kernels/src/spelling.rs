//! The error for a name that is not in a known list, with a suggestion if it looks like a typo.

use std::fmt;

/// A name that matches none of the known ones. It prints the likely one, or else all of them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct UnknownName {
    kind: String,
    found: String,
    known: Vec<String>,
}

impl UnknownName {
    /// `kind` says what the name should have been, such as "knob".
    #[doc(hidden)]
    pub fn new(kind: &str, found: &str, known: impl IntoIterator<Item: ToString>) -> Self {
        let known = known.into_iter().map(|name| name.to_string()).collect();
        Self { kind: kind.to_owned(), found: found.chars().take(80).collect(), known }
    }

    /// The known name that was probably meant.
    pub fn likely(&self) -> Option<&str> {
        let found = self.found.to_lowercase();
        let distance = |name: &str| strsim::damerau_levenshtein(&found, &name.to_lowercase());
        let distances = self.known.iter().map(|name| (distance(name), name));
        let (distance, name) = distances.min_by_key(|&(distance, _)| distance)?;
        (distance <= (name.len() + 1) / 4).then_some(name)
    }
}

impl fmt::Display for UnknownName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "unknown {} {:?}", self.kind, self.found)?;
        match self.likely() {
            Some(name) => write!(f, "; did you mean {name}?"),
            None => write!(f, "; expected one of {}", self.known.join(", ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_a_near_name_and_lists_the_rest() {
        let message = |found| UnknownName::new("knob", found, ["tile_m", "hoist"]).to_string();
        assert_eq!(message("tilem"), r#"unknown knob "tilem"; did you mean tile_m?"#);
        assert_eq!(message("x"), r#"unknown knob "x"; expected one of tile_m, hoist"#);
    }
}
