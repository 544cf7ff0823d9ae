//! The secret key: a seed, and what it encrypts and decrypts.

use blindsight_ring::{Basis, Constant, Poly, Sampler, Term};
use zeroize::Zeroizing;

use super::system_seed;
use crate::ciphertext::Mask;
use crate::encoding::encode_secret;
use crate::{Ciphertext, Complex, Error, Fresh, Profile};

/// A 32-byte seed, from which the secret and every evaluation key follow. It is wiped on drop.
pub struct SecretKey {
    profile: &'static Profile,
    /// Boxed, so that moving the key leaves no copy behind.
    seed: Box<Zeroizing<[u8; 32]>>,
}

/// What a derived seed is for. No two purposes share a stream.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Fingerprint = 0,
    Secret = 1,
    SparseSecret = 2,
    KeyMask = 3,
    KeyError = 4,
}

impl SecretKey {
    /// A new key from the operating system's randomness.
    pub fn generate(profile: &'static Profile) -> Result<Self, Error> {
        Ok(Self::from_seed(profile, &*system_seed()?))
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
        let derived = self.derive(Purpose::Fingerprint, 0);
        std::array::from_fn(|index| derived[index])
    }

    /// Encrypts a power of two of values, real or complex, with fresh system randomness.
    pub fn encrypt<T: Copy + Into<Complex>>(&self, values: &[T]) -> Result<Fresh, Error> {
        let (profile, basis) = (self.profile, self.profile.fresh_basis());
        let message = encode_secret(profile, values)?;
        let seed = *system_seed()?;
        let mut errors = Sampler::new(&*system_seed()?);
        let body = self.body(
            &self.secret(basis),
            &seed,
            &mut errors,
            [Term::from(&message)],
        );
        Ok(Fresh {
            profile,
            body,
            mask: Mask::Seeded(seed),
        })
    }

    /// All slots, noise included. Never show them to whoever holds the ciphertext.
    ///
    /// # Panics
    /// If the ciphertext is of another profile.
    pub fn decrypt(&self, ciphertext: &Ciphertext) -> Vec<Complex> {
        assert_eq!(
            ciphertext.profile, self.profile,
            "the ciphertext is of another profile"
        );
        let (ring, basis) = (self.profile.secret_ring(), ciphertext.basis());
        let [body, mask] = &ciphertext.parts;
        let phase = ring.sum(basis, [body.into(), mask * &self.secret(basis)]);
        let mut slots = self
            .profile
            .fourier()
            .slots(&Zeroizing::new(ring.to_coefficients(&phase)));
        slots.iter_mut().for_each(|slot| *slot /= ciphertext.scale);
        slots
    }

    /// A pseudorandom function of the seed, the profile, a purpose and a key part.
    pub(super) fn derive(&self, purpose: Purpose, part: usize) -> Zeroizing<[u8; 32]> {
        let mut hasher = Zeroizing::new(blake3::Hasher::new_keyed(&self.seed));
        hasher
            .update(&[purpose as u8])
            .update(&(part as u64).to_le_bytes())
            .update(self.profile.name().as_bytes());
        Zeroizing::new(hasher.finalize().into())
    }

    pub(super) fn ternary(&self, purpose: Purpose, weight: usize) -> Zeroizing<Vec<i64>> {
        Sampler::new(&self.derive(purpose, 0)).ternary(self.profile.degree(), weight)
    }

    /// The secret `s`.
    pub(crate) fn secret(&self, basis: Basis) -> Poly {
        self.profile.secret_ring().from_coefficients(
            &self.ternary(Purpose::Secret, self.profile.secret_weight()),
            basis,
        )
    }

    /// `message + e - a·secret`, for the uniform `a` of a public seed.
    pub(super) fn body<'a>(
        &self,
        secret: &Poly,
        seed: &[u8; 32],
        errors: &mut Sampler,
        message: impl IntoIterator<Item = Term<'a>>,
    ) -> Poly {
        let (ring, basis) = (self.profile.secret_ring(), secret.basis());
        let mask = self.profile.ring().uniform(seed, basis);
        let error = ring.from_coefficients(&errors.errors(ring.degree()), basis);
        let mut terms: Vec<Term> = message.into_iter().collect();
        let mut batch = ring.batch(basis);
        let masked = batch.temporary([&mask * secret]);
        terms.extend([masked * Constant::integer(-1), Term::from(&error)]);
        batch.output(terms);
        batch.run().remove(0)
    }
}
