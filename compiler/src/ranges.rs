//! The range of each activation's arguments, and the margin that new inputs will need.

use blindsight_graph::{Graph, Interval, LANES, Layer};
use rayon::prelude::*;

use crate::Error;
use crate::calibration::LayerCalibration;
use crate::layouts::channels;

/// The guard is quiet over 0.85 of a range, so a smaller margin would alarm on calibration inputs.
const MIN_MARGIN: f64 = 1.25;
/// Beyond this a margin costs more precision than it saves inputs.
const MAX_MARGIN: f64 = 3.0;
/// Each side of zero gets at least this share of the other, so that no kink sits at an edge.
const LEAST_SIDE: f64 = 0.25;
/// The range of arguments that are always zero.
const LEAST_WIDTH: f64 = 1e-20;

/// How closely ranges follow the calibration data. The closer, the more precise a plan, and the
/// sooner it flags an input.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tightness {
    /// The share of ordinary inputs that the margin is sized to flag.
    pub flag_rate: f64,
    /// The least range of a channel, as a share of its layer's: one that calibration hardly stirred
    /// may wake up.
    pub floor: f64,
    /// Whether channels have ranges of their own even if the function does not commute with scaling,
    /// at the price of a series for each size of range.
    pub any_function: bool,
    /// Whether each channel's range lies about its own middle, if the function commutes with scaling.
    /// That takes a table for each channel, since no two have the kink in one place.
    pub centred: bool,
}

/// The largest value, the input that gave it, and the largest that any other input gave.
#[derive(Clone, Copy)]
struct Record {
    best: f32,
    holder: usize,
    runner_up: f32,
}

impl Record {
    const NONE: Self = Self::new(f32::NEG_INFINITY, usize::MAX);

    const fn new(best: f32, holder: usize) -> Self {
        Self {
            best,
            holder,
            runner_up: f32::NEG_INFINITY,
        }
    }

    fn merge(self, other: Self) -> Self {
        let (first, second) = if other.best > self.best {
            (other, self)
        } else {
            (self, other)
        };
        let challenger = if second.holder == first.holder {
            second.runner_up
        } else {
            second.best
        };
        Self {
            runner_up: first.runner_up.max(challenger),
            ..first
        }
    }

    fn without(self, input: Option<usize>) -> f64 {
        if input == Some(self.holder) {
            self.runner_up
        } else {
            self.best
        }
        .into()
    }
}

/// For each layer and channel, the records of `-x` and of `x`.
#[derive(Clone)]
pub(crate) struct Extremes {
    layers: Vec<Vec<[Record; 2]>>,
    channel_axes: Vec<usize>,
    /// None if the extremes were deduced.
    inputs: usize,
}

impl Extremes {
    /// Runs the graph on stacked inputs, the first of which has the number `first`. `tick` is told
    /// how many more are done.
    pub fn observe(
        graph: &Graph,
        channel_axes: &[usize],
        inputs: &[f32],
        first: usize,
        tick: &(dyn Fn(usize) + Sync),
    ) -> Result<Self, Error> {
        let len = graph.input.len();
        let channels: Vec<Vec<_>> = graph
            .layers
            .iter()
            .zip(channel_axes)
            .map(|(layer, &axis)| channels(&layer.shape, axis).collect())
            .collect();
        let observe = |(index, batch): (usize, &[f32])| {
            let (mut layers, mut broken) = (Vec::new(), None);
            graph.run_with(batch, |layer, block| {
                if !block
                    .iter()
                    .fold(true, |finite, value| finite & value.is_finite())
                {
                    broken.get_or_insert(layer);
                }
                layers.push(records(
                    block,
                    &channels[layer],
                    first + index * LANES,
                    batch.len() / len,
                ));
                graph.layers[layer].function.apply_block(block);
            });
            tick(batch.len() / len);
            match broken {
                Some(layer) => Err(Error::NotFinite(graph.layers[layer].name.clone())),
                None => Ok(Self {
                    layers,
                    channel_axes: channel_axes.to_vec(),
                    inputs: batch.len() / len,
                }),
            }
        };
        let batches = inputs.par_chunks(LANES * len).enumerate().map(observe);
        batches
            .try_reduce_with(|a, b| Ok(a.merge(&b)))
            .unwrap_or(Err(Error::TooFewInputs(0)))
    }

