//! Checks and times one product's kernels, by requests to the worker that all products share.

use std::cell::{OnceCell, RefCell};

use tilewright_kernels::{
    Config, Problem, Sizes,
    internal::{Blas, Testbed},
    validate,
};
use tilewright_results::internal::Status;

use super::{
    buckets, code_size,
    measurer::Measurer,
    settings::Settings,
    slice,
    worker::{Client, Cores, Request, Setup, broken, sample_seconds},
};
use crate::{
    provider::{Disturbance, Failure, Runner, Supervisor, Trouble},
    race::{Heat, Rounds},
};

/// The least time that a request may take before the kernel counts as hung.
const GRACE_SECONDS: f64 = 2.0;

/// How much slower than expected a kernel may be before it counts as hung.
const SLOWDOWN_LIMIT: f64 = 400.0;

/// A timeout counts a library as this many kernels: one without vector code is that much slower.
const LIBRARY_TURNS: f64 = 50.0;

/// A rough time for a multiply-add or for touching an element, until a kernel has been timed.
const UNIT_SECONDS: f64 = 1e-10;

/// No kernel beats the multiply-add loop by this much; clocks and turbo states explain less.
const PLAUSIBLE_OVER_PEAK: f64 = 1.5;

/// A rough time for mapping and filling one byte of the rings from which cold operands come, or of
/// the gaps between rows.
const MAPPED_BYTE_SECONDS: f64 = 5e-9;

/// The same for a byte of the operands that each heat maps anew. Only scheduling uses it.
const FRESH_BYTE_SECONDS: f64 = 6e-10;

/// A candidate that takes this multiple of its rival's time on a slice cannot win on the whole.
const HOPELESS_RATIO: f64 = 1.4;

/// Samples are short and single ones noisy, so a duel has many, and one may be lost.
const DUEL_ROUNDS: usize = 7;
const DUEL_SECONDS: f64 = 0.03;

/// Started by the first product that is measured.
pub(super) type SharedWorker = OnceCell<RefCell<Measurer>>;

pub(super) struct KernelRunner<'a> {
    /// With all of the problem's sizes.
    setup: Setup,
    /// For a huge problem, the same for a slice of it.
    slice: Option<Setup>,
    measurer: &'a RefCell<Measurer>,
    supervisor: Supervisor<'a>,
    /// The best time in the last race that had the largest sizes.
    best_seconds: Option<f64>,
    /// The name of the run's library, if that can compute the problem.
    library: Option<&'a str>,
    is_library_checked: bool,
}

impl<'a> KernelRunner<'a> {
    pub fn new(
        problem: &Problem,
        settings: &'a Settings,
        worker: &'a SharedWorker,
        supervisor: Supervisor<'a>,
    ) -> Result<Self, Trouble> {
        let measurer = match worker.get() {
            Some(measurer) => measurer,
            None => {
                let cores = Cores::claim(settings.threads as usize).map_err(broken)?;
                if cores.are_shared {
                    (supervisor.warn)(Disturbance::SharedCores);
                }
                let client = Client::new(settings.worker.clone(), cores);
                worker.get_or_init(|| Measurer::new(client).into())
            }
        };
        let setup = settings.setup(problem);
        let slice = slice::of(problem).map(|slice| settings.slice_setup(problem, &slice));
        let library = settings.library.as_ref().filter(|_| Blas::expresses(problem));
        let (library, is_library_checked) = (library.map(|it| it.name.as_str()), false);
        Ok(Self {
            setup,
            slice,
            measurer,
            supervisor,
            best_seconds: None,
            library,
            is_library_checked,
        })
    }

    /// This comes before its first race, in which a config would be blamed for its faults.
    fn check_library(&mut self) -> Result<(), Trouble> {
        let Some(name) = self.library.filter(|_| !self.is_library_checked) else { return Ok(()) };
        let client = &mut self.measurer.borrow_mut().client;
        let outcome =
            client.ask_library(&self.setup, &Request::CheckLibrary, self.supervisor.must_stop)?;
        self.is_library_checked = true;
        outcome.map_err(|cause| {
            Trouble::Broken(format!("{name} cannot be raced on {}: {cause}", self.setup.problem))
        })
    }

    /// An estimate of one call with its check, which touches every operand.
    fn expected_seconds(&self) -> f64 {
        let Sizes { batch, m, n, k } = self.setup.problem.largest_sizes();
        let [batch, m, n, k] = [batch, m, n, k].map(|size| size as f64);
        let elements = match self.setup.problem.conv {
            // Its input is not m x k.
            Some(_) => self.operand_bytes() / size_of::<f32>() as f64,
            None => batch * (m * k + k * n + m * n),
        };
        elements * UNIT_SECONDS + self.best_seconds.unwrap_or(batch * m * n * k * UNIT_SECONDS)
    }

    fn operand_bytes(&self) -> f64 {
        self.setup.problem.operand_bytes().iter().sum::<u64>() as f64
    }

    /// How long one kernel may take at all of the setup's sizes before it counts as hung.
    fn timeout(&self, setup: &Setup) -> f64 {
        let share =
            setup.problem.largest_sizes().flops() / self.setup.problem.largest_sizes().flops();
        let calls = SLOWDOWN_LIMIT * share * setup.sizes.len() as f64;
        let gaps = setup.sizes.iter().map(|&sizes| Testbed::gap_bytes(&setup.problem, sizes));
        let mapped = setup.cold_bytes as f64 + gaps.sum::<u64>() as f64;
        GRACE_SECONDS + calls * self.expected_seconds() + MAPPED_BYTE_SECONDS * mapped
    }

