//! Results that hold their values and nothing else.
//!
//! The slots of a polynomial's part in `Y = X^(N/2n)` are the means of all its slots that agree
//! modulo `n`, and their real parts depend only on `m_0` and the `m_k - m_(2n-k)` of that part.
//! So just these `n` combinations of `c0` are kept. The rest of `c0` is never sent, and without it
//! not even the key's holder can read the other slots or the imaginary parts.

use blindsight_ring::{Basis, Poly, Sampler, Term};
use zeroize::Zeroizing;

use crate::keys::system_seed;
use crate::profile::KeyKind;
use crate::{Ciphertext, Error, Evaluator, Profile, SecretKey};

const FIRST_PRIME: Basis = Basis::range(0..1);

/// A few real values, encrypted modulo one prime. It can be decrypted, not computed on.
#[derive(Clone, Debug)]
pub struct Extract {
    profile: &'static Profile,
    count: usize,
    scale: f64,
    body: Vec<u32>,
    mask: Poly,
}

impl Profile {
    /// The length of [`Extract::to_bytes`] for `count` values.
    pub fn extract_bytes(&self, count: usize) -> usize {
        size_of::<f64>()
            + size_of::<u32>() * count.next_power_of_two()
            + self.ring().packed_bytes(FIRST_PRIME)
    }

    /// The largest scale at which a ciphertext of two primes can give values within `±bound` to
    /// [`Evaluator::extract`].
    pub fn extract_scale(&self, bound: f64) -> f64 {
        // A combination is at most twice the mean magnitude, and must stay under half the modulus.
        self.ring().product(self.fresh_basis().lowest(2)) / (4.0 * bound)
    }

    fn first_prime(&self) -> f64 {
        self.ring().product(FIRST_PRIME)
    }
}

/// The `n` combinations of a polynomial's coefficients.
fn combinations(coefficients: &[f64], n: usize) -> impl Iterator<Item = f64> {
    let stride = coefficients.len() / (2 * n);
    (0..n).map(move |k| {
        coefficients[k * stride]
            - if k == 0 {
                0.0
            } else {
                coefficients[(2 * n - k) * stride]
            }
    })
}

impl Evaluator {
    /// Extracts `count` values from `x`, which has at least two primes. With `n` the power of two
    /// from `count` up, value `j` is the mean real part of the slots that are `j` modulo `n`.
    ///
    /// The ciphertext is re-randomised with a fresh encryption of zero, and each value gets fresh
    /// noise of deviation `flooding`.
    pub fn extract(&self, x: &Ciphertext, count: usize, flooding: f64) -> Result<Extract, Error> {
        self.check_profile(x.profile)?;
        let (profile, n) = (self.profile(), count.next_power_of_two());
        crate::encoding::check_length(profile, n)?;
        let x = x.restrict(2)?;
        let (ring, basis) = (profile.ring(), x.basis());

        let mut sampler = Sampler::new(&*system_seed()?);
        let secret = |coefficients: Zeroizing<Vec<i64>>| {
            profile
                .secret_ring()
                .from_coefficients(&coefficients, basis)
        };
        let ephemeral = secret(sampler.ternary(ring.degree(), profile.secret_weight));
        let errors = [(); 2].map(|()| secret(sampler.errors(ring.degree())));
        let public = &self.key_for(KeyKind::Public, basis, "public")?.rows[0];
        let terms = [0, 1].map(|part| {
            [
                Term::from(&x.parts[part]),
                &public[part] * &ephemeral,
                Term::from(&errors[part]),
            ]
        });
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
        let mut flood =
            || (width * (f64::from(sampler.word()) / f64::from(1u32 << 31) - 1.0)).round();
        let body = ring.to_coefficients(&body);
        let body = combinations(&body, n)
            .map(|c| (c + flood()).rem_euclid(profile.first_prime()) as u32)
            .collect();
        Ok(Extract {
            profile,
            count,
            scale,
            body,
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
            let (body, mask) =
                rest.split_at_checked(size_of::<u32>() * count.next_power_of_two())?;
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
                mask: profile.ring().unpack(mask, FIRST_PRIME)?,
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
        let (ring, q, n) = (
            profile.secret_ring(),
            profile.first_prime(),
            extract.body.len(),
        );
        let masked = ring.sum(FIRST_PRIME, [&extract.mask * &self.secret(FIRST_PRIME)]);
        let masked = Zeroizing::new(ring.to_coefficients(&masked));

        // Any polynomial with these combinations has the same real parts.
        let mut coefficients = Zeroizing::new(vec![0.0; 2 * n]);
        for ((coefficient, masked), &body) in coefficients
            .iter_mut()
            .zip(combinations(&masked, n))
            .zip(&extract.body)
        {
            let phase = masked + f64::from(body);
            *coefficient = (phase - q * (phase / q).round()) / extract.scale;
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
