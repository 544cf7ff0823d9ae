//! Results that hold their values and nothing else.
//!
//! The slots of a polynomial's part in `Y = X^(N/2n)` are the means of all its slots that agree
//! modulo `n`, and their real parts depend only on `m_0` and the `m_k - m_(2n-k)` of that part.
//! So just these `n` combinations of `c0` are kept. The rest of `c0` is never sent, and without it
//! not even the key's holder can read the other slots or the imaginary parts.

use blindsight_ring::{Basis, Poly, Ring, Sampler, Term};
use zeroize::Zeroizing;

use crate::keys::system_seed;
use crate::profile::KeyKind;
use crate::{Ciphertext, Error, Evaluator, Profile, SecretKey};

/// A few real values, encrypted modulo the last level. It can be decrypted, not computed on.
#[derive(Clone, Debug)]
pub struct Extract {
    profile: &'static Profile,
    count: usize,
    scale: f64,
    /// The combinations modulo each prime in turn.
    body: Vec<u32>,
    mask: Poly,
}

impl Profile {
    /// The length of [`Extract::to_bytes`] for `count` values.
    pub fn extract_bytes(&self, count: usize) -> usize {
        size_of::<f64>()
            + self.combination_bytes(count)
            + self.ring().packed_bytes(self.basis_at(0))
    }

    /// The largest scale at which a ciphertext at level 1 can give values within `±bound` to
    /// [`Evaluator::extract`].
    pub fn extract_scale(&self, bound: f64) -> f64 {
        // A combination is at most twice the mean magnitude, and must stay under half the modulus.
        self.ring().product(self.basis_at(1)) / (4.0 * bound)
    }

    fn combination_bytes(&self, count: usize) -> usize {
        size_of::<u32>() * count.next_power_of_two() * self.level_primes
    }
}

/// Each prime of a polynomial, with the `n` combinations of its coefficients modulo that prime.
fn combinations(ring: &Ring, poly: &Poly, n: usize) -> Vec<(i64, Zeroizing<Vec<i64>>)> {
    let stride = ring.degree() / (2 * n);
    let of_prime = |position| {
        let prime = Basis::range(position..position + 1);
        let coefficients = Zeroizing::new(ring.to_coefficients(&poly.restrict(prime)));
        let mirrored = |k: usize| {
            if k == 0 {
                0.0
            } else {
                coefficients[(2 * n - k) * stride]
            }
        };
        let combinations = (0..n).map(|k| (coefficients[k * stride] - mirrored(k)) as i64);
        (
            ring.product(prime) as i64,
            Zeroizing::new(combinations.collect()),
        )
    };
    poly.basis().iter().map(of_prime).collect()
}

/// `1/a` modulo the prime `q`, from `q = (q div a)·a + q mod a`.
fn inverse(a: i64, q: i64) -> i64 {
    if a == 1 {
        1
    } else {
        (q - q / a) * inverse(q % a, q) % q
    }
}

impl Evaluator {
    /// Extracts `count` values from `x`, which has a level left. With `n` the power of two
    /// from `count` up, value `j` is the mean real part of the slots that are `j` modulo `n`.
    ///
    /// The ciphertext is re-randomised with a fresh encryption of zero, and each value gets fresh
    /// noise of deviation `flooding`.
    pub fn extract(&self, x: &Ciphertext, count: usize, flooding: f64) -> Result<Extract, Error> {
        self.check_profile(x.profile)?;
        let (profile, n) = (self.profile(), count.next_power_of_two());
        crate::encoding::check_length(profile, n)?;
        let basis = profile.basis_at(1);
        let x = x.restrict(basis.len())?;
        let zero = self
            .key_for(KeyKind::Public, basis, "encryption")?
            .encrypt_zero(basis)?;
        let terms = [0, 1].map(|part| [Term::from(&x.parts[part]), Term::from(&zero[part])]);
        let Ciphertext {
            parts: [body, mask],
            scale,
            ..
        } = self.rescale(&Ciphertext {
            parts: self.sums(basis, terms),
            ..x
        })?;

        // Uniform on ±w has variance w²/3, and a value sums n combinations with weights of mean square 1/2.
        let width = flooding * scale * (6.0 / (n + 1) as f64).sqrt();
        let mut sampler = Sampler::new(&*system_seed()?);
        let mut uniform = || {
            (u64::from(sampler.word()) << 32 | u64::from(sampler.word())) as i64 as f64
                / i64::MAX as f64
        };
        let floods: Vec<_> = (0..n)
            .map(|_| (width * uniform()).round() as i128)
            .collect();
        let mut words = Vec::new();
        for (q, combinations) in combinations(profile.ring(), &body, n) {
            let flooded =
                |(&c, flood): (&i64, &i128)| (i128::from(c) + flood).rem_euclid(q.into()) as u32;
            words.extend(combinations.iter().zip(&floods).map(flooded));
        }
        Ok(Extract {
            profile,
            count,
            scale,
            body: words,
            mask,
        })
    }
}

