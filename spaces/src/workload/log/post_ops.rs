//! Translates oneDNN's scales, bias and post-ops into an epilogue.
//!
//! Whatever has no equivalent is named in a warning and left out, and the problem is tuned without
//! it.

use tilewright_kernels::{ElementType, Problem, Scale, Step};

use super::image::Image;
use crate::workload::findings::Translation;

/// Attributes that change nothing of what is computed.
const HARMLESS: [&str; 2] = ["attr-scratchpad", "attr-deterministic"];

pub(super) struct PostOps<'a> {
    pub translation: &'a mut Translation,
    /// The rank of the result. A mask has one bit for each of its dimensions.
    pub rank: usize,
    /// The output, if the problem is a convolution.
    pub image: Option<&'a Image>,
}

impl PostOps<'_> {
    /// Applies them in oneDNN's order: scales, the bias, the post-ops, and the conversion to the
    /// type `result`. `bias` is `None` without one, and else its mask if the log has that.
    pub fn apply(&mut self, bias: Option<Option<u32>>, attributes: &str, result: &str) {
        let Problem { dtype, b_dtype, const_b, .. } = self.translation.problem;
        let dequantises = matches!(dtype, ElementType::I8 | ElementType::U8) && result != "s32";
        if dequantises {
            self.push("its scales", Some(Step::Dequant));
        }
        if let Some(mask) = bias {
            self.push(
                "a bias that varies along M",
                mask.map_or(Some(Step::Bias), |it| self.by_mask(it, [Step::Bias, Step::Add])),
            );
        }
        for attribute in attributes.split(' ').filter(|attribute| !attribute.is_empty()) {
            match attribute.split_once(':').unwrap_or((attribute, "")) {
                ("attr-post-ops", list) => {
                    list.split('+').for_each(|post_op| self.post_op(post_op))
                }
                ("attr-scales" | "attr-oscale", _) if dequantises => {}
                ("attr-scales", scales) if dtype != b_dtype && self.is_for_each_column(scales) => {
                    let scale = if const_b { Scale::Const } else { Scale::Runtime };
                    self.change(attribute, |problem| problem.b_scale = scale);
                }
                // The BLAS interface lists these here. It does not log ldc.
                ("lda", ld) => self.change("lda", |problem| problem.lda = ld.parse().ok()),
                ("ldb", ld) => self.change("ldb", |problem| problem.ldb = ld.parse().ok()),
                (name, _) if HARMLESS.contains(&name) => {}
                (name, _) => self.translation.omitted.push(name.to_owned()),
            }
        }
        if result.replace('s', "i") != self.translation.problem.c_dtype().to_string() {
            self.push(
                &format!("the conversion to {result}"),
                (result == "s8").then_some(Step::Requant),
            );
        }
    }

    fn post_op(&mut self, text: &str) {
        let fields: Vec<&str> = text.split(':').collect();
        let mask = || fields.get(2)?.parse().ok();
        let has_only_sums =
            self.translation.problem.epilogue.0.iter().all(|&step| step == Step::Bias);
        let image = self.image.zip(self.translation.problem.conv.map(|conv| conv.layout));
        let step = match fields[..] {
            // A convolution cannot accumulate, so the old output becomes an operand.
            ["sum"] | ["sum", "1"] | ["sum", "1", "0", "f32"] if image.is_some() => {
                image.map(|(_, layout)| layout.residual())
            }
            [name @ ("binary_add" | "binary_mul"), ref operand @ ..] if image.is_some() => image
                .and_then(|(image, layout)| image.binary(name == "binary_add", operand, layout)),
            // ReLU6 in version 2.
            ["eltwise_bounded_relu", high] if image.is_some() => {
                high.parse().ok().map(|high| Step::Clamp { low: 0.0, high })
            }
            ["sum"] | ["sum", "1"] if has_only_sums => {
                return self.change(text, |it| it.accumulate = true);
            }
            ["eltwise_relu"] => Some(Step::Relu),
            ["eltwise_gelu_erf"] => Some(Step::Gelu),
            ["eltwise_gelu_tanh"] => Some(Step::GeluTanh),
            ["eltwise_swish", "1"] => Some(Step::Silu),
            ["eltwise_clip" | "eltwise_clip_v2", low, high] => {
                low.parse().ok().zip(high.parse().ok()).map(|(low, high)| Step::Clamp { low, high })
            }
            ["binary_add", ..] => {
                mask().and_then(|mask| self.by_mask(mask, [Step::Bias, Step::Add]))
            }
            ["binary_mul", ..] => {
                mask().and_then(|mask| self.by_mask(mask, [Step::ScaleN, Step::Mul]))
            }
            _ => None,
        };
        self.push(&format!("the post-op {}", fields[0]), step);
    }

    /// Which of two steps takes an operand with this mask. One that varies along both M and N is taken as
    /// a matrix for each batch member.
    fn by_mask(&self, mask: u32, [for_columns, for_matrix]: [Step; 2]) -> Option<Step> {
        let matrix = self.column_mask() | self.column_mask() >> 1;
        match mask {
            _ if mask == self.column_mask() => Some(for_columns),
            _ => (mask & matrix == matrix).then_some(for_matrix),
        }
    }

    /// The mask of an operand that varies along N alone.
    fn column_mask(&self) -> u32 {
        1 << (self.rank - 1)
    }

    /// Whether the scales are one for each column of the weights: `wei:MASK`, perhaps with a type,
    /// but with no groups and no other operand.
    fn is_for_each_column(&self, scales: &str) -> bool {
        let fields: Vec<&str> = scales.split(':').collect();
        matches!(fields[..], ["wei", mask] | ["wei", mask, "f32"] if mask.parse() == Ok(self.column_mask()))
    }

    fn push(&mut self, what: &str, step: Option<Step>) {
        match step {
            Some(step) => self.change(what, |problem| problem.epilogue.0.push(step)),
            None => self.translation.omitted.push(what.to_owned()),
        }
    }

    /// Changes the problem if it stays valid, and else notes `what` as left out.
    fn change(&mut self, what: &str, change: impl FnOnce(&mut Problem)) {
        let mut problem = self.translation.problem.clone();
        change(&mut problem);
        match problem.normalized() {
            Ok(problem) => self.translation.problem = problem,
            Err(_) => self.translation.omitted.push(what.to_owned()),
        }
    }
}
