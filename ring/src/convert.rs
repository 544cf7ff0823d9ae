//! Exact base conversion (Halevi, Polyakov and Shoup, ePrint 2018/117, section 2.2).
//!
//! Let `D` be the product of the source primes and `y_i = x·(D/q_i)^-1 mod q_i`. The representative
//! of `x` nearest to zero is `Σ y_i·D/q_i - v·D`, with `v = round(Σ y_i/q_i)`. The paper finds `v`
//! in floating point; here it is fixed point, so that every processor gives the same bits.

use crate::buffer::Buffer;
use crate::kernel::{Dot, TILE, Tile};
use crate::prime::Modulus;
use crate::tasks::{self, for_each_piece};
use crate::{Basis, Poly, Ring};

/// The fraction bits of `Σ y_i/q_i` in its high word. A term is short by less than `q_i / 2^56`,
/// so `v` is off only where `x` lies at `±D/2`, and either choice is as near.
const MAX_FRACTION_BITS: u32 = 24;

/// One polynomial's residues modulo `from`, on their way to the primes of `to`.
struct Conversion<'a> {
    poly: &'a Poly,
    from: Basis,
    to: Basis,
    /// Whether to give `round(poly / D)` instead of `poly mod D`.
    divide: bool,
}

/// The constants of a conversion.
struct Tables {
    /// For each source prime, what turns the inverse transform of a limb into `y_i`.
    sources: Vec<(Modulus, u32)>,
    fraction_bits: u32,
    /// For each source prime, `1/q_i` with `32 + fraction_bits` bits after the point.
    reciprocals: Vec<u32>,
    /// For each target prime, the weights of the `y_i` and then of `v`.
    targets: Vec<(Modulus, Vec<u32>)>,
}

impl Ring {
    /// For each digit, the representative nearest to zero of `poly` modulo that digit's primes,
    /// given modulo all primes of `to`.
    pub fn extend(&self, poly: &Poly, digits: &[Basis], to: Basis) -> Vec<Poly> {
        let conversions = digits.iter().map(|&from| Conversion {
            poly,
            from,
            to: to - from,
            divide: false,
        });
        let extensions = self.convert(conversions.collect());
        (extensions.iter().zip(digits))
            .map(|(extension, &digit)| extension.join(&poly.restrict(digit & to)))
            .collect()
    }

    /// Divides each polynomial by the product of the primes `by`, rounding to nearest, and drops
    /// those primes.
    pub fn divide<const COUNT: usize>(&self, polys: [&Poly; COUNT], by: Basis) -> [Poly; COUNT] {
        let conversions = polys.map(|poly| Conversion {
            poly,
            from: by,
            to: poly.basis() - by,
            divide: true,
        });
        self.convert(conversions.into())
            .try_into()
            .expect("each polynomial has one quotient")
    }

    fn convert(&self, conversions: Vec<Conversion>) -> Vec<Poly> {
        tasks::map(conversions, |conversion| self.convert_one(&conversion))
    }

    fn convert_one(&self, conversion: &Conversion) -> Poly {
        let &Conversion {
            poly,
            from,
            to,
            divide,
        } = conversion;
        let degree = self.degree();
        let sources = self.limbs(from, degree, |position, limb| {
            self.inverse(position, poly.limb(position), limb);
        });

        let tables = self.tables(conversion);
        let mut targets: Vec<Buffer> = to.iter().map(|_| self.buffer(degree)).collect();
        for_each_piece(&mut targets, degree, |first, pieces| {
            self.convert_piece(&tables, &sources, first, pieces)
        });
        drop(sources);

        let limbs: Vec<_> = to.iter().zip(&mut targets).collect();
        tasks::map(limbs, |(position, limb)| {
            self.forward(position, limb);
            if divide {
                // The limb holds -(x mod D)/D, so adding x/D leaves the rounded quotient.
                let q = self.modulus(position);
                let inverse = q.montgomery(q.invert(self.product_modulo(from, q)));
                for (out, x) in limb.tiles_mut().iter_mut().zip(poly.limb(position).tiles()) {
                    Dot::new(self.kernels, q, out)
                        .accumulating()
                        .scalar(x, inverse)
                        .finish();
                }
            }
        });
        Poly::new(to, targets)
    }

