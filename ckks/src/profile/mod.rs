//! Named parameter sets. Nothing outside this module chooses a prime, a weight or a key.

mod catalogue;
mod levelled;
mod security;

use std::fmt;
use std::sync::OnceLock;

use blindsight_ring::{Basis, Ring};
pub use security::{KeyModulus, Security};

use crate::Error;
use crate::fourier::Fourier;

/// A ring, a chain of primes and a fixed list of evaluation keys, under a versioned name.
///
/// | name | levels | bits of scale | for |
/// |---|---|---|---|
/// | `ckks-n15-boot-v1` | any | 24 | any depth, through [`crate::circuits::Bootstrapper`] |
/// | `ckks-n12-level-v1` | 1 | 24 | one linear map |
/// | `ckks-n13-level-v1`, `n14`, `n15` | 5, 9, 20 | 29 | polynomials |
/// | `ckks-n14-narrow-v1` | 9 | 24 | a few dozen values, with small keys |
/// | `ckks-n14-fine-v1` | 5 | 52 | high precision |
/// | `ckks-n13-level-192-v1`, `n14`, `n15` | 3, 7, 14 | 28 | 192-bit security |
pub struct Profile {
    name: &'static str,
    log_degree: u32,
    primes: Vec<u32>,
    security: Security,
    /// The primes that one rescale takes.
    pub(crate) level_primes: usize,
    fresh_basis: Basis,
    scale: f64,
    pub(crate) gadgets: Vec<Gadget>,
    pub(crate) keys: Vec<KeySpec>,
    bootstrap: Option<BootstrapSettings>,
    ring: OnceLock<Ring>,
    secret_ring: OnceLock<Ring>,
    fourier: OnceLock<Fourier>,
}

/// The shape of a hybrid key switch: the ciphertext's primes in digits, and the special primes `P`.
///
/// It serves any ciphertext whose primes are among its own. A digit `D` adds noise in proportion to
/// `D/P`, so a switch that is followed by a rescale can afford a `P` well below `D`.
pub(crate) struct Gadget {
    pub digits: Vec<Basis>,
    pub special: Basis,
}

impl Gadget {
    /// The primes of all digits.
    pub fn basis(&self) -> Basis {
        self.digits
            .iter()
            .fold(Basis::EMPTY, |all, &digit| all | digit)
    }
}

/// One evaluation key: an encryption for each digit of its gadget.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct KeySpec {
    pub kind: KeyKind,
    /// An index into the profile's gadgets.
    pub gadget: usize,
}

/// What a key encrypts, with `s` the secret and `s'` the sparse secret.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum KeyKind {
    /// Zero.
    Public,
    /// `s²`.
    Relinearisation,
    /// `s` with its slots moved left by this many places.
    Rotation(usize),
    /// `s` with its slots conjugated.
    Conjugation,
    /// `s`, under `s'`.
    ToSparse,
    /// `s'` rotated by this offset, times that diagonal of the first factor of the DFT.
    Raise(usize),
}

/// How a profile bootstraps. Scales are those of plaintext factors, not of ciphertexts.
#[non_exhaustive]
pub struct BootstrapSettings {
    /// The non-zero coefficients of the secret under which the modulus is raised.
    pub sparse_weight: usize,
    /// `K`: the phase after the raise lies within `±K` periods.
    pub overflow_bound: f64,
    /// The scale of the linear map between one bootstrap's output and the next one's input.
    pub weight_scale: f64,
    /// The butterfly layers at which the DFT is cut into three factors.
    pub(crate) cuts: [u32; 2],
    /// The first two factors of slots to coefficients. The third takes what is left of the modulus.
    pub(crate) to_coefficients_scales: [f64; 2],
    /// The first factor of coefficients to slots, which is part of the keys, then the other two.
    pub(crate) to_slots_scales: [f64; 3],
    pub(crate) exponential_degree: usize,
    pub(crate) squarings: usize,
    /// The chain above the fresh basis, from the bottom up.
    pub(crate) series_primes: Basis,
    pub(crate) exponential_primes: Basis,
    pub(crate) to_slots_primes: Basis,
    /// The scale of the highest power of the phase that a series uses.
    pub(crate) power_scale: f64,
}

