//! Computing on ciphertexts.

mod arithmetic;
mod rotation;
mod switching;

pub(crate) use arithmetic::Products;
pub(crate) use rotation::Routes;
pub(crate) use switching::Digits;
pub use switching::Lifted;

use crate::profile::{KeyKind, KeySpec};
use crate::{Error, KeyPart, Profile};

/// The evaluation keys of one secret key, and every operation on its ciphertexts.
///
/// Operands may have different numbers of primes: the result has those that they share.
pub struct Evaluator {
    profile: &'static Profile,
    keys: Vec<KeyPart>,
}

impl Evaluator {
    /// Takes all of a profile's key parts, in order.
    pub fn new(profile: &'static Profile, parts: Vec<KeyPart>) -> Result<Self, Error> {
        let expected = profile.keys.iter().map(|&spec| (profile, spec));
        if !parts
            .iter()
            .map(|part| (part.profile, part.spec))
            .eq(expected)
        {
            return Err(Error::Malformed("evaluation key"));
        }
        Ok(Self {
            profile,
            keys: parts,
        })
    }

    /// The profile of its keys.
    pub fn profile(&self) -> &'static Profile {
        self.profile
    }

    /// The memory that its keys take.
    pub fn memory_bytes(&self) -> usize {
        self.profile.key_memory_bytes()
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &KeyPart> {
        self.keys.iter()
    }

    pub(crate) fn key(&self, kind: KeyKind, gadget: usize) -> Option<&KeyPart> {
        self.keys().find(|key| key.spec == KeySpec { kind, gadget })
    }

    /// The cheapest key of a kind that serves `basis`.
    pub(crate) fn key_for(
        &self,
        kind: KeyKind,
        basis: crate::Basis,
        operation: &'static str,
    ) -> Result<&KeyPart, Error> {
        let gadget = self
            .profile
            .gadget_for(basis, operation, |other| other == kind)?;
        Ok(self
            .key(kind, gadget)
            .expect("the evaluator has all of the profile's keys"))
    }

    pub(crate) fn check_profile(&self, operand: &Profile) -> Result<(), Error> {
        let (expected, found) = (self.profile.name(), operand.name());
        if expected == found {
            Ok(())
        } else {
            Err(Error::OtherProfile { expected, found })
        }
    }
}

/// Scales are products of a few floats, so equal ones can differ in the last places.
pub(crate) fn check_scales(a: f64, b: f64) -> Result<(), Error> {
    if (a / b - 1.0).abs() < 1e-12 {
        Ok(())
    } else {
        Err(Error::Scale(a, b))
    }
}
