//! Finds the calls of our kernels in the text that IREE prints.

use std::collections::{HashMap, HashSet};

const DISPATCH: &str = "flow.dispatch @tilewright::@tilewright.";
const CONSTANTS: [&str; 3] = ["arith.constant", "flow.tensor.constant", "util.global.load"];

/// Each symbol that is called, with the number of its calls whose B is made anew as the model runs.
pub fn iree_calls(text: &str) -> HashMap<String, u64> {
    let mut calls = HashMap::new();
    let (mut ready, mut is_initializer) = (HashSet::new(), false);
    for line in text.lines().map(str::trim) {
        if line.starts_with("util.func") || line.starts_with("util.initializer") {
            (ready, is_initializer) = (HashSet::new(), line.starts_with("util.initializer"));
        }
        let Some((result, operation)) = line.split_once(" = ") else { continue };
        let words =
            Vec::from_iter(operation.split([' ', '(', ',', ')']).filter(|it| !it.is_empty()));
        match (operation.strip_prefix(DISPATCH).and_then(|it| it.split_once('(')), &words[..]) {
            (Some((symbol, _)), [_, _, _, b, ..]) => {
                let is_made_anew = !is_initializer && !ready.contains(b);
                *calls.entry(symbol.to_owned()).or_default() += u64::from(is_made_anew);
            }
            (_, ["flow.tensor.reshape", from, ..]) if ready.contains(from) => {
                ready.extend([result])
            }
            (_, [name, ..]) if CONSTANTS.contains(name) => ready.extend([result]),
            // Sibling regions may give one name to different values.
            _ => _ = ready.remove(result),
        }
    }
    calls
}
