//! The check of every element of a result, against a product in `f64`. That is exact for integers.

use faer::{Accum, Mat, Par, linalg::matmul::matmul};

use crate::operands::Operands;

/// Fills C before a call. Floats made of it are NaN.
const UNWRITTEN: u8 = 0xff;

/// The rounding allowed, in epsilons of the sum of the terms' magnitudes.
const EPSILONS: f64 = 16.0;

pub struct Reference<'a> {
    on: &'a Operands<'a>,
    /// The value and the tolerance of each element of C, in stored order, without gaps.
    expected: Vec<(f64, f64)>,
}

impl<'a> Reference<'a> {
    pub fn new(on: &'a Operands) -> Self {
        let (shape, mut expected) = (on.shape, Vec::new());
        let unit = EPSILONS * shape.dtype.epsilon();
        for member in 0..shape.batch {
            let inputs = [0, 1].map(|operand| widen(on, operand, member));
            let (sums, sizes) = (product(&inputs), product(&inputs.each_ref().map(magnitudes)));
            let places = (0..shape.m).flat_map(|i| (0..shape.n).map(move |j| (i, j)));
            expected.extend(places.map(|place| (sums[place], unit * sizes[place])));
        }
        Self { on, expected }
    }

    /// Whether `compute` writes the product to C, and leaves the gaps between its rows alone.
    pub fn accepts(&self, compute: impl FnOnce()) -> bool {
        let (c, storage) = (&self.on.memories[2], self.on.shape.storage()[2]);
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

fn product([a, b]: &[Mat<f64>; 2]) -> Mat<f64> {
    let mut c = Mat::zeros(a.nrows(), b.ncols());
    matmul(&mut c, Accum::Replace, a, b, 1.0, Par::Seq);
    c
}

#[cfg(test)]
mod tests {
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
                    on.memories[2].with(|all| store(dtype, all, index, value));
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

    #[test]
    fn a_write_between_rows_fails() {
        assert!(none_accepts([0, 4, 20], |_| Some(0.0)));
        assert!(none_accepts([1, 29, 23], |_| Some(0.0)));
    }
}
