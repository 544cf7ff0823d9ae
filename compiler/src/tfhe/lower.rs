//! From a calibrated graph to a program: a window for each value, and then integer weights.

use blindsight_graph::{Affine, Graph, Interval, Layer, Matrix};
use blindsight_program::tfhe::{Cell, MAX_VALUES, Program, Step, TAIL, Table, Window};
use blindsight_shared::InputSpec;
use blindsight_tfhe::{INPUT_UNIT, Profile};

use super::weights::{self, Rounded, Source, Target, Value};
use super::window::{self, Domain, Placed, centred};
use crate::Error;
use crate::calibration::{Calibration, LayerCalibration};

/// Rounding and noise push a sum's bounds out, by an amount that is known only afterwards. A layer
/// starts with this much room for it, and gets [`MORE_ROOM`] times as much until it fits.
const LEAST_ROOM: f64 = 1.0 / 64.0;
const MORE_ROOM: f64 = 4.0;
const MOST_ROOM: f64 = 1.0;
/// The deviation of typical arguments, in turns of their table.
const TYPICAL_SPREAD: f64 = 0.05;
/// The period of the outputs is typically this many times that of a table for them.
const READOUT_GAIN: f64 = 4.0;

/// A program, and how much its sums are off.
pub(super) struct Lowered {
    pub program: Program,
    /// For each layer, the rms error of its sums in turns of the table; and then that of the outputs.
    pub errors: Vec<f64>,
}

/// A layer before its weights are rounded.
struct Draft {
    table: Table,
    places: Vec<Placed>,
}

/// `graph` up to the scores of a closing Softmax. Tables are too coarse for its exponentials, so
/// the data owner takes them. Its layers come last, so all others keep their places.
pub(super) fn without_softmax(graph: &Graph) -> Graph {
    let mut graph = graph.clone();
    if let Some(scores) = graph.scores.take() {
        graph.readout = scores;
        graph.drop_dead_layers();
    }
    graph
}

pub(super) fn lower(graph: &Graph, calibration: &Calibration) -> Result<Lowered, Error> {
    let graph = &without_softmax(graph);
    let profile = Profile::named(&calibration.key_params.profile)?;
    if profile.look_up.is_none() && !graph.layers.is_empty() {
        return Err(Error::Mismatch("its profile has no look-ups".to_owned()));
    }
    check_count(graph, graph.layers.iter().map(|layer| layer.affine.len()))?;
    let mut rooms = vec![LEAST_ROOM; graph.layers.len() + 1];
    loop {
        let (lowered, overflowing) = attempt(graph, calibration, profile, &rooms)?;
        if overflowing.is_empty() {
            check_count(graph, lowered.program.steps.iter().map(Step::look_ups))?;
            return Ok(lowered);
        }
        for index in overflowing {
            rooms[index] *= MORE_ROOM;
            if rooms[index] > MOST_ROOM {
                return Err(too_wide(graph, index));
            }
        }
    }
}

/// The error for a layer, or for the readout after the last.
pub(super) fn too_wide(graph: &Graph, index: usize) -> Error {
    let (node, affine) = match graph.layers.get(index) {
        Some(layer) => (&layer.name, &layer.affine),
        None => (&graph.output.name, &graph.readout),
    };
    let width = |row| {
        affine
            .terms
            .iter()
            .map(|term| term.matrix.row(row).len())
            .sum()
    };
    Error::TooWide {
        node: node.clone(),
        width: (0..affine.len()).map(width).max().unwrap_or(0),
    }
}

fn check_count(graph: &Graph, look_ups: impl Iterator<Item = usize> + Clone) -> Result<(), Error> {
    let counts = look_ups.chain([graph.readout.len()]);
    let count = counts.clone().sum();
    if count <= MAX_VALUES {
        return Ok(());
    }
    let names = graph
        .layers
        .iter()
        .map(|layer| &layer.name)
        .chain([&graph.output.name]);
    let node = names.zip(counts).max_by_key(|&(_, count)| count);
    Err(Error::TooManyLookUps {
        count,
        node: node.map(|(name, _)| name.clone()).unwrap_or_default(),
    })
}

