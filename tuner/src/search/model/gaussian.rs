//! A Gaussian process over the points of a space.
//!
//! The covariance function is `exp(-Σ weight · distance)`, summed over the features. Each weight is
//! an inverse squared length scale, fitted to the trials, so knobs that do not matter get small
//! ones (automatic relevance determination). The weights and the noise are maximum a posteriori
//! estimates. The constant mean and the signal variance have closed forms.

use std::f64::consts::{SQRT_2, TAU};

use tilewright_spaces::space::{Axis, Point};

use super::{
    cholesky::{Cholesky, dot},
    features::{Feature, distance},
};

/// A feature's prior weight is its relevance times this, over the number of knobs. So two random
/// points correlate about as much in a space of any dimension.
const PRIOR_WEIGHT: f64 = 2.4;

/// The noise variance relative to the signal variance: its prior median, and the jitter that keeps
/// the covariance matrix positive definite despite rounding.
const PRIOR_NOISE: f64 = 0.01;
const JITTER: f64 = 1e-4;

/// The standard deviation of the prior of each hyperparameter's logarithm.
const PRIOR_LOG_SIGMA: f64 = 1.5;

/// The hyperparameters, which carry over from one fit to the next.
pub(super) struct GaussianProcess {
    features: Vec<Feature>,
    weights: Vec<Hyperparameter>,
    noise: Hyperparameter,
}

impl GaussianProcess {
    pub fn new(axes: &[Axis]) -> Self {
        let features = Feature::all(axes);
        let knobs = axes.iter().filter(|axis| axis.count() > 1).count() as f64;
        let weight =
            |feature: &Feature| Hyperparameter::new(feature.relevance * PRIOR_WEIGHT / knobs);
        let weights = features.iter().map(weight).collect();
        Self { features, weights, noise: Hyperparameter::new(PRIOR_NOISE) }
    }

    /// Takes one step of gradient ascent on the log marginal likelihood plus the log prior.
    pub fn fit_step(&mut self, points: &[Point], scores: &[f64]) {
        let Some(posterior) = self.posterior(points, scores) else { return };
        let (by_weight, by_noise) = posterior.likelihood_gradient(points);
        self.weights.iter_mut().zip(by_weight).for_each(|(weight, slope)| weight.ascend(slope));
        self.noise.ascend(by_noise);
    }

    /// Conditions the process on the scores. `None` if they have no variance, or the covariance
    /// matrix is not positive definite.
    pub fn posterior(&self, points: &[Point], scores: &[f64]) -> Option<Posterior<'_>> {
        let column = |(feature, weight): (_, &Hyperparameter)| Column {
            feature,
            weight: weight.value() as f32,
            numbers: points.iter().map(|point| feature.of(point)).collect(),
        };
        let columns: Vec<Column> = self.features.iter().zip(&self.weights).map(column).collect();
        let diagonal = 1.0 + JITTER + self.noise.value();
        let row = |(i, point)| [correlations(&columns, point, i), vec![diagonal]].concat();
        let factor = Cholesky::new(points.iter().enumerate().map(row))?;

        let (ones, scores) =
            (factor.whiten(vec![1.0; scores.len()]), factor.whiten(scores.to_vec()));
        let mean = dot(&ones, &scores) / dot(&ones, &ones);
        let residuals: Vec<f64> = scores.iter().zip(ones).map(|(s, one)| s - mean * one).collect();
        let variance = dot(&residuals, &residuals) / scores.len() as f64;
        (variance > f64::EPSILON).then_some(Posterior {
            columns,
            factor,
            residuals,
            mean,
            variance,
        })
    }
}

/// The process, conditioned on a training set.
pub(super) struct Posterior<'a> {
    columns: Vec<Column<'a>>,
    factor: Cholesky,
    /// `L⁻¹ (scores - mean)`, where `L` is `factor`.
    residuals: Vec<f64>,
    mean: f64,
    variance: f64,
}

/// One feature's values at all the training points.
struct Column<'a> {
    feature: &'a Feature,
    weight: f32,
    numbers: Vec<f32>,
}

