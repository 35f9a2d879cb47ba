//! Turns linalg's products into problems: the named ones, `linalg.contract`, and each
//! `linalg.generic` that multiplies and adds.

use tilewright_kernels::{ElementType, Problem};

use super::{
    body::Body,
    loops::{self, Contraction},
    named_products::{Maps, stated_maps, usual_maps},
    reading::{Kind, Reading},
    shaped::Shaped,
    statement::Statement,
    values::ValueFacts,
};
use crate::workload::{
    Cause,
    findings::{Skip, Translation},
    strided::{Extent, Folding},
};

/// What an operation computes, whatever its form.
struct Product<'a> {
    /// After `linalg.`
    name: &'a str,
    /// A, B and C.
    values: [&'a str; 3],
    types: [Shaped<'a>; 3],
    /// Whether it takes the integers of A and of B as unsigned.
    is_unsigned: [bool; 2],
    /// The scalars that follow the inputs of a quantised product.
    zero_points: Vec<&'a str>,
}

/// `None` if it is no product.
pub(super) fn read(statement: &Statement, facts: &ValueFacts) -> Result<Option<Reading>, Cause> {
    let Some(name) = statement.operation().strip_prefix("linalg.") else { return Ok(None) };
    let usual = usual_maps(name);
    let (has_named_batch, is_unsigned) = match name {
        "generic" => match multiply_add(statement) {
            Some(is_unsigned) => (false, is_unsigned),
            None => return Ok(None),
        },
        _ if usual.is_none() && name != "contract" => return Ok(None),
        _ => {
            let is_unsigned = name == "matmul_unsigned" || statement.text.contains("cast_unsigned");
            (name.contains("batch_"), [is_unsigned; 2])
        }
    };
    let maps =
        if statement.text.contains("indexing_maps") { stated_maps(statement) } else { usual };
    let Some(maps) = maps else {
        return match name {
            "generic" => {
                Ok(Some(Err(Skip::new("a linalg.generic with windows, as of a convolution"))))
            }
            _ => Err(statement.lacks("three plain indexing_maps")),
        };
    };
    let product = Product::new(name, statement, &maps, is_unsigned)
        .ok_or_else(|| statement.lacks_operands())?;
    let counts =
        loops::counts(&maps, &product.types).ok_or_else(|| statement.lacks("sizes that agree"))?;
    let Some(mut contraction) = Contraction::new(maps, counts, &product.types) else {
        return Ok(Some(Err(Skip::new(
            "a product of a sparse, tiled or reversed operand, or of an undefined layout",
        ))));
    };
    contraction.has_named_batch = has_named_batch;
    Ok(Some(product.translate(contraction, facts)))
}

/// See [`Body::multiply_add`]. Without a reduction, or with a scalar, it is elementwise.
fn multiply_add(statement: &Statement) -> Option<[bool; 2]> {
    let inputs = statement.text.contains("reduction").then(|| statement.operands("ins"))??;
    inputs.iter().all(|(_, ty)| ty.contains('<')).then(|| Body::of(statement)?.multiply_add())?
}

impl<'a> Product<'a> {
    fn new(
        name: &'a str,
        statement: &'a Statement,
        maps: &Maps,
        is_unsigned: [bool; 2],
    ) -> Option<Self> {
        let (inputs, outputs) = (statement.operands("ins")?, statement.operands("outs")?);
        let ([a, b, zero_points @ ..], [c]) = (&inputs[..], &outputs[..]) else { return None };
        let types = [Shaped::parse(a.1)?, Shaped::parse(b.1)?, Shaped::parse(c.1)?];
        let has_ranks = maps.iter().zip(&types).all(|(map, it)| map.len() == it.sizes.len());
        let zero_points = zero_points.iter().map(|&(value, _)| value).collect();
        has_ranks.then_some(Self { name, values: [a.0, b.0, c.0], types, is_unsigned, zero_points })
    }

    fn translate(&self, mut contraction: Contraction, facts: &ValueFacts) -> Reading {
        let assumed =
            Vec::from_iter((0..3).filter(|&at| self.types[at].has_only_dynamic_strides()));
        assumed.iter().for_each(|&operand| contraction.assume_unit_stride(operand));
        let shared = (0..2).filter(|&input| facts.facts(self.values[input]).is_broadcast);
        shared.for_each(|input| contraction.share(input));
        let is_tiled = self.name.ends_with("mmt4d");
        let (nest, reductions) =
            if is_tiled { (contraction.untiled(), Extent::ONE) } else { contraction.nest()? };
        let (mut translation, folding) = nest.fold(0)?;
        self.describe_operands(&mut translation.problem, &folding, facts)?;

        if !assumed.is_empty() {
            translation.note("took a memref's last stride, which is dynamic, to be 1");
        }
        if is_tiled {
            translation
                .leave_out(format!("the tiles of linalg.{}, and read dense matrices", self.name));
        }
        if self.zero_points.iter().any(|it| !facts.is_blank(it)) {
            translation.leave_out(format!("the zero points of linalg.{}", self.name));
        }
        if reductions != Extent::ONE {
            split(&mut translation, reductions);
        }
        let Problem { ldc, stride_c, .. } = translation.problem;
        let can_fuse = !is_tiled && reductions == Extent::ONE && (ldc, stride_c) == (None, None);
        let columns = if let [dim] = folding.columns[..] { Some(dim) } else { None };
        Ok((if can_fuse { Kind::Product(columns) } else { Kind::Unfused }, translation))
    }

    /// Sets the types, and what is known of the values.
    fn describe_operands(
        &self,
        problem: &mut Problem,
        folding: &Folding,
        facts: &ValueFacts,
    ) -> Result<(), Skip> {
        let [a, b] = if folding.is_exchanged { [1, 0] } else { [0, 1] };
        let names = [a, b, 2].map(|operand| self.element(operand));
        let other_types =
            || Skip(format!("a product of {} and {} into {}", names[0], names[1], names[2]));
        let [Ok(dtype), Ok(b_dtype), Ok(c_dtype)] = names.map(str::parse::<ElementType>) else {
            return Err(other_types());
        };
        (problem.dtype, problem.b_dtype) = (dtype, b_dtype);
        problem.const_b = facts.facts(self.values[b]).is_constant;
        problem.accumulate = !facts.is_blank(self.values[2]);
        if problem.c_dtype() == c_dtype { Ok(()) } else { Err(other_types()) }
    }

    /// MLIR's integers usually have no sign of their own.
    fn element(&self, operand: usize) -> &str {
        match self.types[operand].element {
            "ui8" => "u8",
            "i8" if self.is_unsigned.get(operand) == Some(&true) => "u8",
            element => element.strip_prefix('s').unwrap_or(element),
        }
    }
}

/// A problem has one K. Each step of any further reduction is a call that adds to C.
fn split(translation: &mut Translation, reductions: Extent) {
    translation.problem.accumulate = true;
    translation.repeat(reductions.size());
    translation.note("split a product with several reductions into calls that accumulate");
}
