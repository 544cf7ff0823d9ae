//! Inputs as they arrive, single values, and the sums between them.

use tfhe::core_crypto::algorithms::polynomial_algorithms::polynomial_wrapping_add_mul_assign;
use tfhe::core_crypto::algorithms::slice_algorithms::slice_wrapping_add_scalar_mul_assign;
use tfhe::core_crypto::prelude::{
    GlweCiphertext, GlweCiphertextOwned, LweCiphertext, LweCiphertextOwned, LweSize,
    MonomialDegree, Polynomial, PolynomialSize, SeededGlweCiphertext,
    extract_lwe_sample_from_glwe_ciphertext,
};
use zeroize::Zeroizing;

use super::{MODULUS, RING_SIZE, seed, torus};
use crate::profile::{COEFFICIENT_BYTES, SEED_BYTES};
use crate::{Error, INPUT_UNIT, Profile};

/// Encrypted input values, one in each coefficient of one or more ring ciphertexts.
pub struct Packed {
    pub(super) runs: Vec<GlweCiphertextOwned<u64>>,
}

/// One encrypted phase: an LWE ciphertext under the large secret.
#[derive(Clone)]
pub struct Sample(pub(super) LweCiphertextOwned<u64>);

/// The coefficients that hold at most `degree` values.
pub(super) fn encode(profile: &Profile, values: &[f64]) -> Zeroizing<Vec<u64>> {
    let mut words = Zeroizing::new(vec![0; profile.degree]);
    for (word, value) in words.iter_mut().zip(values) {
        *word = torus::word(value * INPUT_UNIT);
    }
    words
}

impl Packed {
    /// Reads `count` values that the secret key or the public key encrypted.
    pub fn from_bytes(profile: &Profile, count: usize, bytes: &[u8]) -> Result<Self, Error> {
        let (degree, size) = (profile.degree, PolynomialSize(profile.degree));
        // The body's coefficients that hold no value are left out, and never read.
        let padded = |bytes: &[u8], len: usize| {
            let mut words = torus::read(bytes, COEFFICIENT_BYTES);
            words.resize(len, 0);
            words
        };
        let seeded = |run: &[u8]| {
            let (mask, body) = run.split_at(SEED_BYTES);
            let mask = seed(mask.try_into().expect("it is as long as a seed")).into();
            SeededGlweCiphertext::from_container(padded(body, degree), RING_SIZE, mask, MODULUS)
                .decompress_into_glwe_ciphertext()
        };
        let whole = |run| GlweCiphertext::from_container(padded(run, 2 * degree), size, MODULUS);

        let runs = if bytes.len() == profile.packed_bytes(count) {
            let runs = bytes.chunks(profile.packed_bytes(degree));
            runs.map(seeded).collect()
        } else if bytes.len() == profile.public_packed_bytes(count) {
            let runs = bytes.chunks(profile.public_packed_bytes(degree));
            runs.map(whole).collect()
        } else {
            return Err(Error::Malformed("encrypted input"));
        };
        Ok(Self { runs })
    }

    /// `Σ weight · value[index]`, for `(index, weight)` in `weights`.
    ///
    /// It is the constant coefficient of the ciphertext times `Σ weight · X^-index`, so the values
    /// are never taken out one by one.
    pub fn weighted_sum(&self, weights: impl IntoIterator<Item = (usize, i64)>) -> Sample {
        let size = self.runs[0].polynomial_size();
        let degree = size.0;
        let mut factors = vec![Vec::new(); self.runs.len()];
        let mut body = 0u64;
        for (index, weight) in weights {
            let (run, at, weight) = (index / degree, index % degree, weight as u64);
            factors[run].resize(degree, 0u64);
            // X^-i = -X^(N-i)
            let coefficient = &mut factors[run][(degree - at) % degree];
            let signed = if at == 0 {
                weight
            } else {
                weight.wrapping_neg()
            };
            *coefficient = coefficient.wrapping_add(signed);
            body = body.wrapping_add(weight.wrapping_mul(self.runs[run].as_ref()[degree + at]));
        }

        let mut sum = GlweCiphertext::new(0, RING_SIZE, size, MODULUS);
        sum.as_mut()[degree] = body;
        for (run, factor) in self.runs.iter().zip(&factors) {
            if !factor.is_empty() {
                add_product(&mut sum.as_mut()[..degree], &run.as_ref()[..degree], factor);
            }
        }
        Sample::constant_coefficient(sum.as_ref())
    }
}

/// `sum += a · b`, modulo `X^N + 1`.
pub(super) fn add_product(sum: &mut [u64], a: &[u64], b: &[u64]) {
    polynomial_wrapping_add_mul_assign(
        &mut Polynomial::from_container(sum),
        &Polynomial::from_container(a),
        &Polynomial::from_container(b),
    );
}

impl Sample {
    /// A phase that is no secret.
    pub fn constant(profile: &Profile, phase: f64) -> Self {
        let mut sample = Self(LweCiphertext::new(0, LweSize(profile.degree + 1), MODULUS));
        sample.add_constant(phase);
        sample
    }

    /// Adds a phase that is no secret.
    pub fn add_constant(&mut self, phase: f64) {
        let body = self.0.get_mut_body().data;
        *body = body.wrapping_add(torus::word(phase));
    }

    /// Adds `weight · other`.
    ///
    /// # Panics
    /// If `other` is of another degree.
    pub fn add_multiple(&mut self, weight: i64, other: &Self) {
        slice_wrapping_add_scalar_mul_assign(self.0.as_mut(), other.0.as_ref(), weight as u64);
    }

    /// The phase in the constant coefficient of a ring ciphertext, given as its mask and its body.
    pub(super) fn constant_coefficient(words: &[u64]) -> Self {
        let degree = words.len() / RING_SIZE.0;
        let ring = GlweCiphertext::from_container(words, PolynomialSize(degree), MODULUS);
        let mut sample = LweCiphertext::new(0, LweSize(degree + 1), MODULUS);
        extract_lwe_sample_from_glwe_ciphertext(&ring, &mut sample, MonomialDegree(0));
        Self(sample)
    }
}
