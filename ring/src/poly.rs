//! The polynomial type.

use std::fmt;
use std::sync::Arc;

use crate::Basis;
use crate::buffer::Buffer;

/// A polynomial modulo `X^N + 1` and the primes of a [`Basis`]. Clones share their limbs.
///
/// A polynomial in `X^k`, for `k` a power of two, takes `1/k` of the memory when it is made from
/// its `N/k` coefficients. Such a *compact* polynomial can be a factor in any sum.
#[derive(Clone)]
pub struct Poly {
    basis: Basis,
    limbs: Vec<Arc<Buffer>>,
}

impl Poly {
    pub(crate) fn new(basis: Basis, limbs: impl IntoIterator<Item = Buffer>) -> Self {
        let limbs: Vec<_> = limbs.into_iter().map(Arc::new).collect();
        debug_assert_eq!(limbs.len(), basis.len());
        Self { basis, limbs }
    }

    /// The primes that it is known modulo.
    pub fn basis(&self) -> Basis {
        self.basis
    }

    /// The memory that its limbs take.
    pub fn memory_bytes(&self) -> usize {
        self.limbs
            .iter()
            .map(|limb| size_of_val::<[u32]>(limb))
            .sum()
    }

    /// The same polynomial modulo fewer primes. Nothing is copied.
    ///
    /// # Panics
    /// If `basis` has a prime that the polynomial lacks.
    pub fn restrict(&self, basis: Basis) -> Self {
        let limbs = basis
            .iter()
            .map(|position| self.limb(position).clone())
            .collect();
        Self { basis, limbs }
    }

    /// Joins two parts of one polynomial, known modulo disjoint sets of primes.
    pub fn join(&self, other: &Self) -> Self {
        let basis = self.basis | other.basis;
        let owner = |position| {
            if self.basis.rank(position).is_some() {
                self
            } else {
                other
            }
        };
        let limbs = basis
            .iter()
            .map(|position| owner(position).limb(position).clone())
            .collect();
        Self { basis, limbs }
    }

    pub(crate) fn limb(&self, position: usize) -> &Arc<Buffer> {
        &self.limbs[self
            .basis
            .rank(position)
            .expect("the polynomial lacks a prime that is needed")]
    }
}

impl PartialEq for Poly {
    fn eq(&self, other: &Self) -> bool {
        self.basis == other.basis
            && self
                .limbs
                .iter()
                .zip(&other.limbs)
                .all(|(a, b)| a[..] == b[..])
    }
}

/// Shows no residue, since a polynomial may be a secret.
impl fmt::Debug for Poly {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Poly")
            .field("basis", &self.basis)
            .finish_non_exhaustive()
    }
}
