//! Collects a file's functions, each once.
//!
//! With `--mlir-print-ir-after-all`, a file has a *dump* of a function or of the module for each
//! pass. Later passes tile, outline and rename what earlier ones showed. So a function counts as
//! the first dump with its products has it, and the next dump of the whole module ends the reading.

use std::collections::HashMap;

use super::function::{Function, count_once};
use crate::workload::{Cause, findings::Findings};

#[derive(Default)]
pub(super) struct Functions {
    all: Vec<Function>,
    /// The place of each in `all`, by its name.
    places: HashMap<String, usize>,
    has_dumps: bool,
    has_problems: bool,
    /// The present dump shows the whole module, though its pass saw one function.
    is_of_function: bool,
    pub has_ended: bool,
}

/// Whether the line stands above a dump.
pub(super) fn is_header(line: &str) -> bool {
    ["// IR Dump ", "*** IR Dump "].iter().any(|start| line.contains(start))
}

impl Functions {
    pub fn begin_dump(&mut self, header: &str) {
        (self.has_dumps, self.is_of_function) = (true, header.contains("func' operation"));
    }

    pub fn begin_module(&mut self) {
        self.has_ended |= self.has_dumps && self.has_problems && !self.is_of_function;
    }

    /// Whether an earlier dump has settled the function of this name.
    pub fn is_settled(&self, name: &str) -> bool {
        self.has_ended || self.earlier(name).is_some_and(|at| self.all[at].has_problems())
    }

    pub fn add(&mut self, function: Function) {
        self.has_problems |= function.has_problems();
        match self.earlier(&function.name) {
            // If no dump has a product, the first that skips something says why.
            Some(at) if function.has_problems() || self.all[at].operations.is_empty() => {
                self.all[at] = function
            }
            Some(_) => {}
            None => {
                self.places.insert(function.name.clone(), self.all.len());
                self.all.push(function);
            }
        }
    }

    fn earlier(&self, name: &str) -> Option<usize> {
        self.places.get(name).copied().filter(|_| self.has_dumps)
    }

    pub fn report(self, findings: &mut Findings) -> Result<(), Cause> {
        let mut is_repeated = HashMap::new();
        for (callee, is_in_loop) in self.all.iter().flat_map(|it| it.callees.clone()) {
            is_repeated.entry(callee).and_modify(|it| *it = true).or_insert(is_in_loop);
        }
        for Function { name, operations, remarks, .. } in self.all {
            remarks.into_iter().for_each(|(line, text)| findings.remark(text, line, 1));
            for (line, mut outcome) in operations {
                if let (Ok(translation), Some(true)) = (&mut outcome, is_repeated.get(&name)) {
                    count_once(translation, "a function that is called more often");
                }
                findings.add("", outcome, line, 1)?;
            }
        }
        Ok(())
    }
}
