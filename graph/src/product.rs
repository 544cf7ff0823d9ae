//! Balancing the factors of products.
//!
//! A product is `ab = ((a + b)² − (a − b)²) / 4`, and the error of a square follows its size. With
//! `a` near 100 and `b` near 0.01, as in a normalisation, that error would swamp the product. So the
//! factors become `2^k·a` and `2^-k·b`, for the `k` that makes them alike.

use crate::{Affine, Error, Graph, LANES, Matrix};

impl Graph {
    /// For each layer, the `k` that balances its factors on the stacked `inputs`; 0 if it is no
    /// product.
    pub fn product_balances(&self, inputs: &[f32]) -> Result<Vec<i8>, Error> {
        if !self.layers.iter().any(|layer| layer.is_product) {
            return Ok(vec![0; self.layers.len()]);
        }
        // In this copy a product's arguments are its factors, so rounding loses neither.
        let mut apart = self.clone();
        for layer in apart.layers.iter_mut().filter(|layer| layer.is_product) {
            layer.affine = factors(&layer.affine)?;
        }
        let mut peaks = vec![[0f32; 2]; self.layers.len()];
        for batch in inputs.chunks(LANES * self.input.len()) {
            apart.run_with(batch, |index, block| {
                if !self.layers[index].is_product {
                    return self.layers[index].function.apply_block(block);
                }
                let [peak_a, peak_b] = &mut peaks[index];
                let (first, second) = block.split_at_mut(block.len() / 2);
                for (a, b) in first.iter_mut().zip(second) {
                    (*peak_a, *peak_b) = (peak_a.max(a.abs()), peak_b.max(b.abs()));
                    (*a, *b) = (4.0 * *a * *b, 0.0);
                }
            });
        }
        let balance = |[a, b]: [f32; 2]| match b / a {
            ratio if ratio.is_normal() => (ratio.log2() / 2.0).round() as i8,
            _ => 0,
        };
        Ok(peaks.into_iter().map(balance).collect())
    }

    /// Applies [`product_balances`](Self::product_balances), which changes no product.
    pub fn balance_products(&mut self, balances: &[i8]) -> Result<(), Error> {
        for (layer, &balance) in self.layers.iter_mut().zip(balances) {
            if layer.is_product && balance != 0 {
                let gain = 2f64.powi(balance.into());
                let mix = [[gain, gain.recip()], [gain, -gain.recip()]];
                layer.affine = mixed(&factors(&layer.affine)?, mix)?;
                // Neither factor exceeds the larger of their sum and their difference.
                let reach = layer.bounds.1.max(-layer.bounds.0) * (gain + gain.recip());
                layer.bounds = (-reach, reach);
            }
        }
        Ok(())
    }
}

/// `[a; b]` from `[a + b; a − b]`.
fn factors(arguments: &Affine) -> Result<Affine, Error> {
    mixed(arguments, [[0.5, 0.5], [0.5, -0.5]])
}

/// Combines the two halves of `affine`, by each row of `mix` in turn.
fn mixed(affine: &Affine, mix: [[f64; 2]; 2]) -> Result<Affine, Error> {
    let half = affine.len() / 2;
    let rows =
        |[first, second]: [f64; 2]| (0..half).map(move |at| [(at, first), (half + at, second)]);
    affine.mapped(&Matrix::from_rows(
        affine.len(),
        mix.into_iter().flat_map(rows),
    )?)
}
