//! Runs the published front of a split model on the data owner's side, native and WebAssembly alike.
//!
//! It is a crate of its own so that a client of whole models carries no ONNX importer.

use blindsight_graph::Graph;
use blindsight_onnx::Model;
use blindsight_shared::{InputError, InputSpec, KeyParams, Origin, WrongFile};

/// The front of one model, ready to run.
pub struct Front {
    graph: Graph,
    takes: InputSpec,
    gives: InputSpec,
}

/// Why a front or its input is refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The key parameters name no front.
    #[error("this model is not split, so it has no front")]
    NotSplit,
    /// The file is another than the key parameters name.
    #[error(transparent)]
    WrongFile(#[from] WrongFile),
    /// The file is no supported ONNX model.
    #[error(transparent)]
    Model(#[from] blindsight_onnx::Error),
    /// The key parameters misstate the front's input or output.
    #[error("the front's shapes are not those in the key parameters; tell the model's owner")]
    Shapes,
    /// An input is not fit for the front.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The front's output for an input cannot be encrypted.
    #[error(
        "this is too unlike the calibration data: the model's front turns it into values beyond \
         the range of the encrypted part"
    )]
    Unlike(#[doc = "What is wrong with those values."] InputError),
}

impl Front {
    /// Prepares the ONNX file of a front, if it is the one that `params` name.
    pub fn new(params: &KeyParams, file: &[u8]) -> Result<Self, Error> {
        let spec = params.published.front.as_ref().ok_or(Error::NotSplit)?;
        spec.file.check(file)?;
        let graph = Model::from_bytes(file)?.clear_graph()?;
        if graph.input.shape != spec.input.shape || graph.output.shape != params.input.shape {
            return Err(Error::Shapes);
        }
        Ok(Self {
            graph,
            takes: spec.input.clone(),
            gives: params.input.clone(),
        })
    }

    /// Checks one input or several stacked, and turns them into what is encrypted, which has the
    /// origin [`Origin::Front`].
    pub fn run(&self, inputs: &[f32], origin: Origin) -> Result<Vec<f32>, Error> {
        self.takes.check_batch(origin, inputs)?;
        let outputs = self.graph.run_each(inputs);
        (self.gives.check_batch(Origin::Front, &outputs)).map_err(Error::Unlike)?;
        Ok(outputs)
    }
}
