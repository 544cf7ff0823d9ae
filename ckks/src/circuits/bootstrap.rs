//! The bootstrap that evaluates a function: from a real `m` in each slot to `exp(2πi·m)`, with
//! primes to spare for any Fourier series in `m`.
//!
//! Slots go to coefficients at a scale equal to the modulus, so `m` counts periods. Raising the
//! modulus adds an integer to each, which the exponential does not see. The raise happens under a
//! sparse secret (Bossuat et al., ePrint 2022/024), which keeps that integer within `±K`.

use blindsight_ring::{Basis, Term};

use super::exponential::Exponential;
use super::{Family, Hoisting, LinearTransform, Powers};
use crate::evaluator::check_scales;
use crate::fourier::reverse_bits;
use crate::profile::KeyKind;
use crate::{
    BootstrapSettings, Ciphertext, Complex, Error, Evaluator, Lifted, Plaintext, Profile, Work,
};

/// The encoded transforms of a profile's bootstrap. It holds no key.
///
/// ```
/// use blindsight_ckks::circuits::Bootstrapper;
/// use blindsight_ckks::{Complex, Profile, SecretKey};
///
/// let profile = Profile::named("ckks-n15-boot-v1")?;
/// let secret = SecretKey::generate(profile)?;
/// let (evaluator, bootstrapper) = (secret.evaluator(), Bootstrapper::new(profile)?);
///
/// // cos(2πm) is the real part of z, and sin(4πm) that of -i·z².
/// let series = [Complex::ZERO, Complex::ONE, -Complex::I];
/// let x = secret.encrypt(&[0.0, 0.25])?.expand();
/// let m = evaluator.multiply_constant(&x, 0.5, bootstrapper.input_scale())?;
/// let y = bootstrapper.phase(&evaluator, &m, series.len() - 1)?.series(&series)?;
///
/// let values = secret.decrypt(&y);
/// assert!((values[0].re - 1.0).abs() < 0.02 && (values[1].re - 1.707).abs() < 0.02);
/// # Ok::<(), blindsight_ckks::Error>(())
/// ```
pub struct Bootstrapper {
    profile: &'static Profile,
    settings: &'static BootstrapSettings,
    to_coefficients: [LinearTransform; 3],
    /// The first factor at half its scale, since joining two inputs doubles theirs.
    first_for_two: LinearTransform,
    /// The second and third factors. The first is in the keys.
    to_slots: [LinearTransform; 2],
    exponential: Exponential,
}

/// One or two inputs as the coefficients of a ciphertext of one prime, under the sparse secret and
/// at a scale of that prime.
pub struct Coefficients {
    ciphertext: Ciphertext,
    inputs: usize,
}

/// `z = exp(2πi·m)` and its powers.
pub struct Phase<'a> {
    evaluator: &'a Evaluator,
    powers: Powers<'a>,
    max_degree: usize,
}

impl BootstrapSettings {
    /// The highest degree of a series.
    pub fn max_degree(&self) -> usize {
        (1 << self.series_primes.len()) - 1
    }

    /// What the bootstraps of `count` ciphertexts take, two at a time, with series of this degree.
    /// The parts are measured: two transforms, and an exponential with its series.
    pub fn work(&self, count: usize, degree: usize) -> Work {
        let series = [0.0, 500.0][usize::from(degree > self.max_degree() / 2)];
        Work(5700.0 + series) * count.div_ceil(2) + Work(2900.0 + series) * count
    }

    /// They bring the input's scale up to the whole fresh modulus.
    pub(crate) fn to_coefficients_scales(&self, profile: &Profile) -> [f64; 3] {
        let [first, second] = self.to_coefficients_scales;
        let modulus = profile.ring().product(profile.fresh_basis());
        [
            first,
            second,
            modulus / (profile.scale() * self.weight_scale * first * second),
        ]
    }

    /// What one period of the mask is rounded to before the raise: whatever brings `t/K` out of
    /// coefficients to slots at the scale of the prime that is dropped next.
    pub(crate) fn mask_scale(&self, profile: &Profile) -> f64 {
        let modulus = profile
            .ring()
            .product(self.to_slots_primes | self.exponential_primes.highest(1));
        modulus
            / (self.to_slots_scales.iter().product::<f64>() * 2.0 * self.transform_gain(profile))
    }

    /// The factors' entries have modulus 1, so they multiply by the number of slots; and the value
    /// that is meant is `t/K`.
    fn transform_gain(&self, profile: &Profile) -> f64 {
        profile.slots() as f64 * self.overflow_bound
    }
}

