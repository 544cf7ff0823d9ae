//! Polynomials of an encrypted vector, by baby and giant steps at the least depth.
//!
//! A polynomial is `Σ_(k≤b) c_k·T_k + Σ_g q_g·T_g` over the powers of two `g ≥ b`, with each `q_g`
//! of degree under `g` and split the same way one level higher. Each sum is relinearised once, and
//! its scale is fixed from the result backwards, so that no scale is ever approximate.

use std::collections::BTreeMap;

use blindsight_ring::Basis;

use crate::evaluator::Products;
use crate::{Ciphertext, Complex, Error, Evaluator, Lifted, Plaintext};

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

/// A coefficient in each slot: a power of two of values, which repeat.
type Coefficient = Vec<Complex>;

/// A polynomial's terms at one level.
struct Terms {
    linear: Vec<(usize, Coefficient)>,
    quotients: Vec<(usize, Ciphertext)>,
}

impl<'a> Powers<'a> {
    /// Prepares for polynomials in `x` of about `degree`. The scale of `x` should be near its
    /// primes, so that its powers keep that scale.
    pub fn new(evaluator: &'a Evaluator, x: Ciphertext, family: Family, degree: usize) -> Self {
        Self {
            evaluator,
            family,
            baby_steps: Self::baby_steps(degree),
            powers: BTreeMap::from([(1, x)]),
        }
    }

    /// The levels that a polynomial of this degree takes.
    ///
    /// The last few degrees under a power of two take extra products to fit that depth.
    pub fn depth(degree: usize) -> usize {
        degree.max(1).ilog2() as usize + 1
    }

    /// About how many products of ciphertexts a polynomial of this degree takes.
    pub fn products_for(degree: usize) -> usize {
        let babies = Self::baby_steps(degree).min(degree.max(1));
        babies + (degree + 1) / babies + Self::depth(degree) - babies.ilog2() as usize - 2
    }

    fn baby_steps(degree: usize) -> usize {
        1 << (Self::depth(degree) / 2).max(2)
    }

    /// `Σ coefficients[k]·T_k`, at exactly `scale`.
    pub fn evaluate(&mut self, coefficients: &[Complex], scale: f64) -> Result<Ciphertext, Error> {
        let depth = Self::depth(coefficients.len().saturating_sub(1));
        self.evaluator.check_profile(self.powers[&1].profile)?;
        self.powers[&1].require((depth + 1) * self.level_primes())?;
        let coefficients: Vec<_> = coefficients.iter().map(|&c| vec![c]).collect();
        self.rescaled(
            &coefficients,
            self.top().len() - depth * self.level_primes(),
            scale,
        )
    }

    /// The polynomial at `scale` with `primes` primes, before its rescale.
    pub(crate) fn lifted(
        &mut self,
        coefficients: &[Coefficient],
        primes: usize,
        scale: f64,
    ) -> Result<Lifted, Error> {
        let terms = self.terms(coefficients, primes, scale)?;
        self.evaluator
            .relinearise(&self.products(&terms, primes, scale)?)
    }

    fn rescaled(
        &mut self,
        coefficients: &[Coefficient],
        primes: usize,
        scale: f64,
    ) -> Result<Ciphertext, Error> {
        let before = primes + self.level_primes();
        let dropped = self.top().lowest(before) - self.top().lowest(primes);
        let scale = scale * self.evaluator.profile().ring().product(dropped);
        let terms = self.terms(coefficients, before, scale)?;
        let sum = self.products(&terms, before, scale)?;
        if sum.products.is_empty() {
            self.evaluator.rescale(&self.evaluator.combine(&sum))
        } else {
            self.evaluator.relinearise(&sum)?.rescale()
        }
    }

    fn terms(
        &mut self,
        coefficients: &[Coefficient],
        primes: usize,
        scale: f64,
    ) -> Result<Terms, Error> {
        let spent = (self.top().len() - primes) / self.level_primes();
        let reach = self.baby_steps.min(1 << spent);
        let mut terms = Terms {
            linear: Vec::new(),
            quotients: Vec::new(),
        };
        let mut rest = coefficients.to_vec();
        while rest.len() > reach + 1 {
            let giant = 1 << (rest.len() - 1).ilog2();
            let quotient = self.split_off(&mut rest, giant);
            let giant_scale = self.power(giant)?.scale;
            match &quotient[..] {
                [constant] => terms.linear.push((giant, constant.clone())),
                _ => terms.quotients.push((
                    giant,
                    self.rescaled(&quotient, primes, scale / giant_scale)?,
                )),
            }
        }
        let is_zero = |coefficient: &Coefficient| coefficient.iter().all(|&c| c == Complex::ZERO);
        for (k, coefficient) in rest.into_iter().enumerate().filter(|(_, c)| !is_zero(c)) {
            if k > 0 {
                self.power(k)?;
            }
            terms.linear.push((k, coefficient));
        }
        Ok(terms)
    }

    fn products<'b>(
        &'b self,
        terms: &'b Terms,
        primes: usize,
        scale: f64,
    ) -> Result<Products<'b>, Error> {
        let mut sum = Products::at(self.top().lowest(primes), scale);
        sum.products.extend(
            terms
                .quotients
                .iter()
                .map(|(giant, quotient)| [quotient, &self.powers[giant]]),
        );
        for (k, coefficient) in &terms.linear {
            match (&coefficient[..], self.powers.get(k)) {
                (&[c], Some(power)) => sum.linear.push((c, power)),
                (&[c], None) => sum.constant = c,
                (values, power) => {
                    let scale = scale / power.map_or(1.0, |power| power.scale);
                    sum.plain.push((
                        Plaintext::new(self.evaluator.profile(), values, sum.basis, scale)?,
                        power,
                    ));
                }
            }
        }
        Ok(sum)
    }

    /// Divides by `T_giant`: returns the quotient and leaves the remainder.
    fn split_off(&self, coefficients: &mut Vec<Coefficient>, giant: usize) -> Vec<Coefficient> {
        let mut quotient = coefficients.split_off(giant);
        if self.family == Family::Chebyshev {
            // T_(g+j) = 2·T_g·T_j - T_(g-j).
            for (j, coefficient) in quotient.iter_mut().enumerate().skip(1) {
                for (lower, c) in coefficients[giant - j].iter_mut().zip(coefficient) {
                    *lower -= *c;
                    *c *= 2.0;
                }
            }
        }
        quotient
    }

    /// `T_k` for `k` from 1, at depth `ceil(log2 k)`.
    pub fn power(&mut self, k: usize) -> Result<Ciphertext, Error> {
        assert!(k > 0, "T_0 is a constant");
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
                    ..Products::at(a.basis(), a.scale * b.scale)
                };
                self.evaluator.relinearise(&sum)?.rescale()?
            }
        };
        self.powers.insert(k, power.clone());
        Ok(power)
    }

    fn level_primes(&self) -> usize {
        self.evaluator.profile().level_primes
    }

    fn top(&self) -> Basis {
        self.powers[&1].basis()
    }
}
