//! The public key: a ring encryption of zero, from which anyone can make more.

use tfhe::core_crypto::algorithms::slice_algorithms::slice_wrapping_add_assign;
use tfhe::core_crypto::prelude::TUniform;
use zeroize::Zeroizing;

use super::ciphertext::{add_product, encode};
use super::{Generator, Packed, system_seed, torus};
use crate::profile::COEFFICIENT_BYTES;
use crate::{Error, Profile};

/// The first part of an evaluation key. It encrypts, and cannot decrypt.
pub struct PublicKey {
    pub(super) profile: &'static Profile,
    /// The mask and the body.
    words: Vec<u64>,
}

impl PublicKey {
    /// Reads part 0 of an evaluation key.
    pub fn from_bytes(profile: &'static Profile, bytes: &[u8]) -> Result<Self, Error> {
        if bytes.len() != profile.key_part_bytes(0) {
            return Err(Error::Malformed("public key"));
        }
        let mut zero = Packed::from_bytes(profile, profile.degree, bytes)?;
        let words = zero.runs.remove(0).into_container();
        Ok(Self { profile, words })
    }

    /// As [`SecretKey::encrypt`](super::SecretKey::encrypt), but the masks cannot be left to a
    /// seed: it gives [`Profile::public_packed_bytes`] bytes.
    pub fn encrypt(&self, values: &[f64]) -> Result<Vec<u8>, Error> {
        let (degree, mut bytes) = (self.profile.degree, Vec::new());
        for run in values.chunks(degree) {
            let mut words = self.zero(&mut Generator::new(system_seed()?));
            slice_wrapping_add_assign(&mut words[degree..], &encode(self.profile, run));
            torus::write(&words[..degree + run.len()], COEFFICIENT_BYTES, &mut bytes);
        }
        Ok(bytes)
    }

    /// The mask and the body of a fresh encryption of zero: `u · (a, b) + errors`, where `u` is
    /// drawn like the secret.
    pub(super) fn zero(&self, generator: &mut Generator) -> Zeroizing<Vec<u64>> {
        let degree = self.profile.degree;
        let mut factor = Zeroizing::new(vec![0; degree]);
        generator.fill_slice_with_random_uniform_binary(&mut factor);
        let mut words = Zeroizing::new(vec![0; self.words.len()]);
        let errors = TUniform::<u64>::new(self.profile.error_bound);
        generator.fill_slice_with_random_from_distribution(&mut words, errors);
        for (sum, polynomial) in words.chunks_mut(degree).zip(self.words.chunks(degree)) {
            add_product(sum, polynomial, &factor);
        }
        words
    }
}
