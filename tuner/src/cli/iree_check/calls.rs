//! Finds the dispatches of our kernels in the IR that IREE prints after its `flow` phase.

use std::collections::{HashMap, HashSet};

const DISPATCH: &str = "flow.dispatch @tilewright::@tilewright.";
const CONSTANTS: [&str; 3] = ["arith.constant", "flow.tensor.constant", "util.global.load"];

/// The calls of one kernel.
#[derive(Default)]
pub struct Calls {
    pub all: u64,
    /// Those whose B is computed at run time. A constant or a global, a reshape of one, and any call
    /// in an initializer do not count.
    pub with_computed_b: u64,
}

/// Each symbol that is called.
pub fn iree_calls(text: &str) -> HashMap<String, Calls> {
    let mut calls = HashMap::<_, Calls>::new();
    let (mut constants, mut is_initializer) = (HashSet::new(), false);
    for line in text.lines().map(str::trim) {
        if line.starts_with("util.func") || line.starts_with("util.initializer") {
            (constants, is_initializer) = (HashSet::new(), line.starts_with("util.initializer"));
        }
        let Some((result, operation)) = line.split_once(" = ") else { continue };
        let words =
            Vec::from_iter(operation.split([' ', '(', ',', ')']).filter(|it| !it.is_empty()));
        match (operation.strip_prefix(DISPATCH).and_then(|it| it.split_once('(')), &words[..]) {
            (Some((symbol, _)), [_, _, _, b, ..]) => {
                let is_run_time_value = !is_initializer && !constants.contains(b);
                let calls = calls.entry(symbol.to_owned()).or_default();
                calls.all += 1;
                calls.with_computed_b += u64::from(is_run_time_value);
            }
            (_, ["flow.tensor.reshape", from, ..]) if constants.contains(from) => {
                constants.extend([result])
            }
            (_, [name, ..]) if CONSTANTS.contains(name) => constants.extend([result]),
            // Sibling regions may reuse an SSA name for another value.
            _ => _ = constants.remove(result),
        }
    }
    calls
}
