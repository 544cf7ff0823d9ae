//! Sums of products, evaluated together.

use rayon::prelude::*;

use crate::buffer::Buffer;
use crate::kernel::{Operand, WIDEST_VECTOR};
use crate::term::Kind;
use crate::{Basis, Constant, Factor, Poly, Ring, Term};

/// The words that go through all sums before the next ones do: one page of each operand.
const TILE: usize = 1024;
/// The words of one limb that a thread takes at a time.
const TASK: usize = 8 * TILE;

/// Several sums of products over one basis.
///
/// They are evaluated tile by tile, so an operand that they share is fetched from memory once, and
/// a temporary never gets there.
pub struct Batch<'a> {
    ring: &'a Ring,
    basis: Basis,
    sums: Vec<Sum<Term<'a>>>,
    temporaries: usize,
}

struct Sum<T> {
    terms: Vec<T>,
    /// Its place in the scratch memory, or `None` for an output.
    temporary: Option<usize>,
}

/// A factor modulo one prime.
#[derive(Clone, Copy)]
enum Source<'a> {
    Words(&'a [u32]),
    Gathered(&'a [u32], &'a [u32]),
    Runs(&'a [u32], u32),
    /// One value on each half of the limb.
    Halves([u32; 2]),
    Temporary(usize),
}

impl Ring {
    /// Starts a batch of sums modulo `basis`. Factors may have more primes than that.
    pub fn batch(&self, basis: Basis) -> Batch<'_> {
        Batch {
            ring: self,
            basis,
            sums: Vec::new(),
            temporaries: 0,
        }
    }

    /// One sum of products modulo `basis`.
    pub fn sum<'a>(&'a self, basis: Basis, terms: impl IntoIterator<Item = Term<'a>>) -> Poly {
        let mut batch = self.batch(basis);
        batch.output(terms);
        batch.run().remove(0)
    }
}

impl<'a> Batch<'a> {
    /// Adds a sum that later sums of this batch use as a factor.
    pub fn temporary(&mut self, terms: impl IntoIterator<Item = Term<'a>>) -> Factor<'a> {
        self.sums.push(Sum {
            terms: terms.into_iter().collect(),
            temporary: Some(self.temporaries),
        });
        self.temporaries += 1;
        Factor(Kind::Temporary(self.temporaries - 1))
    }

    /// Adds a sum that [`Self::run`] returns.
    pub fn output(&mut self, terms: impl IntoIterator<Item = Term<'a>>) {
        self.sums.push(Sum {
            terms: terms.into_iter().collect(),
            temporary: None,
        });
    }

    /// Evaluates the outputs, in the order in which they were added.
    ///
    /// # Panics
    /// If a factor lacks one of the batch's primes, unless [`Constant::product`] excuses it.
    pub fn run(self) -> Vec<Poly> {
        let degree = self.ring.degree();
        let mut outputs: Vec<Vec<Buffer>> = (self.temporaries..self.sums.len())
            .map(|_| {
                self.basis
                    .iter()
                    .map(|_| self.ring.buffer(degree))
                    .collect()
            })
            .collect();
        let programs: Vec<_> = self
            .basis
            .iter()
            .map(|position| (position, self.resolve(position)))
            .collect();

        let task = TASK.min(degree);
        let tasks_per_limb = degree / task;
        let mut tasks: Vec<Vec<&mut [u32]>> = (0..programs.len() * tasks_per_limb)
            .map(|_| Vec::new())
            .collect();
        for limbs in &mut outputs {
            let pieces = limbs.iter_mut().flat_map(|limb| limb.chunks_mut(task));
            tasks
                .iter_mut()
                .zip(pieces)
                .for_each(|(task, piece)| task.push(piece));
        }
        tasks
            .into_par_iter()
            .with_max_len(1)
            .enumerate()
            .for_each(|(index, mut pieces)| {
                let (position, sums) = &programs[index / tasks_per_limb];
                let start = index % tasks_per_limb * task;
                self.run_task(*position, sums, start..start + task, &mut pieces);
            });
        outputs
            .into_iter()
            .map(|limbs| Poly::new(self.basis, limbs))
            .collect()
    }

    /// The sums modulo one prime, without the terms that vanish there.
    fn resolve(&self, position: usize) -> Vec<Sum<[Source<'a>; 2]>> {
        let vanishes = |kind: &Kind| matches!(kind, Kind::Constant(constant) if constant.primes.rank(position).is_some());
        let resolve = |sum: &Sum<Term<'a>>| Sum {
            terms: (sum.terms.iter())
                .filter(|term| !term.0.iter().any(vanishes))
                .map(|term| term.0.map(|kind| self.source(kind, position)))
                .collect(),
            temporary: sum.temporary,
        };
        self.sums.iter().map(resolve).collect()
    }

