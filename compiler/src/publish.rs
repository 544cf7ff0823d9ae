//! The parts of a model that its owner publishes: the front of a split model, and a face detector.
//!
//! They travel inside the calibrated model, so that one file is all that a server needs.

use std::fmt;

use blindsight_graph::Graph;
use blindsight_onnx::Model;
use blindsight_shared::{FaceSpec, PublicFile};
use serde::Serialize;

use crate::{Error, Source};

/// The part of a split model that runs in the clear.
pub(crate) struct Front {
    pub graph: Graph,
    pub file: PublicFile,
    pub disclosure: Disclosure,
}

/// What a split gives away, and what it keeps.
#[derive(Clone, Debug, Serialize)]
pub struct Disclosure {
    /// The tensor at which the model is split.
    pub tensor: String,
    /// Its values, which are what gets encrypted.
    pub encrypted_values: usize,
    /// The trained values in the front.
    pub published_weights: usize,
    /// The trained values in the rest.
    pub private_weights: usize,
    /// The activation layers in the rest. With none it is affine, and easily copied.
    pub private_activations: usize,
}

impl Source {
    /// The part of `model` after `tensor`. The part before is published, and calibration data are
    /// still inputs of the whole.
    pub fn split(model: &Model, tensor: &str) -> Result<Self, Error> {
        let split = model.split(tensor)?;
        let private_weights = split.back.weight_count();
        let (back, file) = attach(&split.back, split.front.as_bytes())?;
        let mut source = Self::new(back)?;
        let disclosure = Disclosure {
            tensor: tensor.to_owned(),
            encrypted_values: source.graph.input.len(),
            published_weights: split.front.weight_count(),
            private_weights,
            private_activations: source.graph.layers.len(),
        };
        source.front = Some(Front {
            graph: split.front_graph,
            file,
            disclosure,
        });
        Ok(source)
    }

    /// What the split discloses, if the model is split.
    pub fn disclosure(&self) -> Option<&Disclosure> {
        self.front.as_ref().map(|front| &front.disclosure)
    }

    /// States that the model embeds faces, which this `detector` finds, and which match from this
    /// cosine on.
    pub fn with_faces(mut self, detector: &[u8], threshold: f64) -> Result<Self, Error> {
        let (model, detector) = attach(&self.model, detector)?;
        self.model = model;
        self.faces = Some(FaceSpec {
            detector,
            threshold,
        });
        Ok(self)
    }
}

/// One of the files that the key parameters of a calibrated model name.
pub fn published_file(calibrated_onnx: &[u8], file: PublicFile) -> Result<Vec<u8>, Error> {
    let model = Model::from_bytes(calibrated_onnx)?;
    let contents = model.attachment(&file.id());
    (contents
        .filter(|contents| file.check(contents).is_ok())
        .map(Vec::from))
    .ok_or_else(|| Error::Mismatch("it lacks a file that it publishes".to_owned()))
}

fn attach(model: &Model, contents: &[u8]) -> Result<(Model, PublicFile), Error> {
    let file = PublicFile::of(contents);
    Ok((model.with_attachment(&file.id(), contents)?, file))
}

impl fmt::Display for Disclosure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (published, private) = (self.published_weights, self.private_weights);
        let share = 100.0 * published as f64 / (published + private).max(1) as f64;
        let values = self.encrypted_values;
        writeln!(f, "Split at {:?}", self.tensor)?;
        writeln!(
            f,
            "  published        every layer before it, with {published} weights ({share:.1} % of all)"
        )?;
        writeln!(f, "  private          the rest, with {private} weights")?;
        write!(
            f,
            "  encrypted        its {values} values, so the server still learns nothing"
        )?;
        if self.private_activations == 0 {
            let queries = values + 1;
            write!(
                f,
                "\n  beware           the rest is linear: whoever may make {queries} queries can copy it"
            )?;
        }
        Ok(())
    }
}
