//! One evaluation key, expanded for use.

use blindsight_ring::{Automorphism, Poly};

use crate::profile::KeySpec;
use crate::{Error, Profile};

const SEED_BYTES: usize = 32;

/// One evaluation key, read from [`crate::SecretKey::key_part`].
pub struct KeyPart {
    pub(crate) profile: &'static Profile,
    pub(crate) spec: KeySpec,
    /// For each digit, the body and the mask.
    pub(crate) rows: Vec<[Poly; 2]>,
    pub(crate) automorphism: Option<Automorphism>,
}

impl Profile {
    /// The number of evaluation keys.
    pub fn key_part_count(&self) -> usize {
        self.keys.len()
    }

    /// The length of all evaluation keys together.
    pub fn key_bytes(&self) -> usize {
        (0..self.keys.len())
            .map(|part| self.key_part_bytes(part))
            .sum()
    }

    /// The memory that they take once they are expanded.
    pub fn key_memory_bytes(&self) -> usize {
        let gadgets = self.keys.iter().map(|key| &self.gadgets[key.gadget]);
        let limbs =
            gadgets.map(|gadget| gadget.digits.len() * (gadget.basis() | gadget.special).len());
        2 * limbs.sum::<usize>() * self.degree() * size_of::<u32>()
    }

    /// The length of [`crate::SecretKey::key_part`].
    ///
    /// # Panics
    /// If the profile has no such part.
    pub fn key_part_bytes(&self, part: usize) -> usize {
        let gadget = &self.gadgets[self.keys[part].gadget];
        SEED_BYTES + gadget.digits.len() * self.ring().packed_bytes(gadget.basis() | gadget.special)
    }
}

impl KeyPart {
    /// Reads part number `part` and expands its masks.
    pub fn from_bytes(profile: &'static Profile, part: usize, bytes: &[u8]) -> Result<Self, Error> {
        let read = || {
            let spec = *profile
                .keys
                .get(part)
                .filter(|_| bytes.len() == profile.key_part_bytes(part))?;
            let (ring, gadget) = (profile.ring(), &profile.gadgets[spec.gadget]);
            let basis = gadget.basis() | gadget.special;
            let (seed, bodies) = bytes.split_first_chunk()?;
            let row = |(row, body)| {
                Some([
                    ring.unpack(body, basis)?,
                    ring.uniform(&row_seed(seed, row), basis),
                ])
            };
            let rows = bodies
                .chunks(ring.packed_bytes(basis))
                .enumerate()
                .map(row)
                .collect::<Option<_>>()?;
            let automorphism = profile
                .exponent(spec.kind)
                .map(|exponent| ring.automorphism(exponent));
            Some(Self {
                profile,
                spec,
                rows,
                automorphism,
            })
        };
        read().ok_or(Error::Malformed("evaluation key"))
    }
}

/// The seed of one row's mask.
pub(super) fn row_seed(seed: &[u8; SEED_BYTES], row: usize) -> [u8; 32] {
    blake3::keyed_hash(seed, &(row as u64).to_le_bytes()).into()
}
