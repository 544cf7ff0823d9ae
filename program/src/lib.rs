//! What the compiler emits: a network in the units and the slots in which CKKS evaluates it.
//!
//! Each layer is an affine map, whose values count periods, and then one bootstrap a ciphertext,
//! which evaluates two Fourier series of them: the activation and the range [`guard`].
//! [`Program::simulate`] does the same on clear numbers.

mod cost;
mod diagonals;
pub mod guard;
mod layout;
mod series;
mod simulate;

use blindsight_ckks::{BootstrapSettings, Profile};
use blindsight_graph::Graph;
use blindsight_shared::KeyParams;
pub use cost::Cost;
pub use diagonals::{Block, Map};
pub use layout::Layout;
pub use series::Series;
pub use simulate::Simulation;

/// Told the fraction of a long job that is done, from any thread.
pub type Progress<'a> = &'a (dyn Fn(f64) + Sync);

/// A compiled model.
#[derive(Clone, Debug)]
pub struct Program {
    /// What the data owner knows of it.
    pub key_params: KeyParams,
    /// The profile that the key parameters name. It bootstraps.
    pub profile: &'static Profile,
    /// The model, rescaled: its input is the slot values, each layer's arguments count periods and
    /// lie within `±`[`guard::EDGE`], and each layer's values lie within `±1`.
    pub graph: Graph,
    /// The slots of the input.
    pub input: Layout,
    /// One for each layer of the graph.
    pub steps: Vec<Step>,
    /// No output of a result that is not flagged exceeds this in magnitude.
    pub output_bound: f64,
}

/// How one layer is evaluated.
#[derive(Clone, Debug)]
pub struct Step {
    /// The slots of its values.
    pub layout: Layout,
    /// What stands in for its function.
    pub series: Series,
}

impl Program {
    /// The affine map of each layer and then the readout, between slots.
    pub fn maps(&self) -> Vec<Map<'_>> {
        let sources: Vec<_> = [&self.input]
            .into_iter()
            .chain(self.steps.iter().map(|step| &step.layout))
            .collect();
        let layers = self
            .graph
            .layers
            .iter()
            .zip(&self.steps)
            .map(|(layer, step)| (&layer.affine, step.layout.clone()));
        let readout = (
            &self.graph.readout,
            Layout::new(0..self.graph.readout.len(), self.profile.slots()),
        );
        layers
            .chain([readout])
            .map(|(affine, output)| Map {
                affine,
                sources: sources.clone(),
                output,
            })
            .collect()
    }

    /// The settings of its bootstraps.
    pub fn bootstrap(&self) -> &'static BootstrapSettings {
        self.profile
            .bootstrap()
            .expect("a program's profile bootstraps")
    }

    /// The deviation of the noise that is added to each output before it leaves the server.
    pub fn flooding(&self) -> f64 {
        self.key_params.output.step / 4.0
    }
}
