//! The DFT between a polynomial's coefficients and its slots, whole and in factors.
//!
//! With `n` slots and `ξ = exp(2πi/4n)`, slot `j` is `Σ_k w_k ξ^(k·5^j)`, where `w_k` is coefficient
//! `k` plus `i` times coefficient `k + n`. From `w` in bit-reversed order that is `log n` layers of
//! butterflies. Only IEEE operations and `libm` are used, because some keys are made through this
//! transform and must be the same bytes on every platform.

use std::collections::BTreeMap;
use std::f64::consts::TAU;
use std::ops::Range;

use crate::Complex;

/// The butterfly coefficients for every power of two of slots up to some `n`.
pub(crate) struct Fourier {
    /// Entry `half + j` joins the positions `j` and `j + half` of each block of `2·half`.
    twiddles: Vec<Complex>,
}

impl Fourier {
    pub fn new(slots: usize) -> Self {
        let mut twiddles = vec![Complex::ZERO];
        for half in (0..slots.ilog2()).map(|layer| 1 << layer) {
            let order = 8 * half;
            let powers = std::iter::successors(Some(1), |power| Some(power * 5 % order));
            twiddles.extend(powers.take(half).map(|power| {
                let (sin, cos) = libm::sincos(TAU * power as f64 / order as f64);
                Complex::new(cos, sin)
            }));
        }
        Self { twiddles }
    }

    /// The `n` slots of the polynomial with these `2n` coefficients.
    pub fn slots(&self, coefficients: &[f64]) -> Vec<Complex> {
        let count = coefficients.len() / 2;
        let packed = |position| {
            let index = reverse_bits(position, count);
            Complex::new(coefficients[index], coefficients[index + count])
        };
        let mut values: Vec<_> = (0..count).map(packed).collect();
        for layer in 0..count.ilog2() {
            self.butterflies(&mut values, layer, |a, b, twiddle| {
                let twisted = b * twiddle;
                (a + twisted, a - twisted)
            });
        }
        values
    }

    /// Turns `n` slots, in place, into the `2n` coefficients that it returns.
    pub fn coefficients<'a>(&self, values: &'a mut [Complex]) -> impl Iterator<Item = f64> + 'a {
        let count = values.len();
        for layer in (0..count.ilog2()).rev() {
            self.butterflies(values, layer, |a, b, twiddle| {
                (a + b, (a - b) * twiddle.conj())
            });
        }
        let share = 1.0 / count as f64;
        (0..2 * count).map(move |index| {
            let value = values[reverse_bits(index & (count - 1), count)];
            share * if index < count { value.re } else { value.im }
        })
    }

    fn butterflies(
        &self,
        values: &mut [Complex],
        layer: u32,
        butterfly: impl Fn(Complex, Complex, Complex) -> (Complex, Complex),
    ) {
        let half = 1 << layer;
        for block in values.chunks_exact_mut(2 * half) {
            let (low, high) = block.split_at_mut(half);
            for ((a, b), &twiddle) in low.iter_mut().zip(high).zip(&self.twiddles[half..2 * half]) {
                (*a, *b) = butterfly(*a, *b, twiddle);
            }
        }
    }

    /// The matrix of some layers of [`Self::slots`], or its conjugate transpose, which undoes them
    /// up to a factor of 2 a layer.
    pub fn factor(&self, layers: Range<u32>, adjoint: bool) -> Factor<'_> {
        Factor {
            fourier: self,
            layers,
            adjoint,
        }
    }
}

/// The position whose `log2(count)` bits are those of `position` in reverse.
pub(crate) fn reverse_bits(position: usize, count: usize) -> usize {
    position
        .reverse_bits()
        .checked_shr(usize::BITS - count.ilog2())
        .unwrap_or(0)
}

/// Some consecutive layers of the DFT, as diagonals.
///
/// Its offsets would lie on both sides of zero. Here the vector at the cut above layer `b` is
/// rotated by `±2^b`, which the next factor undoes, so they run from zero upwards: a few rotation
/// keys in one direction serve, and Horner's rule needs no closing rotation.
pub(crate) struct Factor<'a> {
    fourier: &'a Fourier,
    layers: Range<u32>,
    adjoint: bool,
}

