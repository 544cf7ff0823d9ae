//! The named parameter sets, and the sizes that follow from them.
//!
//! Secrets are uniform bits, and errors are uniform within `±2^bound`. Every pair of a dimension
//! and a bound is one of the `tfhe` crate's published 128-bit sets. Only the gadgets are ours,
//! and they have no bearing on security.

use std::ops::Range;

use crate::Error;

/// The phase of an input value of 1, in turns. It is small so that weights can be large integers,
/// and still 2^12 times the noise of any fresh ciphertext.
pub const INPUT_UNIT: f64 = 1.0 / (1u64 << 30) as f64;

pub(crate) const SEED_BYTES: usize = 16;
/// Keys and inputs keep the top 48 bits of each coefficient. The rest is mostly error.
pub(crate) const COEFFICIENT_BYTES: usize = 6;
/// The bits of the small secret whose bootstrapping keys make one part.
const BITS_PER_PART: usize = 64;

/// A parameter set. A client takes only its name from a server.
#[derive(Debug, PartialEq)]
pub struct Profile {
    name: &'static str,
    /// The ring's degree `N`: the dimension of the large secret, and the entries of a table.
    pub degree: usize,
    /// Errors under the large secret lie within `±2^error_bound`, modulo 2^64.
    pub error_bound: u32,
    /// The bytes that a result keeps of each coefficient.
    pub(crate) result_width: usize,
    /// Absent if the profile only takes sums, which need no large keys.
    pub look_up: Option<LookUp>,
}

/// The parameters of a look-up.
#[derive(Debug, PartialEq)]
pub struct LookUp {
    /// The dimension `n` of the small secret.
    pub dimension: usize,
    /// Errors under the small secret lie within `±2^error_bound`, modulo 2^32.
    pub error_bound: u32,
    /// From the large secret to the small one.
    pub key_switch: Gadget,
    /// Of the blind rotation.
    pub bootstrap: Gadget,
}

/// A decomposition into signed digits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gadget {
    /// How many digits.
    pub digits: usize,
    /// The bits of each.
    pub bits: usize,
}

/// What one part of the evaluation key holds.
pub(crate) enum Content<'a> {
    PublicKey,
    KeySwitch(&'a LookUp),
    /// The bootstrapping keys of these bits of the small secret.
    Bootstrap(&'a LookUp, Range<usize>),
}

const fn gadget(digits: usize, bits: usize) -> Gadget {
    Gadget { digits, bits }
}

/// The published sets have a digit less in the bootstrap, since they add only a few outputs. A
/// layer adds hundreds, with weights of 8 bits.
static PROFILES: [Profile; 4] = [
    Profile {
        name: "tfhe-linear-v1",
        degree: 2048,
        error_bound: 17,
        result_width: 4,
        look_up: None,
    },
    Profile {
        name: "tfhe-n11-v1",
        degree: 2048,
        error_bound: 17,
        result_width: 3,
        look_up: Some(LookUp {
            dimension: 918,
            error_bound: 13,
            key_switch: gadget(4, 4),
            bootstrap: gadget(2, 15),
        }),
    },
    Profile {
        name: "tfhe-n12-v1",
        degree: 4096,
        error_bound: 3,
        result_width: 3,
        look_up: Some(LookUp {
            dimension: 1000,
            error_bound: 11,
            key_switch: gadget(5, 4),
            bootstrap: gadget(3, 12),
        }),
    },
    Profile {
        name: "tfhe-n13-v1",
        degree: 8192,
        error_bound: 3,
        result_width: 3,
        look_up: Some(LookUp {
            dimension: 1077,
            error_bound: 9,
            key_switch: gadget(5, 4),
            bootstrap: gadget(3, 11),
        }),
    },
];

impl Profile {
    /// All profiles, from the cheapest to the most precise.
    pub fn all() -> &'static [Self] {
        &PROFILES
    }

    /// Whether a profile of this name belongs to this scheme, in this version or in another.
    pub fn is_tfhe(name: &str) -> bool {
        name.starts_with("tfhe-")
    }

    /// The profile of this name.
    pub fn named(name: &str) -> Result<&'static Self, Error> {
        let profile = PROFILES.iter().find(|profile| profile.name == name);
        profile.ok_or_else(|| Error::UnknownProfile(name.to_owned()))
    }

    /// Its name. A changed set gets a new one.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The phase that a table's entry stands for: the middle of its share of `±1/4`.
    pub fn entry_phase(&self, entry: usize) -> f64 {
        (entry as f64 + 0.5) / (2 * self.degree) as f64 - 0.25
    }

    /// How many parts the evaluation key has. The first is the public key.
    pub fn key_part_count(&self) -> usize {
        let look_up = self.look_up.as_ref();
        look_up.map_or(1, |look_up| 2 + look_up.dimension.div_ceil(BITS_PER_PART))
    }

    /// The length of one part.
    ///
    /// # Panics
    /// If there is no such part.
    pub fn key_part_bytes(&self, part: usize) -> usize {
        let polynomial = self.degree * COEFFICIENT_BYTES;
        SEED_BYTES
            + match self.content(part) {
                Content::PublicKey => polynomial,
                Content::KeySwitch(look_up) => {
                    self.degree * look_up.key_switch.digits * size_of::<u32>()
                }
                Content::Bootstrap(look_up, bits) => {
                    bits.len() * 2 * look_up.bootstrap.digits * polynomial
                }
            }
    }

    /// The memory that the evaluation key takes once it is expanded.
    pub fn key_memory_bytes(&self) -> usize {
        let words = |look_up: &LookUp| {
            look_up.dimension * 4 * look_up.bootstrap.digits
                + look_up.key_switch.digits * (look_up.dimension + 1) / 2
        };
        (2 + self.look_up.as_ref().map_or(0, words)) * self.sample_memory_bytes()
    }

    /// The memory that one value takes between layers.
    pub fn sample_memory_bytes(&self) -> usize {
        self.degree * size_of::<u64>()
    }

    /// The length of `count` values that the secret key encrypted.
    pub fn packed_bytes(&self, count: usize) -> usize {
        count.div_ceil(self.degree) * SEED_BYTES + count * COEFFICIENT_BYTES
    }

    /// The length of `count` values that the public key encrypted.
    pub fn public_packed_bytes(&self, count: usize) -> usize {
        (count.next_multiple_of(self.degree) + count) * COEFFICIENT_BYTES
    }

    /// The length of one value of a result.
    pub fn extract_bytes(&self) -> usize {
        size_of::<f64>() + (self.degree + 1) * self.result_width
    }

    pub(crate) fn content(&self, part: usize) -> Content<'_> {
        assert!(part < self.key_part_count(), "there is no part {part}");
        match (part, &self.look_up) {
            (0, _) | (_, None) => Content::PublicKey,
            (1, Some(look_up)) => Content::KeySwitch(look_up),
            (_, Some(look_up)) => {
                let start = (part - 2) * BITS_PER_PART;
                Content::Bootstrap(look_up, start..look_up.dimension.min(start + BITS_PER_PART))
            }
        }
    }
}
