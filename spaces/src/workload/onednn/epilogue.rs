//! Translates a primitive's scales, bias and post-ops into coefficients and an epilogue.
//!
//! Version 3 computes `post_ops(scales * product + bias) / dst_scale + dst_zero_point`. Earlier
//! ones compute `post_ops(output_scales * (product + bias))`. Whatever has no equivalent is named
//! in a note and left out, and the problem is tuned without it.

use tilewright_kernels::{ElementType, Problem, Scale, Step};

use super::{
    Memory, Primitive, memory,
    operands::Operands,
    post_ops,
    scales::{Argument, Scales},
};
use crate::workload::{findings::Translation, strided::Folding};

struct Builder<'a> {
    translation: Translation,
    primitive: &'a Primitive<'a>,
    folding: &'a Folding,
    /// The integer sums become floats, and `dequant` takes the product of all their scales that
    /// are the same for each row.
    dequantises: bool,
}

pub(super) fn complete(
    translation: Translation,
    primitive: &Primitive,
    folding: &Folding,
) -> Translation {
    let is_integer = matches!(translation.problem.dtype, ElementType::I8 | ElementType::U8);
    let dequantises = is_integer && primitive.memories[2].dtype != "s32";
    let mut builder = Builder { translation, primitive, folding, dequantises };
    let (of_dst, of_product): (Vec<_>, Vec<_>) =
        builder.scales().into_iter().partition(|it| it.argument == Argument::Dst);
    builder.scale_and_add_bias(&of_product);
    for post_op in primitive.attributes.entries("post-ops") {
        post_ops::apply(&mut builder.translation, post_op, primitive, folding);
    }
    builder.convert(&of_dst);
    builder.check_zero_points();
    for name in primitive.attributes.unknown() {
        builder.translation.leave_out(format!("the attribute {name}"));
    }
    builder.translation
}

impl<'a> Builder<'a> {
    fn scales(&mut self) -> Vec<Scales<'a>> {
        let primitive = self.primitive;
        let output = primitive.attributes.entries("oscale");
        let output =
            output.map(|it| Scales::parse(Argument::Output, it, primitive.shape).ok_or(it));
        let mut all = Vec::new();
        for scales in Scales::all(primitive, "scales").chain(output) {
            match scales {
                Ok(scales) => all.push(scales),
                Err(text) => self.translation.leave_out(format!("the scales {text}")),
            }
        }
        all
    }

    fn scale_and_add_bias(&mut self, scales: &[Scales]) {
        let bias = self.primitive.bias;
        let is_output = |it: &Scales| it.argument == Argument::Output;
        let is_summed = bias.is_some_and(|it| it.element() == Some(self.running_type()));
        // A scalar becomes `alpha`, which cannot follow a step.
        let can_follow = |it: &Scales| is_output(it) && (self.dequantises || !self.is_scalar(it));
        let comes_first = is_summed && scales.iter().all(can_follow);
        self.add_bias(bias.filter(|_| comes_first));
        if self.dequantises {
            self.translation.push(Step::Dequant);
        }
        scales.iter().for_each(|it| self.scale(it));
        self.add_bias(bias.filter(|_| !comes_first));
        if bias.is_some() && !comes_first && scales.iter().any(is_output) {
            self.translation.leave_out("the output scales of a bias, which must be applied ahead");
        }
    }

    fn add_bias(&mut self, bias: Option<Memory>) {
        let Some(bias) = bias else { return };
        let mask = bias.mask.unwrap_or(1 << self.primitive.shape.columns());
        match Operands::new(&self.translation.problem, self.folding).addition(bias, mask) {
            Ok(step) => {
                self.check_type("a bias", bias.dtype);
                self.translation.push(step);
            }
            Err(reason) => self.translation.leave_out(format!("a bias that {reason}")),
        }
    }

    fn scale(&mut self, scales: &Scales) {
        let Scales { argument, mask, group, dtype, value } = *scales;
        let Problem { const_b, b_group, .. } = self.translation.problem;
        let is_widened = self.translation.problem.dtype != self.translation.problem.b_dtype;
        let [along_columns, along_rows] =
            [&self.folding.columns, &self.folding.rows].map(|dims| self.folding.spans(mask, dims));
        let is_scalar = self.is_scalar(scales);
        let is_float = self.running_type() != ElementType::I32;
        let translation = &mut self.translation;
        let is_taken = match argument {
            Argument::Wei if b_group.is_some() => return,
            _ if group.is_some() || !is_float => false,
            _ if self.dequantises && (is_scalar || along_columns) => true,
            Argument::Wei if along_columns && is_widened => translation
                .change(|it| it.b_scale = if const_b { Scale::Const } else { Scale::Runtime }),
            _ if is_scalar && post_ops::multiply(translation, value) => return,
            _ if along_columns => translation.push(Step::ScaleN),
            _ => along_rows && translation.push(Step::ScaleM),
        };
        match (is_taken, group) {
            (true, _) => self.check_type("scales", dtype),
            (_, Some(_)) => translation.leave_out(format!("the scales of {argument} along K")),
            (_, None) => translation.leave_out(format!("the scales of {argument}")),
        }
    }

    /// Converts to the type of the destination, with its scales.
    fn convert(&mut self, scales: &[Scales]) {
        let (result, running) = (self.primitive.memories[2], self.running_type());
        let is_converted = result.element() == Some(running)
            || result.dtype == "s8" && self.translation.push(Step::Requant);
        if !is_converted {
            self.translation.leave_out(format!("the conversion to {}", result.dtype));
        }
        let steps = &self.translation.problem.epilogue.0;
        let has_factors = matches!(
            steps[..],
            [.., Step::Requant | Step::Dequant] | [.., Step::Dequant, Step::ScaleM]
        );
        let fits =
            |it: &Scales| self.is_scalar(it) || self.folding.spans(it.mask, &self.folding.columns);
        if !scales.iter().all(|it| has_factors && fits(it)) {
            self.translation.leave_out("the scales of dst");
        }
    }

    fn check_zero_points(&mut self) {
        let requantises = self.translation.problem.epilogue.0.last() == Some(&Step::Requant);
        for zero_points in Scales::all(self.primitive, "zero-points") {
            let what = match zero_points {
                Ok(it) if it.argument == Argument::Dst && requantises && self.is_scalar(&it) => {
                    continue;
                }
                Ok(it) if it.argument == Argument::Wei && self.translation.problem.b_zero => {
                    continue;
                }
                Ok(it) => format!("the zero points of {}", it.argument),
                Err(text) => format!("the zero points {text}"),
            };
            self.translation.leave_out(what);
        }
    }

    /// Notes a bias or scales of another type than the kernel reads. They are still taken, since
    /// they are constant and a caller can convert them once.
    fn check_type(&mut self, what: &str, dtype: &str) {
        let running = self.running_type();
        if memory::element(dtype) != Some(running) {
            self.translation
                .leave_out(format!("the type {dtype} of {what}, and read it as {running}"));
        }
    }

    fn is_scalar(&self, scales: &Scales) -> bool {
        self.folding.spans(scales.mask, &[])
    }

    fn running_type(&self) -> ElementType {
        self.translation.problem.c_dtype()
    }
}
