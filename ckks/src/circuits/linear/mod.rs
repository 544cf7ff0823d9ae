//! A plain matrix times an encrypted vector, by its diagonals (Halevi and Shoup, ePrint 2018/244;
//! double hoisting from Bossuat et al., ePrint 2020/1203).
//!
//! Unlike in those papers, the giant steps follow Horner's rule, so they share one key.

mod plan;

use std::collections::BTreeMap;

use blindsight_ring::{Basis, Batch, Constant, Factor, Poly};
use plan::Product;
pub use plan::{Place, Plan};

use crate::evaluator::{Digits, check_scales};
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

/// An encoded matrix, from some ciphertexts to some others.
pub struct LinearTransform {
    plan: Plan,
    /// By output, in the order of their places.
    diagonals: Vec<Vec<Poly>>,
    scale: f64,
}

/// Both parts of each baby of each input.
type Babies<'a> = Vec<Vec<[Factor<'a>; 2]>>;

impl LinearTransform {
    /// Encodes `y[p] = Σ_k diagonals[k][p]·x[p + k]` at `scale`, for ciphertexts whose primes are
    /// among `basis`. The vector `x` must repeat after `period` slots, and each diagonal's length
    /// must divide `period`.
    pub fn new(
        profile: &'static Profile,
        diagonals: BTreeMap<isize, Vec<Complex>>,
        period: usize,
        basis: Basis,
        scale: f64,
        hoisting: Hoisting,
    ) -> Result<Self, Error> {
        let places = diagonals.keys().map(|&offset| Place { input: 0, offset });
        let plan = Plan::new(profile, &[places.collect()], period, basis, hoisting)?;
        Self::encode(plan, [diagonals.into_values().collect()], scale)
    }