/// Lowers with the given room, and tells which layers, or whether the readout, needed more.
fn attempt(
    graph: &Graph,
    calibration: &Calibration,
    profile: &'static Profile,
    rooms: &[f64],
) -> Result<(Lowered, Vec<usize>), Error> {
    let key_params = &calibration.key_params;
    let mut sources = vec![input(&key_params.input, profile)];
    let mut drafts = Vec::new();
    for (index, (layer, stored)) in graph.layers.iter().zip(&calibration.layers).enumerate() {
        let draft = Draft::new(profile, layer, stored, &sources, rooms[index]);
        let draft = draft.ok_or_else(|| too_wide(graph, index))?;
        sources.push(draft.results(profile));
        drafts.push(draft);
    }

    let readout = graph.readout.scaled(key_params.output.gains())?;
    let bounds = (0..readout.len()).map(|row| weights::bounds(&readout, row, &sources));
    let bound = bounds.fold(0.0, |bound, (lower, upper)| upper.max(-lower).max(bound));
    let period = 2.0 * (bound + key_params.output.step) * (1.0 + rooms[drafts.len()]);
    let output = Target {
        centre: 0.0,
        period,
        gain: READOUT_GAIN,
    };
    let affines: Vec<&Affine> = graph
        .layers
        .iter()
        .map(|layer| &layer.affine)
        .chain([&readout])
        .collect();
    let targets: Vec<_> = (drafts.iter().map(Draft::targets))
        .chain([vec![output; readout.len()]])
        .collect();

    for (index, source) in sources.iter_mut().enumerate().skip(1) {
        let readers = affines
            .iter()
            .zip(&targets)
            .filter_map(|(affine, targets)| {
                let term = affine.terms.iter().find(|term| term.source == index)?;
                Some::<(&Matrix, _)>((&term.matrix, targets.as_slice()))
            });
        source.unit = weights::best_unit(source, readers);
    }

    let mut rounded = graph.clone();
    let (mut steps, mut errors, mut overflowing) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (layer, draft)) in rounded.layers.iter_mut().zip(drafts).enumerate() {
        let rows;
        (layer.affine, rows) = weights::round(&layer.affine, &targets[index], &sources)?;
        let fits = |(row, placed): (&Rounded, &Placed)| {
            row.reach * placed.window.gain as f64 <= placed.cover
        };
        if !rows.iter().zip(&draft.places).all(fits) {
            overflowing.push(index);
        }
        errors.push(rms_error(&rows, &targets[index]));
        steps.push(draft.finish(&sources[index + 1], &rows));
    }

    let rows;
    (rounded.readout, rows) = weights::round(&readout, &targets[steps.len()], &sources)?;
    errors.push(rms_error(&rows, &targets[steps.len()]) / READOUT_GAIN * period);
    let mut program = Program {
        key_params: key_params.clone(),
        profile,
        graph: rounded,
        steps,
        period,
        output_noise: Vec::new(),
    };
    let cover = 0.5 - TAIL * profile.extract_noise() - program.flooding() / period;
    if !rows.iter().all(|row| row.reach <= cover) {
        overflowing.push(program.steps.len());
    }
    program.output_noise = rows.iter().map(|row| row.noise).collect();
    Ok((Lowered { program, errors }, overflowing))
}

/// The input, which the client keeps within its reach and scales to `±1`.
fn input(spec: &InputSpec, profile: &Profile) -> Source {
    let value = |element| {
        let (origin, half) = centred(spec.ranges[spec.channel_of(element)].into());
        Value {
            bounds: (origin - spec.reach * half, origin + spec.reach * half),
            origin,
            spread: half,
            scale: half.recip(),
        }
    };
    Source {
        values: (0..spec.value_count()).map(value).collect(),
        unit: INPUT_UNIT,
        noise: profile.input_noise(),
    }
}

fn rms_error(rows: &[Rounded], targets: &[Target]) -> f64 {
    let square =
        |(row, target): (&Rounded, &Target)| (target.gain * row.noise.hypot(row.rounding)).powi(2);
    (rows.iter().zip(targets).map(square).sum::<f64>() / rows.len() as f64).sqrt()
}

impl Draft {
    fn new(
        profile: &Profile,
        layer: &Layer,
        stored: &LayerCalibration,
        sources: &[Source],
        room: f64,
    ) -> Option<Self> {
        let ranges = stored.channel_ranges();
        let hull = |(least, most): Interval, &[lower, upper]: &[f64; 2]| {
            (least.min(lower), most.max(upper))
        };
        let domain = Domain::new(layer, ranges.iter().fold(stored.range.into(), hull));
        let place = |(row, range): (usize, [f64; 2])| {
            let (middle, reach) = centred(weights::bounds(&layer.affine, row, sources));
            let reach = reach * (1.0 + room);
            window::place(
                profile,
                range.into(),
                (middle - reach, middle + reach),
                &domain,
            )
        };
        let ranges = stored.by_element(&layer.shape, &ranges).enumerate();
        Some(Self {
            places: ranges.map(place).collect::<Option<_>>()?,
            table: Table {
                function: layer.function.clone(),
                domain: domain.tame,
                ties: stored.ties.clone(),
            },
        })
    }

    /// What the tables can return. The unit is still to be chosen.
    fn results(&self, profile: &Profile) -> Source {
        let density = |entry| (-(profile.entry_phase(entry) / TYPICAL_SPREAD).powi(2) / 2.0).exp();
        let densities: Vec<f64> = (0..profile.degree).map(density).collect();
        let total: f64 = densities.iter().sum();
        let describe = |window: &Window| {
            let values = self
                .table
                .values(profile, window)
                .into_iter()
                .map(f64::from);
            let mean = |of: &dyn Fn(f64) -> f64| {
                let terms = values
                    .clone()
                    .zip(&densities)
                    .map(|(value, density)| of(value) * density);
                terms.sum::<f64>() / total
            };
            let origin = mean(&|value| value);
            Value {
                bounds: (
                    values.clone().fold(f64::MAX, f64::min),
                    values.clone().fold(f64::MIN, f64::max),
                ),
                origin,
                spread: mean(&|value| (value - origin).powi(2)).sqrt(),
                scale: 1.0,
            }
        };
        // Neighbours mostly share a channel, and so a table.
        let same = |a: &Placed, b: &Placed| a.window == b.window;
        let runs = self.places.chunk_by(same);
        Source {
            values: runs
                .flat_map(|run| vec![describe(&run[0].window); run.len()])
                .collect(),
            unit: f64::NAN,
            noise: profile.entry_noise(),
        }
    }

    fn targets(&self) -> Vec<Target> {
        let target = |Placed { window, .. }: &Placed| Target {
            centre: window.centre,
            period: window.span * window.gain as f64,
            gain: window.gain as f64,
        };
        self.places.iter().map(target).collect()
    }

    fn finish(self, results: &Source, rows: &[Rounded]) -> Step {
        let cell = |((placed, value), row): ((Placed, &Value), &Rounded)| Cell {
            window: placed.window,
            origin: value.origin,
            noise: row.noise,
        };
        Step {
            table: self.table,
            unit: results.unit,
            cells: self
                .places
                .into_iter()
                .zip(&results.values)
                .zip(rows)
                .map(cell)
                .collect(),
        }
    }
}
