//! Reads the shapes from an export's `kernels.json`.
//!
//! A field that is unknown here must have a neutral value. So a problem with a newer feature is
//! skipped, and never raced as if it were a plain product.

use std::{fs, num::NonZeroUsize, path::Path};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{B, Shape};
use crate::{
    convolution::Convolution,
    dtype::Dtype,
    groups::{Groups, ScaleType},
};

#[derive(Deserialize)]
struct Answer {
    name: String,
    symbol: String,
    source: String,
    problem: Value,
}

/// BLAS takes its sizes as `int`.
#[derive(Deserialize)]
struct Problem {
    batch: u32,
    m: i32,
    n: i32,
    k: i32,
    trans_a: bool,
    trans_b: bool,
    lda: Option<i32>,
    ldb: Option<i32>,
    ldc: Option<i32>,
    const_b: bool,
    dtype: Dtype,
    b_dtype: String,
    b_group: Option<NonZeroUsize>,
    #[serde(default)]
    b_zero: bool,
    #[serde(default)]
    scale_dtype: ScaleType,
    a_quant: Option<String>,
    b_bits: Option<u8>,
    conv: Option<Convolution>,
    epilogue: Option<String>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

impl Problem {
    fn is_comparable(&self) -> bool {
        let is_neutral = |value: &Value| {
            value.is_null() || *value == false || ["", "none"].iter().any(|word| value == word)
        };
        let has_known_b = match self.b_group {
            None => self.b_dtype == self.dtype.of_operands()[B].to_string() && !self.rounds_a(),
            Some(_) => {
                let is_one_matrix =
                    self.const_b && self.trans_b && self.batch == 1 && self.ldb.is_none();
                is_one_matrix && self.dtype == Dtype::F32 && ["u4", "i8"].contains(&&*self.b_dtype)
            }
        };
        let has_known_epilogue = self.conv.is_some() || self.epilogue() == "none";
        has_known_b && has_known_epilogue && self.others.values().all(is_neutral)
    }

    fn epilogue(&self) -> &str {
        self.epilogue.as_deref().unwrap_or("none")
    }

    fn rounds_a(&self) -> bool {
        self.a_quant.as_deref() == Some("i8")
    }

    fn groups(&self) -> Option<Groups> {
        let size = self.b_group?.get();
        Some(Groups {
            size,
            count: (self.k as usize).div_ceil(size),
            has_nibbles: self.b_dtype == "u4",
            has_zeros: self.b_zero,
            scale_type: self.scale_dtype,
            rounds_a: self.rounds_a(),
        })
    }
}

/// The shapes of an export, and the names of its other problems.
pub fn read(export: &Path) -> Result<(Vec<Shape>, Vec<String>)> {
    let path = export.join("kernels.json");
    let text = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
    let (mut shapes, mut skipped) = (Vec::new(), Vec::new());
    for answer in serde_json::from_str::<Vec<Answer>>(&text)? {
        match Shape::of(&answer) {
            Some(shape) => shapes.push(shape),
            None => skipped.push(answer.name),
        }
    }
    ensure!(
        !shapes.is_empty(),
        "only static convolutions, and plain static products of f32, f64, i8, u8 or grouped \
         weights, can be compared"
    );
    Ok((shapes, skipped))
}

impl Shape {
    fn of(Answer { name, symbol, source, problem }: &Answer) -> Option<Self> {
        let problem = Problem::deserialize(problem).ok()?;
        let conv = match problem.conv.clone() {
            Some(conv) => Some(conv.with_epilogue(problem.epilogue())?),
            None => None,
        };
        let shape = Self {
            name: name.clone(),
            symbol: symbol.clone(),
            source: source.clone(),
            batch: problem.batch as usize,
            m: problem.m as usize,
            n: problem.n as usize,
            k: problem.k as usize,
            trans_a: problem.trans_a,
            trans_b: problem.trans_b,
            const_b: problem.const_b,
            dtype: problem.dtype,
            groups: problem.groups(),
            has_7_bits: problem.b_bits == Some(7) && problem.b_dtype == "i8",
            conv,
            padded: [problem.lda, problem.ldb, problem.ldc],
        };
        (problem.is_comparable() && shape.flops() > 0.0).then_some(shape)
    }

    #[cfg(test)]
    pub(super) fn example_of(problem: Value) -> Self {
        let [name, symbol, source] = ["example", "example", "exact"].map(String::from);
        Self::of(&Answer { name, symbol, source, problem }).unwrap()
    }
}
