//! Encrypting without the secret key.

use blindsight_ring::{Basis, Poly, Sampler, Term};

use super::system_seed;
use crate::ciphertext::Mask;
use crate::encoding::encode_secret;
use crate::{Complex, Error, Fresh, KeyPart, Profile};

/// The first part of an evaluation key, with which anyone can encrypt for the key's owner.
pub struct PublicKey(KeyPart);

impl PublicKey {
    /// Reads part 0 of [`crate::SecretKey::key_part`].
    pub fn from_bytes(profile: &'static Profile, first_part: &[u8]) -> Result<Self, Error> {
        KeyPart::from_bytes(profile, 0, first_part).map(Self)
    }

    /// As [`crate::SecretKey::encrypt`], but twice as long and with the noise of a rescale.
    pub fn encrypt<T: Copy + Into<Complex>>(&self, values: &[T]) -> Result<Fresh, Error> {
        let profile = self.0.profile;
        let (ring, basis) = (profile.secret_ring(), profile.fresh_basis());
        let message = encode_secret(profile, values)?;
        // Dividing by the key's one special prime leaves only a rounding of the zero's noise.
        let special = profile.gadgets[self.0.spec.gadget].special;
        let zero = self.0.encrypt_zero(basis | special)?;
        let [body, mask] = ring.divide(zero.each_ref(), special);
        Ok(Fresh {
            profile,
            body: ring.sum(basis, [(&body).into(), (&message).into()]),
            mask: Mask::Whole(mask),
        })
    }
}

impl KeyPart {
    /// `u·key + e` for a public key, with `u` and `e` fresh from the operating system.
    pub(crate) fn encrypt_zero(&self, basis: Basis) -> Result<[Poly; 2], Error> {
        let ring = self.profile.secret_ring();
        let mut sampler = Sampler::new(&*system_seed()?);
        let ephemeral = sampler.ternary(ring.degree(), self.profile.secret_weight());
        let ephemeral = ring.from_coefficients(&ephemeral, basis);
        Ok(self.rows[0].each_ref().map(|part| {
            let error = ring.from_coefficients(&sampler.errors(ring.degree()), basis);
            ring.sum(basis, [part * &ephemeral, Term::from(&error)])
        }))
    }
}
