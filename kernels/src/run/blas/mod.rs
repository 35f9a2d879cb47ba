//! A user's BLAS library, checked and timed as a kernel is: on a testbed, and in the arena.

#![allow(unsafe_code, reason = "loading and calling a library")]

mod call;

use std::{path::Path, time::Duration};

use libloading::Library;

use self::call::{BlasCall, Function};
use super::{
    Arena, Calls, Mismatch, RunError, TestValues, Testbed,
    turns::{self, ArgumentSource},
};
use crate::{ElementType, Problem, Scale, Size, Sizes};

/// The prefixes under which libraries export `dgemm` and `cblas_dgemm`, each with the ending of
/// either name. The BLAS export defines the same.
const FAMILIES: [[&str; 3]; 5] = [
    ["", "_", ""],
    ["", "_64_", "64_"],
    ["", "_64", "_64"],
    ["scipy_", "_", ""],
    ["scipy_", "_64_", "64_"],
];

/// Only the BLAS export and the tracer have this symbol.
const INTERPOSER_MARK: &str = "tilewright_interposer";

/// A routine of BLAS that computes products.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Routine {
    /// For any sizes.
    Gemm,
    /// For one row or one column.
    Gemv,
}

/// A loaded library.
pub struct Blas(Library);

impl Blas {
    /// Loads a file, or searches for a bare name as the dynamic linker does. That runs its code.
    pub fn open(path: &Path) -> Result<Self, RunError> {
        // SAFETY: the user named this library, for its code to be run.
        let library = unsafe { Library::new(path) };
        let blas = Self(library.map_err(|error| RunError::Library(cause_of(&error)))?);
        if blas.symbol(INTERPOSER_MARK).is_some() {
            return Err(RunError::Library(
                "it is an export of Tilewright; name the real library".into(),
            ));
        }
        for element in [ElementType::F32, ElementType::F64] {
            if blas.function(element, Routine::Gemm).is_some() {
                return Ok(blas);
            }
        }
        Err(RunError::Library("it has neither sgemm nor dgemm, so it is no BLAS library".into()))
    }

    /// Whether calls of `gemm` compute the problem, one for each member of the batch.
    pub fn expresses(problem: &Problem) -> bool {
        let lds = problem.matrices().map(|it| it.tuned_ld(problem.largest_sizes().to_array()));
        problem.conv.is_none()
            && problem.dtype.is_float()
            && problem.b_dtype == problem.dtype
            && problem.b_scale == Scale::None
            && problem.epilogue.0.is_empty()
            && lds.iter().all(|&ld| ld <= Size::LIMIT)
    }

    /// Those of its routines that compute the problem at these sizes.
    pub fn routines(&self, problem: &Problem, sizes: Sizes) -> Vec<Routine> {
        let applies = |&routine: &Routine| self.function_for(routine, problem, sizes).is_some();
        [Routine::Gemm, Routine::Gemv].into_iter().filter(applies).collect()
    }

    /// Runs a routine on the testbed, and compares its result.
    pub fn check(
        &self,
        routine: Routine,
        testbed: &Testbed,
    ) -> Result<Result<(), Mismatch>, RunError> {
        let call = self.call(routine, &testbed.problem, testbed.sizes, testbed.values)?;
        let mut c = testbed.lock_c();
        c.restore(&testbed.old_c);
        let [a, b] = [0, 1].map(|input| testbed.inputs[input].1.address());
        // SAFETY: the operands have the problem's sizes, and we hold C.
        unsafe { call.repeat([a, b, c.address()], 1) };
        // A library may read between the rows, but no kernel must get the blame for it.
        testbed.inputs.iter().for_each(|(_, input)| _ = input.sweep_gaps());
        let gaps = (c.mend_gaps() & c.sweep_gaps()).then_some(()).ok_or(Mismatch::BETWEEN_ROWS);
        Ok(testbed.expected.compare(c.bytes()).and(gaps))
    }

    /// As [`TimedKernel::time`](super::TimedKernel::time), on one thread.
    pub fn time(
        &self,
        routine: Routine,
        (problem, sizes): (&Problem, Sizes),
        calls: Calls,
        arena: &mut Arena,
        cold_bytes: usize,
    ) -> Result<Duration, RunError> {
        let problem = &turns::with_timed_lds(problem, sizes, arena);
        let call = self.call(routine, problem, sizes, TestValues::Exact)?;
        let sources = problem.matrices().map(|it| ArgumentSource::of_operand(problem, it, sizes));
        let mut prepare = |count| turns::arguments(&sources, count, arena, cold_bytes);
        let phases =
            [(prepare(calls.warm_up)?, calls.warm_up), (prepare(calls.timed)?, calls.timed)];
        let [_, time] = phases.map(|(turns, count)| {
            turns::time(&turns, count, |arguments, times| {
                let addresses = std::array::from_fn(|at| arguments[at].bits() as usize);
                // SAFETY: the arena has mapped the operands, and is ours until we return.
                unsafe { call.repeat(addresses, times) };
            })
        });
        Ok(time)
    }

    /// `None` unless the library has the routine, and that computes the problem at these sizes.
    fn function_for(&self, routine: Routine, problem: &Problem, sizes: Sizes) -> Option<Function> {
        let has_shape = routine == Routine::Gemm || sizes.m == 1 || sizes.n == 1;
        (has_shape && Self::expresses(problem)).then(|| self.function(problem.dtype, routine))?
    }

    fn function(&self, element: ElementType, routine: Routine) -> Option<Function> {
        let letter = if element == ElementType::F32 { 's' } else { 'd' };
        let mut names = FAMILIES.into_iter().flat_map(|[prefix, ending, suffix]| {
            let fortran = format!("{prefix}{letter}{routine}{ending}");
            [(fortran, false), (format!("{prefix}cblas_{letter}{routine}{suffix}"), true)]
        });
        names.find_map(|(name, is_cblas)| Some(Function { address: self.symbol(&name)?, is_cblas }))
    }

    fn symbol(&self, name: &str) -> Option<*const ()> {
        // SAFETY: the symbol is only taken as an address.
        unsafe { self.0.get::<*const ()>(name.as_bytes()).ok().map(|symbol| *symbol) }
    }

    fn call(
        &self,
        routine: Routine,
        problem: &Problem,
        sizes: Sizes,
        values: TestValues,
    ) -> Result<BlasCall, RunError> {
        let function = self.function_for(routine, problem, sizes).filter(|_| problem.admits(sizes));
        Ok(BlasCall::new(function.ok_or(RunError::OtherProblem)?, routine, problem, sizes, values))
    }
}

/// The dynamic linker's own message is the source of the error.
fn cause_of(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}
