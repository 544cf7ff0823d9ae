//! What calibration decided, as it is stored in the model's metadata.

use blindsight_graph::{Graph, Layer};
use blindsight_onnx::Model;
use blindsight_program::guard;
use blindsight_shared::{KeyParams, ModelId};
use serde::{Deserialize, Serialize};

use crate::Error;

const METADATA_KEY: &str = "blindsight";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Calibration {
    pub format: u32,
    pub key_params: KeyParams,
    pub layers: Vec<LayerCalibration>,
}

/// The arguments of channel `c` lie within `range` times `factors[c]`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct LayerCalibration {
    pub name: String,
    pub degree: usize,
    pub range: [f64; 2],
    pub channel_axis: usize,
    /// Empty if all are 1. Only a function that commutes with scaling has others.
    pub factors: Vec<f32>,
}

impl Calibration {
    pub const FORMAT: u32 = 1;

    pub fn read(model: &Model) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }

        let json = model.metadata(METADATA_KEY).ok_or(Error::NotCalibrated)?;
        let mismatch = |error: serde_json::Error| Error::Mismatch(error.to_string());
        let Versioned { format } = serde_json::from_str(json).map_err(mismatch)?;
        if format > Self::FORMAT {
            return Err(Error::NewerFormat(format));
        }
        let calibration: Self = serde_json::from_str(json).map_err(mismatch)?;
        calibration.key_params.validate()?;
        Ok(calibration)
    }

    /// Names the model by a hash of its weights and of this calibration, and returns its file.
    pub fn seal(&mut self, model: &Model) -> Vec<u8> {
        let write = |calibration: &Self| {
            model.with_metadata(
                METADATA_KEY,
                &serde_json::to_string(calibration).expect("it is plain data"),
            )
        };
        self.key_params.model_id = ModelId::default();
        let hash = blake3::hash(&write(self));
        self.key_params.model_id = ModelId(std::array::from_fn(|index| hash.as_bytes()[index]));
        write(self)
    }

    /// Checks all that lowering relies on: the file may have been edited.
    pub fn check(&self, graph: &Graph, slots: usize, max_degree: usize) -> Result<(), Error> {
        let require = |holds: bool, what: &str| {
            if holds {
                Ok(())
            } else {
                Err(Error::Mismatch(what.to_owned()))
            }
        };
        let (input, output) = (&self.key_params.input, &self.key_params.output);
        require(
            input.shape == graph.input.shape && output.shape == graph.output.shape,
            "its shapes differ",
        )?;
        require(
            input.slots.is_multiple_of(slots)
                || input.slots < slots && input.slots.is_power_of_two(),
            "its input layout is invalid",
        )?;
        require(
            self.layers.len() == graph.layers.len(),
            "its number of activations differs",
        )?;
        for (stored, layer) in self.layers.iter().zip(&graph.layers) {
            let fits = stored.fits(layer) && (guard::DEGREE..=max_degree).contains(&stored.degree);
            require(fits, &format!("its entry for {:?} is invalid", layer.name))?;
        }
        Ok(())
    }
}

impl LayerCalibration {
    fn fits(&self, layer: &Layer) -> bool {
        let [lower, upper] = self.range;
        let by_channel = layer.function.is_homogeneous()
            && layer.shape.get(self.channel_axis) == Some(&self.factors.len());
        self.name == layer.name
            && lower < upper
            && (upper - lower).is_normal()
            && (self.factors.is_empty() || by_channel)
            && self
                .factors
                .iter()
                .all(|&factor| factor.is_normal() && factor > 0.0)
    }

    /// The factor of each of the layer's values.
    pub fn factors(&self, shape: &[usize]) -> Vec<f64> {
        let factor = |channel: usize| {
            self.factors
                .get(channel)
                .map_or(1.0, |&factor| factor.into())
        };
        crate::layouts::channels(shape, self.channel_axis)
            .map(factor)
            .collect()
    }
}