impl Posterior<'_> {
    /// The acquisition function: the expectation of `max(score - target, 0)` at `point`.
    pub fn expected_improvement(&self, point: &Point, target: f64) -> f64 {
        let whitened = self.factor.whiten(correlations(&self.columns, point, self.residuals.len()));
        let mean = self.mean + dot(&whitened, &self.residuals);
        let deviation =
            (self.variance * (1.0 - dot(&whitened, &whitened)).max(f64::EPSILON)).sqrt();
        let z = (mean - target) / deviation;
        deviation * (z * 0.5 * libm::erfc(-z / SQRT_2) + (-0.5 * z * z).exp() / TAU.sqrt())
    }

    /// The gradient of the log marginal likelihood with respect to the weights, and to the noise.
    fn likelihood_gradient(&self, points: &[Point]) -> (Vec<f64>, f64) {
        let inverse = self.factor.inverse_columns();
        let alpha: Vec<f64> = inverse.iter().map(|column| dot(column, &self.residuals)).collect();
        // Twice the derivative with respect to entry (i, j) of the covariance matrix, for j ≤ i.
        let by_entry = |i: usize, j: usize| {
            alpha[i] * alpha[j] / self.variance - dot(&inverse[i][i..], &inverse[j][i..])
        };
        let mut by_weight = vec![0.0; self.columns.len()];
        for (i, point) in points.iter().enumerate() {
            let row = correlations(&self.columns, point, i).into_iter().enumerate();
            let by_distance: Vec<f32> = row.map(|(j, k)| (-k * by_entry(i, j)) as f32).collect();
            for (sum, Column { numbers, .. }) in by_weight.iter_mut().zip(&self.columns) {
                let distances = numbers.iter().map(|&other| distance(numbers[i], other));
                *sum += f64::from(distances.zip(&by_distance).map(|(d, by)| d * by).sum::<f32>());
            }
        }
        (by_weight, (0..points.len()).map(|i| 0.5 * by_entry(i, i)).sum())
    }
}

/// The correlation of `point` with each of the first `count` training points.
fn correlations(columns: &[Column], point: &Point, count: usize) -> Vec<f64> {
    let mut sums = vec![0.0; count];
    for Column { feature, weight, numbers } in columns {
        let own = feature.of(point);
        for (sum, &other) in sums.iter_mut().zip(numbers) {
            *sum += weight * distance(own, other);
        }
    }
    sums.into_iter().map(|sum: f32| (-sum).exp().into()).collect()
}

/// A positive number with a log-normal prior, optimised by Rprop on its logarithm: only the sign of
/// the gradient counts, and the step grows for as long as that stays the same.
struct Hyperparameter {
    log: f64,
    prior: f64,
    step: f64,
}

impl Hyperparameter {
    fn new(value: f64) -> Self {
        Self { log: value.ln(), prior: value.ln(), step: 0.1 }
    }

    fn value(&self) -> f64 {
        self.log.exp()
    }

    /// `gradient` is the derivative of the log marginal likelihood with respect to the value.
    fn ascend(&mut self, gradient: f64) {
        let slope = gradient * self.value() - (self.log - self.prior) / PRIOR_LOG_SIGMA.powi(2);
        let growth = if slope * self.step > 0.0 { 1.3 } else { 0.5 };
        self.step = (self.step.abs() * growth).clamp(0.02, 0.5).copysign(slope);
        self.log += self.step;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn learns_which_knob_matters() {
        let mut process = GaussianProcess::new(&[Axis::Categorical(5), Axis::Categorical(5)]);
        let points: Vec<Point> = (0..20).map(|i| [i % 5, i / 5].into_iter().collect()).collect();
        let scores: Vec<f64> = points.iter().map(|p| [0.3, 0.9, 0.1, 0.5, 0.4][p.get(0)]).collect();
        (0..40).for_each(|_| process.fit_step(&points, &scores));
        assert!(process.weights[0].value() > 100.0 * process.weights[1].value());

        let posterior = process.posterior(&points, &scores).unwrap();
        let gain = |value| posterior.expected_improvement(&[value, 4].into_iter().collect(), 0.6);
        assert!((gain(1) - 0.3).abs() < 0.01 && gain(2) < 1e-6);
    }
}