    fn tables(&self, conversion: &Conversion) -> Tables {
        let from = conversion.from;
        let cofactor = |position, q| self.product_modulo(from - Basis::single(position), q);
        let source = |position| {
            // The kernel's 1/R cancels the Montgomery form; the inverse transform left a factor N.
            let q = self.modulus(position);
            (
                q,
                q.invert(q.mul(cofactor(position, q), self.degree() as u32)),
            )
        };
        let target = |position| {
            let q = self.modulus(position);
            let product = self.product_modulo(from, q);
            let factor = if conversion.divide {
                q.negate(q.invert(product))
            } else {
                1
            };
            // One R for the Montgomery form, and one that the kernel takes off.
            let factor = q.montgomery(q.montgomery(factor));
            let weights = from
                .iter()
                .map(|source| cofactor(source, q))
                .chain([q.negate(product)]);
            (q, weights.map(|weight| q.mul(weight, factor)).collect())
        };
        let smallest = from
            .iter()
            .map(|position| self.modulus(position).bits() - 1)
            .min();
        let fraction_bits = smallest
            .expect("a conversion has a source")
            .min(MAX_FRACTION_BITS);
        let reciprocal = |position| {
            ((1u64 << (32 + fraction_bits)) / u64::from(self.modulus(position).value)) as u32
        };
        Tables {
            reciprocals: from.iter().map(reciprocal).collect(),
            sources: from.iter().map(source).collect(),
            fraction_bits,
            targets: conversion.to.iter().map(target).collect(),
        }
    }

    /// Converts the tiles from `first` on. Their `y_i` and `v` stay in the first-level cache.
    fn convert_piece(
        &self,
        tables: &Tables,
        sources: &[Buffer],
        first: usize,
        targets: &mut [&mut [Tile]],
    ) {
        let mut scratch = self.buffer((sources.len() + 1).next_power_of_two() * TILE);
        let scratch = &mut scratch.tiles_mut()[..=sources.len()];
        for tile in 0..targets.first().map_or(0, |target| target.len()) {
            let (overflow, scaled) = scratch.split_last_mut().expect("there is a tile for v");
            for ((out, source), &(q, factor)) in scaled.iter_mut().zip(sources).zip(&tables.sources)
            {
                Dot::new(self.kernels, q, out)
                    .scalar(&source.tiles()[first + tile], factor)
                    .finish();
            }

            let fractions = scaled.iter().zip(&tables.reciprocals);
            fractions
                .fold(
                    &mut Dot::high_word(self.kernels, overflow),
                    |dot, (y, &reciprocal)| dot.scalar(y, reciprocal),
                )
                .finish();
            overflow.iter_mut().for_each(|v| {
                *v = (*v + (1 << (tables.fraction_bits - 1))) >> tables.fraction_bits
            });

            let mut upcoming = sources
                .iter()
                .filter_map(|source| source.tiles().get(first + tile + 1));
            let share = sources.len().div_ceil(targets.len());
            for (target, (q, weights)) in targets.iter_mut().zip(&tables.targets) {
                let next_out = target[tile].as_ptr().wrapping_add(TILE);
                let mut dot = Dot::new(self.kernels, *q, &mut target[tile]);
                upcoming
                    .by_ref()
                    .take(share)
                    .fold(dot.prefetch(next_out), |dot, source| {
                        dot.prefetch(source.as_ptr())
                    });
                scratch
                    .iter()
                    .zip(weights)
                    .fold(&mut dot, |dot, (y, &weight)| dot.scalar(y, weight))
                    .finish();
            }
        }
    }
}
