//! Sets of primes.

use std::ops::{BitAnd, BitOr, Range, Sub};

/// A set of a ring's primes, by their positions in its list. It stands for their product.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Basis(u64);

impl Basis {
    /// No primes: the product 1.
    pub const EMPTY: Self = Self(0);
    /// The most primes that a ring can have.
    pub const CAPACITY: usize = 63;

    /// The primes at a range of positions.
    pub const fn range(positions: Range<usize>) -> Self {
        Self((1 << positions.end) - (1 << positions.start))
    }

    /// The number of primes.
    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether there are no primes.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether every prime of `other` is in this set.
    pub const fn covers(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    /// The `count` primes with the lowest positions, or all if there are fewer.
    pub fn lowest(self, count: usize) -> Self {
        Self(self.iter().take(count).map(|position| 1 << position).sum())
    }

    /// The `count` primes with the highest positions, or all if there are fewer.
    pub fn highest(self, count: usize) -> Self {
        self - self.lowest(self.len().saturating_sub(count))
    }

    /// The positions, in rising order.
    pub fn iter(self) -> impl Iterator<Item = usize> + Clone {
        (0..64 - self.0.leading_zeros() as usize)
            .filter(move |position| self.0 >> position & 1 == 1)
    }

    pub(crate) const fn single(position: usize) -> Self {
        Self(1 << position)
    }

    /// How many primes of the set come before `position`, if it is in the set.
    pub(crate) fn rank(self, position: usize) -> Option<usize> {
        let below = self & Self::range(0..position);
        self.covers(Self::single(position)).then_some(below.len())
    }
}

impl BitOr for Basis {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Basis {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Basis {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
