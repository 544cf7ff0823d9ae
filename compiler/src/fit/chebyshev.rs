//! Polynomials on `±1`.

use blindsight_program::Chebyshev;
use nalgebra::{DMatrix, DVector};

use super::Point;

/// The weight of the coefficients' squares, which holds them down where the function has no value.
const DAMPING: f64 = 1e-12;

/// The polynomial nearest to the points.
pub(crate) fn polynomial(points: &[Point], degree: usize) -> Chebyshev {
    // 2·T_j·T_k = T_(j+k) + T_|j-k|, so the normal equations need only the means of each T_k.
    let (mut moments, mut projections) = (vec![0.0; 2 * degree + 1], DVector::zeros(degree + 1));
    for &Point { at, value, weight } in points {
        let (mut before, mut power) = (weight * at, weight);
        for (k, moment) in moments.iter_mut().enumerate() {
            *moment += power;
            if let Some(projection) = projections.get_mut(k) {
                *projection += value * power;
            }
            (before, power) = (power, 2.0 * at * power - before);
        }
    }
    let gram = DMatrix::from_fn(degree + 1, degree + 1, |j, k| {
        (moments[j + k] + moments[j.abs_diff(k)]) / 2.0 + if j == k { DAMPING } else { 0.0 }
    });
    let factors = gram
        .cholesky()
        .expect("the damping makes the matrix positive definite");
    Chebyshev(factors.solve(&projections).as_slice().to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fit::{crowded, even, sample};

    #[test]
    fn the_parabola_nearest_to_relu_is_the_known_one() {
        let fit = polynomial(&sample(|x| x.max(0.0), &even((-1.0, 1.0)), 1.0), 2);
        for x in [-1.0, 0.0, 0.3] {
            assert!((fit.at(x) - (3.0 + 16.0 * x + 15.0 * x * x) / 32.0).abs() < 1e-3);
        }
    }

    #[test]
    fn a_high_degree_stays_tame_up_to_the_ends() {
        let steep = |x: f64| (20.0 * x).tanh();
        let fit = polynomial(&sample(steep, &crowded(), 1.0), 255);
        assert!(
            even((-1.0, 1.0))
                .into_iter()
                .all(|x| (fit.at(x) - steep(x)).abs() < 1e-7)
        );
    }
}