impl Bootstrapper {
    /// Encodes the transforms.
    pub fn new(profile: &'static Profile) -> Result<Self, Error> {
        let settings = profile.bootstrap().ok_or(Error::NoBootstrap {
            profile: profile.name(),
            degree: 1,
        })?;
        let transform = |layers, adjoint, basis, scale| {
            let diagonals = profile.fourier().factor(layers, adjoint).diagonals();
            let diagonals = diagonals
                .into_iter()
                .map(|(offset, diagonal)| (offset as isize, diagonal))
                .collect();
            LinearTransform::new(
                profile,
                diagonals,
                profile.slots(),
                basis,
                scale,
                Hoisting::Double,
            )
        };
        let ([low, high], layers) = (settings.cuts, profile.slots().ilog2());
        let bottom = profile.fresh_basis();
        let top = bottom
            | settings.series_primes
            | settings.exponential_primes
            | settings.to_slots_primes;
        let [first, second, third] = settings.to_coefficients_scales(profile);
        Ok(Self {
            profile,
            settings,
            to_coefficients: [
                transform(0..low, false, bottom, first)?,
                transform(low..high, false, bottom.lowest(2), second)?,
                transform(high..layers, false, bottom.lowest(2), third)?,
            ],
            first_for_two: transform(0..low, false, bottom, first / 2.0)?,
            to_slots: [
                transform(low..high, true, top, settings.to_slots_scales[1])?,
                transform(
                    0..low,
                    true,
                    top - top.highest(1),
                    settings.to_slots_scales[2],
                )?,
            ],
            exponential: Exponential::new(settings),
        })
    }

    /// The scale that the input must have, with all fresh primes: that of a fresh or bootstrapped
    /// ciphertext after one linear map at [`BootstrapSettings::weight_scale`].
    pub fn input_scale(&self) -> f64 {
        self.profile.scale() * self.settings.weight_scale
    }

    /// The memory that its transforms take.
    pub fn memory_bytes(&self) -> usize {
        self.to_coefficients
            .iter()
            .chain([&self.first_for_two])
            .chain(&self.to_slots)
            .map(LinearTransform::memory_bytes)
            .sum()
    }

    /// The phase of the real part of each slot, for series of at most `degree`. A lower degree
    /// leaves out primes and is faster.
    pub fn phase<'a>(
        &self,
        evaluator: &'a Evaluator,
        input: &Ciphertext,
        degree: usize,
    ) -> Result<Phase<'a>, Error> {
        let coefficients = self.to_coefficients(evaluator, input, None)?;
        self.exponentiate(
            evaluator,
            self.to_slots(evaluator, &coefficients, degree)?.remove(0),
        )
    }

    /// The first step of [`Self::phase`]. A second input rides in the imaginary parts through this
    /// step and the next, which are two thirds of the work, at next to no cost.
    pub fn to_coefficients(
        &self,
        evaluator: &Evaluator,
        input: &Ciphertext,
        other: Option<&Ciphertext>,
    ) -> Result<Coefficients, Error> {
        input.require(self.profile.fresh_basis().len())?;
        other.map_or(Ok(()), |other| {
            other.require(self.profile.fresh_basis().len())
        })?;
        check_scales(input.scale, self.input_scale())?;
        let [first, second, third] = &self.to_coefficients;
        let x = match other {
            None => first.apply(evaluator, input)?,
            Some(other) => {
                // (a + ib) + conj(a - ib) = 2·(Re a + i·Re b).
                let [plus, minus] =
                    [1, -1].map(|sign| evaluator.add_multiple(input, other, 0, sign));
                let joined = evaluator.add(&plus?, &evaluator.conjugate(&minus?)?)?;
                self.first_for_two
                    .apply(evaluator, &joined.with_scale(2.0 * input.scale))?
            }
        };
        let x = x.rescale()?;
        let x = second.apply(evaluator, &x)?.lower();
        let x = third.apply(evaluator, &x)?.rescale()?;
        let key = evaluator.key_for(KeyKind::ToSparse, x.basis(), "bootstrapping")?;
        Ok(Coefficients {
            ciphertext: evaluator.switch(&x, key).lower(),
            inputs: 1 + usize::from(other.is_some()),
        })
    }

    /// The second step: for each input, `t/K` in each slot, with `t = (c0 + c1·s')/q` over the integers.
    ///
    /// `c1` is public and small, so the first factor of the DFT is `Σ_k rot_k(c1)·key_k`, each key
    /// holding a diagonal times the rotated `s'` (after ePrint 2025/1403). That raises the modulus,
    /// returns to the dense secret and needs no digits. `c0` needs no transform: its coefficients
    /// are encoded as slots and added at the end.
    pub fn to_slots(
        &self,
        evaluator: &Evaluator,
        coefficients: &Coefficients,
        degree: usize,
    ) -> Result<Vec<Ciphertext>, Error> {
        let Coefficients {
            ciphertext: input,
            inputs,
        } = coefficients;
        let (profile, settings, ring) = (self.profile, self.settings, self.profile.ring());
        evaluator.check_profile(profile)?;
        if degree > settings.max_degree() {
            return Err(Error::NoBootstrap {
                profile: profile.name(),
                degree,
            });
        }
        let series_primes = settings.series_primes.lowest(Powers::depth(degree));
        let basis = profile.fresh_basis()
            | series_primes
            | settings.exponential_primes
            | settings.to_slots_primes;
        let prime = ring.product(input.basis());
        let [body, mask] = input
            .parts
            .each_ref()
            .map(|part| ring.to_coefficients(part));

        let mask_scale = settings.mask_scale(profile);
        let mask: Vec<_> = mask
            .iter()
            .map(|c| (c * mask_scale / prime).round() as i64)
            .collect();
        let mask = ring.from_coefficients(&mask, basis);
        let keys = || {
            evaluator
                .keys()
                .filter(|key| matches!(key.spec.kind, KeyKind::Raise(_)))
        };
        let terms = [0, 1].map(|part| {
            keys()
                .map(|key| key.image(&mask) * &key.rows[0][part])
                .collect::<Vec<Term>>()
        });
        let scale = mask_scale * settings.to_slots_scales[0] * settings.transform_gain(profile);
        let x = Ciphertext {
            profile,
            parts: evaluator.sums(basis, terms),
            scale,
        };

        let [second, third] = &self.to_slots;
        let x = second.apply(evaluator, &x)?.rescale()?;
        let x = third.apply(evaluator, &x)?;
        let real = evaluator.real_part(&x)?;
        let imaginary = (*inputs == 2).then(|| evaluator.imaginary_part(&x, &real));

        let add_body = |(x, body): (Lifted, &[f64])| {
            let slot = |position| {
                body[reverse_bits(position, body.len())] / (prime * settings.overflow_bound)
            };
            let (x, body) = (x.rescale()?, (0..body.len()).map(slot).collect::<Vec<_>>());
            evaluator.add_plain(&x, &Plaintext::new(profile, &body, x.basis(), x.scale)?)
        };
        [real]
            .into_iter()
            .chain(imaginary)
            .zip(body.chunks(profile.slots()))
            .map(add_body)
            .collect()
    }

    /// The last step: from `t/K` to `exp(2πi·t)`.
    pub fn exponentiate<'a>(
        &self,
        evaluator: &'a Evaluator,
        x: Ciphertext,
    ) -> Result<Phase<'a>, Error> {
        let spent = self.profile.fresh_basis() | self.settings.exponential_primes;
        x.require(spent.len() + 1)?;
        let depth = (x.basis() - spent).len();
        let z = self
            .exponential
            .evaluate(evaluator, x, depth - 1, self.settings.power_scale)?;
        let max_degree = (1 << depth) - 1;
        Ok(Phase {
            evaluator,
            powers: Powers::new(evaluator, z, Family::Monomial, max_degree),
            max_degree,
        })
    }
}

