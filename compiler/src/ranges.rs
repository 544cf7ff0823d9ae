//! The range of each activation's arguments, and the margin that new inputs will need.

use blindsight_graph::{Graph, LANES};
use rayon::prelude::*;

use crate::Error;
use crate::calibration::LayerCalibration;
use crate::layouts::channels;

/// The share of ordinary inputs that the margin is sized to flag.
const FLAG_RATE: f64 = 0.0005;
/// The guard is quiet over 0.85 of a range, so a smaller margin would alarm on calibration inputs.
const MIN_MARGIN: f64 = 1.25;
/// Beyond this a margin costs more precision than it saves inputs.
const MAX_MARGIN: f64 = 3.0;
/// Each side of zero gets at least this share of the other, so that no kink sits at an edge.
const LEAST_SIDE: f64 = 0.25;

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

    /// Each layer's range, and the margin in it. A channel's range is at least `floor` times its
    /// layer's: a channel that calibration hardly stirred may wake up.
    pub fn ranges(&self, graph: &Graph, floor: f64, degree: usize) -> (Vec<LayerCalibration>, f64) {
        let spans: Vec<_> = graph
            .layers
            .iter()
            .zip(&self.layers)
            .map(|(layer, records)| Span::new(records, layer.function.is_homogeneous(), floor))
            .collect();
        let margin = self.margin(&spans);
        let calibrate =
            |((span, layer), &channel_axis): ((&Span, &blindsight_graph::Layer), &usize)| {
                LayerCalibration {
                    name: layer.name.clone(),
                    degree,
                    range: [
                        span.origin - margin * span.sides[0],
                        span.origin + margin * span.sides[1],
                    ],
                    channel_axis,
                    factors: if span.by_channel && span.records.len() > 1 {
                        span.records
                            .iter()
                            .map(|&records| span.factor(records, None) as f32)
                            .collect()
                    } else {
                        Vec::new()
                    },
                }
            };
        (
            spans
                .iter()
                .zip(&graph.layers)
                .zip(&self.channel_axes)
                .map(calibrate)
                .collect(),
            margin,
        )
    }

    /// Leaves each input out in turn and finds by what ratio it exceeds the ranges of the others.
    /// The largest ratios have a tail like a power law, which is followed out to [`FLAG_RATE`].
    fn margin(&self, spans: &[Span]) -> f64 {
        let mut excess = vec![0.0f64; self.inputs];
        for span in spans {
            for &records in &span.records {
                for holder in records.map(|record| record.holder) {
                    let ratio = span.factor(records, None) / span.factor(records, Some(holder));
                    excess[holder] = excess[holder].max(ratio.ln());
                }
            }
        }
        excess.sort_by(|a, b| b.total_cmp(a));
        let count = self.inputs.isqrt().min(self.inputs - 1);
        let threshold = excess[count];
        let decay = excess[..count]
            .iter()
            .map(|ratio| ratio - threshold)
            .sum::<f64>()
            / count as f64;
        let share = count as f64 / self.inputs as f64;
        (threshold + decay * (share / FLAG_RATE).ln())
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
    /// Of each channel, or of the whole layer if the function does not commute with scaling.
    records: Vec<[Record; 2]>,
    by_channel: bool,
    floor: f64,
}

impl Span {
    fn new(records: &[[Record; 2]], by_channel: bool, floor: f64) -> Self {
        let whole = [0, 1].map(|side| {
            records
                .iter()
                .map(|records| records[side])
                .fold(Record::NONE, Record::merge)
        });
        let [below, above] = whole.map(|record| record.without(None));
        if !by_channel {
            // A constant still needs a range, and one that single precision can resolve.
            let half = ((below + above) / 2.0)
                .max(1e-3 * below.abs().max(above.abs()))
                .max(f32::MIN_POSITIVE.into());
            return Self {
                origin: (above - below) / 2.0,
                sides: [half; 2],
                records: vec![whole],
                by_channel,
                floor,
            };
        }

        // All channels share the kink's place in the period. Take the one that wastes least.
        let peak = below.max(above).max(f32::MIN_POSITIVE.into());
        let span = |skew: f64| {
            let reach = (below / skew).max(above).max(peak * LEAST_SIDE);
            Self {
                origin: 0.0,
                sides: [reach * skew, reach],
                records: records.to_vec(),
                by_channel,
                floor,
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

    /// How much of the range a channel needs, for all inputs or for all but one.
    fn factor(&self, [below, above]: [Record; 2], left_out: Option<usize>) -> f64 {
        let below = (below.without(left_out) + self.origin) / self.sides[0];
        let above = (above.without(left_out) - self.origin) / self.sides[1];
        below.max(above).max(self.floor)
    }
}
