//! Integer coefficients in and out.

use zeroize::Zeroizing;

use crate::kernel::{Dot, TILE};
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
        let (mut low, mut high) = (self.buffer(length.max(TILE)), self.buffer(length.max(TILE)));
        low[length..].fill(0);
        high[length..].fill(0);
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
            let [one, radix, offset] = [1, 1 << MAX_BITS, -OFFSET]
                .map(|weight| q.montgomery(q.montgomery(q.reduce(weight.into()))));
            let mut tile = Zeroizing::new([0; TILE]);
            for ((out, low), high) in limb.chunks_mut(TILE).zip(low.tiles()).zip(high.tiles()) {
                Dot::new(self.kernels, q, &mut tile)
                    .scalar(low, one)
                    .scalar(high, radix)
                    .scalar(&[1; TILE], offset)
                    .finish();
                out.copy_from_slice(&tile[..out.len()]);
            }
            self.forward(position, limb);
        });
        Poly::new(basis, limbs)
    }

    /// The `N` coefficients nearest to zero that the residues stand for: exact up to `2^53`.
    pub fn to_coefficients(&self, poly: &Poly) -> Vec<f64> {
        let basis = poly.basis();
        // A product with 1 spells a compact polynomial out.
        let poly = self.sum(basis, [poly.into()]);
        let mut digits = self.limbs(basis, self.degree(), |position, limb| {
            let q = self.modulus(position);
            let mut scaled = self.buffer(self.degree());
            self.inverse(position, poly.limb(position), &mut scaled);
            let share = q.invert(self.degree() as u32);
            for (out, scaled) in limb.as_chunks_mut().0.iter_mut().zip(scaled.tiles()) {
                Dot::new(self.kernels, q, out)
                    .scalar(scaled, share)
                    .finish();
            }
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
        let mut coefficients = vec![0.0; self.degree()];
        for (limb, q) in digits.iter().zip(&moduli).rev() {
            for (coefficient, &digit) in coefficients.iter_mut().zip(limb.iter()) {
                *coefficient = *coefficient * f64::from(q.value) + balanced(digit, q.value) as f64;
            }
        }
        coefficients
    }
}
