//! Choosing a plan for a model from its calibration data.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use blindsight_ckks::Profile;
use blindsight_graph::Graph;
use blindsight_onnx::Model;
use blindsight_program::{Cost, Program};
use blindsight_shared::{KeyParams, ModelId, Picture};

use crate::calibration::Calibration;
use crate::judge::{self, ERROR_LIMIT};
use crate::lower::{input_layout, lower};
use crate::ranges::Extremes;
use crate::{Accuracy, Error, Progress, Report, interface, layouts};

/// The fewest calibration inputs that are accepted.
pub const MIN_INPUTS: usize = 32;
/// A quarter of the inputs, but at most this many, judge the plans.
const MAX_HELD_OUT: usize = 256;
const MAX_WEIGHT_BYTES: u64 = 16 << 30;
const PROFILE: &str = "ckks-n15-boot-v1";

/// A way to evaluate the activations.
#[derive(Clone, Copy)]
struct Plan {
    degree: usize,
    /// The least range of a channel, as a share of its layer's.
    floor: f64,
}

/// From the cheapest and most tolerant of odd inputs to the most precise. The degrees are the
/// highest that fit five and six primes without extra products.
const PLANS: [Plan; 3] = [
    Plan {
        degree: 28,
        floor: 1.0 / 3.0,
    },
    Plan {
        degree: 60,
        floor: 1.0 / 3.0,
    },
    Plan {
        degree: 60,
        floor: 0.1,
    },
];

/// An ONNX model whose operators are all supported.
pub struct Source {
    model: Model,
    graph: Graph,
}

/// What the model owner states about a model.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How pixels become its input. Without it, pictures are refused.
    pub picture: Option<Picture>,
    /// The names of its outputs. If there are none, those in the model are used.
    pub labels: Vec<String>,
    /// The names of its input values, by which a table's columns are found; or none.
    pub columns: Vec<String>,
}

/// The outcome of calibration.
pub struct Calibrated {
    /// The model, with the calibration in its metadata.
    pub onnx: Vec<u8>,
    /// What data owners need.
    pub key_params: KeyParams,
    /// What the model owner should know.
    pub report: Report,
}

