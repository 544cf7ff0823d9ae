//! Making evaluation keys.
//!
//! A part is a function of the seed and its number alone. Made again, on any platform, it is the
//! same bytes: fresh errors on the same mask would let whoever holds both average them away.

use blindsight_ring::{Basis, Constant, Poly, Sampler, Term};
use zeroize::Zeroizing;

use super::part::row_seed;
use super::secret::Purpose;
use crate::encoding::{Slots, encode};
use crate::profile::{BootstrapSettings, KeyKind};
use crate::{Evaluator, KeyPart, SecretKey};

impl SecretKey {
    /// One of the [`crate::Profile::key_part_count`] evaluation keys: a public seed, then the
    /// packed body of each row.
    ///
    /// # Panics
    /// If the profile has no such part.
    pub fn key_part(&self, part: usize) -> Vec<u8> {
        let profile = self.profile();
        let (ring, spec) = (profile.secret_ring(), profile.keys[part]);
        let gadget = &profile.gadgets[spec.gadget];
        let basis = gadget.basis() | gadget.special;
        let secret = self.secret(basis);
        let message = self.message(spec.kind, &secret.restrict(gadget.basis()));
        let secret = match spec.kind {
            KeyKind::ToSparse => ring.from_coefficients(&self.sparse_secret(), basis),
            _ => secret,
        };

        let seed = *self.derive(Purpose::KeyMask, part);
        let mut errors = Sampler::new(&self.derive(Purpose::KeyError, part));
        let mut bytes = Vec::with_capacity(profile.key_part_bytes(part));
        bytes.extend(seed);
        for (row, &digit) in gadget.digits.iter().enumerate() {
            // P times the message modulo the digit's primes, and zero modulo all others.
            let share = message
                .restrict(digit)
                .join(&ring.sum(gadget.basis() - digit, []));
            let body = self.body(
                &secret,
                &row_seed(&seed, row),
                &mut errors,
                [&share * Constant::product(gadget.special)],
            );
            ring.pack(&body, &mut bytes);
        }
        bytes
    }

    /// An evaluator with all of this key's parts, for use in the same process.
    pub fn evaluator(&self) -> Evaluator {
        let profile = self.profile();
        let parts = (0..profile.key_part_count())
            .map(|part| KeyPart::from_bytes(profile, part, &self.key_part(part)));
        let evaluator = parts
            .collect::<Result<_, _>>()
            .and_then(|parts| Evaluator::new(profile, parts));
        evaluator.expect("these parts were made for this profile")
    }

    fn message(&self, kind: KeyKind, secret: &Poly) -> Poly {
        let (ring, basis) = (self.profile().secret_ring(), secret.basis());
        match (kind, self.profile().exponent(kind)) {
            (KeyKind::Public, _) => ring.sum(basis, []),
            (KeyKind::Relinearisation, _) => ring.sum(basis, [secret * secret]),
            (KeyKind::Raise(offset), _) => self.raise_message(offset, basis),
            (_, Some(exponent)) => ring.sum(
                basis,
                [Term::from(secret.permuted(&ring.automorphism(exponent)))],
            ),
            (_, None) => secret.clone(),
        }
    }

    /// One diagonal of the DFT's first factor times the rotated sparse secret, rounded once.
    fn raise_message(&self, offset: usize, basis: Basis) -> Poly {
        let (profile, settings) = (self.profile(), self.bootstrap_settings());
        let sparse = Zeroizing::new(
            self.sparse_secret()
                .iter()
                .map(|&c| c as f64)
                .collect::<Vec<_>>(),
        );
        let mut slots = Slots(profile.fourier().slots(&sparse));
        slots.0.rotate_left(offset);
        let diagonal = profile
            .fourier()
            .factor(settings.cuts[1]..profile.slots().ilog2(), true)
            .diagonal(offset);
        slots
            .0
            .iter_mut()
            .zip(diagonal)
            .for_each(|(slot, entry)| *slot *= entry);
        let coefficients = encode(profile, &slots.0, basis, settings.to_slots_scales[0]);
        profile.secret_ring().from_coefficients(
            &coefficients.expect("a sparse secret's slots are small"),
            basis,
        )
    }

    fn sparse_secret(&self) -> Zeroizing<Vec<i64>> {
        self.ternary(
            Purpose::SparseSecret,
            self.bootstrap_settings().sparse_weight,
        )
    }

    fn bootstrap_settings(&self) -> &BootstrapSettings {
        self.profile()
            .bootstrap()
            .expect("only a profile that bootstraps has keys of the sparse secret")
    }
}
