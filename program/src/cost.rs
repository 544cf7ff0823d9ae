//! What a program will take, before anything is encoded.

use rayon::prelude::*;

use crate::Program;

/// The sizes of a program's work.
#[derive(Clone, Debug)]
pub struct Cost {
    /// Bootstraps in one inference.
    pub bootstraps: usize,
    /// The encoded weights of each layer, and then of the readout, in bytes.
    pub weight_bytes: Vec<usize>,
}

impl Program {
    /// Counts bootstraps and diagonals.
    pub fn cost(&self) -> Cost {
        // A diagonal has two words a slot for each prime.
        let slot_bytes = 2 * size_of::<u32>() * self.profile.fresh_basis().len();
        let weight_bytes = |map: &crate::Map| {
            map.blocks()
                .iter()
                .map(|block| block.offsets.len() * block.period * slot_bytes)
                .sum()
        };
        Cost {
            bootstraps: self.bootstraps(),
            weight_bytes: self.maps().par_iter().map(weight_bytes).collect(),
        }
    }

    /// Bootstraps in one inference.
    pub fn bootstraps(&self) -> usize {
        self.steps
            .iter()
            .map(|step| step.layout.periods().len())
            .sum()
    }
}