fn in_all_slots(coefficients: &[Complex]) -> Vec<Vec<Complex>> {
    coefficients.iter().map(|&c| vec![c]).collect()
}

impl Phase<'_> {
    /// `Re Σ coefficients[k]·z^k`, with the primes and the scale of a fresh ciphertext. Its noise is
    /// relative to 1, so the series should have about that size.
    pub fn series(&mut self, coefficients: &[Complex]) -> Result<Ciphertext, Error> {
        self.series_by_slot(&in_all_slots(coefficients))
    }

    /// [`Self::series`] with another series in each slot. Each coefficient has a power of two of
    /// values, which repeat; they are encoded as they are needed.
    pub fn series_by_slot(&mut self, coefficients: &[Vec<Complex>]) -> Result<Ciphertext, Error> {
        let profile = self.check_degree(coefficients)?;
        let primes = profile.fresh_basis().len() + 1;
        // Taking the real part doubles the scale.
        let scale =
            profile.scale() * profile.ring().product(Basis::range(primes - 1..primes)) / 2.0;
        self.evaluator
            .real_part(&self.powers.lifted(coefficients, primes, scale)?)?
            .rescale()
    }

    /// `Σ coefficients[k]·z^k` at `scale`, not rescaled. Level 1 is the cheapest form that
    /// [`Evaluator::extract`] takes.
    pub fn series_at(
        &mut self,
        coefficients: &[Complex],
        level: usize,
        scale: f64,
    ) -> Result<Ciphertext, Error> {
        let primes = self.check_degree(coefficients)?.basis_at(level).len();
        Ok(self
            .powers
            .lifted(&in_all_slots(coefficients), primes, scale)?
            .lower())
    }

    fn check_degree<T>(&self, coefficients: &[T]) -> Result<&'static Profile, Error> {
        let (profile, degree) = (
            self.evaluator.profile(),
            coefficients.len().saturating_sub(1),
        );
        if degree <= self.max_degree {
            Ok(profile)
        } else {
            Err(Error::NoBootstrap {
                profile: profile.name(),
                degree,
            })
        }
    }
}
