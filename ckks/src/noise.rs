//! Noise formulas. Each gives the standard deviation of the real part of one slot: before division
//! by the scale, unless it says otherwise. The tests hold measured noise to them from both sides.
//!
//! A polynomial of `k` independent coefficients of variance `v` has slots whose real parts have
//! variance `k·v/2`.

use blindsight_ring::ERROR_VARIANCE;

use crate::profile::Gadget;
use crate::{BootstrapSettings, Profile};

/// The variance of one rounding.
const ROUNDING: f64 = 1.0 / 12.0;

/// Of encoding a vector with this period.
pub fn encoding(period: usize) -> f64 {
    (period as f64 * ROUNDING).sqrt()
}

/// Of a fresh ciphertext under the secret key, with every slot in use.
pub fn fresh(profile: &Profile) -> f64 {
    (profile.slots() as f64 * (ERROR_VARIANCE + ROUNDING)).sqrt()
}

/// Of a rescale or an encryption under the public key: `r0 + r1·s` for the roundings `r0` and `r1`.
pub fn rescale(profile: &Profile) -> f64 {
    (profile.slots() as f64).sqrt() * extract(profile, 1)
}

/// Of a rotation by one key's step at the fresh basis. Each digit, uniform modulo `D`, meets a
/// key's error and is divided by `P`; the division rounds as a rescale does.
pub fn rotation(profile: &Profile) -> f64 {
    let (ring, basis) = (profile.ring(), profile.fresh_basis());
    let gadget = profile
        .rotation_gadget(basis)
        .expect("fresh ciphertexts rotate");
    let Gadget { digits, special } = &profile.gadgets[gadget];
    let shares = digits
        .iter()
        .map(|&digit| (ring.product(digit) / ring.product(*special)).powi(2));
    let coefficient = shares.sum::<f64>() * profile.degree() as f64 * ROUNDING * ERROR_VARIANCE;
    (profile.slots() as f64 * coefficient)
        .sqrt()
        .hypot(rescale(profile))
}

/// Of the rounding in an extract of `count` values, whose copies in the slots are averaged.
pub fn extract(profile: &Profile, count: usize) -> f64 {
    ((count.next_power_of_two() * (profile.secret_weight() + 1)) as f64 * ROUNDING).sqrt()
}

/// Of the phase that a bootstrap finds, in periods, for an input whose slots have this mean square
/// magnitude.
pub fn phase(profile: &Profile, settings: &BootstrapSettings, mean_square: f64) -> f64 {
    // A factor of r layers has 2^r non-zero entries a row, and rounding errors on twice as many
    // diagonals unless they wrap around.
    let [short, long] = settings.cuts.map(|cut| 2.0 * encoding(1 << cut).powi(2));
    let whole = encoding(profile.slots()).powi(2);
    let relative = |variances: &[f64], scales: &[f64]| {
        variances
            .iter()
            .zip(scales)
            .map(|(v, s)| v / (s * s))
            .sum::<f64>()
    };

    let to_coefficients = relative(
        &[short, long, whole],
        &settings.to_coefficients_scales(profile),
    );
    let [key_scale, to_slots_scales @ ..] = settings.to_slots_scales;
    let to_slots = relative(&[long, short], &to_slots_scales);
    // The mask's coefficients are uniform on one period, and `h` of them make the overflow.
    let overflow = settings.sparse_weight as f64 * ROUNDING;
    let mask_rounding = overflow / settings.mask_scale(profile).powi(2);
    let key_errors = profile.degree() as f64 * ROUNDING * ERROR_VARIANCE / key_scale.powi(2);
    (mean_square * to_coefficients + 2.0 * overflow * to_slots + mask_rounding + key_errors).sqrt()
}
