//! The problems of an export that other libraries can compute too.

use std::{fmt, fs, num::NonZeroUsize, path::Path};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    convolution::Convolution,
    dtype::Dtype,
    groups::{Groups, ScaleType},
};

/// A static product with no epilogue, whose batch members follow one another, or a static
/// convolution. That has the sizes of its implicit GEMM, and A is its input.
pub struct Shape {
    pub name: String,
    pub symbol: String,
    /// Where the config is from, such as `exact` or `nearest`.
    pub source: String,
    pub batch: usize,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub trans_a: bool,
    pub trans_b: bool,
    pub const_b: bool,
    /// Of A.
    pub dtype: Dtype,
    pub groups: Option<Groups>,
    /// Whether B lies within -64 to 64.
    pub has_7_bits: bool,
    pub conv: Option<Convolution>,
    /// `lda`, `ldb` and `ldc`, where the problem states them.
    padded: [Option<i32>; 3],
}

/// How one batch member of an operand is stored, in elements.
#[derive(Clone, Copy)]
pub struct Storage {
    pub dtype: Dtype,
    pub rows: usize,
    pub columns: usize,
    pub leading: usize,
}

impl Storage {
    /// From one batch member to the next.
    pub fn member_bytes(self) -> usize {
        self.rows * self.leading * self.dtype.bytes()
    }
}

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
            None => self.b_dtype == self.dtype.of_operands()[1].to_string() && !self.rounds_a(),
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

    pub fn flops(&self) -> f64 {
        2.0 * [self.batch, self.m, self.n, self.k].map(|size| size as f64).iter().product::<f64>()
    }

    /// The batch members of A, B or C. A convolution has one B for all.
    pub fn members(&self, operand: usize) -> usize {
        if operand == 1 && self.conv.is_some() { 1 } else { self.batch }
    }

    /// The rows and columns of A, B and C.
    pub fn extents(&self) -> [[usize; 2]; 3] {
        [[self.m, self.k], [self.k, self.n], [self.m, self.n]]
    }

    pub fn multiplies_bytes(&self) -> bool {
        !self.dtype.is_float() || self.groups.is_some_and(|groups| groups.rounds_a)
    }

    pub fn has_dense_a_and_c(&self) -> bool {
        let [a, _, c] = self.storage();
        !self.trans_a && a.leading == a.columns && c.leading == c.columns
    }

    pub fn scale_and_zero_bytes(&self) -> [usize; 2] {
        self.groups.map_or([0; 2], |groups| {
            let sizes = [groups.scale_type.bytes(), groups.has_zeros.into()];
            sizes.map(|size| self.n * groups.count * size)
        })
    }

    /// Of B without its gaps, and of its scales and zero points.
    pub fn weight_bytes(&self) -> usize {
        let (b, [scales, zeros]) = (self.storage()[1], self.scale_and_zero_bytes());
        self.members(1) * b.rows * b.columns * b.dtype.bytes() + scales + zeros
    }

    /// Of A, B and C. A grouped B counts as bytes, and an image as one row.
    pub fn storage(&self) -> [Storage; 3] {
        [0, 1, 2].map(|i| {
            if let (1, Some(groups)) = (i, self.groups) {
                let columns = groups.count * groups.bytes();
                return Storage { dtype: Dtype::I8, rows: self.n, columns, leading: columns };
            }
            if let (0, Some(conv)) = (i, &self.conv) {
                let columns = conv.input(1).elements();
                return Storage { dtype: self.dtype, rows: 1, columns, leading: columns };
            }
            let [rows, columns] = self.in_stored_order(i, self.extents()[i]);
            let leading = self.padded[i].map_or(columns, |leading| leading as usize);
            Storage { dtype: self.dtype.of_operands()[i], rows, columns, leading }
        })
    }

    /// For A, B and C, the elements from one row to the next, and from one column to the next.
    pub fn strides(&self) -> [[usize; 2]; 3] {
        [0, 1, 2].map(|i| self.in_stored_order(i, [self.storage()[i].leading, 1]))
    }

    fn in_stored_order(&self, operand: usize, [first, second]: [usize; 2]) -> [usize; 2] {
        let is_transposed = [self.trans_a, self.trans_b, false][operand];
        if is_transposed { [second, first] } else { [first, second] }
    }

    /// M, N and K, as BLAS takes them.
    pub fn sizes(&self) -> [i32; 3] {
        [self.m, self.n, self.k].map(|size| size as i32)
    }

    /// `lda`, `ldb` and `ldc`.
    pub fn leading(&self) -> [i32; 3] {
        self.storage().map(|storage| storage.leading as i32)
    }

    /// Two products of 30x20x10 with a transposed B, in which every operand has padded rows.
    #[cfg(test)]
    pub fn example(dtype: Dtype) -> Self {
        let problem = serde_json::json!({
            "batch": 2, "m": 30, "n": 20, "k": 10, "trans_a": false, "trans_b": true,
            "lda": 11, "ldb": 13, "ldc": 24, "const_b": false,
            "dtype": dtype.to_string(), "b_dtype": dtype.of_operands()[1].to_string(),
        });
        Self::example_of(problem)
    }

    /// A product of 3x20x1000 with `u4` weights in groups of 32, but for these changes.
    #[cfg(test)]
    pub fn grouped_example(changes: Value) -> Self {
        let mut problem = serde_json::json!({
            "batch": 1, "m": 3, "n": 20, "k": 1000, "trans_a": false, "trans_b": true,
            "const_b": true, "dtype": "f32", "b_dtype": "u4", "b_group": 32,
        });
        problem.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        Self::example_of(problem)
    }

    /// A depthwise convolution of 2x1x4, with two dilated taps, a stride and a pad on the left.
    #[cfg(test)]
    pub fn convolution_example(layout: &str, epilogue: &str) -> Self {
        Self::example_of(serde_json::json!({
            "batch": 1, "m": 2, "n": 2, "k": 2, "trans_a": layout == "nchw", "trans_b": true,
            "const_b": true, "dtype": "f32", "b_dtype": "f32", "epilogue": epilogue,
            "conv": {
                "channels": 2, "height": 1, "width": 4, "filters": 2, "kernel": [1, 2],
                "stride": [1, 2], "dilation": [1, 2], "pad": [0, 1, 0, 0], "groups": 2,
                "layout": layout,
            },
        }))
    }

    #[cfg(test)]
    fn example_of(problem: Value) -> Self {
        let [name, symbol, source] = ["example", "example", "exact"].map(String::from);
        Self::of(&Answer { name, symbol, source, problem }).unwrap()
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.batch > 1 {
            write!(f, "{}x", self.batch)?;
        }
        if let Some(conv) = &self.conv {
            return conv.fmt(f);
        }
        write!(f, "{}x{}x{}", self.m, self.n, self.k)?;
        if let Some(groups) = self.groups {
            write!(f, " {groups}")?;
        }
        // Groups imply the last two.
        let flags = [
            (self.dtype != Dtype::F32, &*self.dtype.to_string()),
            (self.has_7_bits, "b_bits=7"),
            (self.trans_a, "trans_a"),
            (self.trans_b && self.groups.is_none(), "trans_b"),
            (self.const_b && self.groups.is_none(), "const_b"),
        ];
        for (_, flag) in flags.iter().filter(|(is_set, _)| *is_set) {
            write!(f, " {flag}")?;
        }
        let mut padded = ["lda", "ldb", "ldc"].into_iter().zip(self.padded);
        padded.try_for_each(|(name, value)| value.map_or(Ok(()), |ld| write!(f, " {name}={ld}")))
    }
}
