//! A *fleet*: the kernels of one or more targets, behind one set of symbols.
//!
//! Once a [`Fleet`] exists, all its members have one architecture and answer the same problems in
//! the same order, and every symbol is a distinct C identifier. The formats rely on that.

use std::collections::HashSet;

use tilewright_kernels::{
    Architecture, Entry,
    internal::{CpuModel, FleetTarget},
};
use tilewright_spaces::workload::internal::{CPU_CHECK, CPU_CHOICE, is_free_identifier};

use super::{ExportError, convolution};
use crate::{Answer, NamedAnswer, Platform, Source};

/// A target of an export, with its answer for each problem.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Member {
    /// The target.
    pub platform: Platform,
    /// The same names and problems as every other member has, in the same order.
    pub answers: Vec<NamedAnswer>,
}

impl Member {
    /// The answers must be for this platform.
    pub fn new(platform: Platform, answers: Vec<NamedAnswer>) -> Self {
        Self { platform, answers }
    }
}

pub(super) struct Fleet<'a> {
    /// At least one.
    pub members: &'a [Member],
    pub architecture: Architecture,
    pub prefix: &'a str,
    /// The name of each problem's kernel, with the prefix.
    pub symbols: Vec<String>,
}

impl<'a> Fleet<'a> {
    pub fn new(members: &'a [Member], prefix: &'a str) -> Result<Self, ExportError> {
        let first = members.first().ok_or(ExportError::Members)?;
        let isa = first.platform.target.isa;
        for member in members {
            let other = member.platform.target.isa;
            if other.architecture() != isa.architecture() {
                return Err(ExportError::Architectures(isa, other));
            }
            let agrees = |(a, b): (&NamedAnswer, &NamedAnswer)| {
                (&a.name, &a.answer.problem) == (&b.name, &b.answer.problem)
                    && member.platform.isas().any(|isa| isa == a.answer.isa)
            };
            let (answers, firsts) = (&member.answers, &first.answers);
            if answers.len() != firsts.len() || !answers.iter().zip(firsts).all(agrees) {
                return Err(ExportError::Members);
            }
        }
        let symbols = first.answers.iter().map(|named| format!("{prefix}{}", named.name)).collect();
        let fleet = Self { members, architecture: isa.architecture(), prefix, symbols };
        fleet.check_symbols().map(|()| fleet)
    }

    /// A workload's names are valid, but a prefix can spoil them, and a caller can make up others.
    fn check_symbols(&self) -> Result<(), ExportError> {
        let is_word = self.prefix.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || self.prefix.starts_with(|c: char| c.is_ascii_digit()) {
            return Err(ExportError::Prefix(self.prefix.to_owned()));
        }
        let mut taken = HashSet::from([CPU_CHECK, CPU_CHOICE].map(|s| self.prefix.to_owned() + s));
        for (symbol, named) in self.symbols.iter().zip(&self.members[0].answers) {
            for entry in Entry::of(&named.answer.problem) {
                let symbol = format!("{symbol}{}", entry.suffix());
                if !is_free_identifier(&symbol) {
                    return Err(ExportError::Reserved(symbol));
                }
                if let Some(symbol) = taken.replace(symbol) {
                    return Err(ExportError::Collision(symbol));
                }
            }
        }
        Ok(())
    }

    /// Each member's answer for one problem.
    pub fn answers(&self, problem: usize) -> Vec<&'a Answer> {
        self.members.iter().map(|member| &member.answers[problem].answer).collect()
    }

    /// What the run-time choice needs to know of each member.
    pub fn targets(&self) -> Vec<FleetTarget> {
        let target = |Member { platform, .. }: &Member| {
            let model = platform.model().map(|machine| CpuModel {
                signature: machine.signature.clone(),
                name: machine.model.clone(),
            });
            FleetTarget { isa: platform.target.isa, model }
        };
        self.members.iter().map(target).collect()
    }

    pub fn names(&self) -> Vec<String> {
        self.members.iter().map(|member| member.platform.to_string()).collect()
    }

    /// What the function that chooses a target returns, with a line for each.
    pub fn choice_purpose(&self) -> String {
        let targets = self.names().into_iter().zip(0..);
        let targets: String = targets.map(|(name, index)| format!("\n  {index}  {name}")).collect();
        format!("The target whose kernels this process uses, or -1 if the CPU fits none.{targets}")
    }

    /// Sentences on one problem: what it computes if it is a convolution, and then for each member
    /// where its config comes from.
    pub fn remarks(&self, problem: usize) -> Vec<String> {
        let answers = self.answers(problem);
        let uses_winograd = answers.iter().any(|answer| answer.config.winograd);
        let conv = answers[0].problem.conv;
        let definition = conv.iter().flat_map(|conv| convolution::definition(conv, uses_winograd));
        let sentence = |(name, answer)| format!("For {name}: {}.", origin(answer));
        definition.chain(self.names().into_iter().zip(answers).map(sentence)).collect()
    }

    pub fn has_convolutions(&self) -> bool {
        self.members[0].answers.iter().any(|named| named.answer.problem.conv.is_some())
    }
}

/// Where a config comes from. It does not say whether the answer was exact or the nearest, since
/// that depends on the exporting host, and the files must not.
fn origin(answer: &Answer) -> String {
    let Some(origin) = &answer.origin else {
        let is_given = answer.source == Source::Given;
        return if is_given { "the config was given" } else { "not tuned; the default config" }
            .into();
    };
    // The name goes into a comment, which it must not be able to end.
    let machine = origin.machine.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    match (origin.problem == answer.problem, answer.stale) {
        (true, false) => format!("tuned on {machine}"),
        (true, true) => format!("tuned on {machine}, with another version of Tilewright"),
        (false, _) => format!("adapted from {}, tuned on {machine}", origin.problem),
    }
}
