//! From a graph and its calibration to a program: every scaling folded into the affine maps, a
//! series for each function, and slots for each tensor.

use blindsight_ckks::Profile;
use blindsight_graph::{Affine, Function, Graph, Interval, Layer, Matrix, Term};
use blindsight_program::guard::{self, EDGE};
use blindsight_program::{Layout, Program, Step};
use blindsight_shared::{INPUT_REACH, InputSpec};
use rayon::prelude::*;

use crate::calibration::{Calibration, LayerCalibration};
use crate::layouts::{self, Grid};
use crate::{Error, fit};

/// How far noise and earlier fits can push an argument past a bound that exact values keep, in
/// periods. The fit covers this much more, and is free beyond.
const BOUND_SLACK: f64 = 0.01;
/// What noise and the fit can add to a value, whose exact size is at most 1.
const VALUE_SLACK: f64 = 0.05;
/// A layer with at most this many values, or this many for each channel, gets the guard's ladder.
const NARROW_LAYER: usize = 1024;
const NARROW_CHANNEL: usize = 8;

/// How a source's values follow from what its slots hold: `offset + scale·slot`.
struct Units {
    offsets: Vec<f64>,
    /// Diagonal.
    scales: Matrix,
    /// Holds the slots, unless the guard is raised.
    bounds: Interval,
}

impl Units {
    fn new(
        offsets: Vec<f64>,
        scales: impl IntoIterator<Item = f64>,
        bounds: Interval,
    ) -> Result<Self, Error> {
        let scales = Affine::source(0, offsets.len())
            .scaled(scales)?
            .terms
            .pop()
            .map(|term| term.matrix);
        Ok(Self {
            offsets,
            scales: scales.ok_or_else(|| Error::Mismatch("a range is too narrow".to_owned()))?,
            bounds,
        })
    }

    fn of_input(spec: &InputSpec) -> Result<Self, Error> {
        let ranges =
            || (0..spec.value_count()).map(|element| spec.ranges[spec.channel_of(element)]);
        let offsets = ranges()
            .map(|[lower, upper]| (lower + upper) / 2.0)
            .collect();
        Self::new(
            offsets,
            ranges().map(|[lower, upper]| (upper - lower) / 2.0),
            (-INPUT_REACH, INPUT_REACH),
        )
    }
}

/// A layer's function from periods to values within `±1`.
struct Activation {
    function: Function,
    bounds: Interval,
    samples: Vec<(f64, f64)>,
    units: Units,
    /// An argument is `factor·(centre + period·m)`.
    factors: Vec<f64>,
    centre: f64,
    period: f64,
}

impl Activation {
    fn new(layer: &Layer, calibration: &LayerCalibration) -> Result<Self, Error> {
        let [lower, upper] = calibration.range;
        let (centre, period) = ((lower + upper) / 2.0, (upper - lower) / (2.0 * EDGE));
        let factors = calibration.factors(&layer.shape);
        // Channels that are scaled apart share no bound but zero.
        let periods = |bound: f64, otherwise| {
            if calibration.factors.is_empty() || bound == 0.0 {
                (bound - centre) / period
            } else {
                otherwise
            }
        };
        let bounds = (
            periods(layer.bounds.0, f64::NEG_INFINITY),
            periods(layer.bounds.1, f64::INFINITY),
        );
        let domain = (
            (bounds.0 - BOUND_SLACK).clamp(-EDGE, EDGE),
            (bounds.1 + BOUND_SLACK).clamp(-EDGE, EDGE),
        );

        let unscaled = (Function::identity() * period + centre).then(layer.function.clone());
        let mut samples = fit::sample(|m| unscaled.apply(m), domain);
        let values = samples.iter().map(|&(_, value)| (value, value));
        let (least, most) = values
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            .ok_or_else(|| Error::NotFinite(layer.name.clone()))?;
        // Zero stays zero where it can: most values are near it, and small values make less noise.
        let offset = 0f64.clamp(least, most);
        let scale = Some((most - offset).max(offset - least))
            .filter(|&scale| (scale as f32).is_normal())
            .unwrap_or(1.0);
        samples
            .iter_mut()
            .for_each(|(_, value)| *value = (*value - offset) / scale);

        let reach = (
            (least - offset) / scale - VALUE_SLACK,
            (most - offset) / scale + VALUE_SLACK,
        );
        let units = Units::new(
            factors.iter().map(|factor| factor * offset).collect(),
            factors.iter().map(|factor| factor * scale),
            reach,
        )?;
        Ok(Self {
            function: (unscaled - offset) / scale,
            bounds,
            samples,
            units,
            factors,
            centre,
            period,
        })
    }
}

