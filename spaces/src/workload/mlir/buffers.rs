//! Which memrefs are blank at the present statement: all zeros, or uninitialised.
//!
//! Unlike a tensor, a memref changes. So it stops being blank at any statement that may write to it
//! or to another view of its buffer, and where a loop begins. To take a blank C for one that
//! accumulates costs only time, so doubt goes that way.

use std::collections::HashMap;

use super::statement::Statement;

/// Their result has all elements of their operand, and no others.
const WHOLE_VIEWS: [&str; 7] = [
    "memref.cast",
    "memref.memory_space_cast",
    "memref.assume_alignment",
    "memref.collapse_shape",
    "memref.expand_shape",
    "memref.reshape",
    "memref.transpose",
];

const PARTIAL_VIEWS: [&str; 3] = ["memref.subview", "memref.view", "memref.reinterpret_cast"];

const READS: [&str; 4] = ["memref.dim", "memref.load", "affine.load", "vector.transfer_read"];

/// All globals count as views of one buffer, to which any call may write.
const GLOBALS: &str = "@";

/// Deeper regions count as one, which bounds the time of a look-up.
const DEPTH_LIMIT: usize = 64;

#[derive(Default)]
pub(super) struct Buffers {
    /// For each view, its buffer and the first value that had the same elements.
    views: HashMap<String, [String; 2]>,
    /// The regions that are open, outermost first.
    regions: Vec<Region>,
    /// The last statement was a conditional.
    follows_if: bool,
}

struct Region {
    /// For a buffer, the view that was made blank in this region.
    blank: HashMap<String, String>,
    /// It runs at most once, right after what precedes it. So what was blank there still is.
    is_conditional: bool,
}

/// Whether its result is another view of its first operand.
pub(super) fn is_view(operation: &str) -> bool {
    WHOLE_VIEWS.contains(&operation) || PARTIAL_VIEWS.contains(&operation)
}

impl Buffers {
    /// Follows the regions and the calls up to this statement.
    pub fn enter(&mut self, statement: &Statement) {
        let is_conditional = self.follows_if;
        let depth = statement.depth.min(DEPTH_LIMIT);
        self.regions.resize_with(depth + 1, || Region { blank: HashMap::new(), is_conditional });
        let is_label = statement.starts_with('^');
        if is_label || statement.starts_with('}') || statement.depth > DEPTH_LIMIT {
            let is_conditional = self.regions[depth].is_conditional && statement.starts_with('}');
            self.regions[depth] = Region { blank: HashMap::new(), is_conditional };
        }
        if statement.operation().contains("call") {
            self.regions.iter_mut().for_each(|it| drop(it.blank.remove(GLOBALS)));
        }
        self.follows_if = statement.operation().ends_with(".if");
    }

    pub fn is_blank(&self, value: &str) -> bool {
        let [buffer, view] = self.view(value);
        let first = self.regions.iter().rposition(|it| !it.is_conditional).unwrap_or(0);
        let mut blank = self.regions[first..].iter().filter_map(|it| it.blank.get(buffer));
        blank.any(|it| it == view || it == buffer)
    }

    /// `is_blank` says whether the statement writes only zeros, or else gives a blank memref.
    pub fn record(&mut self, statement: &Statement, is_blank: bool) {
        let (name, result) = (statement.operation(), statement.results().next());
        let written = match (name, statement.operands("outs")) {
            _ if is_view(name) => return self.add_view(statement),
            ("memref.get_global", _) if !is_blank => return self.add_global(statement),
            _ if READS.contains(&name) => Vec::new(),
            (_, Some(outputs)) => outputs.into_iter().map(|(value, _)| value).collect(),
            ("memref.copy" | "bufferization.materialize_in_destination", _) => {
                statement.uses().skip(1).collect()
            }
            _ if result.is_some() && is_blank => Vec::from_iter(result),
            _ => statement.uses().chain(result).collect(),
        };
        if let Some(result) = result {
            self.views.remove(result);
        }
        for value in written {
            let [buffer, view] = self.view(value).map(str::to_owned);
            self.regions.iter_mut().for_each(|it| drop(it.blank.remove(&buffer)));
            if let Some(region) = self.regions.last_mut().filter(|_| is_blank) {
                region.blank.insert(buffer, view);
            }
        }
    }

    fn add_global(&mut self, statement: &Statement) {
        let view = [GLOBALS, statement.rest().split(':').next().unwrap_or_default()];
        self.views.extend(statement.results().map(|it| (it.to_owned(), view.map(str::to_owned))));
    }

    fn add_view(&mut self, statement: &Statement) {
        if let Some((result, source)) = statement.results().zip(statement.uses()).next() {
            let [buffer, view] = self.view(source);
            let view = if WHOLE_VIEWS.contains(&statement.operation()) { view } else { result };
            self.views.insert(result.to_owned(), [buffer, view].map(str::to_owned));
        }
    }

    fn view<'a>(&'a self, value: &'a str) -> [&'a str; 2] {
        self.views.get(value).map_or([value; 2], |it| it.each_ref().map(String::as_str))
    }
}
