//! Sums of products, evaluated together.

mod schedule;

use schedule::Schedule;

use crate::buffer::Buffer;
use crate::tasks::{self, for_each_piece};
use crate::term::Kind;
use crate::{Basis, Factor, Poly, Ring, Term};

/// Several sums of products over one basis.
///
/// They are evaluated tile by tile, so an operand that they share is fetched from memory once, and
/// a temporary never gets there.
pub struct Batch<'a> {
    ring: &'a Ring,
    basis: Basis,
    sums: Vec<Sum<'a>>,
}

struct Sum<'a> {
    terms: Vec<Term<'a>>,
    is_output: bool,
}

impl Ring {
    /// Starts a batch of sums modulo `basis`. Factors may have more primes than that.
    pub fn batch(&self, basis: Basis) -> Batch<'_> {
        Batch {
            ring: self,
            basis,
            sums: Vec::new(),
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
            is_output: false,
        });
        Factor(Kind::Temporary(self.sums.len() - 1))
    }

    /// Adds a sum that [`Self::run`] returns.
    pub fn output(&mut self, terms: impl IntoIterator<Item = Term<'a>>) {
        self.sums.push(Sum {
            terms: terms.into_iter().collect(),
            is_output: true,
        });
    }

    /// Evaluates the outputs, in the order in which they were added.
    ///
    /// # Panics
    /// If a factor lacks one of the batch's primes, unless [`crate::Constant::product`] excuses it.
    pub fn run(self) -> Vec<Poly> {
        let (ring, count) = (
            self.ring,
            self.sums.iter().filter(|sum| sum.is_output).count(),
        );
        let evaluate = |position| {
            let schedule = Schedule::new(ring, position, &self.sums);
            let mut limbs: Vec<Buffer> = (0..count).map(|_| ring.buffer(ring.degree())).collect();
            for_each_piece(&mut limbs, ring.degree(), |first, outputs| {
                schedule.run(first, outputs)
            });
            limbs.into_iter()
        };
        let mut limbs = tasks::map(self.basis.iter().collect(), evaluate);
        (0..count)
            .map(|_| Poly::new(self.basis, limbs.iter_mut().filter_map(Iterator::next)))
            .collect()
    }
}
