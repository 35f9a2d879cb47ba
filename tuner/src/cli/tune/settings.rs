//! Turns the options into the generator's [`Settings`]. It refuses those that this machine cannot
//! measure, and warns of those that the user is unlikely to mean.

use std::{num::NonZero, thread};

use tilewright_kernels::internal::Blas;
use tilewright_results::CacheMode;
use tilewright_spaces::workload::Item;

use super::{Arguments, plan::Plan};
use crate::{
    cli::{Failure, output},
    generator::{Library, Settings},
    helper::{AS_WORKER, HelperCommand},
    topology,
};

impl Arguments {
    /// `None` if there are no products.
    pub(super) fn generator_settings(&self, plan: &Plan) -> Result<Option<Settings>, Failure> {
        if plan.items.is_empty() {
            self.warn_of_generator_options();
            return Ok(None);
        }
        let (machine, target) = self.target.resolve_on_host(&self.database)?;
        let target = self.call.cache().apply_to(target);
        let (threads, cores) =
            (self.call.threads, thread::available_parallelism().map_or(1, NonZero::get));
        if threads as usize > cores {
            return Err(Failure::BadInput(format!(
                "--threads is {threads}, but this process may use {cores} cores"
            )));
        }
        let preset = self.space.preset(&plan.settings, &plan.items, (&target, threads))?;
        warn_of_other_cores(threads as usize);
        let (cache, worker) = (self.call.cache(), HelperCommand::this_program(AS_WORKER));
        let library = self.library(&plan.items)?;
        let settings = Settings { machine, target, threads, cache, preset, library, worker };
        settings.check_library().map_err(Failure::bad_input)?;
        if cache == CacheMode::Hot {
            suggest_cold(&plan.items, &settings);
        }
        Ok(Some(settings))
    }

    fn library(&self, items: &[Item]) -> Result<Option<Library>, Failure> {
        let Some(library) = self.library.as_deref().map(Library::new) else { return Ok(None) };
        if self.call.threads > 1 {
            let cause = "its idle threads would spin on the cores of the kernels' own";
            return Err(Failure::BadInput(format!(
                "--library is raced on one thread, since {cause}"
            )));
        }
        let others = items.iter().filter(|item| !Blas::expresses(&item.problem));
        let others = Vec::from_iter(others.map(|item| item.label.as_str()));
        output::warn_of("BLAS has no routine for", &others);
        Ok(Some(library))
    }

    fn warn_of_generator_options(&self) {
        let options = [
            ("--space", self.space.names_a_space()),
            ("--target", self.target.target != "host"),
            ("--library", self.library.is_some()),
            ("--threads", self.call.threads != 1),
            ("--cache", self.call.cache() != CacheMode::Hot),
        ];
        let given = Vec::from_iter(options.into_iter().filter(|it| it.1).map(|it| it.0));
        output::warn_of("a tuning file's commands are not affected by", &given);
    }
}

fn warn_of_other_cores(threads: usize) {
    let Ok(cpus) = topology::allowed() else { return };
    let named = cpus.iter().filter(|cpu| cpu.is_named_kind).count();
    if named < threads.min(cpus.len()) {
        output::warn(format_args!(
            "{} of {threads} threads will run on another kind of core than CPU 0, which gives the \
             machine its name",
            threads - named
        ));
    }
}

fn suggest_cold(items: &[Item], Settings { target, .. }: &Settings) {
    let weight_bytes = |item: &Item| item.weight * item.problem.operand_bytes()[1] as f64;
    let total: f64 = items.iter().filter(|item| item.problem.const_b).map(weight_bytes).sum();
    let cache = target.caches.l3.max(target.caches.l2) as f64;
    if total > cache {
        let [total, cache] = [total, cache].map(|bytes| bytes / f64::from(1 << 20));
        output::note(format_args!(
            "note: the weights take {total:.0} MiB and the last-level cache holds {cache:.0}; \
             --cache cold tunes for weights that come from memory"
        ));
    }
}
