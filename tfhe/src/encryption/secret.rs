//! The secret key: a seed, and what it encrypts and decrypts.

use tfhe::core_crypto::commons::generators::DeterministicSeeder;
use tfhe::core_crypto::commons::math::random::Seed;
use tfhe::core_crypto::prelude::{
    DefaultRandomGenerator, GlweSecretKey, LweCiphertext, LweSecretKey, PlaintextList,
    PolynomialSize, SeededGlweCiphertext, TUniform, decrypt_glwe_ciphertext,
    decrypt_lwe_ciphertext, encrypt_seeded_glwe_ciphertext,
};
use zeroize::Zeroizing;

use super::ciphertext::encode;
use super::{MODULUS, Packed, RING_SIZE, system_bytes, system_seed, torus};
use crate::profile::COEFFICIENT_BYTES;
use crate::{Error, INPUT_UNIT, Profile};

/// A 32-byte seed, from which both secrets and the evaluation key follow. It is wiped on drop.
pub struct SecretKey {
    pub(super) profile: &'static Profile,
    /// Boxed, so that moving the key leaves no copy behind.
    seed: Box<Zeroizing<[u8; 32]>>,
}

/// What derived bytes are for. No two purposes share a stream.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Fingerprint = 0,
    LargeSecret = 1,
    SmallSecret = 2,
    KeyMask = 3,
    KeyError = 4,
}

impl SecretKey {
    /// A new key from the operating system's randomness.
    pub fn generate(profile: &'static Profile) -> Result<Self, Error> {
        Ok(Self::from_seed(profile, &*system_bytes()?))
    }

    /// The key that [`Self::seed`] came from.
    pub fn from_seed(profile: &'static Profile, seed: &[u8; 32]) -> Self {
        let mut key = Self {
            profile,
            seed: Box::default(),
        };
        key.seed.copy_from_slice(seed);
        key
    }

    /// All that has to be stored, and kept secret.
    pub fn seed(&self) -> &[u8; 32] {
        &self.seed
    }

    /// The profile that it belongs to.
    pub fn profile(&self) -> &'static Profile {
        self.profile
    }

    /// A public name for this key, which tells nothing about it.
    pub fn fingerprint(&self) -> [u8; 16] {
        *self.derive(Purpose::Fingerprint, 0)
    }

    /// Encrypts the phases `value ·` [`INPUT_UNIT`] with fresh system
    /// randomness, as [`Profile::packed_bytes`] bytes for [`Packed`].
    pub fn encrypt(&self, values: &[f64]) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        for run in values.chunks(self.profile.degree) {
            bytes.extend(self.encrypt_run(run, system_seed()?, system_seed()?));
        }
        Ok(bytes)
    }

    /// The values that were encrypted, noise included, and then meaningless ones up to a multiple
    /// of the degree. Never show them to whoever holds the ciphertext.
    pub fn decrypt(&self, packed: &Packed) -> Zeroizing<Vec<f64>> {
        let (secret, size) = (self.large_secret(), PolynomialSize(self.profile.degree));
        let mut words = Zeroizing::new(vec![0; packed.runs.len() * size.0]);
        for (run, words) in packed.runs.iter().zip(words.chunks_mut(size.0)) {
            let secret = GlweSecretKey::from_container(secret.as_slice(), size);
            decrypt_glwe_ciphertext(&secret, run, &mut PlaintextList::from_container(words));
        }
        Zeroizing::new(
            words
                .iter()
                .map(|&word| torus::phase(word) / INPUT_UNIT)
                .collect(),
        )
    }

    /// The value of what [`Evaluator::extract`](super::Evaluator::extract) wrote, noise included.
    /// Never show it to whoever holds the ciphertext.
    pub fn open(&self, extract: &[u8]) -> Result<f64, Error> {
        let (period, words) = (extract.split_first_chunk())
            .map(|(period, words)| (f64::from_le_bytes(*period), words))
            .filter(|(period, _)| period.is_normal())
            .filter(|_| extract.len() == self.profile.extract_bytes())
            .ok_or(Error::Malformed("result"))?;
        let words = torus::read(words, self.profile.result_width);
        let secret = self.large_secret();
        let phase = decrypt_lwe_ciphertext(
            &LweSecretKey::from_container(secret.as_slice()),
            &LweCiphertext::from_container(words, MODULUS),
        );
        Ok(torus::phase(phase.0) * period)
    }

    /// One ring ciphertext: the seed of its mask, and the body's coefficients that hold a value.
    pub(super) fn encrypt_run(&self, values: &[f64], mask: Seed, errors: Seed) -> Vec<u8> {
        let size = PolynomialSize(self.profile.degree);
        let mut ciphertext = SeededGlweCiphertext::new(0, RING_SIZE, size, mask.into(), MODULUS);
        encrypt_seeded_glwe_ciphertext(
            &GlweSecretKey::from_container(self.large_secret().as_slice(), size),
            &mut ciphertext,
            &PlaintextList::from_container(encode(self.profile, values).as_slice()),
            TUniform::new(self.profile.error_bound),
            &mut DeterministicSeeder::<DefaultRandomGenerator>::new(errors),
        );
        let mut bytes = mask.0.to_le_bytes().to_vec();
        let body = ciphertext.into_container();
        torus::write(&body[..values.len()], COEFFICIENT_BYTES, &mut bytes);
        bytes
    }

    pub(super) fn large_secret(&self) -> Zeroizing<Vec<u64>> {
        self.bits(Purpose::LargeSecret, self.profile.degree)
    }

    pub(super) fn bits<T>(&self, purpose: Purpose, count: usize) -> Zeroizing<Vec<T>>
    where
        T: From<u8> + zeroize::Zeroize,
    {
        let mut bytes = Zeroizing::new(vec![0; count]);
        self.fill(purpose, 0, &mut bytes);
        Zeroizing::new(bytes.iter().map(|byte| T::from(byte & 1)).collect())
    }

    pub(super) fn derive(&self, purpose: Purpose, part: usize) -> Zeroizing<[u8; 16]> {
        let mut bytes = Zeroizing::new([0; 16]);
        self.fill(purpose, part, &mut *bytes);
        bytes
    }

    /// A pseudorandom function of the seed, the profile, a purpose and a key part.
    fn fill(&self, purpose: Purpose, part: usize, bytes: &mut [u8]) {
        let mut hasher = Zeroizing::new(blake3::Hasher::new_keyed(&self.seed));
        hasher
            .update(&[purpose as u8])
            .update(&(part as u64).to_le_bytes())
            .update(self.profile.name().as_bytes());
        Zeroizing::new(hasher.finalize_xof()).fill(bytes);
    }
}