impl Profile {
    /// Every profile.
    pub fn all() -> &'static [Profile] {
        static ALL: OnceLock<Vec<Profile>> = OnceLock::new();
        ALL.get_or_init(catalogue::all)
    }

    /// The profile of this name.
    pub fn named(name: &str) -> Result<&'static Profile, Error> {
        let found = Self::all().iter().find(|profile| profile.name == name);
        found.ok_or_else(|| Error::UnknownProfile(name.to_owned()))
    }

    /// Its name, which changes whenever its keys or ciphertexts would.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The ring's degree `N`.
    pub fn degree(&self) -> usize {
        1 << self.log_degree
    }

    /// The values that one ciphertext holds: `N/2`.
    pub fn slots(&self) -> usize {
        self.degree() / 2
    }

    /// The primes of a fresh ciphertext, and of the output of a bootstrap.
    pub fn fresh_basis(&self) -> Basis {
        self.fresh_basis
    }

    /// The rescales that a fresh ciphertext allows.
    pub fn levels(&self) -> usize {
        self.level_of(self.fresh_basis)
    }

    /// The rescales that a ciphertext with these primes allows.
    pub fn level_of(&self, basis: Basis) -> usize {
        basis.len() / self.level_primes - 1
    }

    /// The fresh primes that are left when so many rescales are still possible.
    pub fn basis_at(&self, level: usize) -> Basis {
        self.fresh_basis.lowest((level + 1) * self.level_primes)
    }

    /// What a rescale at this level divides by.
    pub fn divisor_at(&self, level: usize) -> f64 {
        self.ring()
            .product(self.basis_at(level).highest(self.level_primes))
    }

    /// The scale of a fresh ciphertext, and of the output of a bootstrap.
    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// How it bootstraps, if it does.
    pub fn bootstrap(&self) -> Option<&BootstrapSettings> {
        self.bootstrap.as_ref()
    }

    /// The ring in which public values are computed.
    pub fn ring(&self) -> &Ring {
        self.ring
            .get_or_init(|| Ring::new(self.log_degree, &self.primes))
    }

    /// The same ring, wiping whatever is computed in it.
    pub(crate) fn secret_ring(&self) -> &Ring {
        self.secret_ring
            .get_or_init(|| Ring::new(self.log_degree, &self.primes).wiping())
    }

    pub(crate) fn fourier(&self) -> &Fourier {
        self.fourier.get_or_init(|| Fourier::new(self.slots()))
    }

    /// The primes that a rescale takes from `basis`, if it leaves any.
    pub(crate) fn top_level(&self, basis: Basis) -> Result<Basis, Error> {
        let (needed, found) = (2 * self.level_primes, basis.len());
        (found >= needed)
            .then(|| basis.highest(self.level_primes))
            .ok_or(Error::Exhausted { needed, found })
    }

    /// The cheapest gadget that serves `basis` and has a key that `wanted` accepts.
    pub(crate) fn gadget_for(
        &self,
        basis: Basis,
        operation: &'static str,
        wanted: impl Fn(KeyKind) -> bool,
    ) -> Result<usize, Error> {
        (self.keys.iter())
            .filter(|key| wanted(key.kind) && self.gadgets[key.gadget].basis().covers(basis))
            .map(|key| key.gadget)
            .min_by_key(|&gadget| self.gadgets[gadget].basis().len())
            .ok_or(Error::NoKey {
                operation,
                primes: basis.len(),
            })
    }

    /// The gadget with which ciphertexts of `basis` rotate.
    pub(crate) fn rotation_gadget(&self, basis: Basis) -> Result<usize, Error> {
        self.gadget_for(basis, "rotation", |kind| {
            matches!(kind, KeyKind::Rotation(_))
        })
    }

    /// The gadget with which products of `basis` are relinearised.
    pub(crate) fn relinearisation_gadget(&self, basis: Basis) -> Result<usize, Error> {
        self.gadget_for(basis, "relinearisation", |kind| {
            kind == KeyKind::Relinearisation
        })
    }

    /// The `g` of the automorphism `X -> X^g` that goes with a key, if one does.
    pub(crate) fn exponent(&self, kind: KeyKind) -> Option<usize> {
        let order = 2 * self.degree();
        match kind {
            KeyKind::Rotation(steps) | KeyKind::Raise(steps) => {
                Some((0..steps).fold(1, |power, _| power * 5 % order))
            }
            KeyKind::Conjugation => Some(order - 1),
            KeyKind::Public | KeyKind::Relinearisation | KeyKind::ToSparse => None,
        }
    }
}

impl PartialEq for Profile {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}
