//! The profiles that do not bootstrap. Any change here that alters a key or a ciphertext needs a
//! new name.

use super::{KeyKind, Profile, Security};

/// A chain of levels, whose keys are all cut into the same digits.
struct Chain {
    name: &'static str,
    log_degree: u32,
    security: Security,
    /// The primes of one level.
    level_primes: usize,
    /// The bits of each prime that holds the result.
    base_bits: u32,
    /// The number of levels, and the bits of each of their primes.
    levels: (usize, u32),
    /// The number of special primes, and their bits.
    special: (usize, u32),
    /// The most primes of one digit.
    digit_primes: usize,
    scale_bits: u32,
}

const STANDARD: Chain = Chain {
    name: "ckks-n14-level-v1",
    log_degree: 14,
    security: Security::Bits128,
    level_primes: 1,
    base_bits: 30,
    levels: (9, 29),
    special: (4, 30),
    digit_primes: 4,
    scale_bits: 29,
};

const STRONG: Chain = Chain {
    name: "ckks-n14-level-192-v1",
    security: Security::Bits192,
    levels: (7, 28),
    special: (2, 30),
    digit_primes: 2,
    scale_bits: 28,
    ..STANDARD
};

const CHAINS: [Chain; 8] = [
    Chain {
        name: "ckks-n12-level-v1",
        log_degree: 12,
        levels: (1, 30),
        special: (2, 20),
        digit_primes: 1,
        // The input and the weights of its one linear map share the modulus.
        scale_bits: 24,
        ..STANDARD
    },
    Chain {
        name: "ckks-n13-level-v1",
        log_degree: 13,
        base_bits: 29,
        levels: (5, 29),
        special: (1, 30),
        digit_primes: 1,
        ..STANDARD
    },
    STANDARD,
    Chain {
        name: "ckks-n14-fine-v1",
        level_primes: 2,
        levels: (5, 26),
        special: (3, 30),
        digit_primes: 3,
        scale_bits: 52,
        ..STANDARD
    },
    Chain {
        name: "ckks-n15-level-v1",
        log_degree: 15,
        levels: (20, 29),
        special: (7, 30),
        digit_primes: 7,
        ..STANDARD
    },
    Chain {
        name: "ckks-n13-level-192-v1",
        log_degree: 13,
        base_bits: 28,
        levels: (3, 28),
        special: (1, 30),
        digit_primes: 1,
        ..STRONG
    },
    STRONG,
    Chain {
        name: "ckks-n15-level-192-v1",
        log_degree: 15,
        levels: (14, 28),
        special: (5, 30),
        digit_primes: 5,
        ..STRONG
    },
];

pub(super) fn all() -> impl Iterator<Item = Profile> {
    CHAINS.iter().map(Chain::with_all_keys).chain([narrow()])
}

/// Nine levels with three small keys, for deep functions of a few dozen values: a rotation by up
/// to a hundred slots is a few hops of 1 and 8.
fn narrow() -> Profile {
    let mut profile = Chain {
        name: "ckks-n14-narrow-v1",
        levels: (9, 24),
        special: (5, 26),
        scale_bits: 24,
        ..STANDARD
    }
    .without_keys();
    profile.add_keys(&[5, 10], 10..15, [1, 8].map(KeyKind::Rotation));
    // A linear map takes the top level, and a product's rescale divides the switch's noise away.
    profile.add_keys(&[4, 9], 10..14, [KeyKind::Relinearisation]);
    profile
}

impl Chain {
    fn primes(&self) -> usize {
        self.level_primes * (1 + self.levels.0)
    }

    fn without_keys(&self) -> Profile {
        let (levels, level_bits) = self.levels;
        let runs = [
            (self.level_primes, self.base_bits),
            (self.level_primes * levels, level_bits),
            self.special,
        ];
        let scale = 2f64.powi(self.scale_bits as i32);
        Profile {
            security: self.security,
            level_primes: self.level_primes,
            ..Profile::new(self.name, self.log_degree, &runs, self.primes(), scale)
        }
    }

    /// With a rotation by each power of two, any rotation is at most `log N` hops.
    fn with_all_keys(&self) -> Profile {
        let (mut profile, primes) = (self.without_keys(), self.primes());
        let digit_ends: Vec<_> = (1..=primes.div_ceil(self.digit_primes))
            .map(|digit| primes.min(digit * self.digit_primes))
            .collect();
        let rotations = (0..profile.slots().ilog2()).map(|bit| KeyKind::Rotation(1 << bit));
        profile.add_keys(
            &digit_ends,
            primes..primes + self.special.0,
            rotations.chain([KeyKind::Relinearisation, KeyKind::Conjugation]),
        );
        profile
    }
}
