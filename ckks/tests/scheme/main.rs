//! The scheme and its circuits against clear arithmetic and the noise formulas, on the real profiles.

mod arithmetic;
mod bootstrap;
mod circuits;
mod formats;
mod security;

use std::sync::OnceLock;

use blindsight_ckks::{Ciphertext, Complex, Evaluator, Profile, SecretKey};
use blindsight_ring::Sampler;

struct Party {
    profile: &'static Profile,
    secret: SecretKey,
    evaluator: Evaluator,
}

impl Party {
    fn new(name: &str) -> Self {
        let profile = Profile::named(name).unwrap();
        let secret = SecretKey::from_seed(profile, &[1; 32]);
        Self {
            profile,
            evaluator: secret.evaluator(),
            secret,
        }
    }

    fn encrypt<T: Copy + Into<Complex>>(&self, values: &[T]) -> Ciphertext {
        self.secret.encrypt(values).unwrap().expand()
    }

    fn errors(&self, found: &Ciphertext, expected: impl Fn(usize) -> Complex) -> Vec<Complex> {
        self.secret
            .decrypt(found)
            .iter()
            .enumerate()
            .map(|(slot, value)| value - expected(slot))
            .collect()
    }

    /// The deviation of the real parts' errors.
    fn noise(&self, found: &Ciphertext, expected: impl Fn(usize) -> Complex) -> f64 {
        rms(self.errors(found, expected).iter().map(|error| error.re))
    }

    fn worst(&self, found: &Ciphertext, expected: impl Fn(usize) -> Complex) -> f64 {
        self.errors(found, expected)
            .iter()
            .map(|error| error.norm())
            .fold(0.0, f64::max)
    }
}

fn levelled() -> &'static Party {
    static PARTY: OnceLock<Party> = OnceLock::new();
    PARTY.get_or_init(|| Party::new("ckks-n14-level-v1"))
}

/// Its levels have two primes each.
fn fine() -> &'static Party {
    static PARTY: OnceLock<Party> = OnceLock::new();
    PARTY.get_or_init(|| Party::new("ckks-n14-fine-v1"))
}

fn bootstrapping() -> &'static Party {
    static PARTY: OnceLock<Party> = OnceLock::new();
    PARTY.get_or_init(|| Party::new("ckks-n15-boot-v1"))
}

/// Uniform on ±1.
fn reals(seed: u8, count: usize) -> Vec<f64> {
    let mut sampler = Sampler::new(&[seed; 32]);
    (0..count)
        .map(|_| f64::from(sampler.word()) / 2f64.powi(31) - 1.0)
        .collect()
}

fn complexes(seed: u8, count: usize) -> Vec<Complex> {
    reals(seed, 2 * count)
        .chunks(2)
        .map(|pair| Complex::new(pair[0], pair[1]))
        .collect()
}

fn rms(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len();
    (values.map(|value| value * value).sum::<f64>() / count as f64).sqrt()
}

/// Too little noise is a fault as well: it would mean that an error term is missing.
#[track_caller]
fn assert_near(measured: f64, formula: f64, tolerance: f64) {
    assert!(
        (measured / formula - 1.0).abs() < tolerance,
        "measured {measured:e}, formula {formula:e}"
    );
}
