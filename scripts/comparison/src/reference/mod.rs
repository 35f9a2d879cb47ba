//! The check of every element of a result, against one in `f64`. That is exact for integers.

mod convolution;

use faer::{Accum, Mat, Par, linalg::matmul::matmul};

use crate::{
    operands::Operands,
    shape::{A, B, C},
};

/// Fills C before a call. Floats made of it are NaN.
const UNWRITTEN: u8 = 0xff;

/// The rounding allowed, in epsilons of the sum of the terms' magnitudes.
const EPSILONS: f64 = 16.0;

/// The error allowed where A may be rounded to bytes, in standard deviations. The bound for the worst
/// case would let a kernel drop whole groups.
const DEVIATIONS: f64 = 8.0;

/// From one rounded value of A to the next, at most, since A lies within -1 to 1.
const STEP: f64 = 1.0 / 127.0;

pub struct Reference<'a> {
    on: &'a Operands<'a>,
    /// The value and the tolerance of each element of C, in stored order, without gaps.
    expected: Vec<(f64, f64)>,
}

impl<'a> Reference<'a> {
    pub fn new(on: &'a Operands) -> Self {
        if let Some(conv) = &on.shape.conv {
            return Self { on, expected: convolution::expected(conv, on) };
        }
        let (shape, mut expected) = (on.shape, Vec::new());
        let unit = EPSILONS * shape.dtype.epsilon();
        let rounds_a = shape.groups.is_some_and(|groups| groups.rounds_a);
        // An error that is uniform over a step has a twelfth of its square as variance.
        let spread = if rounds_a { DEVIATIONS * STEP / 12f64.sqrt() } else { 0.0 };
        for member in 0..shape.batch {
            let (a, [b, b_sizes]) = (widen(on, A, member), b_and_its_magnitudes(on, member));
            let (sums, sizes) = (product(&a, &b), product(&magnitudes(&a), &b_sizes));
            let rounding = Vec::from_iter(b.col_iter().map(|column| spread * column.norm_l2()));
            let places = (0..shape.m).flat_map(|i| (0..shape.n).map(move |j| (i, j)));
            expected.extend(places.map(|at| (sums[at], unit * sizes[at] + rounding[at.1])));
        }
        Self { on, expected }
    }

    /// Whether `compute` writes the result to C, and leaves the gaps between its rows alone.
    pub fn accepts(&self, compute: impl FnOnce()) -> bool {
        let (c, storage) = (&self.on.memories[C], self.on.shape.storage()[C]);
        let (dtype, size) = (storage.dtype, storage.dtype.bytes());
        let is_right = |(row, expected): (&[u8], &[(f64, f64)])| {
            let (results, gap) = row.split_at(storage.columns * size);
            let mut pairs = results.chunks(size).map(|bytes| dtype.decode(bytes)).zip(expected);
            pairs.all(|(found, (value, tolerance))| (found - value).abs() <= *tolerance)
                && gap.iter().all(|&byte| byte == UNWRITTEN)
        };
        c.with(|all| all.fill(UNWRITTEN));
        compute();
        let expected = self.expected.chunks(storage.columns);
        c.with(|all| all.chunks(storage.leading * size).zip(expected).all(is_right))
    }
}

fn b_and_its_magnitudes(on: &Operands, member: usize) -> [Mat<f64>; 2] {
    let [k, n] = on.shape.extents()[B];
    let grouped = on.with_weights(|weights| {
        [
            Mat::from_fn(k, n, |i, j| weights.value(i, j)),
            Mat::from_fn(k, n, |i, j| weights.magnitude(i, j)),
        ]
    });
    grouped.unwrap_or_else(|| {
        let b = widen(on, B, member);
        let sizes = magnitudes(&b);
        [b, sizes]
    })
}

fn widen(on: &Operands, operand: usize, member: usize) -> Mat<f64> {
    let ([rows, columns], [down, across]) =
        (on.shape.extents()[operand], on.shape.strides()[operand]);
    let storage = on.shape.storage()[operand];
    let (start, size) = (member * storage.member_bytes(), storage.dtype.bytes());
    on.memories[operand].with(|all| {
        Mat::from_fn(rows, columns, |i, j| {
            storage.dtype.decode(&all[start + (i * down + j * across) * size..][..size])
        })
    })
}

fn magnitudes(of: &Mat<f64>) -> Mat<f64> {
    Mat::from_fn(of.nrows(), of.ncols(), |i, j| of[(i, j)].abs())
}

