//! The generator's pipeline: plans a config, then lowers and encodes each of the kernel's
//! functions.
//!
//! The bytes depend only on the problem, the config and the instruction set, and stay the same for
//! as long as [`GENERATOR_VERSION`] does. Stored measurements rely on that.

use std::ops::Range;

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    Config, ElementType, Encoding, Entry, Illegal, Isa, Problem, ScalePlacement,
    entry::ArgumentKind,
    ir::Function,
    isa::Code,
    lower::lower,
    operand::Operand,
    plan::{Plan, Plans, Side},
};

/// Rises with each change that gives some config other bytes.
pub const GENERATOR_VERSION: u32 = 2;

/// Position-independent machine code for one problem. It calls nothing outside itself.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub(crate) problem: Problem,
    pub(crate) isa: Isa,
    pub(crate) bytes: Vec<u8>,
    pub(crate) spans: Vec<FunctionSpan>,
    /// Moving the operands by a multiple of so many bytes leaves a call on the same path.
    pub(crate) address_period: u32,
    encodings: Encodings,
    parts: u32,
    scratch_bytes: Option<u64>,
    packed_b_bytes: Option<u64>,
    packed_b_id: Option<u64>,
}

/// Where the code of one function lies in its kernel's bytes.
#[derive(Clone, Debug)]
pub(crate) struct FunctionSpan {
    pub entry: Entry,
    pub span: Range<usize>,
    /// Where its instructions end, and its constants may begin.
    pub text_end: usize,
}

/// The layouts of the packed operands, over the logical `[m,k]`, `[k,n]` and `[m,n]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Encodings {
    /// Of A, in scratch.
    pub a: Option<TypedEncoding>,
    /// Of B, in scratch or as `pack_b` writes it. For a convolution it is over the weights as
    /// `[groups, filters of a group, channels of a group, height, width]`. With `winograd`, each
    /// 3x3 filter has first been transformed to 4x4.
    pub b: Option<TypedEncoding>,
    /// Of C, in scratch.
    pub c: Option<TypedEncoding>,
    /// Of the scales and zero points of B's groups, if the packed B keeps them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub b_groups: Option<GroupEncodings>,
}

/// The layouts of what a packed B has for each group, over the logical `[groups,n]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct GroupEncodings {
    /// Whether each tile of weights is followed by its tile of scales, and that by its tile of zero
    /// points. Otherwise all scales follow all weights, and all zero points all scales.
    pub inline: bool,
    /// Of the scales.
    pub scales: TypedEncoding,
    /// Of the zero points, if each group has its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zeros: Option<TypedEncoding>,
}

/// A layout, and the type of the elements in it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TypedEncoding {
    /// The layout.
    #[serde(flatten)]
    pub encoding: Encoding,
    /// The type.
    pub element_type: ElementType,
}

impl Encodings {
    pub(crate) fn of(problem: &Problem, plan: &Plan) -> Self {
        let typed = |encoding: &Encoding, element_type| TypedEncoding {
            encoding: encoding.clone(),
            element_type,
        };
        let [a, b] = plan
            .inputs
            .each_ref()
            .map(|input| input.is_encoded().then(|| typed(&input.encoding, input.element)));
        let b = problem.conv.map_or(b, |_| Some(typed(&plan.weights_encoding(), problem.b_dtype)));
        let c = plan.packed_c.as_ref().map(|c| typed(c, plan.packed_c_element()));
        Self { a, b, c, b_groups: GroupEncodings::of(plan) }
    }
}

impl GroupEncodings {
    fn of(plan: &Plan) -> Option<Self> {
        let weights = &plan.inputs[Side::B];
        let typed = |operand: Operand| {
            let inner_tiles = vec![1, weights.panel as usize];
            let encoding = Encoding { inner_tiles, swizzle: None, ..weights.encoding.clone() };
            TypedEncoding { encoding, element_type: operand.element }
        };
        let [scales, zeros] = plan.kept_group_operands().map(|it| it.map(typed));
        let inline = plan.config.group_scales == ScalePlacement::Inline;
        Some(Self { inline, scales: scales?, zeros })
    }
}