impl Extract {
    /// The scale, the combinations of `c0` as 32-bit words, then `c1` packed; all little-endian.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = self.scale.to_le_bytes().to_vec();
        bytes.extend(self.body.iter().flat_map(|word| word.to_le_bytes()));
        self.profile.ring().pack(&self.mask, &mut bytes);
        bytes
    }

    /// Reads [`Self::to_bytes`] of `count` values.
    pub fn from_bytes(
        profile: &'static Profile,
        count: usize,
        bytes: &[u8],
    ) -> Result<Self, Error> {
        let read = || {
            let (scale, rest) = bytes
                .split_first_chunk()
                .filter(|_| count <= profile.slots())?;
            let (body, mask) = rest.split_at_checked(profile.combination_bytes(count))?;
            let scale =
                Some(f64::from_le_bytes(*scale)).filter(|scale| (1e-100..1e100).contains(scale))?;
            let body = body
                .as_chunks()
                .0
                .iter()
                .map(|&word| u32::from_le_bytes(word))
                .collect();
            Some(Self {
                profile,
                count,
                scale,
                body,
                mask: profile.ring().unpack(mask, profile.basis_at(0))?,
            })
        };
        read().ok_or(Error::Malformed("encrypted result"))
    }
}

impl SecretKey {
    /// The values of an extract. Never show them to whoever holds it.
    ///
    /// # Panics
    /// If the extract is of another profile.
    pub fn open(&self, extract: &Extract) -> Vec<f64> {
        let profile = self.profile();
        assert_eq!(
            extract.profile, profile,
            "the extract is of another profile"
        );
        let (ring, basis, n) = (
            profile.secret_ring(),
            profile.basis_at(0),
            extract.count.next_power_of_two(),
        );
        let masked = ring.sum(basis, [&extract.mask * &self.secret(basis)]);

        // Garner's rule with balanced digits: each prime corrects the phases by a multiple of the last.
        let (mut phases, mut modulus) = (Zeroizing::new(vec![0; n]), 1);
        for ((q, masked), body) in combinations(ring, &masked, n)
            .into_iter()
            .zip(extract.body.chunks(n))
        {
            let inverse = inverse(modulus % q, q);
            for ((phase, masked), &body) in phases.iter_mut().zip(masked.iter()).zip(body) {
                let digit = (masked + i64::from(body) - *phase) % q * inverse;
                *phase += modulus * ((digit + q / 2).rem_euclid(q) - q / 2);
            }
            modulus *= q;
        }

        // Any polynomial with these combinations has the same real parts.
        let mut coefficients = Zeroizing::new(vec![0.0; 2 * n]);
        for (coefficient, &phase) in coefficients.iter_mut().zip(phases.iter()) {
            *coefficient = phase as f64 / extract.scale;
        }
        let slots = crate::encoding::Slots(profile.fourier().slots(&coefficients));
        slots
            .0
            .iter()
            .take(extract.count)
            .map(|slot| slot.re)
            .collect()
    }
}
