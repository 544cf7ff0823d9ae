//! What a profile's security rests on: the modulus under each secret, and the chance of overflow.

use super::{BootstrapSettings, KeyKind, Profile};

/// Classical security against the known attacks on ring-LWE.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Security {
    /// 128 bits.
    #[default]
    Bits128 = 128,
    /// 192 bits.
    Bits192 = 192,
}

/// The largest modulus of anything that is encrypted under one secret.
#[derive(Clone, Copy, Debug)]
pub struct KeyModulus {
    /// The non-zero coefficients of the ternary secret.
    pub weight: usize,
    /// `log2` of the modulus, special primes included.
    pub bits: f64,
}

impl Profile {
    /// What its moduli and secrets are chosen for.
    pub fn security(&self) -> Security {
        self.security
    }

    /// The non-zero coefficients of the ternary secret. At 192 bits they are as many as a uniform
    /// one has, for which the bounds are best established.
    pub(crate) fn secret_weight(&self) -> usize {
        match self.security {
            Security::Bits128 => 1024,
            Security::Bits192 => 2 * self.degree() / 3,
        }
    }

    /// For the secret and, if the profile bootstraps, the sparse secret.
    pub fn key_moduli(&self) -> Vec<KeyModulus> {
        let modulus = |weight, sparse: bool| {
            let keys = self
                .keys
                .iter()
                .filter(|key| (key.kind == KeyKind::ToSparse) == sparse);
            let moduli = keys
                .map(|key| &self.gadgets[key.gadget])
                .map(|gadget| gadget.basis() | gadget.special);
            let bits = moduli
                .map(|basis| self.ring().product(basis).log2())
                .fold(0.0, f64::max);
            KeyModulus { weight, bits }
        };
        let sparse = self
            .bootstrap()
            .map(|settings| modulus(settings.sparse_weight, true));
        [modulus(self.secret_weight(), false)]
            .into_iter()
            .chain(sparse)
            .collect()
    }
}

impl BootstrapSettings {
    /// `log2` of the chance that the phase of one slot leaves `±K` when the modulus is raised.
    ///
    /// The phase is a sum of `h` uniforms on `±1/2` and one more term, which depends on the message
    /// and is taken at its worst. With `u = h/2 - (K - 1/2)`, the Irwin–Hall tails come to
    /// `2/h! · Σ_k (-1)^k C(h, k) (u - k)^h` over `k < u`.
    pub fn log2_failure_probability(&self) -> f64 {
        let h = self.sparse_weight as i32;
        let u = f64::from(h) / 2.0 - (self.overflow_bound - 0.5);
        let factorial = |n: i32| (1..=n).map(f64::from).product::<f64>();
        let term = |k: i32| {
            (-1f64).powi(k) * (u - f64::from(k)).powi(h) / (factorial(k) * factorial(h - k))
        };
        (2.0 * (0..u.ceil() as i32).map(term).sum::<f64>()).log2()
    }
}