    /// The extremes that interval arithmetic allows, if all of the input's values lie within `bounds`.
    pub fn deduce(graph: &Graph, channel_axes: &[usize], bounds: Interval) -> Result<Self, Error> {
        let (mut sources, mut layers) = (vec![vec![bounds; graph.input.len()]], Vec::new());
        for (layer, &axis) in graph.layers.iter().zip(channel_axes) {
            let row = |(row, &bias): (usize, &f64)| {
                let entries = layer.affine.terms.iter().flat_map(|term| {
                    let source = &sources[term.source];
                    term.matrix
                        .row(row)
                        .map(move |(column, weight)| (f64::from(weight), source[column]))
                });
                let (lower, upper) = entries.fold((bias, bias), |sum, (weight, (lower, upper))| {
                    let (a, b) = (weight * lower, weight * upper);
                    (sum.0 + a.min(b), sum.1 + a.max(b))
                });
                (lower.max(layer.bounds.0), upper.min(layer.bounds.1))
            };
            let rows: Vec<Interval> = layer.affine.bias.par_iter().enumerate().map(row).collect();
            let mut records = vec![[Record::NONE; 2]; layer.shape.get(axis).copied().unwrap_or(1)];
            for (&(lower, upper), channel) in rows.iter().zip(channels(&layer.shape, axis)) {
                for (record, reach) in records[channel]
                    .iter_mut()
                    .zip([-lower as f32, upper as f32])
                {
                    if !reach.is_finite() {
                        return Err(Error::Unbounded(layer.name.clone()));
                    }
                    *record = record.merge(Record::new(reach, 0));
                }
            }
            layers.push(records);
            sources.push(
                rows.into_iter()
                    .map(|row| layer.function.image(row))
                    .collect(),
            );
        }
        Ok(Self {
            layers,
            channel_axes: channel_axes.to_vec(),
            inputs: 0,
        })
    }

    /// Whether they are those of [`Self::deduce`].
    pub fn are_deduced(&self) -> bool {
        self.inputs == 0
    }

    /// The extremes over the inputs of both.
    pub fn merge(mut self, other: &Self) -> Self {
        for (own, other) in self
            .layers
            .iter_mut()
            .flatten()
            .flatten()
            .zip(other.layers.iter().flatten().flatten())
        {
            *own = own.merge(*other);
        }
        Self {
            inputs: self.inputs + other.inputs,
            ..self
        }
    }

    /// Each layer's range, and the margin in it. A function that `is_exact` is right beyond its
    /// range too, and gets the least margin. Degrees and atoms are left to be set.
    pub fn ranges(
        &self,
        graph: &Graph,
        tightness: Tightness,
        is_exact: impl Fn(&Layer) -> bool,
    ) -> (Vec<LayerCalibration>, f64) {
        let spans: Vec<_> = (graph.layers.iter().zip(&self.layers))
            .map(|(layer, records)| Span::new(layer, records, tightness))
            .collect();
        let margin = if self.are_deduced() {
            MIN_MARGIN
        } else {
            self.margin(&spans, tightness.flag_rate)
        };
        let calibrate = |((span, layer), &channel_axis): ((&Span, &Layer), &usize)| {
            let margin = if is_exact(layer) { MIN_MARGIN } else { margin };
            let factor = |&records| match span.factor(records, None) {
                factor if layer.function.is_homogeneous() => factor as f32,
                // The next power of √2, so that a few series serve all channels.
                factor => ((2.0 * factor.log2() - 1e-9).ceil() / 2.0).exp2() as f32,
            };
            let channels = span.records.iter().filter(|_| span.records.len() > 1);
            LayerCalibration {
                name: layer.name.clone(),
                degree: 0,
                range: span.widened(layer, margin),
                channel_axis,
                factors: channels.clone().map(factor).collect(),
                centres: channels
                    .filter(|_| span.centred)
                    .map(|[below, above]| (above.best - below.best) / 2.0)
                    .collect(),
                atoms: Vec::new(),
                ties: Vec::new(),
            }
        };
        let layers = spans.iter().zip(&graph.layers).zip(&self.channel_axes);
        (layers.map(calibrate).collect(), margin)
    }

    /// Leaves each input out in turn and finds by what ratio it exceeds the ranges of the others.
    /// The largest ratios have a tail like a power law, which is followed out to `flag_rate`.
    fn margin(&self, spans: &[Span], flag_rate: f64) -> f64 {
        let mut excess = vec![0.0f64; self.inputs];
        for span in spans {
            for &records in &span.records {
                for holder in records.map(|record| record.holder) {
                    let ratio = span.factor(records, None) / span.factor(records, Some(holder));
                    // A middle moves half way towards a new extreme, so a range must grow twice as much.
                    let ratio = if span.centred {
                        2.0 * ratio - 1.0
                    } else {
                        ratio
                    };
                    excess[holder] = excess[holder].max(ratio.ln());
                }
            }
        }
        excess.sort_by(|a, b| b.total_cmp(a));
        // Only an input that holds a record exceeds the others, and a narrow model has few records.
        let holders = excess.partition_point(|&ratio| ratio > 0.0);
        let count = self.inputs.isqrt().min(holders).max(1);
        let threshold = excess[count];
        let decay = excess[..count]
            .iter()
            .map(|ratio| ratio - threshold)
            .sum::<f64>()
            / count as f64;
        let share = count as f64 / self.inputs as f64;
        (threshold + decay * (share / flag_rate).ln())
            .exp()
            .clamp(MIN_MARGIN, MAX_MARGIN)
    }
}

