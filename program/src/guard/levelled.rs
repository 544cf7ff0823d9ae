//! The guard of a polynomial: `T_k(u)²`, for the highest power of two `k` that it computes anyway.
//!
//! That is between 0 and 1 while `|u| ≤ 1`, and beyond grows faster than the polynomial does. Each
//! ciphertext adds the mean over its slots, times a share so small that all together stay quiet.
//! A sum that has exploded wraps round the modulus, and is then as good as uniform on `±2^15` or more.

use super::AT_EDGE;

/// A share is rounded to a multiple of about `2^-11`, so it must not be much smaller than this allows.
pub const MAX_CIPHERTEXTS: usize = 64;
/// The sum, if every slot adds the most that it can within `±1`.
const QUIET: f64 = 0.25;

/// What the mean of one ciphertext is multiplied by, if the program has so many.
pub fn share(ciphertexts: usize) -> f64 {
    QUIET / ciphertexts as f64
}

/// The `k` of an activation of this depth.
pub fn power(depth: usize) -> usize {
    1 << (depth - 1)
}

/// Unless the result is flagged, `Σ T_k(u)²` over one period of each ciphertext is under this.
pub fn budget(period: usize, ciphertexts: usize) -> f64 {
    AT_EDGE * period as f64 / share(ciphertexts)
}

/// The `|u|` at which one value alone spends the whole budget.
pub fn edge(depth: usize, budget: f64) -> f64 {
    (budget.sqrt().acosh() / power(depth) as f64).cosh()
}
