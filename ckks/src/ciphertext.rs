//! Encrypted vectors.

use blindsight_ring::{Basis, Poly};

use crate::{Error, Profile};

/// An encrypted vector: `c0 + c1·s` is its encoding at [`Self::scale`], plus noise.
#[derive(Clone, Debug, PartialEq)]
pub struct Ciphertext {
    pub(crate) profile: &'static Profile,
    pub(crate) parts: [Poly; 2],
    pub(crate) scale: f64,
}

impl Ciphertext {
    /// The primes that are left. A rescale takes the highest level of them.
    pub fn basis(&self) -> Basis {
        self.parts[0].basis()
    }

    /// The exact factor between the values and their encoding.
    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// The same values with only the lowest `primes` primes, on which every operation is cheaper.
    pub fn restrict(&self, primes: usize) -> Result<Self, Error> {
        self.require(primes.max(1))?;
        let basis = self.basis().lowest(primes.max(1));
        Ok(Self {
            parts: self.parts.each_ref().map(|part| part.restrict(basis)),
            ..*self
        })
    }

    /// Declares another scale, which multiplies the values by `old / new` at no cost.
    pub fn with_scale(self, scale: f64) -> Self {
        Self { scale, ..self }
    }

    pub(crate) fn require(&self, needed: usize) -> Result<(), Error> {
        let found = self.basis().len();
        if found >= needed {
            Ok(())
        } else {
            Err(Error::Exhausted { needed, found })
        }
    }
}

/// A ciphertext as it leaves [`crate::SecretKey::encrypt`] or [`crate::PublicKey::encrypt`].
#[derive(Clone, Debug)]
pub struct Fresh {
    pub(crate) profile: &'static Profile,
    pub(crate) body: Poly,
    pub(crate) mask: Mask,
}

/// `c1`. Under the secret key it is uniform, and a seed stands for it.
#[derive(Clone, Debug)]
pub(crate) enum Mask {
    Seeded([u8; 32]),
    Whole(Poly),
}

impl Profile {
    /// The length of [`Fresh::to_bytes`] under the secret key.
    pub fn fresh_bytes(&self) -> usize {
        32 + self.ring().packed_bytes(self.fresh_basis())
    }

    /// The length of [`Fresh::to_bytes`] under the public key.
    pub fn public_fresh_bytes(&self) -> usize {
        2 * self.ring().packed_bytes(self.fresh_basis())
    }
}

impl Fresh {
    /// The seed or else `c1` packed, then `c0` packed.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (ring, mut bytes) = (self.profile.ring(), Vec::new());
        match &self.mask {
            Mask::Seeded(seed) => bytes.extend(seed),
            Mask::Whole(mask) => ring.pack(mask, &mut bytes),
        }
        ring.pack(&self.body, &mut bytes);
        bytes
    }

    /// Reads [`Self::to_bytes`] of either kind.
    pub fn from_bytes(profile: &'static Profile, bytes: &[u8]) -> Result<Self, Error> {
        let (ring, basis) = (profile.ring(), profile.fresh_basis());
        let read = || {
            let (mask, body) = bytes.split_at(bytes.len().checked_sub(ring.packed_bytes(basis))?);
            let mask = match mask.try_into() {
                Ok(seed) => Mask::Seeded(seed),
                Err(_) => Mask::Whole(ring.unpack(mask, basis)?),
            };
            Some(Self {
                profile,
                body: ring.unpack(body, basis)?,
                mask,
            })
        };
        read().ok_or(Error::Malformed("ciphertext"))
    }

    /// The ciphertext to compute on.
    pub fn expand(self) -> Ciphertext {
        let Self {
            profile,
            body,
            mask,
        } = self;
        let mask = match mask {
            Mask::Seeded(seed) => profile.ring().uniform(&seed, body.basis()),
            Mask::Whole(mask) => mask,
        };
        Ciphertext {
            profile,
            parts: [body, mask],
            scale: profile.scale(),
        }
    }
}
