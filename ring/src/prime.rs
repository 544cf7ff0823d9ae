//! One prime: its scalar arithmetic and its transforms.

use std::sync::OnceLock;

use primal_check::miller_rabin;

use crate::kernel::Twiddles;

/// Primes stay under `2^MAX_BITS`, so that four times a residue fits a word.
pub(crate) const MAX_BITS: u32 = 30;

/// The primes below `2^bits` that are 1 modulo `2N`, from the largest down.
pub fn ntt_primes(log_degree: u32, bits: u32) -> impl Iterator<Item = u32> {
    let step = 2 << log_degree;
    (1..(1 << bits) / step)
        .rev()
        .map(move |multiple| multiple * step + 1)
        .filter(|&candidate| miller_rabin(candidate.into()))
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

    pub fn power(self, a: u32, exponent: u32) -> u32 {
        (0..u32::BITS - exponent.leading_zeros())
            .rev()
            .fold(1, |power, bit| {
                let square = self.mul(power, power);
                if exponent >> bit & 1 == 1 {
                    self.mul(square, a)
                } else {
                    square
                }
            })
    }

    /// By Fermat's little theorem.
    pub fn invert(self, a: u32) -> u32 {
        self.power(a, self.value - 2)
    }

    /// `a·R mod q`.
    pub fn montgomery(self, a: u32) -> u32 {
        ((u64::from(a) << 32) % u64::from(self.value)) as u32
    }
}

/// A prime with its transform tables, each built at first use.
pub(crate) struct Prime {
    pub modulus: Modulus,
    degree: usize,
    /// `ψ = g^((q-1)/2N)` for the least quadratic non-residue `g`. Stored polynomials depend on it.
    root: u32,
    /// The value of `X^(N/2)` on the first half of a limb; on the second it is the negative.
    pub imaginary_unit: u32,
    forward: OnceLock<Twiddles>,
    inverse: OnceLock<Twiddles>,
}

impl Prime {
    pub fn new(value: u32, log_degree: u32) -> Self {
        assert!(
            value >> MAX_BITS == 0 && value % (2 << log_degree) == 1 && miller_rabin(value.into()),
            "{value} is not a prime under 2^{MAX_BITS} that is 1 modulo 2N"
        );
        let (modulus, degree) = (Modulus::new(value), 1 << log_degree);
        let mut roots = (2..value).map(|g| modulus.power(g, value / (2 * degree)));
        let root = roots
            .find(|&root| modulus.power(root, degree) == value - 1)
            .expect("half of all residues are no squares");
        let imaginary_unit = modulus.power(root, degree / 2);
        Self {
            modulus,
            degree: degree as usize,
            root,
            imaginary_unit,
            forward: OnceLock::new(),
            inverse: OnceLock::new(),
        }
    }

    pub fn forward(&self) -> &Twiddles {
        self.forward
            .get_or_init(|| Twiddles::new(self.modulus, self.root, self.degree))
    }

    pub fn inverse(&self) -> &Twiddles {
        self.inverse.get_or_init(|| {
            Twiddles::new(self.modulus, self.modulus.invert(self.root), self.degree)
        })
    }
}
