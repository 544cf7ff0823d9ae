//! One prime: its scalar arithmetic and its transforms.

use std::sync::OnceLock;

use tfhe_ntt::{prime::is_prime64, prime32::Plan};

/// Primes stay under `2^MAX_BITS`, so that four times a residue fits a word.
pub(crate) const MAX_BITS: u32 = 30;

/// The primes below `2^bits` that are 1 modulo `2N`, from the largest down.
pub fn ntt_primes(log_degree: u32, bits: u32) -> impl Iterator<Item = u32> {
    let step = 2 << log_degree;
    (1..(1 << bits) / step)
        .rev()
        .map(move |multiple| multiple * step + 1)
        .filter(|&candidate| is_prime64(candidate.into()))
}

/// Arithmetic modulo an odd `q < 2^30`.
///
/// Limbs hold residues in Montgomery form, `x·R mod q` with `R = 2^32`, fully reduced.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Modulus {
    pub value: u32,
    /// `-1/q mod R`.
    pub negated_inverse: u32,
}

impl Modulus {
    pub fn new(value: u32) -> Self {
        // q is its own inverse modulo 8, and each Newton step doubles the correct bits.
        let newton = |x: u32, _| x.wrapping_mul(2u32.wrapping_sub(value.wrapping_mul(x)));
        let negated_inverse = (0..4).fold(value, newton).wrapping_neg();
        Self {
            value,
            negated_inverse,
        }
    }

    pub fn bits(self) -> u32 {
        self.value.ilog2() + 1
    }

    pub fn reduce(self, x: i128) -> u32 {
        x.rem_euclid(self.value.into()) as u32
    }

    pub fn add(self, a: u32, b: u32) -> u32 {
        (a + b) % self.value
    }

    pub fn negate(self, a: u32) -> u32 {
        (self.value - a) % self.value
    }

    pub fn mul(self, a: u32, b: u32) -> u32 {
        (u64::from(a) * u64::from(b) % u64::from(self.value)) as u32
    }

    /// `a^(q-2)`, by Fermat.
    pub fn invert(self, a: u32) -> u32 {
        (0..self.bits()).rev().fold(1, |power, bit| {
            let square = self.mul(power, power);
            if (self.value - 2) >> bit & 1 == 1 {
                self.mul(square, a)
            } else {
                square
            }
        })
    }

    /// `a·R mod q`.
    pub fn montgomery(self, a: u32) -> u32 {
        ((u64::from(a) << 32) % u64::from(self.value)) as u32
    }
}

/// A prime with its transform tables, each built at first use.
pub(crate) struct Prime {
    pub modulus: Modulus,
    /// By the logarithm of the transform's length.
    plans: Vec<OnceLock<Plan>>,
    imaginary_unit: OnceLock<u32>,
}

impl Prime {
    pub fn new(value: u32, log_degree: u32) -> Self {
        assert!(
            value >> MAX_BITS == 0 && value % (2 << log_degree) == 1 && is_prime64(value.into()),
            "{value} is not a prime under 2^{MAX_BITS} that is 1 modulo 2N"
        );
        Self {
            modulus: Modulus::new(value),
            plans: (0..=log_degree).map(|_| OnceLock::new()).collect(),
            imaginary_unit: OnceLock::new(),
        }
    }

    /// The negacyclic transform of `length` points: output `i` is the value at `ψ^(2·rev(i) + 1)`.
    ///
    /// The root `ψ` of each length is the square of the next, so the transform of a polynomial in
    /// `X^k` is the short transform of its coefficients with each value repeated `k` times.
    pub fn plan(&self, length: usize) -> &Plan {
        self.plans[length.ilog2() as usize].get_or_init(|| {
            Plan::try_new(length, self.modulus.value).expect("the prime was checked to be 1 mod 2N")
        })
    }

    /// The value of `X^(N/2)` on the first half of a limb; on the second it is the negative.
    pub fn imaginary_unit(&self) -> u32 {
        *self.imaginary_unit.get_or_init(|| {
            let mut monomial = [0; crate::MIN_COEFFICIENTS];
            monomial[monomial.len() / 2] = 1;
            self.plan(monomial.len()).fwd(&mut monomial);
            monomial[0]
        })
    }
}
