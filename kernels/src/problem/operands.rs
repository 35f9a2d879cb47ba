//! The operands of a product or a convolution.
//!
//! This is the only list of them. An operand that is added here gets its parameter in every
//! signature, its line in the header, its check in the Rust bindings, and its test data.

use super::{Problem, Scale};
use crate::{
    ElementType,
    operand::{
        Dimension::{K, M, N},
        Grouping, Ld, Meaning, Operand, Role, Unfolding,
    },
};

impl Problem {
    /// A, B and C, then the [further operands](Self::further_operands).
    pub(crate) fn operands(&self) -> Vec<Operand> {
        self.matrices().into_iter().chain(self.further_operands()).collect()
    }

    /// A, B and C.
    #[doc(hidden)]
    pub fn matrices(&self) -> [Operand; 3] {
        [self.a(), self.b(), self.c()]
    }

    /// Those that only some problems have, in the order in which they are passed.
    pub(crate) fn further_operands(&self) -> impl Iterator<Item = Operand> {
        self.b_scales().into_iter().chain(self.group_operands()).chain(self.epilogue_operands())
    }

    pub(crate) fn a(&self) -> Operand {
        let axes = if self.trans_a { [K, M] } else { [M, K] };
        let dense = Operand::matrix(Role::A, self.dtype, axes);
        let meaning = self.a_quant.and(self.b_group).map_or(Meaning::Values, Meaning::Rounded);
        self.unfolded(Operand { ld: ld(self.lda), stride: self.stride_a, meaning, ..dense })
    }

    pub(crate) fn b(&self) -> Operand {
        let axes = if self.trans_b { [N, K] } else { [K, N] };
        let (element, per_element) = match self.b_dtype {
            ElementType::U4 => (ElementType::U8, 2),
            element => (element, 1),
        };
        self.unfolded(Operand {
            ld: ld(self.ldb),
            stride: self.conv.map_or(self.stride_b, |_| Some(0)),
            grouping: self.b_group.map(|size| Grouping { size, elements: size / per_element }),
            is_constant: self.const_b,
            meaning: if self.has_7_bit_weights() {
                Meaning::Within(-64, 64)
            } else {
                Meaning::Values
            },
            ..Operand::matrix(Role::B, element, axes)
        })
    }

    pub(crate) fn c(&self) -> Operand {
        let axes = if self.has_transposed_c() { [N, M] } else { [M, N] };
        let dense = Operand::matrix(Role::C, self.c_dtype(), axes);
        self.unfolded(Operand { ld: ld(self.ldc), stride: self.stride_c, ..dense })
    }

    /// Whether C is stored `[n,m]`, as the planes of an NCHW output are.
    pub(crate) fn has_transposed_c(&self) -> bool {
        self.conv.is_some_and(|conv| conv.is_planar())
    }

    /// The operand, with the axes that it has if this is a convolution.
    fn unfolded(&self, operand: Operand) -> Operand {
        let Some(conv) = &self.conv else { return operand };
        let [rows, columns] = operand.axes.map(|axis| match (axis, operand.role) {
            (Some(M), Role::A) => vec![conv.height, conv.width],
            (Some(K), Role::A) => vec![conv.channels],
            (Some(M), _) => conv.output().into(),
            (Some(N), _) => vec![conv.filters],
            (Some(K), _) => vec![conv.group_channels(), conv.kernel[0], conv.kernel[1]],
            _ => Vec::new(),
        });
        Operand { unfolding: Some(Unfolding::new([&rows, &columns])), ..operand }
    }

    pub(crate) fn b_scales(&self) -> Option<Operand> {
        (self.b_scale != Scale::None).then(|| Operand {
            is_constant: self.b_scale == Scale::Const,
            meaning: Meaning::Scales,
            ..Operand::vector(Role::BScale, ElementType::F32, N)
        })
    }

    /// The scales of B's groups, and then their zero points, as far as it has them.
    pub(crate) fn group_operands(&self) -> impl Iterator<Item = Operand> + use<> {
        self.group_scales().into_iter().chain(self.group_zeros())
    }

    pub(crate) fn group_scales(&self) -> Option<Operand> {
        let grouping = Some(Grouping { size: self.b_group?, elements: 1 });
        let (role, element, meaning) = (Role::BScale, self.scale_dtype, Meaning::Scales);
        Some(Operand { role, element, grouping, meaning, ..self.b() })
    }

    pub(crate) fn group_zeros(&self) -> Option<Operand> {
        let (scales, element) = (self.group_scales().filter(|_| self.b_zero)?, self.b().element);
        let is_nibble = self.b_dtype == ElementType::U4;
        let meaning = if is_nibble { Meaning::Within(0, 15) } else { Meaning::Values };
        Some(Operand { role: Role::BZero, element, meaning, ..scales })
    }

    /// Those of each step in turn. Repeated names are numbered, so that all roles differ.
    pub(crate) fn epilogue_operands(&self) -> Vec<Operand> {
        let steps = self.typed_steps();
        let mut operands =
            Vec::from_iter(steps.flat_map(|(step, [input, _])| step.operands(input)));
        let mut names = Vec::new();
        for operand in &mut operands {
            *operand = self.unfolded(*operand);
            if let Role::Epilogue { name, earlier } = &mut operand.role {
                *earlier = names.iter().filter(|&known| known == name).count();
                names.push(*name);
            }
        }
        operands
    }
}

fn ld(field: Option<u64>) -> Ld {
    match field {
        None => Ld::Dense,
        Some(Problem::DYNAMIC_LD) => Ld::Dynamic,
        Some(elements) => Ld::Static(elements),
    }
}
