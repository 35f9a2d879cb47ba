//! The kernels behind one answer.
//!
//! A session may have another number of threads than was tuned for, and a run other sizes. So a
//! problem has several *versions*: its tuned kernel, that config cut into parts for other numbers
//! of threads, and the same again for a *general* problem, which takes any sizes. All read one
//! packed B.

use std::collections::HashMap;

use tilewright_kernels::{
    Config, Illegal, Knob, Overrides, Problem, Size, complete_config, default_config,
    internal::recut_for_threads,
};

use crate::{
    Answer, ExportError, Member, NamedAnswer, Query, Source,
    export::{fleet::Fleet, native},
};

/// The counts of threads that an answer for one thread is cut for.
const THREADS: [u32; 4] = [1, 2, 8, 32];

/// One kernel of a problem, for every member.
pub(super) struct Version {
    /// Among each member's answers.
    pub index: usize,
    pub threads: u32,
    pub is_general: bool,
}

pub(super) struct Kernels {
    /// With an answer for each version.
    pub members: Vec<Member>,
    /// The tuned ones and then the general ones, each by rising threads.
    pub versions: HashMap<Problem, Vec<Version>>,
}

impl Kernels {
    /// The members answer the same problems in the same order.
    pub fn new(members: &[Member]) -> Result<Self, ExportError> {
        let empty = members.iter().map(|it| Member::new(it.platform.clone(), Vec::new()));
        let mut kernels = Self { members: empty.collect(), versions: HashMap::new() };
        for (at, NamedAnswer { name, answer, .. }) in members[0].answers.iter().enumerate() {
            let own = Vec::from_iter(members.iter().map(|it| it.answers[at].answer.clone()));
            let added = kernels.add_problem(&answer.problem, own);
            added.map_err(|cause| ExportError::General(name.clone(), cause))?;
        }
        Ok(kernels)
    }

    pub fn fleet(&self) -> Result<Fleet<'_>, ExportError> {
        native::fleet(&self.members)
    }

    pub fn problem(&self, version: &Version) -> &Problem {
        &self.members[0].answers[version.index].answer.problem
    }

    /// Leaves the tuned kernels out if no general one can share their packed B.
    fn add_problem(&mut self, problem: &Problem, tuned: Vec<Answer>) -> Result<(), Illegal> {
        let general = general_problem(problem);
        let answer = |(member, tuned)| general_answer(&general, member, tuned);
        let others =
            (general != *problem).then(|| self.members.iter().zip(&tuned).map(answer).collect());
        let others: Option<Vec<Answer>> = others.transpose()?;
        let shares_b =
            |(a, b): (&Answer, &Answer)| a.kernel.packed_b_id() == b.kernel.packed_b_id();
        if others.as_ref().is_none_or(|others| others.iter().zip(&tuned).all(shares_b)) {
            self.add_cuts(problem, &tuned, false)?;
        }
        others.map_or(Ok(()), |others| self.add_cuts(problem, &others, true))
    }

    /// A cut that changes no config is left out.
    fn add_cuts(
        &mut self,
        problem: &Problem,
        answers: &[Answer],
        is_general: bool,
    ) -> Result<(), Illegal> {
        let asked = answers[0].threads;
        let mut previous = Vec::new();
        for threads in if asked == 1 { THREADS.into() } else { vec![1, asked] } {
            let config = |it: &Answer| match threads == asked && !is_general {
                true => it.config.clone(),
                false => recut_for_threads(&it.problem, &it.config, it.isa, threads),
            };
            let configs = Vec::from_iter(answers.iter().map(config));
            if configs != previous {
                let index = self.add_answers(answers, &configs)?;
                self.versions.entry(problem.clone()).or_default().push(Version {
                    index,
                    threads,
                    is_general,
                });
            }
            previous = configs;
        }
        Ok(())
    }

    fn add_answers(&mut self, answers: &[Answer], configs: &[Config]) -> Result<usize, Illegal> {
        let index = self.members[0].answers.len();
        for ((member, original), config) in self.members.iter_mut().zip(answers).zip(configs) {
            let query = Query::new(member.platform.clone());
            let answer =
                query.generated(&original.problem, config.clone(), original.isa, Source::Given)?;
            member.answers.push(NamedAnswer {
                name: format!("k{index}"),
                label: String::new(),
                answer,
            });
        }
        Ok(index)
    }
}

/// The problem for the shapes that the tuned kernel does not take. A static batch becomes calls.
/// A product takes its sizes and leading dimensions as arguments, except those of constant weights.
fn general_problem(problem: &Problem) -> Problem {
    let mut general = problem.clone();
    let open = |size: Size| if size.is_dynamic() { size } else { Size::UNKNOWN };
    if problem.conv.is_some() {
        general.batch = if problem.batch.is_dynamic() { problem.batch } else { 1.into() };
        return general;
    }
    (general.batch, general.m) = (1.into(), open(problem.m));
    (general.stride_a, general.stride_b, general.stride_c) = (None, None, None);
    if problem.trans_a || !problem.const_b {
        general.lda = Some(Problem::DYNAMIC_LD);
    }
    if !problem.const_b {
        (general.n, general.k) = (open(problem.n), open(problem.k));
        (general.ldb, general.ldc) = (general.lda, general.lda);
    }
    general
}

/// The best guess that packs B as the tuned kernel does, or failing that the default.
fn general_answer(problem: &Problem, member: &Member, tuned: &Answer) -> Result<Answer, Illegal> {
    let query =
        Query { platform: member.platform.clone(), threads: tuned.threads, cache: tuned.cache };
    let target = query.target_with(tuned.isa);
    let layout =
        Overrides(Knob::WEIGHT_LAYOUT.into_iter().zip(tuned.config.weight_layout()).collect());
    let completed =
        problem.const_b.then(|| complete_config(problem, &target, &layout.into()).ok()).flatten();
    let same = problem.const_b.then(|| tuned.config.clone());
    let guesses = if problem.conv.is_some() { [same, completed] } else { [completed, same] };
    let answer = |config| query.generated(problem, config, tuned.isa, Source::Default);
    let mut answers = guesses.into_iter().flatten().filter_map(|config| answer(config).ok());
    let sharing = answers.find(|it| it.kernel.packed_b_id() == tuned.kernel.packed_b_id());
    sharing.map_or_else(|| answer(default_config(problem, &target)), Ok)
}
