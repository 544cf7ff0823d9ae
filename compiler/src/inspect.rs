//! A calibrated model, layer by layer, for people to look at.

use blindsight_graph::Layer;
use blindsight_program::{LayerCost, Program, Step};
use blindsight_shared::KeyParams;
use serde::Serialize;

use crate::calibration::{Calibration, LayerCalibration};
use crate::{Error, judge, lower};

/// The points at which a fit is compared with its function: several to each ripple of any degree.
const CURVE_POINTS: usize = 361;

/// What a calibrated model will do under encryption.
#[derive(Clone, Debug, Serialize)]
pub struct Inspection {
    /// What data owners know of it.
    pub key_params: KeyParams,
    /// Bootstraps in one inference.
    pub bootstraps: usize,
    /// The threads of this machine, for which times are predicted.
    pub threads: usize,
    /// The layers in order, and then the readout.
    pub layers: Vec<LayerInspection>,
}

/// One affine map, and the activation after it.
#[derive(Clone, Debug, Serialize)]
pub struct LayerInspection {
    /// The node that it comes from.
    pub name: String,
    /// That of its values.
    pub shape: Vec<usize>,
    /// The readout has none.
    pub activation: Option<Fit>,
    /// The predicted time of the map.
    pub linear_seconds: f64,
    /// The predicted time of the activation and its guard.
    pub activation_seconds: f64,
    /// The encoded weights, in the server's memory.
    pub weight_bytes: usize,
}

/// A function, and the series or polynomial that stands in for it on its widest channel.
#[derive(Clone, Debug, Serialize)]
pub struct Fit {
    /// The formula.
    pub function: String,
    /// Of the series or polynomial.
    pub degree: usize,
    /// The arguments that are allowed for, margin included.
    pub range: [f64; 2],
    /// The same for the narrowest channel.
    pub narrowest_range: [f64; 2],
    /// The largest difference between the two on the range, as a share of the largest value.
    pub error: f64,
    /// Arguments across the range, each with the exact and the fitted value.
    #[serde(skip)]
    pub curve: Vec<[f64; 3]>,
}

/// Compiles a calibrated ONNX file, and describes the outcome.
pub fn inspect(calibrated_onnx: &[u8]) -> Result<Inspection, Error> {
    let (calibration, graph) = Calibration::with_graph(calibrated_onnx)?;
    let program = lower::lower(&graph, &calibration)?;
    let cost = program.cost()?;
    let threads = rayon::current_num_threads();

    let activated = (graph
        .layers
        .iter()
        .zip(&calibration.layers)
        .zip(&program.steps))
    .map(|((layer, stored), step)| {
        (
            &layer.name,
            &layer.shape,
            Some(Fit::new(layer, stored, step)),
        )
    });
    let readout = (&graph.output.name, &graph.output.shape, None);
    let Program { profile, .. } = program;
    let describe = |((name, shape, activation), cost): ((&String, &Vec<usize>, _), &LayerCost)| {
        LayerInspection {
            name: name.clone(),
            shape: shape.clone(),
            activation,
            linear_seconds: cost.linear.seconds(profile, threads),
            activation_seconds: cost.activation.seconds(profile, threads),
            weight_bytes: cost.weight_bytes,
        }
    };
    Ok(Inspection {
        layers: activated
            .chain([readout])
            .zip(&cost.layers)
            .map(describe)
            .collect(),
        bootstraps: program.bootstraps(),
        threads,
        key_params: program.key_params,
    })
}

impl Fit {
    fn new(layer: &Layer, stored: &LayerCalibration, step: &Step) -> Self {
        let factors = stored.channel_factors();
        let by_element = || stored.by_element(&layer.shape, &factors);
        let [least, most] =
            [f64::min, f64::max].map(|pick| by_element().reduce(pick).unwrap_or(1.0));
        let element = by_element().position(|factor| factor == most).unwrap_or(0);
        let units = stored.by_element(&layer.shape, &step.units).nth(element);
        let units = units.unwrap_or(step.units[0]);

        // Where the maths keeps the arguments out, the fit is free.
        let range = |factor: f64| {
            (stored.range).map(|end| (factor * end).max(layer.bounds.0).min(layer.bounds.1))
        };
        let [lower, upper] = range(most);
        let point = |index: usize| {
            let x = lower + (upper - lower) * index as f64 / (CURVE_POINTS - 1) as f64;
            let fitted = step.activation.at(element, units.argument.inverse_at(x));
            [x, layer.function.apply(x), units.value.at(fitted)]
        };
        let mut curve: Vec<_> = (0..CURVE_POINTS).map(point).collect();
        curve.retain(|point| point.iter().all(|number| number.is_finite()));
        let worst = judge::largest(curve.iter().map(|[_, exact, fitted]| fitted - exact));
        let size = judge::largest(curve.iter().map(|&[_, exact, _]| exact));
        Self {
            function: layer.function.to_string(),
            degree: step.activation.degree(),
            range: [lower, upper],
            narrowest_range: range(least),
            error: if size > 0.0 { worst / size } else { 0.0 },
            curve,
        }
    }
}
