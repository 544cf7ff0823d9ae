//! The range guard: a sum over all values of all layers, returned beside the result, that passes
//! [`GUARD_ALARM`] when any value leaves the range in which its activation is right.

pub mod levelled;
pub mod periodic;

use blindsight_ckks::{Profile, noise};
use blindsight_shared::GUARD_ALARM;

/// Fresh noise on the sum, which hides how near the alarm an ordinary input came.
pub const FLOODING: f64 = 0.01;

/// What one value adds at the edge of its range: the alarm, and several deviations of the noise.
const AT_EDGE: f64 = GUARD_ALARM + 0.15;
/// The sum's rounding noise. A coarse scale leaves it the most room before it wraps round.
const ROUNDING: f64 = 0.0045;

/// The scale of the sum, at level 1.
pub fn scale(profile: &Profile) -> f64 {
    profile.divisor_at(1) * noise::extract(profile, 1) / ROUNDING
}
