//! From a graph and its calibration to a program: an activation for each function, every scaling
//! folded into the affine maps, and slots and a level for each tensor.

use blindsight_ckks::Profile;
use blindsight_graph::{Affine, Graph, Interval, Layer, Term};
use blindsight_program::{Activation, Encoding, Layout, Line, Map, Program, Source, Step, guard};
use blindsight_shared::{INPUT_REACH, InputSpec};
use rayon::prelude::*;

use crate::Error;
use crate::activation::{Fitted, Scheme};
use crate::calibration::Calibration;
use crate::layouts::{self, Grid};

/// A layer with at most this many values, or this many for each channel, gets the guard's ladder.
const NARROW_LAYER: usize = 1024;
const NARROW_CHANNEL: usize = 8;

/// How a source's values follow from what its slots hold: `offset + scale·slot`.
struct Values {
    offsets: Vec<f64>,
    scales: Vec<f64>,
    /// As in [`Fitted`].
    reach: Interval,
    excess: f64,
}

impl Values {
    fn new(lines: impl Iterator<Item = Line>, reach: Interval, excess: f64) -> Self {
        let (offsets, scales) = lines.map(|line| (line.offset, line.scale)).unzip();
        Self {
            offsets,
            scales,
            reach,
            excess,
        }
    }

    fn of_input(spec: &InputSpec) -> Self {
        let line = |element| Line::onto(spec.ranges[spec.channel_of(element)], 1.0);
        Self::new(
            (0..spec.value_count()).map(line),
            (-INPUT_REACH, INPUT_REACH),
            0.0,
        )
    }
}

/// The level of each layer's map, if the activations take these `depths`, and then the readout's.
/// Each is as low as the layers that read it allow.
pub(crate) fn levels(graph: &Graph, depths: &[usize]) -> Vec<usize> {
    let mut levels = vec![1; graph.layers.len() + 1];
    let mut needed = vec![1; graph.layers.len() + 1];
    for (index, layer) in graph.layers.iter().enumerate().rev() {
        levels[index] = needed[index + 1] + depths[index] + 1;
        for term in &layer.affine.terms {
            needed[term.source] = needed[term.source].max(levels[index]);
        }
    }
    levels
}

/// `graph` has the calibration's rewrites.
pub(crate) fn lower(graph: &Graph, calibration: &Calibration) -> Result<Program, Error> {
    let key_params = calibration.key_params.clone();
    let profile = Profile::named(&key_params.profile)?;
    calibration.check(graph, profile)?;
    let (input, layouts) = layouts::choose(graph, &key_params.input, profile.slots());

    let ciphertexts = layouts.iter().map(|(_, layout)| layout.ciphertexts()).sum();
    let fit = |(index, (_, layout)): (usize, &(Grid, Layout))| {
        let scheme = match profile.bootstrap() {
            Some(_) => Scheme::Periodic,
            None => Scheme::Levelled(guard::levelled::budget(layout.period(), ciphertexts)),
        };
        Fitted::new(&graph.layers[index], &calibration.layers[index], scheme)
    };
    let fits: Vec<_> = layouts
        .par_iter()
        .enumerate()
        .map(fit)
        .collect::<Result<_, _>>()?;
    let encodings = encodings(profile, graph, &fits, ciphertexts)?;

    let units = |index: usize| {
        calibration.layers[index].by_element(&graph.layers[index].shape, &fits[index].units)
    };
    let mut values = vec![Values::of_input(&key_params.input)];
    for (index, fit) in fits.iter().enumerate() {
        values.push(Values::new(
            units(index).map(|units| units.value),
            fit.reach,
            fit.excess,
        ));
    }

    let rescale = |(index, (grid, layout)): (usize, (Grid, Layout))| {
        let (layer, fit) = (&graph.layers[index], &fits[index]);
        let mut affine = in_slots(&layer.affine, &values)?
            .scaled(units(index).map(|units| 1.0 / units.argument.scale))?;
        for (bias, units) in affine.bias.iter_mut().zip(units(index)) {
            *bias -= units.argument.offset / units.argument.scale;
        }
        let channels = layer.shape.get(grid.channel_axis).copied().unwrap_or(1);
        let is_narrow = affine.len() <= NARROW_LAYER.max(NARROW_CHANNEL * channels);
        let layout = match fit.activation {
            Activation::Periodic(_) if is_narrow => {
                layout.with_ladder(guard::periodic::rungs_for(magnitude(&affine, &values)))
            }
            _ => layout,
        };
        let widest = fit
            .units
            .iter()
            .max_by(|a, b| a.argument.scale.total_cmp(&b.argument.scale));
        let function = widest
            .expect("a layer has a channel")
            .convert(&layer.function);
        let source = Source {
            idle: fit.activation.idle_values(&layout),
            layout,
        };
        Ok((
            Layer::new(&layer.name, &layer.shape, affine, function),
            source,
        ))
    };
    let (layers, sources): (Vec<_>, Vec<_>) = layouts
        .into_par_iter()
        .enumerate()
        .map(rescale)
        .collect::<Result<_, Error>>()?;
    let sources: Vec<_> = [Source::of_input(input.clone())]
        .into_iter()
        .chain(sources)
        .collect();

    let step = |(index, (fit, encoding)): (usize, (Fitted, Encoding))| Step {
        map: Map::new(
            &layers[index].affine,
            &sources,
            sources[index + 1].layout.clone(),
            encoding,
        ),
        activation: fit.activation,
        units: fit.units,
    };
    let steps = fits
        .into_par_iter()
        .zip(encodings)
        .enumerate()
        .map(step)
        .collect();

    let readout = in_slots(&graph.readout.scaled(key_params.output.gains())?, &values)?;
    // Twice the bound leaves room for noise, and the step keeps it above zero.
    let bound = 2.0 * (magnitude(&readout, &values) + key_params.output.step);
    Ok(Program {
        readouts: readouts(profile, &readout, &sources, bound)?,
        graph: Graph {
            input: graph.input.clone(),
            layers,
            output: graph.output.clone(),
            readout,
            scores: graph
                .scores
                .as_ref()
                .map(|scores| in_slots(scores, &values))
                .transpose()?,
        },
        key_params,
        profile,
        input,
        steps,
    })
}