    fn ask(&self, setup: &Setup, request: &Request, timeout: f64) -> Result<Rounds, Trouble> {
        let client = &mut self.measurer.borrow_mut().client;
        client.run_kernels(setup, request, timeout, self.supervisor.must_stop)
    }

    fn peak(&self, measure_again: bool) -> Result<f64, Trouble> {
        self.measurer.borrow_mut().peak(&self.setup, measure_again, self.supervisor)
    }

    fn note_best(&mut self, setup: &Setup, rounds: &Rounds, contenders: usize) {
        if setup.sizes.last() == self.setup.sizes.last() {
            self.best_seconds = (0..contenders).map(|it| rounds.seconds(it)).reduce(f64::min);
        }
    }

    /// Refuses a time that cannot be true, even by a peak that is measured anew.
    fn check_plausible(&self, setup: &Setup, seconds: f64) -> Result<(), Trouble> {
        let flops = setup.sizes.last().map_or(0.0, |&it| setup.problem.needed_flops(it));
        for measure_again in [false, true] {
            if flops < PLAUSIBLE_OVER_PEAK * self.peak(measure_again)? * seconds {
                return Ok(());
            }
        }
        let detail = format!("{seconds:e} s would be far beyond the machine's peak");
        Err(Failure::new(Status::ImplausibleTime, detail).into())
    }
}

/// With the sizes of one bucket, or with all.
fn within(setup: &Setup, bucket: Option<usize>) -> Setup {
    let sizes = bucket.map(|bucket| buckets::of(&setup.problem).swap_remove(bucket).sizes);
    Setup { sizes: sizes.unwrap_or_else(|| setup.sizes.clone()), ..setup.clone() }
}

fn parse(config: &str) -> Result<Config, Failure> {
    config.parse().map_err(|error| Failure::new(Status::NotGenerated, format!("{error}")))
}

impl Runner for KernelRunner<'_> {
    fn rule_out(
        &mut self,
        candidate: &str,
        rival: &str,
        bucket: Option<usize>,
    ) -> Result<Option<f64>, Trouble> {
        let Some(setup) = self.slice.as_ref().map(|it| within(it, bucket)) else { return Ok(None) };
        let (candidate, rival) = (parse(candidate)?, parse(rival)?);
        if [&candidate, &rival].iter().any(|it| validate(&setup.problem, it, setup.isa).is_err()) {
            return Ok(None);
        }
        let request = Request::Screen { candidate, rival: Some(rival) };
        match self.ask(&setup, &request, self.timeout(&setup)) {
            Ok(rounds) => Ok(Some(rounds.ratio(0, 1)).filter(|&ratio| ratio > HOPELESS_RATIO)),
            // The slice has other code, so only the whole problem can show a fault.
            Err(Trouble::Failed(_)) => Ok(None),
            Err(trouble) => Err(trouble),
        }
    }

    fn screen(
        &mut self,
        candidate: &str,
        rival: Option<&str>,
        bucket: Option<usize>,
    ) -> Result<Rounds, Trouble> {
        let (candidate, rival) = (parse(candidate)?, rival.map(parse).transpose()?);
        let (setup, contenders) = (within(&self.setup, bucket), 1 + usize::from(rival.is_some()));
        let rounds =
            self.ask(&setup, &Request::Screen { candidate, rival }, self.timeout(&setup))?;
        self.check_plausible(&setup, rounds.seconds(0))?;
        self.note_best(&setup, &rounds, contenders);
        Ok(rounds)
    }

    fn verify(&mut self, config: &str) -> Result<(), Trouble> {
        self.ask(&self.setup, &Request::Verify(parse(config)?), self.timeout(&self.setup)).map(drop)
    }

    fn race(
        &mut self,
        field: &[&str],
        bucket: Option<usize>,
        heat: Heat,
    ) -> Result<Rounds, Trouble> {
        let configs = field.iter().copied().map(parse).collect::<Result<_, _>>()?;
        let setup = within(&self.setup, bucket);
        let mut turns = field.len() as f64;
        if heat.has_library {
            self.check_library()?;
            turns += LIBRARY_TURNS;
        }
        let timeout = heat.length.least_seconds() + self.timeout(&setup) * turns;
        let rounds = self.ask(&setup, &Request::Race { configs, heat }, timeout)?;
        self.note_best(&setup, &rounds, field.len());
        Ok(rounds)
    }

    fn sample_seconds(&self) -> f64 {
        let (seconds, largest) = (self.expected_seconds(), self.setup.problem.largest_sizes());
        let at = |sizes: &Sizes| sample_seconds(seconds * sizes.flops() / largest.flops());
        self.setup.sizes.iter().map(at).sum()
    }

    fn heat_seconds(&self) -> f64 {
        let gaps = Testbed::gap_bytes(&self.setup.problem, self.setup.problem.largest_sizes());
        FRESH_BYTE_SECONDS * (self.operand_bytes() + gaps as f64)
    }

    fn handicap(&self, config: &str) -> f64 {
        let Setup { problem, isa, .. } = &self.setup;
        parse(config).map_or(0.0, |config| code_size::likely_loss(problem, &config, *isa))
    }

    fn duel_length(&self) -> (usize, f64) {
        (DUEL_ROUNDS, DUEL_SECONDS)
    }

    fn owns_operands(&self) -> bool {
        true
    }

    fn library(&self) -> Option<&str> {
        self.library
    }

    /// Measuring the peak again also shows whether the machine is busy.
    fn probe(&mut self) -> Result<(), Trouble> {
        self.peak(true).map(drop)
    }
}
