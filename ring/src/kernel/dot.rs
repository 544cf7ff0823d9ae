//! Word by word, a sum of products with a single reduction.

use super::{Simd, WIDEST_VECTOR};
use crate::prime::Modulus;

/// The most products between two reductions.
///
/// With `a < 2^30` and `b < q`, twelve products are under `3q·2^32`. Montgomery's correction adds
/// less than `q·2^32`, so the sum fits 64 bits and its high word is under `4q`.
pub(crate) const MAX_PRODUCTS: usize = 12;

/// The vectors whose sums stay in registers while the products go by.
const UNROLL: usize = 4;
/// Lengths are multiples of this.
pub(crate) const BLOCK: usize = UNROLL * WIDEST_VECTOR;

/// Where one side of a product gets its word `i`.
#[derive(Clone, Copy)]
pub(crate) enum Operand<'a> {
    /// `words[i]`.
    Words(&'a [u32]),
    /// `words[sources[i]]`, where each aligned vector of sources lies in one aligned vector.
    Gathered {
        words: &'a [u32],
        sources: &'a [u32],
    },
    /// `words[(start + i) >> shift]`, where a run is at least a vector long.
    Runs {
        words: &'a [u32],
        shift: u32,
        start: usize,
    },
    Scalar(u32),
}

/// `out[i] = reduce(Σ a[i]·b[i])`.
#[derive(Clone, Copy)]
pub(crate) struct Dot<'a> {
    products: &'a [[Operand<'a>; 2]],
    modulus: Option<Modulus>,
    accumulate: bool,
}

/// Expands `$body` once for each kind of operand, with `$vector!(k)` its `k`th vector from `$at`.
macro_rules! with_operand {
    ($simd:ident, $operand:expr, $at:ident, $vector:ident, $body:block) => {
        match $operand {
            Operand::Words(words) => {
                let words = &words[$at..$at + UNROLL * S::LANES];
                macro_rules! $vector {
                    ($k:expr) => {
                        $simd.load(&words[$k * S::LANES..])
                    };
                }
                $body
            }
            Operand::Gathered { words, sources } => {
                let sources = &sources[$at..$at + UNROLL * S::LANES];
                macro_rules! $vector {
                    ($k:expr) => {
                        gather($simd, words, &sources[$k * S::LANES..])
                    };
                }
                $body
            }
            Operand::Runs {
                words,
                shift,
                start,
            } => {
                macro_rules! $vector {
                    ($k:expr) => {
                        $simd.splat(words[(start + $at + $k * S::LANES) >> shift])
                    };
                }
                $body
            }
            Operand::Scalar(word) => {
                let vector = $simd.splat(word);
                macro_rules! $vector {
                    ($k:expr) => {
                        vector
                    };
                }
                $body
            }
        }
    };
}

#[inline(always)]
fn gather<S: Simd>(simd: S, words: &[u32], sources: &[u32]) -> S::Words {
    let first = sources[0] as usize & !(S::LANES - 1);
    simd.shuffle(
        simd.load(&words[first..first + S::LANES]),
        simd.load(sources),
    )
}

impl<'a> Dot<'a> {
    /// The sum times `2^-32`, modulo `q`. See [`MAX_PRODUCTS`] for the bounds on the operands.
    pub fn modular(products: &'a [[Operand<'a>; 2]], modulus: Modulus) -> Self {
        debug_assert!(products.len() <= MAX_PRODUCTS);
        Self {
            products,
            modulus: Some(modulus),
            accumulate: false,
        }
    }

    /// The integer sum, which must fit 64 bits, divided by `2^32` and rounded down.
    pub fn high_word(products: &'a [[Operand<'a>; 2]]) -> Self {
        Self {
            products,
            modulus: None,
            accumulate: false,
        }
    }

    /// Adds a modular sum to the residues that are already in the output.
    pub fn accumulating(self) -> Self {
        Self {
            accumulate: true,
            ..self
        }
    }

    #[inline(always)]
    pub(super) fn run<S: Simd>(self, simd: S, out: &mut [u32]) {
        debug_assert!(out.len().is_multiple_of(BLOCK));
        for (block, out) in out.chunks_exact_mut(UNROLL * S::LANES).enumerate() {
            let at = block * UNROLL * S::LANES;
            let mut sums = [simd.zero(); UNROLL];
            for &[left, right] in self.products {
                with_operand!(simd, left, at, a, {
                    with_operand!(simd, right, at, b, {
                        sums[0] = simd.mul_add(sums[0], a!(0), b!(0));
                        sums[1] = simd.mul_add(sums[1], a!(1), b!(1));
                        sums[2] = simd.mul_add(sums[2], a!(2), b!(2));
                        sums[3] = simd.mul_add(sums[3], a!(3), b!(3));
                    })
                });
            }
            for (sum, out) in sums.into_iter().zip(out.chunks_exact_mut(S::LANES)) {
                simd.store(self.reduce(simd, sum, out), out);
            }
        }
    }

    #[inline(always)]
    fn reduce<S: Simd>(self, simd: S, sum: S::Wide, out: &[u32]) -> S::Words {
        let Some(modulus) = self.modulus else {
            return simd.high(sum);
        };
        let q = simd.splat(modulus.value);
        let under_4q = simd.high(simd.clear_low(sum, simd.splat(modulus.negated_inverse), q));
        let reduced = simd.reduce_once(simd.reduce_once(under_4q, simd.add(q, q)), q);
        if self.accumulate {
            simd.reduce_once(simd.add(reduced, simd.load(out)), q)
        } else {
            reduced
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Kernels, ntt_primes};

    #[test]
    fn the_largest_operands_do_not_overflow() {
        for bits in [20, 27, 30] {
            let q = Modulus::new(ntt_primes(6, bits).next().unwrap());
            let left: Vec<u32> = (0..BLOCK as u32)
                .map(|index| (1 << 30) - 1 - index)
                .collect();
            let products = [[Operand::Words(&left), Operand::Scalar(q.value - 1)]; MAX_PRODUCTS];
            for kernels in Kernels::available() {
                let mut out = [q.value - 1; BLOCK];
                kernels.run(Dot::modular(&products, q).accumulating(), &mut out);
                for (&found, &left) in out.iter().zip(&left) {
                    let expected = -(MAX_PRODUCTS as i128) * i128::from(left) - (1 << 32);
                    assert!(found < q.value);
                    assert_eq!(
                        q.montgomery(found),
                        q.reduce(expected),
                        "{}",
                        kernels.name()
                    );
                }
            }
        }
    }
}
