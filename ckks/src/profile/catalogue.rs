//! The bootstrapping profile, and how any profile is built. Any change here that alters a key or a
//! ciphertext needs a new name.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use blindsight_ring::{Basis, ntt_primes};

use super::{BootstrapSettings, Gadget, KeyKind, KeySpec, Profile, Security, levelled};

pub(super) fn all() -> Vec<Profile> {
    [bootstrapping()]
        .into_iter()
        .chain(levelled::all())
        .collect()
}

/// `N = 2^15` with 28 primes: 3 for a linear layer and slots to coefficients, 6 for the series,
/// 8 for the exponential, 2 for coefficients to slots, and 9 special ones.
fn bootstrapping() -> Profile {
    let mut profile = Profile::new(
        "ckks-n15-boot-v1",
        15,
        &[(4, 30), (5, 27), (19, 30)],
        3,
        22e6,
    );
    let relinearisation = [KeyKind::Relinearisation];
    let slots = profile.slots();
    let baby_and_giant_steps =
        |stride: usize| (1..=8).map(move |step| KeyKind::Rotation(step * stride));

    // Slots to coefficients needs the first steps; with the others, a few hops make any rotation.
    let bottom = [1, 32, 1024].into_iter().flat_map(baby_and_giant_steps);
    let others = [16, 512]
        .into_iter()
        .chain([1, 2, 4, 8, 32, 64, 256, 1024].map(|step| slots - step));
    profile.add_keys(&[3], 19..23, bottom.chain(others.map(KeyKind::Rotation)));
    profile.add_keys(&[1], 19..20, [KeyKind::ToSparse]);
    profile.add_keys(&[19], 0..0, (0..slots).step_by(1024).map(KeyKind::Raise));
    profile.add_keys(&[10, 19], 19..28, baby_and_giant_steps(32));
    profile.add_keys(
        &[9, 18],
        19..28,
        baby_and_giant_steps(1).chain([KeyKind::Conjugation]),
    );
    profile.add_keys(&[9, 17], 19..27, relinearisation);
    profile.add_keys(&[7, 13], 19..25, relinearisation);
    profile.add_keys(&[4, 9], 19..23, relinearisation);
    profile.add_keys(&[3, 6], 19..22, relinearisation);
    profile.add_keys(
        &[4],
        19..23,
        [KeyKind::Relinearisation, KeyKind::Conjugation],
    );

    // Within each transform the scales share a fixed modulus so that their rounding errors are
    // equal; see `noise`. A factor whose diagonals have a short period needs fewer bits.
    profile.bootstrap = Some(BootstrapSettings {
        sparse_weight: 32,
        overflow_bound: 14.0,
        weight_scale: 1.7e6,
        cuts: [5, 10],
        to_coefficients_scales: [7.1e3, 4.0e4],
        to_slots_scales: [2.7e6, 4.7e5, 8.4e4],
        exponential_degree: 14,
        squarings: 4,
        series_primes: Basis::range(3..9),
        exponential_primes: Basis::range(9..17),
        to_slots_primes: Basis::range(17..19),
        power_scale: 9e7,
    });
    profile
}

impl Profile {
    /// A profile with a public key only. Each `(count, bits)` takes the largest primes left.
    pub(super) fn new(
        name: &'static str,
        log_degree: u32,
        runs: &[(usize, u32)],
        fresh_primes: usize,
        scale: f64,
    ) -> Self {
        let mut supplies = HashMap::new();
        let mut primes = Vec::new();
        for &(count, bits) in runs {
            primes.extend(
                supplies
                    .entry(bits)
                    .or_insert_with(|| ntt_primes(log_degree, bits))
                    .take(count),
            );
        }
        let mut profile = Self {
            name,
            log_degree,
            primes,
            security: Security::Bits128,
            level_primes: 1,
            fresh_basis: Basis::range(0..fresh_primes),
            scale,
            gadgets: Vec::new(),
            keys: Vec::new(),
            bootstrap: None,
            ring: OnceLock::new(),
            secret_ring: OnceLock::new(),
            fourier: OnceLock::new(),
        };
        let last = profile.primes.len() - 1;
        profile.add_keys(&[fresh_primes], last..last + 1, [KeyKind::Public]);
        profile
    }

    /// Adds keys of one gadget, whose digits are the runs of primes that end at `digit_ends`.
    pub(super) fn add_keys(
        &mut self,
        digit_ends: &[usize],
        special: Range<usize>,
        kinds: impl IntoIterator<Item = KeyKind>,
    ) {
        let starts = [0].iter().chain(digit_ends);
        let digits = starts
            .zip(digit_ends)
            .map(|(&start, &end)| Basis::range(start..end))
            .collect();
        let gadget = self.gadgets.len();
        self.gadgets.push(Gadget {
            digits,
            special: Basis::range(special),
        });
        self.keys
            .extend(kinds.into_iter().map(|kind| KeySpec { kind, gadget }));
    }
}
