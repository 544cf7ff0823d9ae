//! Runs a graph on clear numbers, [`LANES`] inputs side by side.

use std::array;

use aligned_vec::{AVec, CACHELINE_ALIGN};
use rayon::prelude::*;

use crate::{Affine, Graph};

/// The number of inputs evaluated together. A block is laid out `[element * LANES + lane]`.
pub const LANES: usize = 16;

/// One element of each input.
pub(crate) type Lanes = [f32; LANES];

/// Aligned, so that no element straddles two cache lines.
type Block = AVec<Lanes>;

/// The results for several inputs, each stacked row-major.
#[derive(Clone, Debug, PartialEq)]
pub struct Outputs {
    /// The values of [`Graph::readout`].
    pub values: Vec<f32>,
    /// The values of [`Graph::scores`].
    pub scores: Option<Vec<f32>>,
}

impl Graph {
    /// Evaluates any number of stacked inputs with the exact functions, on all threads.
    ///
    /// # Panics
    /// If `inputs` is not a whole number of inputs.
    pub fn run(&self, inputs: &[f32]) -> Outputs {
        let activate =
            |index: usize, block: &mut [f32]| self.layers[index].function.apply_block(block);
        let batches: Vec<Outputs> = (inputs.par_chunks(LANES * self.input.len()))
            .map(|batch| self.run_with(batch, activate))
            .collect();
        let values = batches.iter().flat_map(|batch| &batch.values);
        let scores = batches.iter().flat_map(|batch| &batch.scores).flatten();
        Outputs {
            values: values.copied().collect(),
            scores: self.scores.as_ref().map(|_| scores.copied().collect()),
        }
    }

    /// Evaluates 1 to [`LANES`] stacked inputs on this thread. `activate(layer index, block)` must
    /// turn that layer's affine values into its outputs. Spare lanes repeat the last input, so
    /// they hold no value that the real lanes lack.
    ///
    /// # Panics
    /// If `inputs` is not 1 to [`LANES`] whole inputs.
    pub fn run_with(&self, inputs: &[f32], mut activate: impl FnMut(usize, &mut [f32])) -> Outputs {
        let len = self.input.len();
        let count = inputs.len() / len;
        assert!((1..=LANES).contains(&count) && inputs.len() == count * len);
        let interleave =
            |element| array::from_fn(|lane| inputs[lane.min(count - 1) * len + element]);
        let mut blocks = vec![Block::from_iter(CACHELINE_ALIGN, (0..len).map(interleave))];

        let last_uses = self.last_uses();
        for (index, layer) in self.layers.iter().enumerate() {
            let mut block = evaluate(&layer.affine, &blocks);
            for term in &layer.affine.terms {
                if last_uses[term.source] == index {
                    blocks[term.source] = Block::new(CACHELINE_ALIGN);
                }
            }
            activate(index, block.as_flattened_mut());
            blocks.push(block);
        }

        let stacked = |affine: &Affine| {
            let block = evaluate(affine, &blocks);
            let lane = |lane| block.iter().map(move |element: &Lanes| element[lane]);
            (0..count).flat_map(lane).collect()
        };
        Outputs {
            values: stacked(&self.readout),
            scores: self.scores.as_ref().map(stacked),
        }
    }
}

fn evaluate(affine: &Affine, sources: &[Block]) -> Block {
    let bias = affine.bias.iter().map(|&bias| [bias as f32; LANES]);
    let mut block = Block::from_iter(CACHELINE_ALIGN, bias);
    for term in &affine.terms {
        term.matrix.accumulate(&sources[term.source], &mut block);
    }
    block
}
