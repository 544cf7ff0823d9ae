//! The guard of a bootstrap: a second series, in the same powers as the activation.
//!
//! An activation is fitted for arguments within `±EDGE` of a period. The rest of the period, the
//! seam, holds a bump that is past the alarm from edge to edge and all but zero well inside.
//!
//! The bump is periodic too, so a value could jump over the seam. Among a convolution's thousands
//! of neighbouring values some land in it. A narrow layer has no such crowd, but it has slots to
//! spare: they hold a *ladder* of ever smaller copies of each value, so close together that one
//! lands in the seam however far the value goes.

use std::f64::consts::TAU;

use blindsight_ckks::Complex;

use super::AT_EDGE;
use crate::Series;

/// Where the range ends and the alarm begins, in periods.
pub const EDGE: f64 = 0.45;
/// The bump's degree, and so the least that a bootstrap is run for.
pub const DEGREE: usize = 28;

/// Within this the bump is under `10^-7`.
const QUIET: f64 = 0.385;
/// Each rung is this much smaller than the last. The seam spans `(1 - EDGE) / EDGE`, a little more.
const RUNG_RATIO: f64 = 1.2;

/// Chebyshev's polynomial in `cos 2πm`, scaled so that the quiet part maps to `[-1, 1]`. No
/// series of its degree rises faster from so small a ripple.
pub fn bump() -> Series {
    let quiet = (TAU * QUIET).cos();
    let chebyshev = |m: f64| {
        let u = (1.0 + quiet - 2.0 * (TAU * m).cos()) / (1.0 - quiet);
        (1..DEGREE)
            .fold((1.0, u), |(before, last), _| {
                (last, 2.0 * u * last - before)
            })
            .1
    };
    let samples = 2 * DEGREE + 1;
    let coefficient = |k: usize| {
        let points = (0..samples).map(|index| index as f64 / samples as f64);
        let mean = points
            .map(|m| chebyshev(m) * (TAU * k as f64 * m).cos())
            .sum::<f64>()
            / samples as f64;
        Complex::from(mean * if k == 0 { 1.0 } else { 2.0 } * AT_EDGE / chebyshev(EDGE))
    };
    Series((0..=DEGREE).map(coefficient).collect())
}

/// What a value is multiplied by on a rung.
pub fn rung_factor(rung: usize) -> f64 {
    RUNG_RATIO.powi(-(rung as i32))
}

/// The rungs that catch every value up to `bound` periods in magnitude.
pub fn rungs_for(bound: f64) -> usize {
    1 + (bound / (1.0 - EDGE))
        .log(RUNG_RATIO)
        .ceil()
        .clamp(0.0, 255.0) as usize
}

#[cfg(test)]
mod tests {
    use blindsight_shared::GUARD_ALARM;

    use super::*;

    fn points(from: f64, to: f64) -> impl Iterator<Item = f64> {
        (0..=5000).map(move |index| from + (to - from) * f64::from(index) / 5000.0)
    }

    #[test]
    fn the_bump_is_quiet_inside_and_past_the_alarm_in_the_seam() {
        let bump = bump();
        assert!(points(-QUIET, QUIET).all(|m| bump.at(m).abs() < 1e-7));
        assert!(points(EDGE, 1.0 - EDGE).all(|m| bump.at(m) > AT_EDGE - 1e-9));
    }

    #[test]
    fn no_value_jumps_over_a_ladder() {
        let (bump, bound) = (bump(), 40.0);
        let sum = |m: f64, rungs: usize| {
            (0..rungs)
                .map(|rung| bump.at(m * rung_factor(rung)))
                .sum::<f64>()
        };
        assert!(points(EDGE, bound).all(|m| sum(m, rungs_for(bound)) > GUARD_ALARM));
        assert!(points(EDGE, bound).any(|m| sum(m, 1) < GUARD_ALARM));
    }
}