impl Kernel {
    /// The code must start at a multiple of this, so that its loops lie as they did when timed.
    pub const ALIGNMENT: usize = 64;

    /// The code of all its functions. It has no relocations.
    pub fn code(&self) -> &[u8] {
        &self.bytes
    }

    /// Its functions, in the order of [`Entry::of`], each with its offset in [`Self::code`].
    pub fn functions(&self) -> impl Iterator<Item = (Entry, usize)> {
        self.spans.iter().map(|function| (function.entry, function.span.start))
    }

    /// Equal for kernels with equal code.
    pub fn hash(&self) -> u64 {
        xxh3_64(&self.bytes)
    }

    /// The layouts of its packed operands. With variants, those of the largest sizes.
    pub fn encodings(&self) -> &Encodings {
        &self.encodings
    }

    /// What [`Entry::Parts`] returns.
    pub fn parts(&self) -> u32 {
        self.parts
    }

    /// What [`Entry::ScratchBytes`] returns, unless that depends on dynamic sizes.
    pub fn scratch_bytes(&self) -> Option<u64> {
        self.scratch_bytes
    }

    /// What [`Entry::PackedBBytes`] returns, if B is constant and the result needs no dynamic size.
    pub fn packed_b_bytes(&self) -> Option<u64> {
        self.packed_b_bytes
    }

    /// What [`Entry::PackedBId`] returns, if B is constant.
    pub fn packed_b_id(&self) -> Option<u64> {
        self.packed_b_id
    }

    pub(crate) fn append(&mut self, entry: Entry, code: &Code) {
        let start = self.bytes.len().next_multiple_of(Self::ALIGNMENT);
        self.bytes.resize(start, 0);
        self.bytes.extend(&code.bytes);
        let (span, text_end) = (start..self.bytes.len(), start + code.text_len);
        self.spans.push(FunctionSpan { entry, span, text_end });
    }

    fn add(&mut self, entry: Entry, function: &Function) -> Result<(), Illegal> {
        match entry {
            Entry::ScratchBytes => self.scratch_bytes = function.constant_result(),
            Entry::PackedBBytes => self.packed_b_bytes = function.constant_result(),
            Entry::PackedBId => self.packed_b_id = function.constant_result(),
            _ => {}
        }
        self.append(entry, &encode(function, self.isa)?);
        Ok(())
    }
}

/// Says why a config does not suit a problem, if it does not.
pub fn validate(problem: &Problem, config: &Config, isa: Isa) -> Result<(), Illegal> {
    Plans::new(problem, config, isa).map(drop)
}

/// The config, with one fixed value for each knob that has no effect in it.
pub fn canonical(problem: &Problem, config: &Config, isa: Isa) -> Result<Config, Illegal> {
    Ok(Plans::new(problem, config, isa)?.canonical_config())
}

/// Generates a kernel. The same inputs always give the same bytes.
pub fn generate(problem: &Problem, config: &Config, isa: Isa) -> Result<Kernel, Illegal> {
    let plans = Plans::new(problem, config, isa)?;

    let mut kernel = Kernel {
        problem: problem.clone(),
        isa,
        bytes: Vec::new(),
        spans: Vec::new(),
        address_period: plans.all().map(Plan::address_period).fold(1, u32::max),
        encodings: Encodings::of(problem, &plans.main),
        parts: plans.parts(),
        scratch_bytes: None,
        packed_b_bytes: None,
        packed_b_id: None,
    };
    // With one part, `part` does what `run` does. If the part's number is its last parameter, their
    // other parameters arrive in the same places, so they can share their code.
    let shares_code =
        kernel.parts == 1 && Entry::Part.arguments(problem).last() == Some(&ArgumentKind::Part);
    for entry in Entry::of(problem) {
        match kernel.spans.iter().find(|known| known.entry == Entry::Run) {
            Some(run) if entry == Entry::Part && shares_code => {
                kernel.spans.push(FunctionSpan { entry, ..run.clone() })
            }
            _ => kernel.add(entry, &lower(&plans, entry))?,
        }
    }
    Ok(kernel)
}

pub(crate) fn encode(function: &Function, isa: Isa) -> Result<Code, Illegal> {
    isa.encode(function).map_err(|error| Illegal::new(&[], error))
}