impl Source {
    /// Reads a model, and any external data beside it.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::new(Model::open(path)?)
    }

    /// Reads a model that has no external data.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Self::new(Model::from_bytes(bytes)?)
    }

    fn new(model: Model) -> Result<Self, Error> {
        Ok(Self {
            graph: model.graph()?,
            model,
        })
    }

    /// The shape of one input.
    pub fn input_shape(&self) -> &[usize] {
        &self.graph.input.shape
    }

    /// The clear model's outputs for stacked inputs.
    pub fn run(&self, inputs: &[f32]) -> Vec<f32> {
        self.graph.run(inputs).values
    }

    /// Takes the cheapest plan that is ample, or else the most precise if that is acceptable. Plans
    /// are judged on the last inputs, with ranges from the others; the stored ranges cover all.
    pub fn calibrate(
        &self,
        inputs: &[f32],
        options: Options,
        progress: Progress,
    ) -> Result<Calibrated, Error> {
        let graph = &self.graph;
        let count = self.count(inputs)?;
        let held_count = (count / 4).min(MAX_HELD_OUT);
        let (seen, held_out) = inputs.split_at((count - held_count) * graph.input.len());
        let clear = graph.run(held_out);
        if !clear.values.iter().all(|value| value.is_finite()) {
            return Err(Error::NotFinite(graph.output.name.clone()));
        }
        let key_params = self.key_params(inputs, &clear.values, options)?;

        let done = AtomicUsize::new(0);
        let tick = |more| {
            progress(
                (done.fetch_add(more, Ordering::Relaxed) + more) as f64
                    / (count + PLANS.len() * held_count) as f64,
            )
        };
        let slots = Profile::named(PROFILE)?.slots();
        let grids = layouts::choose(graph, input_layout(&key_params.input, slots), slots);
        let channel_axes: Vec<_> = grids.iter().map(|(grid, _)| grid.channel_axis).collect();
        let partial = Extremes::observe(graph, &channel_axes, seen, 0, &tick)?;
        let whole = Extremes::observe(graph, &channel_axes, held_out, count - held_count, &tick)?
            .merge(&partial);

        let calibration = |extremes: &Extremes, plan: Plan| {
            let (layers, margin) = extremes.ranges(graph, plan.floor, plan.degree);
            (
                Calibration {
                    format: Calibration::FORMAT,
                    key_params: key_params.clone(),
                    layers,
                },
                margin,
            )
        };
        let mut trials = Vec::new();
        for plan in PLANS {
            let program = lower(graph, &calibration(&partial, plan).0)?;
            let accuracy = Accuracy::new(
                &graph.output.shape,
                &clear,
                &program.simulate(held_out, &|_| ()),
            );
            tick(held_count);
            if accuracy.is_ample() {
                trials = vec![(plan, accuracy)];
                break;
            }
            trials.push((plan, accuracy));
        }
        let (plan, accuracy) = choose(trials);

        let (mut calibration, margin) = calibration(&whole, plan);
        let program = lower(graph, &calibration)?;
        if accuracy.relative_error() > ERROR_LIMIT {
            let node = judge::least_precise_layer(&program, held_out).to_owned();
            return Err(Error::Inaccurate {
                error: accuracy.relative_error(),
                limit: ERROR_LIMIT,
                node,
            });
        }
        let report = Report::new(&program, &affordable_cost(&program)?, margin, accuracy);
        let onnx = calibration.seal(&self.model);
        progress(1.0);
        Ok(Calibrated {
            onnx,
            key_params: calibration.key_params,
            report,
        })
    }

    fn count(&self, inputs: &[f32]) -> Result<usize, Error> {
        let len = self.graph.input.len();
        if !inputs.len().is_multiple_of(len) {
            return Err(Error::InputLength {
                found: inputs.len(),
                expected: len,
            });
        }
        if let Some(at) = inputs.iter().position(|value| !value.is_finite()) {
            return Err(Error::InputNotFinite(at / len));
        }
        Some(inputs.len() / len)
            .filter(|&count| count >= MIN_INPUTS)
            .ok_or(Error::TooFewInputs(inputs.len() / len))
    }

    fn key_params(
        &self,
        inputs: &[f32],
        outputs: &[f32],
        options: Options,
    ) -> Result<KeyParams, Error> {
        let own_labels = || {
            Some(self.model.class_labels()).filter(|labels| labels.len() == self.graph.output.len())
        };
        let labels = Some(options.labels)
            .filter(|labels| !labels.is_empty())
            .or_else(own_labels)
            .unwrap_or_default();
        let key_params = KeyParams {
            format: KeyParams::FORMAT,
            profile: PROFILE.to_owned(),
            model_id: ModelId::default(),
            input: interface::input_spec(
                self.input_shape(),
                inputs,
                options.picture,
                options.columns,
                Profile::named(PROFILE)?.slots(),
            )?,
            output: interface::output_spec(
                &self.graph,
                judge::largest(outputs.iter().map(|&value| value.into())),
                labels,
            ),
        };
        key_params.validate()?;
        Ok(key_params)
    }
}

/// The first acceptable plan that is about as precise as any, or else the most precise.
fn choose(mut trials: Vec<(Plan, Accuracy)>) -> (Plan, Accuracy) {
    let least = trials
        .iter()
        .map(|(_, accuracy)| accuracy.rms_error)
        .fold(f64::INFINITY, f64::min);
    let serves = |accuracy: &Accuracy| {
        accuracy.relative_error() <= ERROR_LIMIT && accuracy.rms_error <= 1.25 * least
    };
    let first = trials.iter().position(|(_, accuracy)| serves(accuracy));
    let nearest = (0..trials.len()).min_by(|&a, &b| {
        trials[a]
            .1
            .relative_error()
            .total_cmp(&trials[b].1.relative_error())
    });
    trials.swap_remove(first.or(nearest).expect("a plan was tried"))
}

fn affordable_cost(program: &Program) -> Result<Cost, Error> {
    let cost = program.cost();
    let bytes = cost.weight_bytes.iter().map(|&bytes| bytes as u64).sum();
    if bytes <= MAX_WEIGHT_BYTES {
        return Ok(cost);
    }
    let names = program
        .graph
        .layers
        .iter()
        .map(|layer| &layer.name)
        .chain([&program.graph.output.name]);
    let node = names
        .zip(&cost.weight_bytes)
        .max_by_key(|&(_, bytes)| bytes)
        .map(|(name, _)| name.clone());
    Err(Error::TooLarge {
        bytes,
        limit: MAX_WEIGHT_BYTES,
        node: node.unwrap_or_default(),
    })
}
