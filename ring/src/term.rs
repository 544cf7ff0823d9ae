//! The products that sums are made of, written as `a * b`.

use std::ops::Mul;

use crate::{Automorphism, Basis, Poly};

/// A Gaussian integer, with `X^(N/2)` for `i`, times a product of primes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constant {
    pub(crate) real: i128,
    pub(crate) imaginary: i128,
    pub(crate) primes: Basis,
}

impl Constant {
    /// The constant 1.
    pub const ONE: Self = Self::integer(1);

    /// An ordinary integer.
    pub const fn integer(value: i128) -> Self {
        Self::gaussian(value, 0)
    }

    /// `real + imaginary·X^(N/2)`.
    pub const fn gaussian(real: i128, imaginary: i128) -> Self {
        Self {
            real,
            imaginary,
            primes: Basis::EMPTY,
        }
    }

    /// The product of a set of primes.
    ///
    /// It is zero modulo each of them, so the other factor of its term need not have those limbs.
    /// That lifts `x mod Q` to `P·x mod QP`.
    pub const fn product(primes: Basis) -> Self {
        Self {
            primes,
            ..Self::ONE
        }
    }
}

/// One side of a product.
#[derive(Clone, Copy)]
pub struct Factor<'a>(pub(crate) Kind<'a>);

#[derive(Clone, Copy)]
pub(crate) enum Kind<'a> {
    Poly(&'a Poly),
    Permuted(&'a Poly, &'a Automorphism),
    Constant(Constant),
    /// An earlier sum of the same batch.
    Temporary(usize),
}

impl Poly {
    /// The image under an automorphism, as a factor: it is read through the permutation, not
    /// stored. The polynomial must not be compact.
    pub fn permuted<'a>(&'a self, automorphism: &'a Automorphism) -> Factor<'a> {
        Factor(Kind::Permuted(self, automorphism))
    }
}

impl<'a> From<&'a Poly> for Factor<'a> {
    fn from(poly: &'a Poly) -> Self {
        Self(Kind::Poly(poly))
    }
}

impl From<Constant> for Factor<'_> {
    fn from(constant: Constant) -> Self {
        Self(Kind::Constant(constant))
    }
}

/// A product of two factors. A lone factor converts to its product with 1.
#[derive(Clone, Copy)]
pub struct Term<'a>(pub(crate) [Kind<'a>; 2]);

impl<'a, T: Into<Factor<'a>>> From<T> for Term<'a> {
    fn from(factor: T) -> Self {
        factor.into() * Constant::ONE
    }
}

impl<'a, T: Into<Factor<'a>>> Mul<T> for Factor<'a> {
    type Output = Term<'a>;

    fn mul(self, other: T) -> Term<'a> {
        Term([self.0, other.into().0])
    }
}

impl<'a, T: Into<Factor<'a>>> Mul<T> for &'a Poly {
    type Output = Term<'a>;

    fn mul(self, other: T) -> Term<'a> {
        Factor::from(self) * other
    }
}
