//! What calibration decided, as it is stored in the model's metadata.

use std::collections::BTreeSet;

use blindsight_ckks::Profile;
use blindsight_graph::{Graph, Layer};
use blindsight_onnx::Model;
use blindsight_program::guard;
use blindsight_shared::{KeyParams, ModelId, versioned};
use serde::{Deserialize, Serialize};

use crate::atoms::{Atom, MAX_ATOMS};
use crate::plan::POLYNOMIAL_DEGREES;
use crate::rewrite::Rewrites;
use crate::{Error, layouts};

const METADATA_KEY: &str = "blindsight";
/// The most series of one layer.
const MAX_SERIES: usize = 32;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Calibration {
    pub format: u32,
    pub key_params: KeyParams,
    /// What is done to the graph first.
    pub rewrites: Rewrites,
    pub layers: Vec<LayerCalibration>,
}

/// The arguments of channel `c` lie within `range` times `factors[c]`, plus `centres[c]`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct LayerCalibration {
    pub name: String,
    pub degree: usize,
    pub range: [f64; 2],
    pub channel_axis: usize,
    /// Empty if all are 1. Unless the function commutes with scaling, each needs a series of its own.
    pub factors: Vec<f32>,
    /// Empty if all are 0, as they are under CKKS.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub centres: Vec<f32>,
    pub atoms: Vec<Atom>,
    /// Under TFHE, the arguments that lay exactly on a jump, in ascending order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ties: Vec<f32>,
}

impl Calibration {
    pub const FORMAT: u32 = 1;

    pub fn read(model: &Model) -> Result<Self, Error> {
        let json = model.metadata(METADATA_KEY).ok_or(Error::NotCalibrated)?;
        let calibration: Self =
            versioned::from_json(json.as_bytes(), Self::FORMAT).map_err(|error| match error {
                versioned::Error::Malformed(error) => Error::Mismatch(error.to_string()),
                versioned::Error::Newer(format) => Error::NewerFormat(format),
            })?;
        calibration.key_params.validate()?;
        Ok(calibration)
    }

    /// The calibration in a file, and the graph that it is of.
    pub fn with_graph(calibrated_onnx: &[u8]) -> Result<(Self, Graph), Error> {
        let model = Model::from_bytes(calibrated_onnx)?;
        let calibration = Self::read(&model)?;
        let graph = calibration.rewrites.apply(model.graph()?)?;
        Ok((calibration, graph))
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

    /// Checks all that lowering relies on under either scheme: the file may have been edited.
    pub fn check_graph(&self, graph: &Graph) -> Result<(), Error> {
        let (input, output) = (&self.key_params.input, &self.key_params.output);
        require(
            input.shape == graph.input.shape && output.shape == graph.output.shape,
            "its shapes differ",
        )?;
        require(
            self.layers.len() == graph.layers.len(),
            "its number of activations differs",
        )?;
        self.check_layers(graph, LayerCalibration::fits)
    }

    /// [`Self::check_graph`], and what CKKS relies on besides.
    pub fn check(&self, graph: &Graph, profile: &Profile) -> Result<(), Error> {
        self.check_graph(graph)?;
        let (input, slots) = (&self.key_params.input, profile.slots());
        require(
            input.slots.is_multiple_of(slots)
                || input.slots < slots && input.slots.is_power_of_two(),
            "its input layout is invalid",
        )?;
        self.check_layers(graph, |stored, layer| stored.suits(layer, profile))
    }

    fn check_layers(
        &self,
        graph: &Graph,
        holds: impl Fn(&LayerCalibration, &Layer) -> bool,
    ) -> Result<(), Error> {
        let check = |(stored, layer): (_, &Layer)| {
            require(
                holds(stored, layer),
                &format!("its entry for {:?} is invalid", layer.name),
            )
        };
        self.layers.iter().zip(&graph.layers).try_for_each(check)
    }
}

fn require(holds: bool, what: &str) -> Result<(), Error> {
    holds
        .then_some(())
        .ok_or_else(|| Error::Mismatch(what.to_owned()))
}

impl LayerCalibration {
    fn fits(&self, layer: &Layer) -> bool {
        let [lower, upper] = self.range;
        self.name == layer.name
            && lower < upper
            && (upper - lower).is_normal()
            && (self.factors.is_empty()
                || layer.shape.get(self.channel_axis) == Some(&self.factors.len()))
            && self
                .factors
                .iter()
                .all(|&factor| factor.is_normal() && factor > 0.0)
            && (self.centres.is_empty() || self.centres.len() == self.factors.len())
            && self.centres.iter().all(|centre| centre.is_finite())
            && self.ties.is_sorted()
    }

    fn suits(&self, layer: &Layer, profile: &Profile) -> bool {
        let (degrees, most_series) = match profile.bootstrap() {
            Some(settings) => (guard::periodic::DEGREE..=settings.max_degree(), MAX_SERIES),
            None => (1..=POLYNOMIAL_DEGREES[POLYNOMIAL_DEGREES.len() - 1], 0),
        };
        let distinct: BTreeSet<_> = self.factors.iter().map(|factor| factor.to_bits()).collect();
        degrees.contains(&self.degree)
            && self.centres.is_empty()
            && (layer.function.is_homogeneous() || distinct.len() <= most_series)
            && self.atoms.len() <= MAX_ATOMS
    }

    /// The factor of each channel, or one for all.
    pub fn channel_factors(&self) -> Vec<f64> {
        match &self.factors[..] {
            [] => vec![1.0],
            factors => factors.iter().map(|&factor| factor.into()).collect(),
        }
    }

    /// The range of each channel, or one for all.
    pub fn channel_ranges(&self) -> Vec<[f64; 2]> {
        let centres = self.centres.iter().copied().chain(std::iter::repeat(0.0));
        let range =
            |(factor, centre): (f64, f32)| self.range.map(|end| factor * end + f64::from(centre));
        self.channel_factors()
            .into_iter()
            .zip(centres)
            .map(range)
            .collect()
    }

    /// For each of a layer's values, the item of its channel, or else the only one.
    pub fn by_element<'a, T: Copy>(
        &self,
        shape: &[usize],
        items: &'a [T],
    ) -> impl Iterator<Item = T> + use<'a, T> {
        layouts::channels(shape, self.channel_axis)
            .map(|channel| items[channel.min(items.len() - 1)])
    }
}
