//! Collects a file's functions, each once.
//!
//! With `--mlir-print-ir-after-all`, a file has a *dump* of a function or of the module for each
//! pass. Later passes tile, outline and rename what earlier ones showed. So a function counts as
//! the first dump with its products has it, and nothing counts from the next dump of the whole
//! module on. A dump does not say which module it is of, so a function that is passed over gets a
//! warning if it looks new.

use std::collections::{HashMap, HashSet};

use super::function::{Function, count_once};
use crate::workload::{Cause, findings::Findings};

const PASSED_OVER: &str =
    "left out a function that only later dumps have, as a copy of an earlier one";

#[derive(Default)]
pub(super) struct Functions {
    all: Vec<Function>,
    /// For each name, the place of its function in `all`, and the number of its dump.
    places: HashMap<String, (usize, usize)>,
    /// The signatures so far, and the lines of those that were passed over when they were new.
    signatures: HashSet<String>,
    passed_over: Vec<usize>,
    /// The number of the present dump, from 1.
    dump: usize,
    /// Some function so far has a problem.
    has_problems: bool,
    /// The present dump shows the whole module, though its pass saw one function.
    is_of_function: bool,
    /// A later dump of the whole module has begun, so no more functions count.
    has_ended: bool,
}

/// Whether the line stands above a dump.
pub(super) fn is_header(line: &str) -> bool {
    ["// IR Dump ", "*** IR Dump "].iter().any(|start| line.contains(start))
}

impl Functions {
    pub fn begin_dump(&mut self, header: &str) {
        (self.dump, self.is_of_function) = (self.dump + 1, header.contains("func' operation"));
    }

    pub fn begin_module(&mut self) {
        self.has_ended |= self.dump > 0 && self.has_problems && !self.is_of_function;
    }

    /// Whether an earlier dump has settled the function of this name.
    pub fn is_settled(&self, name: &str) -> bool {
        self.has_ended || self.earlier(name).is_some_and(|at| self.all[at].has_problems())
    }

    /// Notes the signature of a function that has products, at this line.
    pub fn see(&mut self, name: &str, signature: &str, line: usize) {
        if self.signatures.insert(signature.to_owned()) && self.is_settled(name) {
            self.passed_over.push(line);
        }
    }

    pub fn add(&mut self, function: Function) {
        self.has_problems |= function.has_problems();
        let at = self.earlier(&function.name).unwrap_or(self.all.len());
        self.places.insert(function.name.clone(), (at, self.dump));
        match self.all.get_mut(at) {
            // If no dump has a product, the first that skips something says why.
            Some(earlier) if !function.has_problems() && !earlier.operations.is_empty() => {}
            Some(earlier) => *earlier = function,
            None => self.all.push(function),
        }
    }

    fn earlier(&self, name: &str) -> Option<usize> {
        self.places.get(name).filter(|&&(_, dump)| dump < self.dump).map(|&(at, _)| at)
    }

    pub fn report(self, findings: &mut Findings) -> Result<(), Cause> {
        let repeated = repeated(&self.all);
        self.passed_over.iter().for_each(|&line| findings.remark(PASSED_OVER.into(), line, 1));
        for Function { name, operations, remarks, .. } in self.all {
            remarks.into_iter().for_each(|(line, text)| findings.remark(text, line, 1));
            for (line, mut outcome) in operations {
                if let (Ok(translation), true) = (&mut outcome, repeated.contains(&name)) {
                    count_once(translation, "a function that is called more often");
                }
                findings.add("", outcome, line, 1)?;
            }
        }
        Ok(())
    }
}

/// The names of those that are called twice, in a loop, or by another such function.
fn repeated(functions: &[Function]) -> HashSet<String> {
    let callees = HashMap::<_, _>::from_iter(functions.iter().map(|it| (&it.name, &it.callees)));
    let (mut called, mut repeated) = (HashSet::new(), HashSet::new());
    let calls = functions.iter().flat_map(|it| &it.callees);
    let mut pending =
        Vec::from_iter(calls.filter(|(name, is_in_loop)| !called.insert(name) || *is_in_loop));
    while let Some((name, _)) = pending.pop() {
        if repeated.insert(name.clone()) {
            pending.extend(callees.get(name).copied().into_iter().flatten());
        }
    }
    repeated
}
