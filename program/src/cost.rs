//! What a program will take, before anything is encoded.

use blindsight_ckks::circuits::Powers;
use blindsight_ckks::{Basis, Error, Work};
use rayon::prelude::*;

use crate::{Activation, Map, Pairing, Program, Step};

/// A bootstrap's transforms, as encoded, and what it holds while it runs.
const BOOTSTRAP_BYTES: usize = 90 << 20;
const BOOTSTRAP_WORKING_BYTES: usize = 220 << 20;

/// The time and memory of one inference.
#[derive(Clone, Debug)]
pub struct Cost {
    /// That of each layer, and then of the readout.
    pub layers: Vec<LayerCost>,
    /// The encoded model.
    pub model_bytes: usize,
    /// What a run holds at most, beyond the model and the keys.
    pub working_bytes: usize,
}

/// The cost of one layer.
#[derive(Clone, Copy, Debug, Default)]
pub struct LayerCost {
    /// Its affine map.
    pub linear: Work,
    /// Its activation and guard.
    pub activation: Work,
    /// Its encoded weights.
    pub weight_bytes: usize,
    /// The ciphertexts that its map holds at once.
    pub(crate) temporaries: usize,
}

impl Cost {
    /// The encoded weights of all layers.
    pub fn weight_bytes(&self) -> usize {
        self.layers.iter().map(|layer| layer.weight_bytes).sum()
    }

    /// That of all layers.
    pub fn work(&self) -> Work {
        self.layers
            .iter()
            .map(|layer| layer.linear + layer.activation)
            .sum()
    }
}

impl Program {
    /// Counts operations and diagonals. It fails if the profile lacks a key that they need.
    pub fn cost(&self) -> Result<Cost, Error> {
        let step = |step: &Step| {
            Ok(LayerCost {
                activation: self.activation_work(step)?,
                ..self.map_cost([&step.map])?
            })
        };
        let mut layers: Vec<_> = self
            .steps
            .par_iter()
            .map(step)
            .collect::<Result<_, Error>>()?;
        layers.push(self.map_cost(&self.readouts)?);

        // Two inputs are in flight, each with the sources that are still to be read.
        let sizes = self.steps.iter().map(|step| step.map.output.ciphertexts());
        let sizes: Vec<_> = [self.input.ciphertexts() * self.lanes()]
            .into_iter()
            .chain(sizes)
            .collect();
        let last_uses = self.last_uses();
        let held = |(index, layer): (usize, &LayerCost)| {
            let live = (0..=index).filter(|&source| last_uses[source] >= index);
            let outputs = sizes.get(index + 1).copied().unwrap_or(1);
            2 * live.map(|source| sizes[source]).sum::<usize>() + 8 * outputs + layer.temporaries
        };
        let ciphertexts = layers.iter().enumerate().map(held).max().unwrap_or(0);
        let powers = self
            .steps
            .iter()
            .map(|step| 4 * step.activation.depth())
            .max();
        let ciphertext_bytes =
            2 * self.plain_bytes(self.profile.slots(), self.profile.fresh_basis());
        let bootstraps = usize::from(self.profile.bootstrap().is_some());
        Ok(Cost {
            model_bytes: layers.iter().map(|layer| layer.weight_bytes).sum::<usize>()
                + bootstraps * BOOTSTRAP_BYTES,
            working_bytes: (ciphertexts + powers.unwrap_or(0)) * ciphertext_bytes
                + bootstraps * BOOTSTRAP_WORKING_BYTES,
            layers,
        })
    }

    fn map_cost<'a>(&self, maps: impl IntoIterator<Item = &'a Map>) -> Result<LayerCost, Error> {
        let mut cost = LayerCost::default();
        for map in maps {
            let (basis, outputs) = (map.encoding.basis, map.output.ciphertexts());
            let (runs, mut work) = (self.runs_of(map), Work::default());
            for (block, folds) in map.folds() {
                let plan = map.plan(self.profile, block)?;
                work += plan.work();
                cost.temporaries = cost.temporaries.max(plan.temporaries());
                if let Pairing::Rotated(steps) = block.pairing {
                    work += self.profile.rotation_work(basis, steps as isize)?;
                }
                for steps in folds {
                    work += self.profile.rotation_work(basis, steps)? * outputs;
                }
                for (output, places) in block.places.iter().enumerate() {
                    cost.weight_bytes +=
                        places.len() * self.plain_bytes(block.diagonal_length(output), basis);
                }
            }
            let to_next_lane = self
                .profile
                .rotation_work(basis, -((self.profile.slots() / runs) as isize))?;
            cost.linear += work * runs + to_next_lane * (outputs * (runs - 1));
            cost.weight_bytes += outputs * self.plain_bytes(map.output.period(), basis);
        }
        Ok(cost)
    }

    fn activation_work(
        &self,
        Step {
            map, activation, ..
        }: &Step,
    ) -> Result<Work, Error> {
        let (count, degree) = (map.output.ciphertexts(), activation.degree());
        if let Some(settings) = self.profile.bootstrap() {
            return Ok(settings.work(count, degree));
        }
        let products = match activation {
            Activation::Square => 1,
            _ => 1 + Powers::products_for(degree),
        };
        // On average a product lies half way down the activation's levels.
        let level = self.profile.level_of(map.encoding.basis) - 1 - activation.depth() / 2;
        Ok(self
            .profile
            .multiplication_work(self.profile.basis_at(level))?
            * (count * products))
    }

    /// A polynomial has two words a slot for each prime.
    fn plain_bytes(&self, slots: usize, basis: Basis) -> usize {
        2 * size_of::<u32>() * slots * basis.len()
    }
}
