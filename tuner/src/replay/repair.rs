//! Makes JSON of what Python and Kernel Tuner really write. Text inside strings never changes.

use std::{borrow::Cow, iter};

use crate::quoted::quoted_length;

/// Python writes these without quotes, which JSON does not allow.
const NON_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// The text with quotes around each number that is not finite.
pub(super) fn quote_non_finite(text: &str) -> Cow<'_, str> {
    let is_non_finite = |&(start, token): &(usize, &str)| {
        let is_last = start + token.len() == text.len();
        NON_FINITE.iter().any(|&word| word == token || (is_last && word.starts_with(token)))
    };
    let (mut quoted, mut copied) = (String::new(), 0);
    for (start, token) in tokens(text).filter(is_non_finite) {
        quoted.extend([&text[copied..start], "\"", token, "\""]);
        copied = start + token.len();
    }
    if copied == 0 { text.into() } else { (quoted + &text[copied..]).into() }
}

/// The text up to the last whole entry of its `cache`, and two closing braces. Kernel Tuner appends
/// an entry and a comma for each config, and the braces only if it ends in good order.
pub(super) fn close_cache(text: &str) -> Option<String> {
    let (mut depth, mut is_in_cache, mut end) = (0_usize, false, None);
    for (start, token) in tokens(text) {
        match token {
            "{" | "[" => depth += 1,
            "}" | "]" => depth = depth.checked_sub(1)?,
            _ if depth == 1 && token.starts_with('"') => is_in_cache = token == "\"cache\"",
            _ => {}
        }
        if is_in_cache && depth == 2 && matches!(token, "{" | "}") {
            end = Some(start + 1);
        }
    }
    end.filter(|_| is_in_cache).map(|end| text[..end].to_owned() + "}}")
}

/// Each string, bare word and punctuation mark, with its offset. The last may be cut short.
fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut rest = text;
    iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let ends_word = |byte: u8| byte.is_ascii_whitespace() || b"{}[],:\"".contains(&byte);
        let len = match rest.bytes().next()? {
            b'"' => quoted_length(rest, '"'),
            _ => rest.bytes().position(ends_word).unwrap_or(rest.len()).max(1),
        };
        let (start, token) = (text.len() - rest.len(), &rest[..len]);
        rest = &rest[len..];
        Some((start, token))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::Value as Json;

    use super::*;

    #[test]
    fn only_bare_words_are_quoted() {
        let quoted = quote_non_finite(r#"{"NaN \" NaN\\":[NaN,-Infinity, -1],"é":Infinity}"#);
        assert_eq!(quoted, r#"{"NaN \" NaN\\":["NaN","-Infinity", -1],"é":"Infinity"}"#);
    }

    #[test]
    fn a_cache_may_be_cut_anywhere() {
        let header = r#"{"kernel_name": "cache", "tune_params": {"cache": [1]}, "cache": {"#;
        let entry = |x| format!(r#""{x}": {{"s": "}}\"é", "t": [-1e-3, {{}}], "u": -Infinity}},"#);
        let text = format!("{header}{}{}", entry(1), entry(2));
        for (cut, _) in text.char_indices().skip(1) {
            let open = quote_non_finite(&text[..cut]);
            assert!(serde_json::from_str::<Json>(&open).unwrap_err().is_eof(), "{open}");
            let closed = close_cache(&open).map(|it| serde_json::from_str::<Json>(&it).unwrap());
            let whole = cut.checked_sub(header.len()).map(|it| (it + 1) / entry(1).len());
            assert_eq!(closed.map(|it| it["cache"].as_object().unwrap().len()), whole, "{open}");
        }
    }
}
