//! The Cholesky factor of a small covariance matrix.

/// The lower triangle `L` of `L Lᵀ`, row by row.
pub(super) struct Cholesky(Vec<Vec<f64>>);

impl Cholesky {
    /// Factors the matrix whose lower triangle is `rows`. `None` if it is not positive definite.
    pub fn new(rows: impl Iterator<Item = Vec<f64>>) -> Option<Self> {
        let mut factor = Self(Vec::new());
        for mut row in rows {
            let diagonal = row.pop()?;
            let mut row = factor.whiten(row);
            let pivot = Some(diagonal - dot(&row, &row)).filter(|&pivot| pivot > 0.0)?;
            row.push(pivot.sqrt());
            factor.0.push(row);
        }
        Some(factor)
    }

    /// `L⁻¹ vector`, by forward substitution.
    pub fn whiten(&self, vector: Vec<f64>) -> Vec<f64> {
        self.whiten_from(0, vector)
    }

    /// The same for a vector that is zero before `first`, as the result then is.
    fn whiten_from(&self, first: usize, mut vector: Vec<f64>) -> Vec<f64> {
        for (i, row) in self.0.iter().enumerate().skip(first) {
            vector[i] = (vector[i] - dot(&row[first..i], &vector[first..i])) / row[i];
        }
        vector
    }

    /// The columns of `L⁻¹`. Their dot products are the entries of the matrix's inverse.
    pub fn inverse_columns(&self) -> Vec<Vec<f64>> {
        let unit = |at| (0..self.0.len()).map(|i| f64::from(i == at)).collect();
        (0..self.0.len()).map(|at| self.whiten_from(at, unit(at))).collect()
    }
}

/// Uses four independent accumulators, so that the compiler may vectorise the loop.
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inverts_a_positive_definite_matrix_and_refuses_another() {
        let factor = Cholesky::new([vec![4.0], vec![2.0, 5.0]].into_iter()).unwrap();
        let [a, b] = &factor.inverse_columns()[..] else { panic!("the matrix has two columns") };
        assert_eq!([dot(a, a), dot(a, b), dot(b, b)], [5.0 / 16.0, -2.0 / 16.0, 4.0 / 16.0]);
        assert!(Cholesky::new([vec![1.0], vec![2.0, 1.0]].into_iter()).is_none());
    }
}
