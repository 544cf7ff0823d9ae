//! Integer coefficients in and out.

use crate::kernel::Operand;
use crate::prime::MAX_BITS;
use crate::{Basis, MIN_COEFFICIENTS, Poly, Ring};

/// A coefficient is split into two words of `MAX_BITS`, after this offset has made it positive.
const OFFSET: i64 = 1 << (2 * MAX_BITS - 1);

impl Ring {
    /// Coefficients must be under this in magnitude.
    pub const COEFFICIENT_LIMIT: i64 = OFFSET;

    /// The polynomial with these coefficients. `N/k` of them give a compact polynomial in `X^k`.
    ///
    /// # Panics
    /// Unless their number is a power of two from [`MIN_COEFFICIENTS`] to `N`, and each is within
    /// [`Self::COEFFICIENT_LIMIT`].
    pub fn from_coefficients(&self, coefficients: &[i64], basis: Basis) -> Poly {
        let length = coefficients.len();
        assert!(length.is_power_of_two() && (MIN_COEFFICIENTS..=self.degree()).contains(&length));
        let (mut low, mut high) = (self.buffer(length), self.buffer(length));
        let mut excess = 0;
        for ((low, high), coefficient) in low.iter_mut().zip(high.iter_mut()).zip(coefficients) {
            let positive = coefficient.wrapping_add(OFFSET) as u64;
            *low = positive as u32 % (1 << MAX_BITS);
            *high = (positive >> MAX_BITS) as u32;
            excess |= positive >> (2 * MAX_BITS);
        }
        assert!(excess == 0, "a coefficient is too large");

        let limbs = self.limbs(basis, length, |position, limb| {
            let q = self.modulus(position);
            // One R for the Montgomery form, and one that the kernel takes off.
            let weight =
                |value: i64| Operand::Scalar(q.montgomery(q.montgomery(q.reduce(value.into()))));
            let products = [
                [Operand::Words(&low), weight(1)],
                [Operand::Words(&high), weight(1 << MAX_BITS)],
                [Operand::Scalar(1), weight(-OFFSET)],
            ];
            self.kernels.dot(&products, q, limb);
            self.forward(position, limb);
        });
        Poly::new(basis, limbs)
    }

    /// The coefficients nearest to zero that the residues stand for: exact up to `2^53`.
    pub fn to_coefficients(&self, poly: &Poly) -> Vec<f64> {
        let basis = poly.basis();
        let length = basis
            .iter()
            .next()
            .map_or(0, |position| poly.limb(position).len());
        let mut digits = self.limbs(basis, length, |position, limb| {
            let q = self.modulus(position);
            let product = [
                Operand::Words(poly.limb(position)),
                Operand::Scalar(q.invert(length as u32)),
            ];
            self.kernels.dot(&[product], q, limb);
            self.inverse(position, limb);
        });

        // Garner's mixed radix with balanced digits: x = d0 + q0·(d1 + q1·(d2 + ...)).
        let moduli: Vec<_> = basis
            .iter()
            .map(|position| self.modulus(position))
            .collect();
        let balanced =
            |digit: u32, q: u32| i64::from(digit) - i64::from(q) * i64::from(digit > q / 2);
        for (index, radix) in moduli.iter().enumerate() {
            let (done, rest) = digits.split_at_mut(index + 1);
            for (limb, q) in rest.iter_mut().zip(&moduli[index + 1..]) {
                let inverse = q.invert(radix.value % q.value);
                for (residue, &digit) in limb.iter_mut().zip(done[index].iter()) {
                    let difference = i64::from(*residue) - balanced(digit, radix.value);
                    *residue = q.mul(q.reduce(difference.into()), inverse);
                }
            }
        }
        let mut coefficients = vec![0.0; length];
        for (limb, q) in digits.iter().zip(&moduli).rev() {
            for (coefficient, &digit) in coefficients.iter_mut().zip(limb.iter()) {
                *coefficient = *coefficient * f64::from(q.value) + balanced(digit, q.value) as f64;
            }
        }
        coefficients
    }
}
