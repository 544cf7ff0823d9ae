//! A calibrated model, layer by layer, for people to look at.

use blindsight_ckks::Work;
use blindsight_graph::Layer;
use blindsight_program::{Compiled, LayerCost};
use blindsight_shared::KeyParams;
use serde::Serialize;

use crate::calibration::{Calibration, LayerCalibration};
use crate::{Error, judge, tfhe};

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

/// A function, and the series, polynomial or table that stands in for it on its widest channel.
#[derive(Clone, Debug, Serialize)]
pub struct Fit {
    /// The formula.
    pub function: String,
    /// Of the series or polynomial; 0 for a table.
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
    let compiled = crate::compile(&graph, &calibration)?;
    let threads = rayon::current_num_threads();
    let layers = graph.layers.iter().zip(&calibration.layers);
    let (fits, costs, bootstraps): (Vec<_>, _, _) = match &compiled {
        Compiled::Ckks(program) => {
            let fits = layers.zip(&program.steps).map(|((layer, stored), step)| {
                Fit::new(layer, stored, step.activation.degree(), |element| {
                    let units = stored.by_element(&layer.shape, &step.units).nth(element);
                    let units = units.unwrap_or(step.units[0]);
                    move |x| {
                        units
                            .value
                            .at(step.activation.at(element, units.argument.inverse_at(x)))
                    }
                })
            });
            (fits.collect(), program.cost()?.layers, program.bootstraps())
        }
        Compiled::Tfhe(program) => {
            let fits = layers.zip(&program.steps).map(|((layer, stored), step)| {
                Fit::new(layer, stored, 0, |element| {
                    step.table
                        .nearest(program.profile, &step.cells[element].window)
                })
            });
            (
                fits.collect(),
                program.layer_costs(),
                program.activations() + program.checks(),
            )
        }
    };
    let seconds = |work: Work| match &compiled {
        Compiled::Ckks(program) => work.seconds(program.profile, threads),
        Compiled::Tfhe(_) => tfhe::seconds(work, threads),
    };

    let activated =
        (graph.layers.iter().zip(fits)).map(|(layer, fit)| (&layer.name, &layer.shape, Some(fit)));
    let readout = (&graph.output.name, &graph.output.shape, None);
    let describe = |((name, shape, activation), cost): ((&String, &Vec<usize>, _), &LayerCost)| {
        LayerInspection {
            name: name.clone(),
            shape: shape.clone(),
            activation,
            linear_seconds: seconds(cost.linear),
            activation_seconds: seconds(cost.activation),
            weight_bytes: cost.weight_bytes,
        }
    };
    Ok(Inspection {
        layers: activated
            .chain([readout])
            .zip(&costs)
            .map(describe)
            .collect(),
        bootstraps,
        threads,
        key_params: calibration.key_params,
    })
}

impl Fit {
    /// `fit_of` gives what stands in for the function at one of the layer's values.
    fn new<F: Fn(f64) -> f64>(
        layer: &Layer,
        stored: &LayerCalibration,
        degree: usize,
        fit_of: impl FnOnce(usize) -> F,
    ) -> Self {
        let ranges = stored.channel_ranges();
        let by_element = || stored.by_element(&layer.shape, &ranges).enumerate();
        let by_width = |(_, a): &(_, [f64; 2]), (_, b): &(_, [f64; 2])| {
            (a[1] - a[0]).total_cmp(&(b[1] - b[0]))
        };
        let [(_, narrowest), (element, widest)] =
            [by_element().min_by(by_width), by_element().max_by(by_width)]
                .map(|found| found.unwrap_or((0, stored.range)));
        let fitted = fit_of(element);

        // Where the maths keeps the arguments out, the fit is free.
        let range = |range: [f64; 2]| range.map(|end| end.max(layer.bounds.0).min(layer.bounds.1));
        let [lower, upper] = range(widest);
        let point = |index: usize| {
            let x = lower + (upper - lower) * index as f64 / (CURVE_POINTS - 1) as f64;
            [x, layer.function.apply(x), fitted(x)]
        };
        let mut curve: Vec<_> = (0..CURVE_POINTS).map(point).collect();
        curve.retain(|point| point.iter().all(|number| number.is_finite()));
        let worst = judge::largest(curve.iter().map(|[_, exact, fitted]| fitted - exact));
        let size = judge::largest(curve.iter().map(|&[_, exact, _]| exact));
        Self {
            function: layer.function.to_string(),
            degree,
            range: [lower, upper],
            narrowest_range: range(narrowest),
            error: if size > 0.0 { worst / size } else { 0.0 },
            curve,
        }
    }
}