/// How each layer's weights are encoded.
fn encodings(
    profile: &Profile,
    graph: &Graph,
    fits: &[Fitted],
    ciphertexts: usize,
) -> Result<Vec<Encoding>, Error> {
    if let Some(settings) = profile.bootstrap() {
        let encoding = Encoding {
            basis: profile.fresh_basis(),
            scale: settings.weight_scale,
            may_pair: true,
        };
        return Ok(vec![encoding; fits.len()]);
    }
    let depths: Vec<_> = fits.iter().map(|fit| fit.activation.depth()).collect();
    let levels = levels(graph, &depths);
    if ciphertexts > guard::levelled::MAX_CIPHERTEXTS
        || levels.iter().any(|&level| level > profile.levels())
    {
        return Err(Error::Outgrown(profile.name()));
    }
    let encoding = |(level, depth): (usize, usize)| {
        // A squaring takes the scale s to s²/q, and the last must arrive at the profile's.
        let root = |scale: f64, level| (scale * profile.divisor_at(level)).sqrt();
        let arguments = (level - depth..level).fold(profile.scale(), root);
        Encoding {
            basis: profile.basis_at(level),
            scale: arguments * profile.divisor_at(level) / profile.scale(),
            may_pair: false,
        }
    };
    Ok(levels.into_iter().zip(depths).map(encoding).collect())
}

/// The map of the outputs that fill whole ciphertexts and that of the rest, which repeats in its own.
fn readouts(
    profile: &Profile,
    readout: &Affine,
    sources: &[Source],
    bound: f64,
) -> Result<Vec<Map>, Error> {
    let encoding = Encoding {
        basis: profile.basis_at(1),
        scale: profile.extract_scale(bound) / profile.scale(),
        may_pair: true,
    };
    let whole = readout.len() - readout.len() % profile.slots();
    let parts = [0..whole, whole..readout.len()]
        .into_iter()
        .filter(|rows| !rows.is_empty());
    let map = |rows: std::ops::Range<usize>| {
        let layout = Layout::new(0..rows.len(), profile.slots());
        Ok(Map::new(
            &readout.select(rows.map(Some))?,
            sources,
            layout,
            encoding,
        ))
    };
    parts.map(map).collect()
}

/// The same map as a function of what its sources' slots hold.
fn in_slots(affine: &Affine, values: &[Values]) -> Result<Affine, Error> {
    let mut result = Affine::constant(affine.bias.clone());
    for &Term { source, ref matrix } in &affine.terms {
        let Values {
            offsets, scales, ..
        } = &values[source];
        if offsets.iter().any(|&offset| offset != 0.0) {
            let shifts = matrix.times_vector(offsets);
            result
                .bias
                .iter_mut()
                .zip(shifts)
                .for_each(|(bias, shift)| *bias += shift);
        }
        result.terms.push(Term {
            source,
            matrix: matrix.scaled_columns(scales)?,
        });
    }
    Ok(result)
}

/// No value of a map of slots exceeds this, unless the guard is raised.
fn magnitude(affine: &Affine, values: &[Values]) -> f64 {
    let (lower, upper) =
        affine.bounds(&values.iter().map(|values| values.reach).collect::<Vec<_>>());
    let terms = affine
        .terms
        .iter()
        .filter(|term| values[term.source].excess > 0.0);
    let excess = |Term { source, matrix }: &Term| {
        let weights = (0..matrix.rows()).flat_map(|row| matrix.row(row));
        values[*source].excess * crate::judge::largest(weights.map(|(_, weight)| weight.into()))
    };
    upper.max(-lower) + terms.map(excess).sum::<f64>()
}
