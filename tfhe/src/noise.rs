//! The deviation of each operation's noise, in turns.
//!
//! The terms are those of Chillotti, Ligier, Orfila and Tap, "Improved Programmable Bootstrapping
//! with Larger Precision" (ePrint 2021/729), for secrets of uniform bits. Tests hold them to the
//! `tfhe` crate's own formulas, and to measured noise.

use crate::profile::COEFFICIENT_BYTES;
use crate::{Gadget, LookUp, Profile};

impl Profile {
    /// Of an input's values. This is under the public key, which is the noisier.
    pub fn input_noise(&self) -> f64 {
        ((self.degree + 1) as f64 * self.fresh_variance()).sqrt()
    }

    /// What a look-up adds to its argument: a key switch, and rounding to the table's entries.
    /// It is 0 where the profile has no look-ups.
    pub fn argument_noise(&self) -> f64 {
        self.deviation(|look_up, degree| {
            let Gadget { digits, bits } = look_up.key_switch;
            let errors = digits as f64 * digit_square(bits) * error(look_up.error_bound, 32);
            let key_switch = degree * (errors + rounding(digits * bits) / 2.0);
            // The mean of the secret's bits is taken out, which leaves their variance of 1/4.
            let modulus_switch = look_up.dimension as f64 / 4.0 / 12.0 / (2.0 * degree).powi(2);
            key_switch + modulus_switch
        })
    }

    /// Of the entry that a look-up returns. It is 0 where the profile has no look-ups.
    pub fn entry_noise(&self) -> f64 {
        self.deviation(|look_up, degree| {
            let Gadget { digits, bits } = look_up.bootstrap;
            let products = 2.0 * digits as f64;
            let errors = products * degree * digit_square(bits) * self.fresh_variance();
            // Only the half of the secret's bits that are 1 pass the decomposition's error on.
            let decomposition = (1.0 + degree / 2.0) * rounding(digits * bits) / 2.0;
            // Zama's fit of the error of products in double precision.
            let fourier = 0.00705
                * 4f64.powi(bits as i32 - f64::MANTISSA_DIGITS as i32)
                * products.powf(1.01827)
                * degree.powf(2.22003);
            look_up.dimension as f64 * (errors + decomposition + fourier)
        })
    }

    /// What cutting a result short adds.
    pub fn extract_noise(&self) -> f64 {
        let cut = (1.0 + self.degree as f64 / 2.0) * rounding(8 * self.result_width);
        cut.sqrt().hypot(self.input_noise())
    }

    /// Of one coefficient of a key or an input, as it is stored.
    fn fresh_variance(&self) -> f64 {
        error(self.error_bound, 64) + rounding(8 * COEFFICIENT_BYTES)
    }

    fn deviation(&self, variance: impl Fn(&LookUp, f64) -> f64) -> f64 {
        let deviation = |look_up| variance(look_up, self.degree as f64).sqrt();
        self.look_up.as_ref().map_or(0.0, deviation)
    }
}

/// The variance of an error within `±2^bound`, modulo `2^bits`.
fn error(bound: u32, bits: i32) -> f64 {
    (4f64.powi(bound as i32) + 0.5) / 3.0 / 4f64.powi(bits)
}

/// The variance of rounding a phase to `bits` bits.
fn rounding(bits: usize) -> f64 {
    4f64.powi(-(bits as i32)) / 12.0
}

/// The mean square of a signed digit.
fn digit_square(bits: usize) -> f64 {
    (4f64.powi(bits as i32) + 2.0) / 12.0
}
