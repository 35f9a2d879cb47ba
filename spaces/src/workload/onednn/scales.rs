//! The scales and the zero points of a primitive's arguments, as `ARGUMENT:MASK`, and then perhaps
//! a value, a type and the sizes of groups.

use tilewright_kernels::{ElementType, Problem};

use super::{Primitive, Shape, attributes};
use crate::workload::{findings::Translation, strided::Folding};

#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Argument {
    #[strum(serialize = "src0", to_string = "src")]
    Src,
    Wei,
    Dst,
    /// The output scales of versions 1 and 2 apply to the sum of the product and the bias.
    #[strum(to_string = "the output")]
    Output,
}

pub(super) struct Scales<'a> {
    pub argument: Argument,
    /// Over the dimensions of the result.
    pub mask: u32,
    /// So many values along K share a scale, unless all do.
    pub group: Option<u64>,
    pub dtype: &'a str,
    /// Empty if it is given at run time.
    pub value: &'a str,
}

impl<'a> Scales<'a> {
    /// The entries of `scales` or `zero-points`. One that has no equivalent is an error, with its
    /// text.
    pub fn all(
        primitive: &'a Primitive,
        attribute: &'static str,
    ) -> impl Iterator<Item = Result<Self, &'a str>> {
        let parse = |entry: &'a str| {
            let (argument, rest) = entry.split_once(':')?;
            Self::parse(argument.parse().ok()?, rest, primitive.shape)
        };
        primitive.attributes.entries(attribute).map(move |entry| parse(entry).ok_or(entry))
    }

    /// `text` starts at the mask.
    pub fn parse(argument: Argument, text: &'a str, shape: &Shape) -> Option<Self> {
        let mut fields = text.split(':');
        let mask = matrix_mask(argument, fields.next()?, shape)?;
        let mut scales = Self { argument, mask, group: None, dtype: "f32", value: "" };
        let mut groups = [1, 1];
        for field in fields {
            match field.split_once('x') {
                Some((down, across)) => groups = [down.parse().ok()?, across.parse().ok()?],
                None if field.starts_with(['f', 'b', 'e', 's', 'u']) => scales.dtype = field,
                None => scales.value = field,
            }
        }
        let (k_dim, [along_k, other]) = match argument {
            Argument::Src => (shape.columns(), [groups[1], groups[0]]),
            Argument::Wei => (shape.columns() - 1, groups),
            _ => return (groups == [1, 1]).then_some(scales),
        };
        let depth = if let Shape::Matmul([a, ..]) = shape { a.last()?.fixed() } else { None };
        scales.group = Some(along_k).filter(|&it| mask >> k_dim & 1 == 1 && Some(it) != depth);
        scales.mask &= !(1 << k_dim);
        (other == 1).then_some(scales)
    }
}

/// The mask as a matmul would have it, whose weights are `[k,n]`. Other weights have their filters
/// first.
fn matrix_mask(argument: Argument, text: &str, shape: &Shape) -> Option<u32> {
    let columns = 1 << shape.columns();
    match (argument, text) {
        (_, "per_oc") => Some(columns),
        (_, "per_dim_1") if matches!(shape, Shape::Matmul(_)) => Some(columns),
        (Argument::Src | Argument::Wei, "per_ocic") => Some(columns | columns >> 1),
        (Argument::Wei, _) if !matches!(shape, Shape::Matmul(_)) => {
            attributes::mask(text).map(|mask| (mask & 1) << 1 | u32::from(mask > 1))
        }
        _ => attributes::mask(text),
    }
}

/// Gives the problem the groups of the weights' scales, if it can have them.
pub(super) fn group_weights(
    translation: &mut Translation,
    primitive: &Primitive,
    folding: &Folding,
) {
    let of_weights = |attribute| {
        let mut all = Scales::all(primitive, attribute).flatten();
        all.find(|it| it.argument == Argument::Wei)
    };
    let scales = of_weights("scales").filter(|it| folding.spans(it.mask, &folding.columns));
    let Some(Scales { group: Some(group), dtype, .. }) = scales else { return };
    let regroup = |problem: &mut Problem| {
        (problem.const_b, problem.trans_b, problem.ldb) = (true, true, None);
        problem.b_group = Some(group.try_into().unwrap_or(u32::MAX));
        // Without a zero point, oneDNN's is 0, and ours for unsigned nibbles is 8.
        problem.b_zero = of_weights("zero-points").is_some() || primitive.memories[1].dtype == "u4";
        problem.scale_dtype = if dtype == "f16" { ElementType::F16 } else { ElementType::F32 };
    };
    if translation.change(regroup) {
        translation.leave_out("the storage of grouped weights, and read it as that of MatMulNBits");
    }
}