/// The grid and the slots of the input.
pub(crate) fn input_layout(spec: &InputSpec, capacity: usize) -> (Grid, Layout) {
    let layout = Layout::new(
        (0..spec.value_count()).map(|element| spec.slot_of(element)),
        capacity,
    );
    (
        Grid::compact(&spec.shape, spec.channel_axis),
        layout.padded_to(spec.slots),
    )
}

pub(crate) fn lower(graph: &Graph, calibration: &Calibration) -> Result<Program, Error> {
    let key_params = calibration.key_params.clone();
    let profile = Profile::named(&key_params.profile)?;
    let settings = profile
        .bootstrap()
        .ok_or_else(|| Error::Mismatch("its profile cannot bootstrap".to_owned()))?;
    calibration.check(graph, profile.slots(), settings.max_degree())?;

    let activations = graph
        .layers
        .par_iter()
        .zip(&calibration.layers)
        .map(|(layer, calibration)| Activation::new(layer, calibration));
    let activations = activations.collect::<Result<Vec<_>, _>>()?;
    let input_units = Units::of_input(&key_params.input)?;
    let units: Vec<_> = [&input_units]
        .into_iter()
        .chain(activations.iter().map(|activation| &activation.units))
        .collect();
    let bounds: Vec<_> = units.iter().map(|units| units.bounds).collect();
    let magnitude = |affine: &Affine| {
        let (lower, upper) = affine.bounds(&bounds);
        upper.max(-lower)
    };

    let (input_grid, input) = input_layout(&key_params.input, profile.slots());
    let layouts = layouts::choose(graph, (input_grid, input.clone()), profile.slots());
    let lower_layer = |(index, (grid, layout)): (usize, (Grid, Layout))| {
        let (layer, activation) = (&graph.layers[index], &activations[index]);
        let mut affine = in_slots(&layer.affine, &units)?.scaled(
            activation
                .factors
                .iter()
                .map(|factor| 1.0 / (factor * activation.period)),
        )?;
        affine
            .bias
            .iter_mut()
            .for_each(|bias| *bias -= activation.centre / activation.period);

        let channels = layer.shape.get(grid.channel_axis).copied().unwrap_or(1);
        let is_narrow = affine.len() <= NARROW_LAYER.max(NARROW_CHANNEL * channels);
        let layout = if is_narrow {
            layout.with_ladder(guard::rungs_for(magnitude(&affine)))
        } else {
            layout
        };
        let series = fit::fit(&activation.samples, calibration.layers[index].degree);
        let layer = Layer {
            bounds: activation.bounds,
            ..Layer::new(
                &layer.name,
                &layer.shape,
                affine,
                activation.function.clone(),
            )
        };
        Ok((layer, Step { layout, series }))
    };
    let (layers, steps) = layouts
        .into_par_iter()
        .enumerate()
        .map(lower_layer)
        .collect::<Result<_, Error>>()?;

    let readout = in_slots(&graph.readout, &units)?;
    // Twice the bound leaves room for noise, and the step keeps it above zero.
    let output_bound = 2.0 * (magnitude(&readout) + key_params.output.step);
    let scores = graph
        .scores
        .as_ref()
        .map(|scores| in_slots(scores, &units))
        .transpose()?;
    let graph = Graph {
        input: graph.input.clone(),
        layers,
        output: graph.output.clone(),
        readout,
        scores,
    };
    Ok(Program {
        key_params,
        profile,
        graph,
        input,
        steps,
        output_bound,
    })
}

/// The same map as a function of what its sources' slots hold.
fn in_slots(affine: &Affine, units: &[&Units]) -> Result<Affine, Error> {
    let mut result = Affine::constant(affine.bias.clone());
    for &Term { source, ref matrix } in &affine.terms {
        let Units {
            offsets, scales, ..
        } = units[source];
        if offsets.iter().any(|&offset| offset != 0.0) {
            result
                .bias
                .iter_mut()
                .zip(matrix.times_vector(offsets))
                .for_each(|(bias, shift)| *bias += shift);
        }
        result.terms.push(Term {
            source,
            matrix: matrix.times(scales)?,
        });
    }
    Ok(result)
}
