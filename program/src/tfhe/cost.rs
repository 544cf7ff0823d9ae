//! What a program will take.

use blindsight_ckks::Work;
use blindsight_graph::{Affine, Term};

use super::{CHECKS_PER_GUARD, Cell, Program};
use crate::LayerCost;

/// The work of one butterfly of a blind rotation, with its share of all else in a look-up.
const BUTTERFLY: f64 = 1.9 / (15 << 15) as f64;
/// That of a product of two 64-bit words.
const PRODUCT: f64 = 7e-6;
/// The crate multiplies polynomials by Karatsuba's method, down to this degree.
const SCHOOLBOOK_DEGREE: usize = 64;

impl Program {
    /// The cost of each layer and then of the readout, in the unit of work that CKKS counts in.
    pub fn layer_costs(&self) -> Vec<LayerCost> {
        let degree = self.profile.degree;
        let transforms = (self.profile.look_up.as_ref()).map_or(0, |look_up| {
            look_up.dimension * 2 * (look_up.bootstrap.digits + 1)
        });
        let look_up = Work(BUTTERFLY) * (transforms * degree * degree.ilog2() as usize);
        let products = 3usize.pow((degree / SCHOOLBOOK_DEGREE).ilog2()) * SCHOOLBOOK_DEGREE.pow(2);
        let (polynomial, runs) = (
            Work(PRODUCT) * products,
            self.graph.input.len().div_ceil(degree),
        );

        let sum = |Term { source, matrix }: &Term| match source {
            0 => polynomial * matrix.nonzeros().min(matrix.rows() * runs),
            _ => Work(PRODUCT) * degree * matrix.nonzeros(),
        };
        let cost = |affine: &Affine, activation: Work| {
            let weights = affine.terms.iter().map(|term| term.matrix.stored_weights());
            LayerCost {
                linear: affine.terms.iter().map(sum).sum(),
                activation,
                weight_bytes: weights.sum::<usize>() * size_of::<f32>(),
                temporaries: 0,
            }
        };
        let layers = self.graph.layers.iter().zip(&self.steps);
        let layers = layers.map(|(layer, step)| cost(&layer.affine, look_up * step.look_ups()));
        let extracts = polynomial * (2 * self.output_noise.len());
        layers
            .chain([cost(&self.graph.readout, extracts)])
            .collect()
    }

    /// The length of one result: the outputs, and then the guards.
    pub fn result_bytes(&self) -> usize {
        let guards = self.checks().div_ceil(CHECKS_PER_GUARD);
        (self.output_noise.len() + guards) * self.profile.extract_bytes()
    }

    /// The memory that it takes.
    pub fn memory_bytes(&self) -> usize {
        let weights: usize = self
            .layer_costs()
            .iter()
            .map(|cost| cost.weight_bytes)
            .sum();
        weights + self.activations() * size_of::<Cell>()
    }

    /// What a run holds at most: the input, the layers that are still to be read, one layer's
    /// checks, and the result.
    pub fn working_bytes(&self) -> usize {
        let last_uses = self.graph.last_uses();
        let held = |index: usize| {
            let live = (0..index).filter(|&layer| last_uses[layer + 1] >= index);
            let live: usize = live.map(|layer| self.steps[layer].cells.len()).sum();
            live + self.steps[index].look_ups()
        };
        let samples = (0..self.steps.len()).map(held).max().unwrap_or(0);
        let input = 2 * self.graph.input.len().div_ceil(self.profile.degree);
        (input + samples) * self.profile.sample_memory_bytes() + 2 * self.result_bytes()
    }
}
