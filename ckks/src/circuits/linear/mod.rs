//! A plain matrix times an encrypted vector, by its diagonals (Halevi and Shoup, ePrint 2018/244;
//! double hoisting from Bossuat et al., ePrint 2020/1203).
//!
//! Unlike in those papers, the giant steps follow Horner's rule, so they share one key.

mod plan;

use std::collections::BTreeMap;

use blindsight_ring::{Basis, Constant, Factor, Poly, Term};
use plan::Plan;

use crate::evaluator::Routes;
use crate::{Ciphertext, Complex, Error, Evaluator, Lifted, Plaintext, Profile};

/// How much of the baby steps' key switches is shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hoisting {
    /// Their digits. Each is divided by `P`, and the diagonals are stored modulo `Q` only.
    Single,
    /// The division by `P` too, so they cost no transform. Each needs a key of its own, and the
    /// diagonals are stored modulo `QP`.
    Double,
}

/// An encoded matrix.
pub struct LinearTransform {
    profile: &'static Profile,
    plan: Plan,
    /// For each giant step, its diagonals.
    diagonals: Vec<Vec<Poly>>,
    basis: Basis,
    scale: f64,
    gadget: usize,
    hoisting: Hoisting,
}

impl LinearTransform {
    /// Encodes `y[p] = Σ_k diagonals[k][p]·x[p + k]` at `scale`, for ciphertexts whose primes are
    /// among `basis`. The vector `x` must repeat after `period` slots, and each diagonal's length
    /// must divide `period`.
    pub fn new(
        profile: &'static Profile,
        mut diagonals: BTreeMap<isize, Vec<Complex>>,
        period: usize,
        basis: Basis,
        scale: f64,
        hoisting: Hoisting,
    ) -> Result<Self, Error> {
        crate::encoding::check_length(profile, period)?;
        if diagonals.is_empty() {
            diagonals.insert(0, vec![Complex::ZERO]);
        }
        let gadget = profile.rotation_gadget(basis)?;
        let offsets: Vec<_> = diagonals.keys().copied().collect();
        let plan = Plan::new(&offsets, &Routes::new(profile, gadget, period), hoisting).ok_or(
            Error::NoKey {
                operation: "rotation",
                primes: basis.len(),
            },
        )?;

        let stored = match hoisting {
            Hoisting::Single => basis,
            Hoisting::Double => basis | profile.gadgets[gadget].special,
        };
        let mut encode = |offset: isize, giant: isize| {
            let mut diagonal = diagonals
                .remove(&offset)
                .expect("the plan has each offset once");
            let length = diagonal.len();
            if !period.is_multiple_of(length) {
                return Err(Error::Length {
                    length,
                    slots: period,
                });
            }
            diagonal.rotate_right(giant.rem_euclid(length as isize) as usize);
            Ok(Plaintext::new(profile, &diagonal, stored, scale)?.poly)
        };
        let diagonals = (plan.giants.iter())
            .map(|giant| {
                giant
                    .diagonals
                    .iter()
                    .map(|&(offset, _)| encode(offset, giant.rotation))
                    .collect()
            })
            .collect::<Result<_, Error>>()?;
        Ok(Self {
            profile,
            plan,
            diagonals,
            basis,
            scale,
            gadget,
            hoisting,
        })
    }

    /// The memory that its diagonals take.
    pub fn memory_bytes(&self) -> usize {
        self.diagonals
            .iter()
            .flatten()
            .map(Poly::memory_bytes)
            .sum()
    }

    /// The product, at the product of the two scales. Primes that the matrix lacks are dropped.
    pub fn apply(&self, evaluator: &Evaluator, x: &Ciphertext) -> Result<Lifted, Error> {
        evaluator.check_profile(self.profile)?;
        evaluator.check_profile(x.profile)?;
        let x = x.restrict((x.basis() & self.basis).len())?;
        let special = self.profile.gadgets[self.gadget].special;
        let (sums, lift) = match self.hoisting {
            Hoisting::Single => (
                self.single_hoisted_sums(evaluator, &x),
                Constant::product(special),
            ),
            Hoisting::Double => (
                self.double_hoisted_sums(evaluator, &x, special),
                Constant::ONE,
            ),
        };

        let mut sums = sums
            .as_chunks::<2>()
            .0
            .iter()
            .map(|sum| sum.each_ref().map(|part| part * lift));
        let first = sums.next().expect("a plan has a giant step");
        let parts = evaluator.sums(x.basis() | special, first.map(|term| [term]));
        let start = Lifted {
            profile: self.profile,
            parts,
            scale: x.scale * self.scale,
            gadget: self.gadget,
        };
        Ok(self.plan.giants.iter().fold(start, |total, giant| {
            let keys: Vec<_> = giant
                .hops
                .iter()
                .map(|&step| evaluator.rotation_key(self.gadget, step))
                .collect();
            evaluator.hop_and_add(total, &keys, sums.next())
        }))
    }

    fn single_hoisted_sums(&self, evaluator: &Evaluator, x: &Ciphertext) -> Vec<Poly> {
        let mut babies = vec![x.clone()];
        let mut digits = BTreeMap::new();
        for baby in &self.plan.babies {
            let parent = &babies[baby.parent];
            let digits = digits
                .entry(baby.parent)
                .or_insert_with(|| evaluator.decompose(&parent.parts[1], self.gadget));
            babies.push(
                evaluator
                    .switch_hoisted(
                        parent,
                        digits,
                        evaluator.rotation_key(self.gadget, baby.step),
                    )
                    .lower(),
            );
        }
        let babies: Vec<_> = babies
            .iter()
            .map(|baby| baby.parts.each_ref().map(Factor::from))
            .collect();
        self.inner_sums(self.profile.ring().batch(x.basis()), &babies)
    }

    /// The babies are temporaries of the batch that multiplies them, so they never reach memory.
    fn double_hoisted_sums(
        &self,
        evaluator: &Evaluator,
        x: &Ciphertext,
        special: Basis,
    ) -> Vec<Poly> {
        let digits = evaluator.decompose(&x.parts[1], self.gadget);
        let mut batch = self.profile.ring().batch(digits.basis);
        let mut babies = vec![
            x.parts
                .each_ref()
                .map(|part| batch.temporary([part * Constant::product(special)])),
        ];
        for baby in &self.plan.babies {
            let terms = digits.switched(
                self.profile,
                &x.parts[0],
                evaluator.rotation_key(self.gadget, baby.step),
            );
            babies.push(terms.map(|terms| batch.temporary(terms)));
        }
        self.inner_sums(batch, &babies)
    }

    /// Both parts of each giant step's sum over the babies.
    fn inner_sums<'a>(
        &'a self,
        mut batch: blindsight_ring::Batch<'a>,
        babies: &[[Factor<'a>; 2]],
    ) -> Vec<Poly> {
        for (giant, diagonals) in self.plan.giants.iter().zip(&self.diagonals) {
            for part in [0, 1] {
                let term = |(&(_, baby), diagonal): (&(isize, usize), &'a Poly)| -> Term<'a> {
                    babies[baby][part] * diagonal
                };
                batch.output(giant.diagonals.iter().zip(diagonals).map(term));
            }
        }
        batch.run()
    }
}
