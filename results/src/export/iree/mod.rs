//! The IREE format: a transform-dialect spec that makes stock `iree-compile` call our kernels in
//! place of a model's matmuls and convolutions.
//!
//! - [`form`] and [`convolution`] list the ways in which linalg can state one problem, with
//!   [`broadcast`] for a shared input and [`elementwise`] for the steps of an epilogue.
//! - [`rewrite`] makes a [`rule`] that matches and replaces one of them, with [`packing`] for
//!   constant weights.
//! - [`normalize`] gives each step of the model one spelling beforehand.
//! - [`executable`] wraps the object file as dispatches.
//! - [`filter`] tells matmuls apart by where their operands come from.
//! - [`spec`] puts these together.

mod broadcast;
mod convolution;
mod elementwise;
mod executable;
mod filter;
mod form;
mod normalize;
mod packing;
mod pattern;
mod rewrite;
mod rule;
mod spec;
mod tensor;

use std::{collections::HashSet, path::Path};

use tilewright_kernels::{
    ElementType, Entry, Kernel, Problem, Scale, Sizes, Step,
    internal::{ArgumentKind, Ld, Operand, Role},
};
use tilewright_spaces::workload::internal::{FUSED_STEP_LIMIT, Spelling};

use super::{ExportError, Files, Member, fleet::Fleet, manifest::manifest, object::object};
use crate::Answer;

/// The file with the flags for `iree-compile`.
pub const IREE_FLAGS_FILE: &str = "iree-flags.txt";

/// The preprocessing spec, which the flags name.
pub const IREE_SPEC_FILE: &str = "iree-spec.mlir";

/// By default, IREE does not fold a constant expression that grows by more bytes than this. It
/// would then pack those weights at run time.
const USUAL_GROWTH_LIMIT: u64 = 1 << 20;

/// Why a problem is left to IREE.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum IreeObstacle {
    #[error("it has a dynamic size")]
    Dynamic,
    #[error("its operands are neither both f32 nor both i8")]
    Types,
    #[error("a tensor has no leading dimension or stride")]
    Strided,
    #[error(
        "the spec matches no scales, and only short f32 epilogues of a bias, a sum and activations"
    )]
    Fused,
    #[error("a matmul of linalg has no alpha or beta")]
    Scaled,
    #[error("a matmul of linalg does not promise that its weights have 7 bits")]
    Promised,
}

impl IreeObstacle {
    /// `None` if [`export_iree`] takes the problem.
    pub fn of(problem: &Problem) -> Option<Self> {
        let &Problem { dtype, b_dtype, .. } = problem;
        let has_strides =
            |it: &Operand| it.ld != Ld::Dense || (it.stride.is_some() && !it.is_shared());
        let is_strided = problem.matrices().iter().any(has_strides);
        let obstacles = [
            (problem.dimensions().iter().any(|size| size.is_dynamic()), Self::Dynamic),
            (
                dtype != b_dtype || ![ElementType::F32, ElementType::I8].contains(&dtype),
                Self::Types,
            ),
            (is_strided, Self::Strided),
            (!has_spelt_epilogue(problem) || problem.b_scale != Scale::None, Self::Fused),
            (problem.is_scaled(), Self::Scaled),
            (problem.has_quantization_fields(), Self::Promised),
        ];
        obstacles.into_iter().find_map(|(applies, obstacle)| applies.then_some(obstacle))
    }
}

/// Whether linalg has a known spelling for each step. An addend has the layout of C.
fn has_spelt_epilogue(problem: &Problem) -> bool {
    let residual = problem.conv.map_or(Step::Add, |conv| conv.layout.residual());
    let is_spelt = |&step: &Step| match step {
        Step::Add | Step::AddTransposed => step == residual,
        _ => Spelling::of(step).next().is_some(),
    };
    let steps = &problem.epilogue.0;
    steps.len() <= FUSED_STEP_LIMIT
        && steps.iter().all(|it| is_spelt(it) && problem.dtype == ElementType::F32)
}

