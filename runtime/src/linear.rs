//! An affine map, encoded.

use blindsight_ckks::circuits::LinearTransform;
use blindsight_ckks::{Ciphertext, Error, Evaluator, Lifted, Plaintext, Profile};
use blindsight_program::{Block, Map, Pairing};

pub(crate) struct Linear {
    /// There is at least one.
    products: Vec<Product>,
    /// For each of the output's ciphertexts.
    bias: Vec<Plaintext>,
    primes: usize,
}

struct Product {
    source: usize,
    pairing: Pairing,
    transform: LinearTransform,
    /// What the sum so far is then rotated by and added to.
    folds: Vec<isize>,
}

impl Linear {
    pub fn encode(profile: &'static Profile, map: &Map) -> Result<Self, Error> {
        let (basis, scale) = (map.encoding.basis, map.encoding.scale);
        let product = |(block, folds): (&Block, _)| {
            let diagonals = (0..map.bias.len()).map(|output| block.diagonals(output));
            Ok(Product {
                source: block.source,
                pairing: block.pairing,
                transform: LinearTransform::encode(map.plan(profile, block)?, diagonals, scale)?,
                folds,
            })
        };
        let bias = |bias: &Vec<f64>| Plaintext::new(profile, bias, basis, scale * profile.scale());
        Ok(Self {
            products: map.folds().map(product).collect::<Result<_, Error>>()?,
            bias: map.bias.iter().map(bias).collect::<Result<_, _>>()?,
            primes: basis.len(),
        })
    }

    /// The output, in the real parts and not rescaled. `sources` has each source's ciphertexts.
    pub fn apply(
        &self,
        evaluator: &Evaluator,
        sources: &[Vec<Ciphertext>],
    ) -> Result<Vec<Ciphertext>, Error> {
        let mut sums: Vec<Option<Lifted>> = vec![None; self.bias.len()];
        for product in &self.products {
            let inputs = self.inputs(evaluator, &sources[product.source], product.pairing)?;
            for (sum, term) in sums
                .iter_mut()
                .zip(product.transform.apply_all(evaluator, &inputs)?)
            {
                let total = match sum {
                    Some(sum) => evaluator.add_lifted(sum, &term)?,
                    None => term,
                };
                let fold = |total: Lifted, &steps: &isize| evaluator.add_rotation(&total, steps);
                *sum = Some(product.folds.iter().try_fold(total, fold)?);
            }
        }
        let sums = sums.into_iter().flatten().zip(&self.bias);
        sums.map(|(sum, bias)| evaluator.add_plain(&sum.lower(), bias))
            .collect()
    }

    fn inputs(
        &self,
        evaluator: &Evaluator,
        source: &[Ciphertext],
        pairing: Pairing,
    ) -> Result<Vec<Ciphertext>, Error> {
        let input = |pair: &[Ciphertext]| {
            let real = pair[0].restrict(self.primes)?;
            match (pairing, pair) {
                (Pairing::Rotated(steps), _) => {
                    evaluator.add_multiple(&real, &evaluator.rotate(&real, steps as isize)?, 0, 1)
                }
                (_, [_, imaginary]) => evaluator.add_multiple(&real, imaginary, 0, 1),
                _ => Ok(real),
            }
        };
        source
            .chunks(1 + usize::from(pairing == Pairing::Neighbours))
            .map(input)
            .collect()
    }

    pub fn memory_bytes(&self) -> usize {
        let transforms = self
            .products
            .iter()
            .map(|product| product.transform.memory_bytes());
        transforms
            .chain(self.bias.iter().map(Plaintext::memory_bytes))
            .sum()
    }
}