impl Factor<'_> {
    /// All diagonals, each over one period.
    pub fn diagonals(&self) -> BTreeMap<usize, Vec<Complex>> {
        let span = (2 << self.layers.end).min(self.fourier.twiddles.len());
        let diagonals = (0..span)
            .step_by(1 << self.layers.start)
            .map(|offset| (offset, self.diagonal(offset)));
        diagonals
            .filter(|(_, diagonal)| diagonal.iter().any(|&entry| entry != Complex::ZERO))
            .collect()
    }

    /// What multiplies slot `p + offset` of the input in slot `p` of the output, over one period.
    pub fn diagonal(&self, offset: usize) -> Vec<Complex> {
        let slots = self.fourier.twiddles.len();
        let shift = |cut: u32| if cut == 0 { 0 } else { 1 << cut };
        let (low, high) = (shift(self.layers.start), shift(self.layers.end));
        let entry = |position: usize| match self.adjoint {
            false => self.entry((position + high) % slots, (position + offset + low) % slots),
            true => self
                .entry(
                    (position + offset + slots - high) % slots,
                    (position + slots - low) % slots,
                )
                .conj(),
        };
        (0..1 << self.layers.end).map(entry).collect()
    }

    /// The product of the twiddles on the one path of butterflies from `column` to `row`, if any.
    fn entry(&self, row: usize, column: usize) -> Complex {
        let moved_bits = (1 << self.layers.end) - (1 << self.layers.start);
        if (row ^ column) & !moved_bits != 0 {
            return Complex::ZERO;
        }
        let halves = self
            .layers
            .clone()
            .map(|layer| 1 << layer)
            .filter(|half| column & half != 0);
        let twiddle = |half: usize| {
            let twiddle = self.fourier.twiddles[half + row % half];
            if row & half == 0 { twiddle } else { -twiddle }
        };
        halves.map(twiddle).product()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SLOTS: usize = 128;

    fn coefficients() -> Vec<f64> {
        (0..2 * SLOTS)
            .map(|index| (index as f64).powi(2).sin())
            .collect()
    }

    fn assert_close(found: &[Complex], expected: &[Complex]) {
        assert!(
            found
                .iter()
                .zip(expected)
                .all(|(a, b)| (a - b).norm() < 1e-9)
        );
    }

    #[test]
    fn slots_are_values_at_the_powers_of_five() {
        let (fourier, coefficients) = (Fourier::new(SLOTS), coefficients());
        let powers = std::iter::successors(Some(1), |power| Some(power * 5 % (4 * SLOTS)));
        let value = |power: usize| {
            let monomial = |k: usize| Complex::cis(TAU * (k * power) as f64 / (4 * SLOTS) as f64);
            coefficients
                .iter()
                .enumerate()
                .map(|(k, c)| c * monomial(k))
                .sum()
        };
        let mut slots = fourier.slots(&coefficients);
        assert_close(&slots, &powers.take(SLOTS).map(value).collect::<Vec<_>>());
        assert!(
            fourier
                .coefficients(&mut slots)
                .zip(&coefficients)
                .all(|(a, b)| (a - b).abs() < 1e-12)
        );
    }

    #[test]
    fn the_factors_multiply_to_the_transform_and_back() {
        let (fourier, coefficients) = (Fourier::new(SLOTS), coefficients());
        let apply = |x: Vec<Complex>, factor: Factor| -> Vec<Complex> {
            let diagonals = factor.diagonals();
            let slot = |p: usize| {
                diagonals
                    .iter()
                    .map(|(k, d)| d[p % d.len()] * x[(p + k) % SLOTS])
                    .sum()
            };
            (0..SLOTS).map(slot).collect()
        };
        let packed: Vec<_> = (0..SLOTS)
            .map(|position| reverse_bits(position, SLOTS))
            .map(|index| Complex::new(coefficients[index], coefficients[index + SLOTS]))
            .collect();
        let slots = [0..2, 2..5, 5..7]
            .map(|layers| fourier.factor(layers, false))
            .into_iter()
            .fold(packed.clone(), apply);
        assert_close(&slots, &fourier.slots(&coefficients));
        let back = [5..7, 2..5, 0..2]
            .map(|layers| fourier.factor(layers, true))
            .into_iter()
            .fold(slots, apply);
        assert_close(
            &back,
            &packed
                .iter()
                .map(|value| value * SLOTS as f64)
                .collect::<Vec<_>>(),
        );
    }
}
