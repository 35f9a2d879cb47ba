//! `tilewright trace`: runs a program with the tracer preloaded, and writes its BLAS calls as a
//! workload. The program keeps its own streams, signals and exit status.

use std::{
    ffi::OsString,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::{Command, ExitStatus},
    time::{Duration, Instant},
};

use clap::{Args, ValueHint};
use tilewright_results::internal::{check_replaceable, replace_file};
use tilewright_spaces::workload::Workload;

use super::{Failure, output, overwrite::check_output, signals};
use crate::{
    trace::{self, Trace, Tracer},
    units,
};

/// Runs a program, and writes the products that it asks of BLAS as a workload
#[derive(Args)]
#[command(after_help = "Examples:
  tilewright trace --out shapes.csv -- ./solver input
  tilewright trace --out shapes.csv -- python train.py

The exit status is the program's.")]
pub struct Arguments {
    /// The CSV file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

impl Arguments {
    pub fn run(self) -> Result<(), Failure> {
        self.check_out()?;
        let tracer = Tracer::build().map_err(Failure::failed)?;
        let mut command = Command::new(&self.command[0]);
        tracer.attach(command.args(&self.command[1..]));

        let start = Instant::now();
        let status = signals::run_in_foreground(&mut command).map_err(|error| {
            Failure::bad_input(format_args!("cannot run {}: {error}", self.command[0].display()))
        })?;
        let wall = start.elapsed();
        if status.signal().is_some() {
            output::warn(format_args!(
                "the program ended with {status}; its calls until then are kept"
            ));
        }

        let trace = tracer.read().map_err(Failure::failed)?;
        if trace.calls.is_empty() {
            self.explain_silence(&trace, &tracer, status);
        } else {
            self.write(&trace)?;
            warn_of_distortions(&trace);
            output::note(share(&trace, wall));
        }
        match status.code().or(status.signal().map(|signal| 128 + signal)) {
            Some(0) | None => Ok(()),
            Some(code) => Err(Failure::Forwarded(code as u8)),
        }
    }

    /// A long run must not end in a file that cannot be written.
    fn check_out(&self) -> Result<(), Failure> {
        if self.out == Path::new("-") {
            let cause = "standard output is the program's, so the trace needs a file";
            return Err(Failure::bad_file(&self.out, cause));
        }
        let cause = "the trace would overwrite a file that the command names";
        check_output(&self.out, &self.command, cause)?;
        check_replaceable(&self.out).map_err(|error| Failure::bad_file(&self.out, error))
    }

    fn write(&self, trace: &Trace) -> Result<(), Failure> {
        let (workload, out) = (Workload::new(trace::rows(&trace.calls)), self.out.display());
        replace_file(&self.out, workload.to_blas_csv().as_bytes())
            .map_err(|error| Failure::unwritten(&self.out, error))?;
        if trace.dropped_calls > 0 {
            let count = trace.dropped_calls;
            output::warn(format_args!(
                "{count} calls were left out, since they had too many distinct sizes"
            ));
        }
        let (calls, rows) = (trace.total_calls(), workload.items().len());
        output::note(format_args!(
            "{out}: rows {rows}, distinct products {}, calls {calls}",
            trace.calls.len()
        ));
        if let Some(library) = &trace.library {
            let next =
                shlex::try_join(["tilewright", "tune", &out.to_string(), "--library", library]);
            output::note(format_args!("Next: {}", next.unwrap_or_default()));
        }
        Ok(())
    }

    fn explain_silence(&self, trace: &Trace, tracer: &Tracer, status: ExitStatus) {
        let out = self.out.display();
        let older = if self.out.exists() { ", and is still the older file" } else { "" };
        output::warn(format_args!(
            "no call of sgemm, dgemm or gemv was seen, so {out} was not written{older}"
        ));
        if trace.processes == 0 {
            return output::note(format_args!(
                "The program did not load the tracer. It may be statically linked, setuid or built \
                 with a sanitizer, or {} may be mounted noexec; TMPDIR chooses another place.",
                tracer.folder().parent().unwrap_or(tracer.folder()).display()
            ));
        }
        if !status.success() {
            return output::note(format_args!(
                "The program failed before any call, with {status}."
            ));
        }
        output::note("The program loaded the tracer. It may:");
        for cause in [
            "have a statically linked BLAS, or one that it looks up with dlsym",
            "call only other routines, such as syrk, zgemm, or a LAPACK that has its BLAS inside",
            "multiply by itself, as Eigen and Fortran's matmul do by default",
            "do its work on other hosts, or in a process that does not inherit LD_PRELOAD",
        ] {
            output::note(format_args!("- {cause}"));
        }
    }
}

/// Tracing a call takes a fair part of this time.
const SHORT_CALL_SECONDS: f64 = 3e-7;

/// Says what would make the program gain less than its share of products suggests, or more.
fn warn_of_distortions(trace: &Trace) {
    if !trace.threaded_time.is_zero() {
        output::warn(format_args!(
            "{} of the products' time was in calls that the library may share among threads, and an \
             export leaves those to it; with OMP_NUM_THREADS=1 it takes them too",
            units::percent(trace.threaded_time.div_duration_f64(trace.time))
        ));
    }
    if trace.time.as_secs_f64() < SHORT_CALL_SECONDS * trace.total_calls() {
        output::warn("the calls are so short that tracing has added much to these times");
    }
}

/// Calls overlap if several threads make them, so their time is divided among those.
fn share(trace: &Trace, wall: Duration) -> String {
    let whole = wall.as_secs_f64();
    let products = (trace.time.as_secs_f64() / trace.concurrency).min(whole);
    let share = products / whole;
    format!(
        "Products took {} of the program's {}: {}. At twice their speed, it would run {} as fast.",
        units::seconds(products),
        units::seconds(whole),
        units::percent(share),
        units::factor(1.0 / (1.0 - share / 2.0))
    )
}