/// `iree-flags.txt`, `iree-spec.mlir`, `kernels.o` and `kernels.json`. The flags name the spec by
/// its path in `folder`, which is where the files must go. No problem may have an [`IreeObstacle`].
pub fn export_iree(member: &Member, prefix: &str, folder: &Path) -> Result<Files, ExportError> {
    let fleet = Fleet::new(std::slice::from_ref(member), prefix)?;
    let object = object(&fleet)?;
    let mut problems = HashSet::new();
    let mut dispatches = Vec::new();
    for (symbol, named) in fleet.symbols.iter().zip(&member.answers) {
        if problems.insert(&named.answer.problem) {
            dispatches.push(Dispatch::new(symbol, &named.answer)?);
        }
    }
    Ok(Files(vec![
        (IREE_FLAGS_FILE, flags(&dispatches, folder)?.into()),
        (IREE_SPEC_FILE, spec::text(&dispatches, fleet.architecture, &object).into()),
        ("kernels.o", object),
        ("kernels.json", manifest(&fleet)?),
    ]))
}

/// A kernel as an IREE dispatch, with one workgroup for each part.
struct Dispatch<'a> {
    symbol: &'a str,
    problem: &'a Problem,
    sizes: Sizes,
    kernel: &'a Kernel,
    is_winograd: bool,
    /// For each part.
    scratch_bytes: u64,
}

impl<'a> Dispatch<'a> {
    fn new(symbol: &'a str, answer: &'a Answer) -> Result<Self, ExportError> {
        let (problem, kernel, is_winograd) =
            (&answer.problem, &answer.kernel, answer.config.winograd);
        let scratch_bytes = match IreeObstacle::of(problem) {
            Some(obstacle) => Err(obstacle),
            None => kernel.scratch_bytes().ok_or(IreeObstacle::Dynamic),
        };
        let scratch_bytes = scratch_bytes.map_err(|it| ExportError::Iree(symbol.to_owned(), it))?;
        Ok(Self {
            symbol,
            problem,
            sizes: problem.largest_sizes(),
            kernel,
            is_winograd,
            scratch_bytes,
        })
    }

    /// The name of its entry point. It has a dot, so it cannot collide with a kernel's symbol.
    fn entry(&self) -> String {
        format!("tilewright.{}", self.symbol)
    }

    /// For all parts together.
    fn total_scratch_bytes(&self) -> u64 {
        self.scratch_bytes * u64::from(self.kernel.parts())
    }

    /// Of A, B and C, as the kernel takes them.
    fn operand_bytes(&self) -> [u64; 3] {
        let [a, b, c] = self.problem.operand_bytes();
        [a, self.kernel.packed_b_bytes().unwrap_or(b), c]
    }

    /// Of the epilogue's operands, in order.
    fn epilogue_bytes(&self) -> Vec<u64> {
        let bytes = |kind| match kind {
            ArgumentKind::Operand(it @ Operand { role: Role::Epilogue { .. }, .. }) => {
                let elements: u64 = it.stored_shape(self.sizes.to_array()).iter().product();
                Some(elements * u64::from(it.element.bytes()))
            }
            _ => None,
        };
        Entry::Run.parameters(self.problem).into_iter().filter_map(|it| bytes(it.kind)).collect()
    }
}

/// One flag a line, as `iree-compile @FILE` reads them. Data tiling is always on: it speeds up the
/// model's other matmuls, and leaves our dispatches alone.
fn flags(dispatches: &[Dispatch], folder: &Path) -> Result<String, ExportError> {
    let spec = std::path::absolute(folder.join(IREE_SPEC_FILE))
        .map_err(|cause| ExportError::Write { path: folder.to_owned(), cause })?;
    let spec = spec.to_str().filter(|path| !path.contains(char::is_control));
    let spec = quoted(spec.ok_or_else(|| ExportError::IreePath(folder.to_owned()))?);
    let mut flags =
        format!("--iree-preprocessing-transform-spec-filename={spec}\n--iree-opt-data-tiling\n");
    let growth = |dispatch: &Dispatch| {
        dispatch.operand_bytes()[1].saturating_sub(dispatch.problem.operand_bytes()[1])
    };
    if let Some(most) =
        dispatches.iter().map(growth).max().filter(|&most| most > USUAL_GROWTH_LIMIT)
    {
        flags += &format!("--iree-opt-const-expr-max-size-increase-threshold={most}\n");
    }
    Ok(flags)
}

/// LLVM splits a file of flags as a shell would.
fn quoted(text: &str) -> String {
    let escape = |c| if matches!(c, ' ' | '"' | '\'' | '\\') { format!("\\{c}") } else { c.into() };
    text.chars().map(escape).collect()
}