    fn source(&self, kind: Kind<'a>, position: usize) -> Source<'a> {
        match kind {
            Kind::Poly(poly) => {
                let limb = poly.limb(position);
                match (self.ring.degree() / limb.len()).ilog2() {
                    0 => Source::Words(limb),
                    shift if 1 << shift >= WIDEST_VECTOR => Source::Runs(limb, shift),
                    shift => Source::Gathered(limb, self.ring.spread(shift)),
                }
            }
            Kind::Permuted(poly, automorphism) => {
                Source::Gathered(poly.limb(position), &automorphism.sources)
            }
            Kind::Constant(constant) => Source::Halves(self.halves(constant, position)),
            Kind::Temporary(index) => Source::Temporary(index),
        }
    }

    fn halves(&self, constant: Constant, position: usize) -> [u32; 2] {
        let prime = self.ring.prime(position);
        let q = prime.modulus;
        let multiplier = q.montgomery(self.ring.product_modulo(constant.primes, q));
        let imaginary = q.mul(q.reduce(constant.imaginary), prime.imaginary_unit());
        let real = q.reduce(constant.real);
        [imaginary, q.negate(imaginary)].map(|part| q.mul(q.add(real, part), multiplier))
    }

    fn run_task(
        &self,
        position: usize,
        sums: &[Sum<[Source; 2]>],
        words: std::ops::Range<usize>,
        outputs: &mut [&mut [u32]],
    ) {
        let (ring, half) = (self.ring, self.ring.degree() / 2);
        let tile = TILE.min(words.len());
        let mut scratch = ring.buffer((self.temporaries * tile).next_power_of_two().max(tile));
        let mut spare = Vec::new();
        for start in words.clone().step_by(tile) {
            let mut outputs = outputs.iter_mut();
            for sum in sums {
                let (earlier, out): (&[u32], _) = match sum.temporary {
                    Some(index) => {
                        let (earlier, rest) = scratch.split_at_mut(index * tile);
                        (earlier, &mut rest[..tile])
                    }
                    None => {
                        let piece = outputs.next().expect("each output has a piece");
                        (&scratch, &mut piece[start - words.start..][..tile])
                    }
                };
                let mut products = recycle(spare);
                products.extend(sum.terms.iter().map(|term| {
                    term.each_ref().map(|source| match source {
                        Source::Words(words) => Operand::Words(&words[start..]),
                        Source::Gathered(words, sources) => Operand::Gathered {
                            words,
                            sources: &sources[start..],
                        },
                        &Source::Runs(words, shift) => Operand::Runs {
                            words,
                            shift,
                            start,
                        },
                        Source::Halves(words) if tile <= half => {
                            Operand::Scalar(words[start / half])
                        }
                        Source::Halves(words) => Operand::Runs {
                            words,
                            shift: half.ilog2(),
                            start,
                        },
                        Source::Temporary(index) => Operand::Words(&earlier[index * tile..]),
                    })
                }));
                ring.kernels.dot(&products, ring.modulus(position), out);
                spare = recycle(products);
            }
        }
    }
}

/// An empty list that reuses the memory of `products` but no longer borrows what they did.
fn recycle<'new>(mut products: Vec<[Operand; 2]>) -> Vec<[Operand<'new>; 2]> {
    products.clear();
    products
        .into_iter()
        .map(|_| [Operand::Scalar(0); 2])
        .collect()
}
