//! Checks and times one product's kernels, by requests to the worker that all products share.

use std::cell::{OnceCell, RefCell};

use tilewright_kernels::{Config, Problem, Sizes};
use tilewright_results::internal::Status;

use super::{
    buckets,
    limits::Measurer,
    settings::Settings,
    worker::{Client, Cores, Request, Setup, broken, sample_seconds},
};
use crate::{
    provider::{Disturbance, Failure, Roofline, Runner, Supervisor, Trouble},
    race::{RaceLength, Rounds},
};

/// The least time that a request may take before the kernel counts as hung.
const GRACE_SECONDS: f64 = 2.0;

/// How much slower than expected a kernel may be before it counts as hung.
const SLOWDOWN_LIMIT: f64 = 400.0;

/// A rough time for a multiply-add or for touching an element, until a kernel has been timed.
const UNIT_SECONDS: f64 = 1e-10;

/// No kernel beats the multiply-add loop by this much; clocks and turbo states explain less.
const PLAUSIBLE_OVER_PEAK: f64 = 1.5;

/// Beyond this share of a limit, the limit is measured again.
const RECHECK_SHARE: f64 = 0.97;

/// Samples are short and single ones noisy, so a duel has many, and one may be lost.
const DUEL_ROUNDS: usize = 7;
const DUEL_SECONDS: f64 = 0.03;

/// Started by the first product that is measured.
pub(super) type SharedWorker = OnceCell<RefCell<Measurer>>;

pub(super) struct KernelRunner<'a> {
    /// With all of the problem's sizes.
    setup: Setup,
    settings: &'a Settings,
    measurer: &'a RefCell<Measurer>,
    supervisor: Supervisor<'a>,
    /// The champion's time.
    best_seconds: Option<f64>,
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
        Ok(Self { setup, settings, measurer, supervisor, best_seconds: None })
    }

    /// A fair time for one call with its check, which touches every operand.
    fn expected_seconds(&self) -> f64 {
        let Sizes { batch, m, n, k } = self.setup.problem.largest_sizes();
        let [batch, m, n, k] = [batch, m, n, k].map(|size| size as f64);
        let checking = batch * (m * k + k * n + m * n) * UNIT_SECONDS;
        checking + self.best_seconds.unwrap_or(batch * m * n * k * UNIT_SECONDS)
    }

    fn setup_for(&self, bucket: Option<usize>) -> Setup {
        let sizes = bucket.map(|bucket| buckets::of(&self.setup.problem).swap_remove(bucket).sizes);
        Setup { sizes: sizes.unwrap_or_else(|| self.setup.sizes.clone()), ..self.setup.clone() }
    }

    /// How long one kernel may take at all of the setup's sizes before it counts as hung.
    fn timeout(&self, setup: &Setup) -> f64 {
        GRACE_SECONDS + SLOWDOWN_LIMIT * self.expected_seconds() * setup.sizes.len() as f64
    }

    fn ask(&self, setup: &Setup, request: &Request, timeout: f64) -> Result<Rounds, Trouble> {
        let client = &mut self.measurer.borrow_mut().client;
        client.run_kernels(setup, request, timeout, self.supervisor.must_stop)
    }

    fn peak(&self, measure_again: bool) -> Result<f64, Trouble> {
        self.measurer.borrow_mut().peak(&self.setup, measure_again, self.supervisor)
    }

    fn read_seconds(&self, measure_again: bool) -> Result<f64, Trouble> {
        let place = (&self.setup, self.settings);
        self.measurer.borrow_mut().read_seconds(place, measure_again, self.supervisor)
    }

    /// Refuses a time that cannot be true, even by a peak that is measured anew.
    fn check_plausible(&self, setup: &Setup, seconds: f64) -> Result<(), Trouble> {
        let flops = setup.sizes.last().map_or(0.0, |sizes| sizes.flops());
        for measure_again in [false, true] {
            if flops < PLAUSIBLE_OVER_PEAK * self.peak(measure_again)? * seconds {
                return Ok(());
            }
        }
        let detail = format!("{seconds:e} s would be far beyond the machine's peak");
        Err(Failure::new(Status::ImplausibleTime, detail).into())
    }
}

fn parse(config: &str) -> Result<Config, Failure> {
    config.parse().map_err(|error| Failure::new(Status::NotGenerated, format!("{error}")))
}

impl Runner for KernelRunner<'_> {
    fn screen(
        &mut self,
        candidate: &str,
        rival: Option<&str>,
        bucket: Option<usize>,
    ) -> Result<Rounds, Trouble> {
        let (candidate, rival) = (parse(candidate)?, rival.map(parse).transpose()?);
        let setup = self.setup_for(bucket);
        let rounds =
            self.ask(&setup, &Request::Screen { candidate, rival }, self.timeout(&setup))?;
        self.check_plausible(&setup, rounds.seconds(0))?;
        Ok(rounds)
    }

    fn verify(&mut self, config: &str) -> Result<(), Trouble> {
        self.ask(&self.setup, &Request::Verify(parse(config)?), self.timeout(&self.setup)).map(drop)
    }

    fn race(
        &mut self,
        field: &[&str],
        bucket: Option<usize>,
        length: RaceLength,
    ) -> Result<Rounds, Trouble> {
        let configs = field.iter().copied().map(parse).collect::<Result<_, _>>()?;
        let setup = self.setup_for(bucket);
        let timeout = length.least_seconds() + self.timeout(&setup) * field.len() as f64;
        self.ask(&setup, &Request::Race { configs, length }, timeout)
    }

    fn sample_seconds(&self) -> f64 {
        sample_seconds(self.expected_seconds())
    }

    fn duel_length(&self) -> (usize, f64) {
        (DUEL_ROUNDS, DUEL_SECONDS)
    }

    fn roofline(&mut self, seconds: f64) -> Result<Option<Roofline>, Trouble> {
        self.best_seconds = Some(seconds);
        let flops = self.setup.problem.largest_sizes().flops() / seconds;
        let peak_flops = self.peak(flops > RECHECK_SHARE * self.peak(false)?)?;
        let read_seconds =
            self.read_seconds(self.read_seconds(false)? > RECHECK_SHARE * seconds)?;
        Ok(Some(Roofline { peak_flops, read_seconds }))
    }

    /// Measuring the peak again also shows whether the machine is busy.
    fn probe(&mut self) -> Result<(), Trouble> {
        self.peak(true).map(drop)
    }
}
