//! `exp(2πi·t)` for `t` within `±K`: a polynomial for a small angle, then squarings.

use std::f64::consts::{PI, TAU};

use super::{Family, Powers};
use crate::{BootstrapSettings, Ciphertext, Complex, Error, Evaluator};

/// The approximation of `exp(2πi·K·x / 2^r)` on `[-1, 1]`, with `r` the number of squarings.
pub(super) struct Exponential {
    coefficients: Vec<Complex>,
    squarings: usize,
}

impl Exponential {
    pub fn new(settings: &BootstrapSettings) -> Self {
        let frequency = TAU * settings.overflow_bound / f64::from(1 << settings.squarings);
        let count = settings.exponential_degree + 1;

        // Interpolation at Chebyshev's nodes.
        let angles = || (0..count).map(|node| PI * (node as f64 + 0.5) / count as f64);
        let coefficient = |k: usize| {
            let sum: Complex = angles()
                .map(|angle| Complex::cis(frequency * angle.cos()) * (k as f64 * angle).cos())
                .sum();
            sum * if k == 0 { 1.0 } else { 2.0 } / count as f64
        };
        let coefficients: Vec<_> = (0..count).map(coefficient).collect();

        // An error in the modulus that has the same sign in most slots would add up in a sum over
        // them. So its mean is taken out, for `t` a sum of `h + 1` uniforms: all but Gaussian.
        let variance = (settings.sparse_weight + 1) as f64 / 12.0 / settings.overflow_bound.powi(2);
        let modulus = |x: f64| {
            coefficients
                .iter()
                .zip(0..)
                .map(|(c, k)| c * (f64::from(k) * x.acos()).cos())
                .sum::<Complex>()
                .norm()
        };
        let points = || {
            (-200..=200)
                .map(|step| f64::from(step) / 200.0)
                .map(|x| (x, (-x * x / (2.0 * variance)).exp()))
        };
        let mean = points().map(|(x, weight)| weight * modulus(x)).sum::<f64>()
            / points().map(|(_, weight)| weight).sum::<f64>();
        Self {
            coefficients: coefficients.iter().map(|c| c / mean).collect(),
            squarings: settings.squarings,
        }
    }

    /// From `t/K` to `exp(2πi·t)`, such that `later` more squarings would leave it at `scale`.
    pub fn evaluate(
        &self,
        evaluator: &Evaluator,
        x: Ciphertext,
        later: usize,
        scale: f64,
    ) -> Result<Ciphertext, Error> {
        let degree = self.coefficients.len() - 1;
        let squaring_primes =
            (x.basis() - x.basis().highest(Powers::depth(degree))).highest(self.squarings + later);
        let ring = evaluator.profile().ring();
        // A squaring takes the scale s to s²/q.
        let start = squaring_primes.iter().fold(scale, |scale, prime| {
            (scale * ring.product(crate::Basis::range(prime..prime + 1))).sqrt()
        });
        let root = Powers::new(evaluator, x, Family::Chebyshev, degree)
            .evaluate(&self.coefficients, start)?;
        (0..self.squarings).try_fold(root, |root, _| evaluator.multiply(&root, &root))
    }
}