fn product(a: &Mat<f64>, b: &Mat<f64>) -> Mat<f64> {
    let mut c = Mat::zeros(a.nrows(), b.ncols());
    matmul(&mut c, Accum::Replace, a, b, 1.0, Par::Seq);
    c
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{dtype::Dtype, shape::Shape};

    const DTYPES: [Dtype; 4] = [Dtype::F32, Dtype::F64, Dtype::I8, Dtype::U8];

    /// Computes `Shape::example` with its strides written out, then stores what `spoil` gives.
    fn accepts(dtype: Dtype, spoil: impl Fn([usize; 3], Option<f64>) -> Option<f64>) -> bool {
        let shape = Shape::example(dtype);
        let on = Operands::random(&shape, 16).unwrap();
        let [a, b] = [0, 1].map(|i| {
            let dtype = dtype.of_operands()[i];
            let decode = |bytes| dtype.decode(bytes);
            let all = on.memories[i].with(|all| all.to_vec());
            all.chunks(dtype.bytes()).map(decode).collect::<Vec<f64>>()
        });
        Reference::new(&on).accepts(|| {
            for index in 0..2 * 30 * 24 {
                let [member, i, j] = [index / (30 * 24), index / 24 % 30, index % 24];
                let term = |k| a[(member * 30 + i) * 11 + k] * b[(member * 20 + j) * 13 + k];
                let right = (j < 20).then(|| (0..10).map(term).sum());
                if let Some(value) = spoil([member, i, j], right) {
                    on.memories[C].with(|all| store(dtype, all, index, value));
                }
            }
        })
    }

    fn store(dtype: Dtype, c: &mut [u8], index: usize, value: f64) {
        match dtype {
            Dtype::F32 => bytemuck::cast_slice_mut(c)[index] = value as f32,
            Dtype::F64 => bytemuck::cast_slice_mut(c)[index] = value,
            _ => bytemuck::cast_slice_mut(c)[index] = value as i32,
        }
    }

    fn none_accepts(place: [usize; 3], spoil: impl Fn(Option<f64>) -> Option<f64>) -> bool {
        let spoil = |at, value| if at == place { spoil(value) } else { value };
        DTYPES.into_iter().all(|dtype| !accepts(dtype, spoil))
    }

    #[test]
    fn a_right_result_with_padded_rows_passes() {
        assert!(DTYPES.into_iter().all(|dtype| accepts(dtype, |_, value| value)));
    }

    #[test]
    fn one_wrong_or_missing_element_fails() {
        for place in [[0, 0, 0], [0, 17, 19], [1, 3, 8], [1, 29, 19]] {
            assert!(none_accepts(place, |value| value.map(|value| value + 1.0)));
            assert!(none_accepts(place, |_| None));
        }
    }

    /// Computes `Shape::grouped_example` from what `change` makes of A's elements, given their k.
    fn accepts_grouped(a_quant: &str, change: impl Fn(usize, f64) -> f64) -> bool {
        let shape = Shape::grouped_example(json!({"a_quant": a_quant, "b_zero": true}));
        let on = Operands::random(&shape, 0).unwrap();
        let (a, [b, _]) = (widen(&on, A, 0), b_and_its_magnitudes(&on, 0));
        let c = product(&Mat::from_fn(3, 1000, |i, k| change(k, a[(i, k)])), &b);
        let write = |all: &mut [u8]| {
            (0..60).for_each(|at| store(Dtype::F32, all, at, c[(at / 20, at % 20)]))
        };
        Reference::new(&on).accepts(|| on.memories[C].with(write))
    }

    #[test]
    fn a_may_be_rounded_only_where_the_problem_says_so() {
        let round = |_, a: f64| (a * 127.0).round() / 127.0;
        assert!(accepts_grouped("none", |_, a| a) && accepts_grouped("i8", round));
        assert!(!accepts_grouped("none", round));
    }

    #[test]
    fn rounding_excuses_neither_fewer_bits_nor_a_lost_term() {
        assert!(!accepts_grouped("i8", |_, a| (a * 15.0).round() / 15.0));
        assert!(!accepts_grouped("i8", |k, a| if k == 999 { 0.0 } else { a }));
    }

    #[test]
    fn a_write_between_rows_fails() {
        assert!(none_accepts([0, 4, 20], |_| Some(0.0)));
        assert!(none_accepts([1, 29, 23], |_| Some(0.0)));
    }
}
