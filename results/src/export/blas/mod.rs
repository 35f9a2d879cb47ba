//! The BLAS format: a shared library that takes a program's calls of `gemm` and `gemv`.
//!
//! `interpose.h` defines those functions, `binding.h` finds the real ones, and `preload.c` chooses
//! between them and the kernels, by the rows of [`table`]. A kernel that lost to the user's library
//! on every target is left out.

mod table;

use tilewright_kernels::{Problem, Size, internal::Blas};

use super::{ExportError, Files, Member, manifest::manifest, native};
use crate::Answer;

/// The library's name, which is also its `soname`.
const BLAS_LIBRARY_FILE: &str = "libtilewright_blas.so";

/// The headers with which a C file becomes an interposer. The tracer is one too.
pub const INTERPOSER_HEADERS: [(&str, &str); 5] = [
    ("binding.h", include_str!("binding.h")),
    ("call.h", include_str!("call.h")),
    ("library.h", include_str!("library.h")),
    ("objects.h", include_str!("objects.h")),
    ("interpose.h", include_str!("interpose.h")),
];

const SOURCES: [(&str, &str); 2] =
    [("table.h", include_str!("table.h")), ("preload.c", include_str!("preload.c"))];

/// Why no BLAS call is this problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum BlasObstacle {
    #[error("gemm has one type, f32 or f64, integers of 32 bits, and no scales or epilogue")]
    Inexpressible,
    #[error("gemm has no batch")]
    Batch,
    #[error("gemm gets no packed weights")]
    ConstantB,
    #[error("BLAS has no convolution")]
    Convolution,
}

impl BlasObstacle {
    /// `None` if [`export_blas`] takes the problem.
    pub fn of(problem: &Problem) -> Option<Self> {
        let obstacles = [
            (problem.conv.is_some(), Self::Convolution),
            (!Blas::expresses(problem), Self::Inexpressible),
            (problem.batch != Size::Static(1), Self::Batch),
            (problem.const_b, Self::ConstantB),
        ];
        obstacles.into_iter().find_map(|(applies, obstacle)| applies.then_some(obstacle))
    }
}

/// `libtilewright_blas.so`, and `kernels.json` with the kernels that are in it.
pub fn export_blas(members: &[Member]) -> Result<Files, ExportError> {
    let all = native::fleet(members)?;
    for named in &members[0].answers {
        let refusal = |obstacle| Err(ExportError::Blas(named.name.clone(), obstacle));
        BlasObstacle::of(&named.answer.problem).map_or(Ok(()), refusal)?;
    }
    let is_shipped = |index| !all.answers(index).into_iter().all(Answer::has_lost_to_library);
    let shipped = Vec::from_iter((0..all.symbols.len()).filter(|&index| is_shipped(index)));
    let narrowed = |Member { platform, answers }: &Member| {
        Member::new(platform.clone(), shipped.iter().map(|&it| answers[it].clone()).collect())
    };
    let winners = Vec::from_iter(members.iter().map(narrowed));
    let (fleet, table) = (native::fleet(&winners)?, table::source(members, &shipped));
    let soname = format!("-Wl,-soname,{BLAS_LIBRARY_FILE}").into();
    let library = native::build(
        &fleet,
        &[&INTERPOSER_HEADERS[..], &SOURCES].concat(),
        &table,
        soname,
        native::Calls::Whole,
    )?;
    Ok(Files(vec![(BLAS_LIBRARY_FILE, library), ("kernels.json", manifest(&fleet)?)]))
}
