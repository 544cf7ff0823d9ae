//! An affine map, encoded.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use blindsight_ckks::circuits::{Hoisting, LinearTransform};
use blindsight_ckks::{Basis, Ciphertext, Error, Evaluator, Lifted, Plaintext, Profile};
use blindsight_program::Map;
use rayon::prelude::*;

/// What makes one ciphertext of a map's output.
pub(crate) struct Linear {
    /// By falling period. There is at least one.
    products: Vec<Product>,
    bias: Plaintext,
    period: usize,
    primes: usize,
}

struct Product {
    source: usize,
    input: usize,
    period: usize,
    pairing: Option<usize>,
    transform: LinearTransform,
}

impl Linear {
    /// One for each ciphertext of the output, which will have `basis` and `scale`.
    pub fn encode(
        profile: &'static Profile,
        map: &Map,
        basis: Basis,
        scale: f64,
    ) -> Result<Vec<Self>, Error> {
        let transform = |diagonals, period| {
            LinearTransform::new(
                profile,
                diagonals,
                period,
                basis,
                scale / profile.scale(),
                Hoisting::Single,
            )
        };
        let blocks = map.blocks();
        let encode = |(output, &period): (usize, &usize)| {
            let mut products = Vec::new();
            for block in blocks.iter().filter(|block| block.output == output) {
                let transform = transform(map.diagonals(block), block.period)?;
                let (source, input, period, pairing) =
                    (block.source, block.input, block.period, block.pairing);
                products.push(Product {
                    source,
                    input,
                    period,
                    pairing,
                    transform,
                });
            }
            if products.is_empty() {
                // A constant is zero times the input, plus the bias.
                products.push(Product {
                    source: 0,
                    input: 0,
                    period,
                    pairing: None,
                    transform: transform(BTreeMap::new(), period)?,
                });
            }
            products.sort_by_key(|product| Reverse(product.period));
            Ok(Self {
                products,
                bias: Plaintext::new(profile, &map.bias(output), basis, scale)?,
                period,
                primes: basis.len(),
            })
        };
        map.output
            .periods()
            .par_iter()
            .enumerate()
            .map(encode)
            .collect()
    }

    /// The output, in the real parts. `sources` has the ciphertexts of each source so far.
    pub fn apply(
        &self,
        evaluator: &Evaluator,
        sources: &[Vec<Ciphertext>],
    ) -> Result<Ciphertext, Error> {
        let product = |product: &Product| {
            let mut x = sources[product.source][product.input].restrict(self.primes)?;
            if let Some(pairing) = product.pairing {
                x = evaluator.add_multiple(&x, &evaluator.rotate(&x, pairing as isize)?, 0, 1)?;
            }
            product.transform.apply(evaluator, &x)
        };
        let fold = |sum: Lifted, from: usize, to: usize| {
            (to.ilog2()..from.ilog2())
                .try_fold(sum, |sum, bit| evaluator.add_rotation(&sum, 1 << bit))
        };

        let mut sum = product(&self.products[0])?;
        for [before, next] in self.products.array_windows() {
            sum = evaluator.add_lifted(&fold(sum, before.period, next.period)?, &product(next)?)?;
        }
        let last = &self.products[self.products.len() - 1];
        evaluator.add_plain(&fold(sum, last.period, self.period)?.lower(), &self.bias)
    }

    pub fn memory_bytes(&self) -> usize {
        self.bias.memory_bytes()
            + self
                .products
                .iter()
                .map(|product| product.transform.memory_bytes())
                .sum::<usize>()
    }
}
