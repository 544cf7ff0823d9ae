//! What operations cost, before any is done.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul};
use std::time::Instant;

use blindsight_ring::Basis;

use crate::{Error, Profile};

/// The time of one thread, in NTTs of one limb at `N = 2^15`.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Work(pub f64);

/// A product of two limbs with its share of memory traffic, in transforms of one limb.
const PRODUCT: f64 = 0.25;
/// One limb from integer coefficients, likewise.
const ENCODING: f64 = 1.6;
/// The share of the work that further threads do not shorten, as measured with two.
const SERIAL_SHARE: f64 = 0.075;

/// The parts of a key switch.
pub(crate) struct SwitchWork {
    /// Cutting one polynomial into digits.
    pub digits: Work,
    /// The products with one key.
    pub products: Work,
    /// Dividing one polynomial by `P`.
    pub division: Work,
}

impl SwitchWork {
    /// From one lifted ciphertext to another.
    pub fn hop(&self) -> Work {
        self.digits + self.products + self.division
    }
}

impl Profile {
    /// Of a rotation by `steps` of a ciphertext with the primes of `basis`, if the keys reach it.
    pub fn rotation_work(&self, basis: Basis, steps: isize) -> Result<Work, Error> {
        let gadget = self.rotation_gadget(basis)?;
        Ok(self.switch_work(gadget, basis).hop() * self.hops(gadget, steps)?.len())
    }

    /// Of a product of two ciphertexts with the primes of `basis`, if there is a key for it.
    pub fn multiplication_work(&self, basis: Basis) -> Result<Work, Error> {
        let switch = self.switch_work(self.relinearisation_gadget(basis)?, basis);
        Ok(switch.hop() + switch.division + self.product_work() * (8 * basis.len()))
    }

    pub(crate) fn product_work(&self) -> Work {
        Work(PRODUCT * self.transform_work().0)
    }

    fn transform_work(&self) -> Work {
        let butterflies = |degree: usize| degree as f64 * f64::from(degree.ilog2());
        Work(butterflies(self.degree()) / butterflies(1 << 15))
    }

    pub(crate) fn switch_work(&self, gadget: usize, basis: Basis) -> SwitchWork {
        let gadget = &self.gadgets[gadget];
        let (primes, special) = (basis.len(), gadget.special.len());
        // A base conversion has an operand in cache and a constant, so it costs half a product.
        let convert = |from: usize, to: usize| {
            self.transform_work() * (from + to) + self.product_work() * ((from + 2) * to / 2)
        };
        let digits = (gadget.digits.iter())
            .map(|&digit| (digit & basis).len())
            .filter(|&digit| digit > 0);
        SwitchWork {
            products: self.product_work() * (2 * (digits.clone().count() + 1) * (primes + special)),
            digits: digits
                .map(|digit| convert(digit, primes + special - digit))
                .sum(),
            division: convert(special, primes),
        }
    }
}

impl Work {
    /// The time that it should take on so many of this machine's threads. Times a few transforms.
    pub fn seconds(self, profile: &Profile, threads: usize) -> f64 {
        let (ring, coefficients) = (profile.ring(), vec![1; profile.degree()]);
        let time = |_| {
            let start = Instant::now();
            std::hint::black_box(ring.from_coefficients(&coefficients, Basis::range(0..1)));
            start.elapsed().as_secs_f64()
        };
        let unit = (0..50).map(time).fold(f64::INFINITY, f64::min)
            / (ENCODING * profile.transform_work().0);
        self.0 * unit * (SERIAL_SHARE + (1.0 - SERIAL_SHARE) / threads as f64)
    }
}

impl Add for Work {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Mul<usize> for Work {
    type Output = Self;

    fn mul(self, count: usize) -> Self {
        Self(self.0 * count as f64)
    }
}

impl Sum for Work {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
