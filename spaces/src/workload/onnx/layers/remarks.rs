//! Collects what a reader leaves out or guesses. Each distinct remark becomes one warning.

use std::collections::BTreeMap;

use crate::workload::{Place, Warning, findings, onnx::proto::Node};

#[derive(Default)]
pub(in super::super) struct Remarks {
    /// Each with its first node and its count.
    all: BTreeMap<String, (String, u64)>,
    /// Some problem has a size that is unknown.
    pub lack_sizes: bool,
}

impl Remarks {
    pub(super) fn add(&mut self, text: String, node: &Node) {
        self.all.entry(text).or_insert_with(|| (node.label().into(), 0)).1 += 1;
    }

    pub(super) fn skip(&mut self, what: String, node: &Node) {
        self.add(format!("{}{what}", findings::SKIPPED), node);
    }

    pub fn warnings(&self, place: &Place) -> impl Iterator<Item = Warning> {
        self.all.iter().map(|(text, &(ref first, count))| {
            let at = if count == 1 { "at" } else { "first at" };
            findings::warning(place, text, count, &format!(", {at} {first}"))
        })
    }
}