    /// Encodes the diagonals of each of a plan's outputs, which come in the order of their places.
    ///
    /// # Panics
    /// If a diagonal is missing.
    pub fn encode(
        plan: Plan,
        outputs: impl IntoIterator<Item = Vec<Vec<Complex>>>,
        scale: f64,
    ) -> Result<Self, Error> {
        let stored = match plan.hoisting {
            Hoisting::Single => plan.basis,
            Hoisting::Double => plan.basis | plan.special(),
        };
        let mut encoded = Vec::new();
        for (giants, mut diagonals) in plan.steps.giants.iter().zip(outputs) {
            for giant in giants {
                for product in &giant.products {
                    let diagonal = &mut diagonals[product.diagonal];
                    let length = diagonal.len();
                    if !plan.period.is_multiple_of(length) {
                        return Err(Error::Length {
                            length,
                            slots: plan.period,
                        });
                    }
                    diagonal.rotate_right(giant.rotation.rem_euclid(length as isize) as usize);
                }
            }
            let encode = |diagonal: Vec<Complex>| {
                Ok(Plaintext::new(plan.profile, &diagonal, stored, scale)?.poly)
            };
            encoded.push(
                diagonals
                    .into_iter()
                    .map(encode)
                    .collect::<Result<_, Error>>()?,
            );
        }
        assert_eq!(
            encoded.len(),
            plan.steps.giants.len(),
            "an output lacks its diagonals"
        );
        Ok(Self {
            plan,
            diagonals: encoded,
            scale,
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

    /// [`Self::apply_all`] for one input and one output.
    pub fn apply(&self, evaluator: &Evaluator, x: &Ciphertext) -> Result<Lifted, Error> {
        Ok(self
            .apply_all(evaluator, std::slice::from_ref(x))?
            .remove(0))
    }

    /// The product, at the product of the two scales. Primes that the matrix lacks are dropped.
    ///
    /// # Panics
    /// If there is no input, or fewer than the plan reads.
    pub fn apply_all(
        &self,
        evaluator: &Evaluator,
        inputs: &[Ciphertext],
    ) -> Result<Vec<Lifted>, Error> {
        let (plan, ring) = (&self.plan, self.plan.profile.ring());
        evaluator.check_profile(plan.profile)?;
        let basis = inputs.iter().fold(plan.basis, |basis, x| basis & x.basis());
        let restrict = |x: &Ciphertext| {
            evaluator.check_profile(x.profile)?;
            check_scales(x.scale, inputs[0].scale)?;
            x.restrict(basis.len())
        };
        let inputs = inputs.iter().map(restrict).collect::<Result<Vec<_>, _>>()?;
        let (read, special) = (&inputs[..plan.steps.babies.len()], plan.special());
        let finish = |output, sums: Vec<Poly>, lift| {
            self.giant_steps(evaluator, output, &sums, lift, &inputs[0])
        };
        let outputs = 0..plan.steps.giants.len();
        Ok(match plan.hoisting {
            Hoisting::Single => {
                let babies: Vec<_> = (0..)
                    .zip(read)
                    .map(|(input, x)| self.lowered_babies(evaluator, input, x))
                    .collect();
                let babies: Babies = (babies.iter())
                    .map(|babies| {
                        babies
                            .iter()
                            .map(|baby| baby.parts.each_ref().map(Factor::from))
                            .collect()
                    })
                    .collect();
                outputs
                    .map(|output| {
                        finish(
                            output,
                            self.inner_sums(ring.batch(basis), output, &babies),
                            Constant::product(special),
                        )
                    })
                    .collect()
            }
            Hoisting::Double => {
                let digits: Vec<_> = read
                    .iter()
                    .map(|x| evaluator.decompose(&x.parts[1], plan.gadget))
                    .collect();
                let product = |output| {
                    let mut batch = ring.batch(basis | special);
                    let babies = (0..read.len())
                        .map(|input| {
                            self.lifted_babies(
                                evaluator,
                                &mut batch,
                                input,
                                &read[input],
                                &digits[input],
                            )
                        })
                        .collect();
                    finish(
                        output,
                        self.inner_sums(batch, output, &babies),
                        Constant::ONE,
                    )
                };
                outputs.map(product).collect()
            }
        })
    }

    fn lowered_babies(
        &self,
        evaluator: &Evaluator,
        input: usize,
        x: &Ciphertext,
    ) -> Vec<Ciphertext> {
        let (gadget, mut babies, mut digits) = (self.plan.gadget, vec![x.clone()], BTreeMap::new());
        for baby in &self.plan.steps.babies[input] {
            let parent = &babies[baby.parent];
            let digits = digits
                .entry(baby.parent)
                .or_insert_with(|| evaluator.decompose(&parent.parts[1], gadget));
            let key = evaluator.rotation_key(gadget, baby.step);
            babies.push(evaluator.switch_hoisted(parent, digits, key).lower());
        }
        babies
    }

    /// They are temporaries of the batch that multiplies them, so they never reach memory.
    fn lifted_babies<'a>(
        &self,
        evaluator: &'a Evaluator,
        batch: &mut Batch<'a>,
        input: usize,
        x: &'a Ciphertext,
        digits: &'a Digits,
    ) -> Vec<[Factor<'a>; 2]> {
        let lift = Constant::product(self.plan.special());
        let mut babies = vec![
            x.parts
                .each_ref()
                .map(|part| batch.temporary([part * lift])),
        ];
        for baby in &self.plan.steps.babies[input] {
            let key = evaluator.rotation_key(self.plan.gadget, baby.step);
            let terms = digits.switched(self.plan.profile, &x.parts[0], key);
            babies.push(terms.map(|terms| batch.temporary(terms)));
        }
        babies
    }

    /// Both parts of each giant step's sum over the babies.
    fn inner_sums<'a>(
        &'a self,
        mut batch: Batch<'a>,
        output: usize,
        babies: &Babies<'a>,
    ) -> Vec<Poly> {
        for giant in &self.plan.steps.giants[output] {
            for part in [0, 1] {
                let term = |&Product {
                                diagonal,
                                input,
                                baby,
                            }| {
                    babies[input][baby][part] * &self.diagonals[output][diagonal]
                };
                batch.output(giant.products.iter().map(term));
            }
        }
        batch.run()
    }

    /// Horner's rule on inner sums, which `lift` takes modulo `QP`, for inputs like `x`.
    fn giant_steps(
        &self,
        evaluator: &Evaluator,
        output: usize,
        sums: &[Poly],
        lift: Constant,
        x: &Ciphertext,
    ) -> Lifted {
        let plan = &self.plan;
        let mut sums =
            (sums.as_chunks::<2>().0.iter()).map(|sum| sum.each_ref().map(|part| part * lift));
        let first = sums.next().expect("an output has a giant step");
        let start = Lifted {
            profile: plan.profile,
            parts: evaluator.sums(x.basis() | plan.special(), first.map(|term| [term])),
            scale: x.scale * self.scale,
            gadget: plan.gadget,
        };
        plan.steps.giants[output]
            .iter()
            .fold(start, |total, giant| {
                let keys: Vec<_> = (giant.hops.iter())
                    .map(|&step| evaluator.rotation_key(plan.gadget, step))
                    .collect();
                evaluator.hop_and_add(total, &keys, sums.next())
            })
    }
}
