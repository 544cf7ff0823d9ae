//! What the compiler emits: a network in the units and the slots in which CKKS evaluates it.
//!
//! Each layer is an affine [`Map`] and an [`Activation`], which also feeds the range [`guard`].
//! Either every activation is a bootstrap, or the program is *levelled* and none is.
//! [`Program::simulate`] does the same on clear numbers. [`tfhe`] has the other scheme's program.

mod activation;
mod batches;
mod compiled;
mod cost;
pub mod guard;
mod lanes;
mod layout;
mod map;
mod simulate;
pub mod tfhe;
mod units;

pub use activation::{Activation, Chebyshev, Periodic, Series};
pub use batches::Simulation;
use blindsight_ckks::Profile;
use blindsight_graph::Graph;
use blindsight_shared::KeyParams;
pub use compiled::{Compiled, Footprint};
pub use cost::{Cost, LayerCost};
pub use lanes::Sharing;
pub use layout::Layout;
pub use map::{Block, Encoding, Map, Pairing, Source};
pub use units::{Line, Units};

/// Told the fraction of a long job that is done, from any thread.
pub type Progress<'a> = &'a (dyn Fn(f64) + Sync);

/// A compiled model.
#[derive(Clone, Debug)]
pub struct Program {
    /// What the data owner knows of it.
    pub key_params: KeyParams,
    /// The profile that the key parameters name.
    pub profile: &'static Profile,
    /// The model, rescaled: its input is the slot values, each layer's arguments are those of its
    /// activation, and each layer's values lie within `±1` while those are in range. Where a
    /// layer has several series, its function is that of the first.
    pub graph: Graph,
    /// The slots of the input.
    pub input: Layout,
    /// One for each layer of the graph.
    pub steps: Vec<Step>,
    /// The outputs that fill whole ciphertexts, and then the rest.
    pub readouts: Vec<Map>,
}

/// How one layer is evaluated.
#[derive(Clone, Debug)]
pub struct Step {
    /// Gives its arguments.
    pub map: Map,
    /// Gives its values, at the profile's scale.
    pub activation: Activation,
    /// Of each channel, or of all: those in which the activation equals the model's function.
    pub units: Vec<Units>,
}

impl Program {
    /// The map of each layer, and then the readouts.
    pub fn maps(&self) -> impl Iterator<Item = &Map> {
        self.steps
            .iter()
            .map(|step| &step.map)
            .chain(&self.readouts)
    }

    /// The ciphertexts of all layers, each of which is activated once.
    pub fn ciphertexts(&self) -> usize {
        self.steps
            .iter()
            .map(|step| step.map.output.ciphertexts())
            .sum()
    }

    /// Bootstraps in one inference.
    pub fn bootstraps(&self) -> usize {
        self.profile.bootstrap().map_or(0, |_| self.ciphertexts())
    }

    /// For each source, the index among [`Self::maps`] of the last that reads it.
    pub fn last_uses(&self) -> Vec<usize> {
        let mut last_uses = vec![0; self.steps.len() + 1];
        for (index, map) in self.maps().enumerate() {
            map.blocks
                .iter()
                .for_each(|block| last_uses[block.source] = index);
        }
        last_uses
    }

    /// The deviation of the noise that is added to each output before it leaves the server.
    pub fn flooding(&self) -> f64 {
        self.key_params.output.step / 4.0
    }
}
