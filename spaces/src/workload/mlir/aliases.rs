//! Inlines attribute aliases for affine maps, such as `#map1`, so that an operation can be read
//! alone.

use std::collections::HashMap;

use super::statement::names;

/// The most aliases that are inlined in one operation; those that matter have fewer. With
/// [`LENGTH_LIMIT`], it bounds the growth of the text.
const USE_LIMIT: usize = 8;

const LENGTH_LIMIT: usize = 512;

#[derive(Default)]
pub(super) struct Aliases(HashMap<String, String>);

impl Aliases {
    /// Remembers the alias, if this statement defines one.
    pub fn record(&mut self, text: &str) {
        let alias = text.trim_start().strip_prefix('#').and_then(|rest| rest.split_once('='));
        let is_map = |(_, map): &(_, &str)| map.contains("affine_map") && map.len() <= LENGTH_LIMIT;
        if let Some((name, map)) = alias.filter(is_map) {
            self.0.insert(name.trim().to_owned(), map.split_whitespace().collect());
        }
    }

    /// The text with the maps in place of their names.
    pub fn inlined(&self, text: &str) -> String {
        let (mut pieces, mut uses) = (text.split('#'), 0);
        let mut inlined = pieces.next().unwrap_or_default().to_owned();
        for (piece, name) in pieces.zip(names(text, '#')) {
            match self.0.get(name).zip(piece.strip_prefix(name)).filter(|_| uses < USE_LIMIT) {
                Some((map, rest)) => {
                    inlined.extend([map, rest]);
                    uses += 1;
                }
                None => inlined.extend(["#", piece]),
            }
        }
        inlined
    }
}