/// The records of each channel in one block, whose lanes are the inputs from `first` on.
fn records(block: &[f32], channels: &[usize], first: usize, inputs: usize) -> Vec<[Record; 2]> {
    let count = channels.iter().max().map_or(0, |last| last + 1);
    let mut peaks = vec![[[f32::NEG_INFINITY; LANES]; 2]; count];
    for (element, &channel) in block.as_chunks::<LANES>().0.iter().zip(channels) {
        let [below, above] = &mut peaks[channel];
        for lane in 0..LANES {
            below[lane] = below[lane].max(-element[lane]);
            above[lane] = above[lane].max(element[lane]);
        }
    }
    let record = |lanes: [f32; LANES]| {
        (0..inputs)
            .map(|lane| Record::new(lanes[lane], first + lane))
            .fold(Record::NONE, Record::merge)
    };
    peaks.into_iter().map(|sides| sides.map(record)).collect()
}

/// One layer's range before the margin: `origin - sides[0]` to `origin + sides[1]`.
struct Span {
    origin: f64,
    sides: [f64; 2],
    /// Of each channel, or of the whole layer if they share its range.
    records: Vec<[Record; 2]>,
    floor: f64,
    /// Whether each channel has an origin of its own, in its middle.
    centred: bool,
}

impl Span {
    fn new(layer: &Layer, records: &[[Record; 2]], tightness: Tightness) -> Self {
        let Tightness {
            floor,
            any_function,
            centred,
            ..
        } = tightness;
        let whole = [0, 1].map(|side| {
            records
                .iter()
                .map(|records| records[side])
                .fold(Record::NONE, Record::merge)
        });
        let [below, above] = whole.map(|record| record.without(None));
        let has_both_signs = below > 0.0 && above > 0.0;
        if !(layer.function.is_homogeneous() || any_function && has_both_signs && records.len() > 1)
        {
            // A constant still needs a range, and one that single precision can resolve.
            let half = ((below + above) / 2.0)
                .max(1e-3 * below.abs().max(above.abs()))
                .max(LEAST_WIDTH);
            return Self {
                origin: (above - below) / 2.0,
                sides: [half; 2],
                records: vec![whole],
                floor,
                centred: false,
            };
        }

        if centred && layer.function.is_homogeneous() && records.len() > 1 {
            let width = |[below, above]: &[Record; 2]| f64::from(below.best + above.best);
            let half = records.iter().map(width).fold(0.0, f64::max) / 2.0;
            return Self {
                origin: 0.0,
                sides: [half
                    .max(1e-3 * below.abs().max(above.abs()))
                    .max(LEAST_WIDTH); 2],
                records: records.to_vec(),
                floor,
                centred,
            };
        }

        // All channels share the kink's place in the period. Take the one that wastes least.
        let peak = below.max(above).max(LEAST_WIDTH);
        let span = |skew: f64| {
            let reach = (below / skew).max(above).max(peak * LEAST_SIDE);
            Self {
                origin: 0.0,
                sides: [reach * skew, reach],
                records: records.to_vec(),
                floor,
                centred: false,
            }
        };
        let waste = |span: &Self| {
            let width = span.sides[0] + span.sides[1];
            span.records
                .iter()
                .map(|&records| (width * span.factor(records, None)).powi(2))
                .sum::<f64>()
        };
        let skews = (-12..=12).map(|step| LEAST_SIDE.powf(f64::from(step) / 12.0));
        skews
            .map(span)
            .min_by(|a, b| waste(a).total_cmp(&waste(b)))
            .expect("there are skews to try")
    }

    /// The range with its margin, but short of where the function outgrows a square, as it does
    /// towards a pole: no fit would serve the calibrated values beside such large ones.
    fn widened(&self, layer: &Layer, margin: f64) -> [f64; 2] {
        const STEPS: u32 = 64;
        let at = |side: usize, reach: f64| self.origin + [-reach, reach][side] * self.sides[side];
        if layer.function.is_homogeneous() {
            return [0, 1].map(|side| at(side, margin));
        }
        let value = |x: f64| {
            layer
                .function
                .apply(x.max(layer.bounds.0).min(layer.bounds.1))
        };
        let values = crate::fit::even((at(0, 1.0), at(1, 1.0)))
            .into_iter()
            .map(value);
        let (least, most) = values.fold((f64::INFINITY, f64::NEG_INFINITY), |(least, most), y| {
            (least.min(y), most.max(y))
        });
        let room = margin * margin * (most - least);
        [0, 1].map(|side| {
            let steps = (1..=STEPS).map(|step| {
                at(
                    side,
                    1.0 + (margin - 1.0) * f64::from(step) / f64::from(STEPS),
                )
            });
            let tame = steps.take_while(|&x| (least - room..=most + room).contains(&value(x)));
            tame.last().unwrap_or(at(side, 1.0))
        })
    }

    /// How much of the range a channel needs, for all inputs or for all but one.
    fn factor(&self, [below, above]: [Record; 2], left_out: Option<usize>) -> f64 {
        let below = (below.without(left_out) + self.origin) / self.sides[0];
        let above = (above.without(left_out) - self.origin) / self.sides[1];
        let needed = if self.centred {
            (below + above) / 2.0
        } else {
            below.max(above)
        };
        needed.max(self.floor)
    }
}
