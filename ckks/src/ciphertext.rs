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
    /// The primes that are left. A rescale takes the highest.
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

/// A ciphertext as it leaves [`crate::SecretKey::encrypt`], with a seed in place of its uniform half.
#[derive(Clone, Debug)]
pub struct Fresh {
    pub(crate) profile: &'static Profile,
    pub(crate) seed: [u8; 32],
    pub(crate) body: Poly,
}

impl Profile {
    /// The length of [`Fresh::to_bytes`].
    pub fn fresh_bytes(&self) -> usize {
        32 + self.ring().packed_bytes(self.fresh_basis())
    }
}

impl Fresh {
    /// The seed, then `c0` packed.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = self.seed.to_vec();
        self.profile.ring().pack(&self.body, &mut bytes);
        bytes
    }

    /// Reads [`Self::to_bytes`].
    pub fn from_bytes(profile: &'static Profile, bytes: &[u8]) -> Result<Self, Error> {
        let read = || {
            let (&seed, body) = bytes.split_first_chunk()?;
            Some(Self {
                profile,
                seed,
                body: profile.ring().unpack(body, profile.fresh_basis())?,
            })
        };
        read().ok_or(Error::Malformed("ciphertext"))
    }

    /// The ciphertext to compute on.
    pub fn expand(self) -> Ciphertext {
        let Self {
            profile,
            seed,
            body,
        } = self;
        let mask = profile.ring().uniform(&seed, body.basis());
        Ciphertext {
            profile,
            parts: [body, mask],
            scale: profile.scale(),
        }
    }
}
