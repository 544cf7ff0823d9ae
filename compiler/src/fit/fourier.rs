//! Fourier series of period 1.

use std::f64::consts::TAU;

use blindsight_ckks::Complex;

use blindsight_program::Series;
use nalgebra::{DMatrix, DVector};

use super::Point;

/// The weight of the series' mean square slope over the whole period. It hardly moves the fit, but
/// makes the ends join smoothly across the seam and keeps the coefficients, and so the noise, small.
const SMOOTHING: f64 = 1e-7;

/// The series nearest to the points, which lie within one period.
pub(crate) fn series(points: &[Point], degree: usize) -> Series {
    // With the unknowns c_-d .. c_d of Σ c_k·z^k, the normal equations are Toeplitz: they need only
    // the means of z^k, and of the value times z^-k.
    let mut moments = vec![Complex::ZERO; 2 * degree + 1];
    let mut projections = vec![Complex::ZERO; degree + 1];
    for &Point { at, value, weight } in points {
        let (z, mut power) = (Complex::cis(TAU * at), Complex::from(weight));
        for (k, moment) in moments.iter_mut().enumerate() {
            *moment += power;
            if let Some(projection) = projections.get_mut(k) {
                *projection += value * power.conj();
            }
            power *= z;
        }
    }
    let signed = |values: &[Complex], plus: usize, minus: usize| {
        if plus >= minus {
            values[plus - minus]
        } else {
            values[minus - plus].conj()
        }
    };
    let penalty = |index: usize| SMOOTHING * (1 + index.abs_diff(degree).pow(2)) as f64;
    let size = 2 * degree + 1;
    let gram = DMatrix::from_fn(size, size, |row, column| {
        signed(&moments, column, row) + if row == column { penalty(row) } else { 0.0 }
    });
    let right = DVector::from_fn(size, |row, _| signed(&projections, row, degree));
    let solution = gram
        .cholesky()
        .expect("the penalty makes the matrix positive definite")
        .solve(&right);
    // The function is real, so c_-k is the conjugate of c_k.
    Series(
        (0..=degree)
            .map(|k| solution[degree + k] * if k == 0 { 1.0 } else { 2.0 })
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use blindsight_program::guard::periodic::EDGE;

    use super::*;
    use crate::fit::{even, sample};

    /// The rms error within the range, and the largest magnitude anywhere.
    fn quality(function: impl Fn(f64) -> f64, degree: usize) -> (f64, f64) {
        let series = series(&sample(&function, &even((-EDGE, EDGE)), 1.0), degree);
        let between = sample(
            |m| series.at(m) - function(m),
            &even((-EDGE + 1e-4, EDGE - 2e-4)),
            1.0,
        );
        let square: f64 = between
            .iter()
            .map(|error| error.weight * error.value.powi(2))
            .sum();
        (
            square.sqrt(),
            crate::judge::largest(even((0.0, 1.0)).into_iter().map(|m| series.at(m))),
        )
    }

    #[test]
    fn a_kink_is_fitted_as_well_as_its_harmonics_allow() {
        for degree in [28, 60] {
            // A unit kink has harmonics 1/(2π²k²); those beyond the degree are the error.
            let tail = (1.0 / (24.0 * (degree as f64).powi(3))).sqrt()
                / std::f64::consts::PI.powi(2)
                / EDGE;
            let (rms, largest) = quality(|m| m.max(0.0) / EDGE, degree);
            assert!(
                rms < 1.15 * tail && rms > 0.7 * tail,
                "{rms} against {tail}"
            );
            assert!(largest < 1.3);
        }
    }

    #[test]
    fn a_smooth_function_is_fitted_below_the_noise() {
        let (rms, largest) = quality(|m| (12.0 * m).tanh(), 60);
        assert!(rms < 1e-4 && largest < 1.3, "{rms}, {largest}");
    }
}
