//! Inlines the aliases of attributes and types, such as `#map1` and `!weights`, so that an
//! operation can be read alone.

use std::collections::HashMap;

use super::lexer;

/// The most text that is inlined in one statement. Those that matter need a fraction of it.
const GROWTH_LIMIT: usize = 4096;

const SIGILS: [char; 2] = ['#', '!'];

/// Each by its name, with its sigil.
#[derive(Default)]
pub(super) struct Aliases(HashMap<String, String>);

impl Aliases {
    /// Remembers the alias, and says whether the statement defines one.
    pub fn record(&mut self, text: &str) -> bool {
        let definition = text.split_once('=').filter(|_| text.trim_start().starts_with(SIGILS));
        let Some((name, value)) = definition else { return false };
        // Older releases wrote `!name = type ...`.
        let value = self.inlined(value.trim_start().trim_start_matches("type "));
        let value = Vec::from_iter(value.split_whitespace()).join(" ");
        if value.len() <= GROWTH_LIMIT && !value.starts_with("loc(") {
            self.0.insert(name.trim().to_owned(), value);
        }
        true
    }

    /// The text with the values in place of their names.
    pub fn inlined(&self, text: &str) -> String {
        let (mut inlined, mut rest) = (String::new(), text);
        while let Some(at) = rest.find(SIGILS) {
            let (before, after) = rest.split_at(at);
            let (name, after) = after.split_at(1 + lexer::name(&after[1..]).len());
            let has_room = inlined.len() <= text.len() - rest.len() + GROWTH_LIMIT;
            inlined.extend([
                before,
                self.0.get(name).filter(|_| has_room).map_or(name, String::as_str),
            ]);
            rest = after;
        }
        inlined + rest
    }
}
