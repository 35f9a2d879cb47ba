//! The problems of an export that other libraries can compute too.

use std::{fmt, fs, path::Path};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

/// A dense, static product of floats, with no epilogue.
pub struct Shape {
    pub name: String,
    pub symbol: String,
    pub batch: usize,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub trans_a: bool,
    pub trans_b: bool,
    pub const_b: bool,
    pub is_double: bool,
}

#[derive(Deserialize)]
struct Answer {
    name: String,
    symbol: String,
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
    const_b: bool,
    dtype: String,
    b_dtype: String,
    #[serde(flatten)]
    others: Map<String, Value>,
}

/// Reads `kernels.json`, and names what it skips.
pub fn read(path: &Path) -> Result<Vec<Shape>> {
    let text = fs::read_to_string(path).with_context(|| path.display().to_string())?;
    let mut shapes = Vec::new();
    for answer in serde_json::from_str::<Vec<Answer>>(&text)? {
        match Shape::of(&answer) {
            Some(shape) => shapes.push(shape),
            None => eprintln!("skipping {:?}, which is not a plain static product", answer.name),
        }
    }
    ensure!(!shapes.is_empty(), "only dense, static f32 and f64 products can be compared");
    Ok(shapes)
}

impl Shape {
    fn of(Answer { name, symbol, problem }: &Answer) -> Option<Self> {
        let problem = Problem::deserialize(problem).ok()?;
        let is_neutral = |value: &Value| {
            value.is_null() || *value == false || ["", "none"].iter().any(|word| value == word)
        };
        let is_plain = problem.others.values().all(is_neutral)
            && problem.dtype == problem.b_dtype
            && problem.dtype.starts_with('f');
        is_plain.then(|| Self {
            name: name.clone(),
            symbol: symbol.clone(),
            batch: problem.batch as usize,
            m: problem.m as usize,
            n: problem.n as usize,
            k: problem.k as usize,
            trans_a: problem.trans_a,
            trans_b: problem.trans_b,
            const_b: problem.const_b,
            is_double: problem.dtype == "f64",
        })
    }

    pub fn flops(&self) -> f64 {
        2.0 * [self.batch, self.m, self.n, self.k].map(|size| size as f64).iter().product::<f64>()
    }

    /// The rows and columns of A, B and C.
    pub fn extents(&self) -> [[usize; 2]; 3] {
        [[self.m, self.k], [self.k, self.n], [self.m, self.n]]
    }

    /// For A, B and C, the elements from one row to the next, and from one column to the next.
    pub fn strides(&self) -> [[usize; 2]; 3] {
        let (extents, transposed) = (self.extents(), [self.trans_a, self.trans_b, false]);
        [0, 1, 2].map(|i| if transposed[i] { [1, extents[i][0]] } else { [extents[i][1], 1] })
    }

    /// M, N and K, as BLAS takes them.
    pub fn sizes(&self) -> [i32; 3] {
        [self.m, self.n, self.k].map(|size| size as i32)
    }

    /// `lda`, `ldb` and `ldc`.
    pub fn leading(&self) -> [i32; 3] {
        self.strides().map(|[rows, columns]| rows.max(columns) as i32)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.batch > 1 {
            write!(f, "{}x", self.batch)?;
        }
        write!(f, "{}x{}x{}", self.m, self.n, self.k)?;
        let flags = [
            (self.is_double, "f64"),
            (self.trans_a, "trans_a"),
            (self.trans_b, "trans_b"),
            (self.const_b, "const_b"),
        ];
        flags.iter().filter(|(is_set, _)| *is_set).try_for_each(|(_, flag)| write!(f, " {flag}"))
    }
}
