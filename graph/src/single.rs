//! Runs a graph on one input, as a data owner does with a model's published part.

use rayon::prelude::*;

use crate::{Affine, Function, Graph};

impl Graph {
    /// The values that [`run`](Self::run) gives for one input, bit for bit, computed on this thread
    /// and with no idle lanes.
    ///
    /// # Panics
    /// If `input` is not one whole input.
    pub fn run_one(&self, input: &[f32]) -> Vec<f32> {
        assert_eq!(input.len(), self.input.len());
        let (last_uses, identity) = (self.last_uses(), Function::identity());
        let mut sources = vec![input.to_vec()];
        for (index, layer) in self.layers.iter().enumerate() {
            let mut values = evaluate(&layer.affine, &sources);
            for term in &layer.affine.terms {
                if last_uses[term.source] == index {
                    sources[term.source] = Vec::new();
                }
            }
            if layer.function != identity {
                layer.function.apply_block(&mut values);
            }
            sources.push(values);
        }
        evaluate(&self.readout, &sources)
    }

    /// [`run_one`](Self::run_one) for each of any number of stacked inputs, on all threads.
    pub fn run_each(&self, inputs: &[f32]) -> Vec<f32> {
        let inputs = inputs.par_chunks(self.input.len());
        inputs.flat_map_iter(|input| self.run_one(input)).collect()
    }
}

fn evaluate(affine: &Affine, sources: &[Vec<f32>]) -> Vec<f32> {
    let mut sums: Vec<f32> = affine.bias.iter().map(|&bias| bias as f32).collect();
    for term in &affine.terms {
        term.matrix.accumulate_one(&sources[term.source], &mut sums);
    }
    sums
}
