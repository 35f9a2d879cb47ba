//! Decides which of a fleet's targets a CPU should take, as a list of rules for a back end to
//! encode.
//!
//! Like a kernel, the resulting code calls nothing outside itself.

use std::cmp::Reverse;

use crate::{Architecture, Isa, host::parse_signature, isa::Rule};

/// One of the targets that a program can choose among.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FleetTarget {
    /// What a CPU must support.
    pub isa: Isa,
    /// The CPU that it is meant for; `None` for any.
    pub model: Option<CpuModel>,
}

/// What a CPU says about itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CpuModel {
    /// The numbers of its model, such as `25-17`.
    pub signature: String,
    /// The name that the vendor gives it. Only x86 CPUs know theirs.
    pub name: String,
}

/// A function, `int choose(void)`, that returns the index of the target for this CPU, or -1.
///
/// Of the targets that the CPU supports, that is the first with its signature and name, else the
/// first with its signature, else the one with the best instruction set.
pub fn chooser(architecture: Architecture, targets: &[FleetTarget]) -> Vec<u8> {
    architecture.chooser(&rules(architecture, targets))
}

fn rules(architecture: Architecture, targets: &[FleetTarget]) -> Vec<Rule<'_>> {
    // Each with its rank: how exact the match is, the best instruction set, then generic before
    // tuned.
    let mut rules = Vec::new();
    for (FleetTarget { isa, model }, target) in targets.iter().zip(0..) {
        if isa.architecture() != architecture {
            continue;
        }
        let rule = |version, name| Rule { index: target, isa: *isa, version, name };
        if let Some(model) = model
            && let Some(version) = parse_signature(&model.signature)
        {
            rules.push(((0, Reverse(None), false), rule(Some(version), Some(&*model.name))));
            rules.push(((1, Reverse(None), false), rule(Some(version), None)));
        }
        rules.push(((2, Reverse(Some(*isa)), model.is_some()), rule(None, None)));
    }
    rules.sort_by_key(|&(rank, _)| rank);
    rules.into_iter().map(|(_, rule)| rule).collect()
}
