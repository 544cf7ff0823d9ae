//! Polynomials of an encrypted vector, by baby and giant steps at the least depth.
//!
//! A polynomial is `Σ_(k≤b) c_k·T_k + Σ_g q_g·T_g` over the powers of two `g ≥ b`, with each `q_g`
//! of degree under `g` and split the same way one level higher. Each sum is relinearised once, and
//! its scale is fixed from the result backwards, so that no scale is ever approximate.

use std::collections::BTreeMap;

use blindsight_ring::Basis;

use crate::evaluator::Products;
use crate::{Ciphertext, Complex, Error, Evaluator, Lifted};

/// The polynomials `T_k` that coefficients refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// `x^k`: well conditioned on the unit circle.
    Monomial,
    /// Chebyshev's, of the first kind: well conditioned on `[-1, 1]`.
    Chebyshev,
}

/// The `T_k` of one ciphertext, each computed at first use and shared by all polynomials.
pub struct Powers<'a> {
    evaluator: &'a Evaluator,
    family: Family,
    /// `b`.
    baby_steps: usize,
    powers: BTreeMap<usize, Ciphertext>,
}

/// A polynomial's terms at one level.
struct Terms {
    linear: Vec<(usize, Complex)>,
    quotients: Vec<(usize, Ciphertext)>,
}

impl<'a> Powers<'a> {
    /// Prepares for polynomials in `x` of about `degree`. The scale of `x` should be near its
    /// primes, so that its powers keep that scale.
    pub fn new(evaluator: &'a Evaluator, x: Ciphertext, family: Family, degree: usize) -> Self {
        let baby_steps = 1 << (Self::depth(degree) / 2).max(2);
        Self {
            evaluator,
            family,
            baby_steps,
            powers: BTreeMap::from([(1, x)]),
        }
    }

    /// The primes that a polynomial of this degree takes.
    ///
    /// The last few degrees under a power of two take extra products to fit that depth.
    pub fn depth(degree: usize) -> usize {
        degree.max(1).ilog2() as usize + 1
    }

    /// `Σ coefficients[k]·T_k`, at exactly `scale`.
    pub fn evaluate(&mut self, coefficients: &[Complex], scale: f64) -> Result<Ciphertext, Error> {
        let depth = Self::depth(coefficients.len().saturating_sub(1));
        self.evaluator.check_profile(self.powers[&1].profile)?;
        self.powers[&1].require(depth + 1)?;
        self.rescaled(coefficients, self.top().len() - depth, scale)
    }

    /// The polynomial at `scale` with `primes` primes, before its rescale.
    pub(crate) fn lifted(
        &mut self,
        coefficients: &[Complex],
        primes: usize,
        scale: f64,
    ) -> Result<Lifted, Error> {
        let terms = self.terms(coefficients, primes, scale)?;
        self.evaluator
            .relinearise(&self.products(&terms, primes, scale))
    }

    fn rescaled(
        &mut self,
        coefficients: &[Complex],
        primes: usize,
        scale: f64,
    ) -> Result<Ciphertext, Error> {
        let dropped = self.top().lowest(primes + 1).highest(1);
        let scale = scale * self.evaluator.profile().ring().product(dropped);
        let terms = self.terms(coefficients, primes + 1, scale)?;
        let sum = self.products(&terms, primes + 1, scale);
        if sum.products.is_empty() {
            self.evaluator.rescale(&self.evaluator.combine(&sum))
        } else {
            self.evaluator.relinearise(&sum)?.rescale()
        }
    }

    fn terms(
        &mut self,
        coefficients: &[Complex],
        primes: usize,
        scale: f64,
    ) -> Result<Terms, Error> {
        let reach = self.baby_steps.min(1 << (self.top().len() - primes));
        let mut terms = Terms {
            linear: Vec::new(),
            quotients: Vec::new(),
        };
        let mut rest = coefficients.to_vec();
        while rest.len() > reach + 1 {
            let giant = 1 << (rest.len() - 1).ilog2();
            let quotient = self.split_off(&mut rest, giant);
            let giant_scale = self.power(giant)?.scale;
            match quotient[..] {
                [constant] => terms.linear.push((giant, constant)),
                _ => terms.quotients.push((
                    giant,
                    self.rescaled(&quotient, primes, scale / giant_scale)?,
                )),
            }
        }
        for (k, &coefficient) in rest
            .iter()
            .enumerate()
            .filter(|&(_, &c)| c != Complex::ZERO)
        {
            if k > 0 {
                self.power(k)?;
            }
            terms.linear.push((k, coefficient));
        }
        Ok(terms)
    }

    fn products<'b>(&'b self, terms: &'b Terms, primes: usize, scale: f64) -> Products<'b> {
        let (constant, linear): (Vec<_>, Vec<_>) = terms.linear.iter().partition(|(k, _)| *k == 0);
        Products {
            basis: self.top().lowest(primes),
            scale,
            products: terms
                .quotients
                .iter()
                .map(|(giant, quotient)| [quotient, &self.powers[giant]])
                .collect(),
            linear: linear
                .iter()
                .map(|&&(k, c)| (c, &self.powers[&k]))
                .collect(),
            constant: constant.iter().map(|(_, c)| c).sum(),
        }
    }

    /// Divides by `T_giant`: returns the quotient and leaves the remainder.
    fn split_off(&self, coefficients: &mut Vec<Complex>, giant: usize) -> Vec<Complex> {
        let mut quotient = coefficients.split_off(giant);
        if self.family == Family::Chebyshev {
            // T_(g+j) = 2·T_g·T_j - T_(g-j).
            for (j, coefficient) in quotient.iter_mut().enumerate().skip(1) {
                coefficients[giant - j] -= *coefficient;
                *coefficient *= 2.0;
            }
        }
        quotient
    }

    /// `T_k`, at depth `ceil(log2 k)`.
    fn power(&mut self, k: usize) -> Result<Ciphertext, Error> {
        if let Some(power) = self.powers.get(&k) {
            return Ok(power.clone());
        }
        let high = k.next_power_of_two() / 2;
        let (a, b) = (self.power(high)?, self.power(k - high)?);
        let power = match self.family {
            Family::Monomial => self.evaluator.multiply(&a, &b)?,
            Family::Chebyshev => {
                let doubled = self.evaluator.add(&b, &b)?;
                let difference = (2 * high > k)
                    .then(|| self.power(2 * high - k))
                    .transpose()?;
                let sum = Products {
                    basis: a.basis(),
                    scale: a.scale * b.scale,
                    products: vec![[&a, &doubled]],
                    linear: difference
                        .iter()
                        .map(|power| (-Complex::ONE, power))
                        .collect(),
                    constant: if difference.is_none() {
                        -Complex::ONE
                    } else {
                        Complex::ZERO
                    },
                };
                self.evaluator.relinearise(&sum)?.rescale()?
            }
        };
        self.powers.insert(k, power.clone());
        Ok(power)
    }

    fn top(&self) -> Basis {
        self.powers[&1].basis()
    }
}
