//! The key parameters: what the data owner is told of the input and the output.

use blindsight_graph::{Interval, Port};
use blindsight_shared::{Frame, InputPart, InputSpec, OutputSpec, ParamsError, Picture};

use crate::layouts::{Grid, channels};
use crate::{Error, judge};

/// Channels share one range unless the middle one spans less than this share of it. Pixels that
/// calibration left dark then stay usable, and a table's columns each keep their own scale.
const SHARED_RANGE: f64 = 0.125;
/// The largest output has at least this many rounding steps, and at most ten times as many.
const OUTPUT_STEPS: f64 = 400.0;
/// The bits of a scale that are left to the noise, and so are rounded away.
const NOISE_BITS: f64 = 17.0;
/// How far from 1 the clear model's rounding takes a sum of probabilities.
const PROBABILITY_SLACK: f32 = 1e-3;

/// What the calibration inputs so far say of the input.
pub(crate) struct InputStatistics {
    port: Port,
    /// That of each value.
    channels: Vec<usize>,
    ranges: Vec<[f64; 2]>,
    least_peak: f32,
}

impl InputStatistics {
    pub fn new(port: &Port) -> Self {
        let shape = &port.shape;
        Self {
            port: port.clone(),
            channels: channels(shape, channel_axis(shape)).collect(),
            ranges: vec![[f64::INFINITY, f64::NEG_INFINITY]; shape[channel_axis(shape)]],
            least_peak: f32::INFINITY,
        }
    }

    /// Takes in one input.
    pub fn add(&mut self, input: &[f32]) {
        for (&channel, &value) in self.channels.iter().zip(input) {
            self.ranges[channel] = hull(self.ranges[channel], [value.into(); 2]);
        }
        let peak = input.iter().fold(0f32, |peak, value| peak.max(value.abs()));
        self.least_peak = self.least_peak.min(peak);
    }

    /// Lets an input be as small as it likes.
    pub fn admit_any_scale(&mut self) {
        self.least_peak = 0.0;
    }

    /// Holds every channel's range.
    pub fn hull(&self) -> Interval {
        self.ranges()
            .into_iter()
            .reduce(hull)
            .unwrap_or_default()
            .into()
    }

    /// Each of several inputs has its own scale. Their channels are then their values.
    fn ranges(&self) -> Vec<[f64; 2]> {
        if self.port.parts.is_empty() {
            return widened(self.ranges.clone());
        }
        let parts = self.port.tensors().map(|(_, place)| &self.ranges[place]);
        parts.flat_map(|ranges| widened(ranges.to_vec())).collect()
    }

    /// For ciphertexts of `capacity` slots.
    pub fn spec(
        &self,
        picture: Option<Picture>,
        columns: Vec<String>,
        capacity: usize,
    ) -> Result<InputSpec, Error> {
        let (shape, channel_axis) = (&self.port.shape, channel_axis(&self.port.shape));
        let strides = Grid::compact(shape, channel_axis).strides(shape.len());
        let used = 1 + shape
            .iter()
            .zip(&strides)
            .map(|(size, stride)| (size - 1) * stride)
            .sum::<usize>();
        let spec = InputSpec {
            shape: shape.clone(),
            channel_axis,
            ranges: self.ranges(),
            reach: blindsight_shared::INPUT_REACH,
            least_peak: self.least_peak.into(),
            strides,
            slots: if used <= capacity {
                used.next_power_of_two()
            } else {
                used.next_multiple_of(capacity)
            },
            picture,
            columns,
            parts: input_parts(&self.port),
        };
        if let Some(picture) = &spec.picture {
            check_picture(picture, picture.validate(spec.frame())?, &spec)?;
        }
        Ok(spec)
    }
}

/// A model's inputs, if it has several.
pub(crate) fn input_parts(port: &Port) -> Vec<InputPart> {
    let part = |part: &Port| InputPart {
        name: part.name.clone(),
        shape: part.shape.clone(),
    };
    port.parts.iter().map(part).collect()
}

/// The axis after the batch, but the last where that looks like NHWC.
pub(crate) fn channel_axis(shape: &[usize]) -> usize {
    match *shape {
        [_, height, _, channels] if channels <= 4 && channels < height => 3,
        _ => shape.len().saturating_sub(1).min(1),
    }
}

fn hull(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [a[0].min(b[0]), a[1].max(b[1])]
}

fn widened(ranges: Vec<[f64; 2]>) -> Vec<[f64; 2]> {
    let width = |[lower, upper]: [f64; 2]| upper - lower;
    let whole = ranges.iter().copied().reduce(hull).unwrap_or_default();
    let mut widths: Vec<_> = ranges.iter().copied().map(width).collect();
    widths.sort_by(f64::total_cmp);
    let is_shared = widths[widths.len() / 2] >= SHARED_RANGE * width(whole);
    let widen = |range: [f64; 2]| match if is_shared { whole } else { range } {
        [lower, upper] if lower < upper => [lower, upper],
        [constant, _] => [-1.0, 1.0].map(|side| constant + side * constant.abs().max(1.0)),
    };
    ranges.into_iter().map(widen).collect()
}

/// Calibration data that no picture could give mean that the preprocessing is misstated, or that
/// the data lack it. Either way every picture would be answered wrongly.
fn check_picture(picture: &Picture, frame: Frame, spec: &InputSpec) -> Result<(), Error> {
    let ends = (0..frame.channels)
        .map(|channel| [0, u8::MAX].map(|pixel| f64::from(picture.value(channel, pixel))));
    let (stated, found) = (
        ends.reduce(hull).unwrap_or_default(),
        spec.ranges.iter().copied().reduce(hull).unwrap_or_default(),
    );
    let slack = (stated[1] - stated[0]) / 10.0;
    let agree = found[0] > stated[0] - slack
        && found[1] < stated[1] + slack
        && found[1] - found[0] > 5.0 * slack;
    if agree {
        Ok(())
    } else {
        Err(Error::Preprocessing {
            stated: stated.map(|end| end as f32),
            found: found.map(|end| end as f32),
        })
    }
}

/// The output, from some of its `clear` values. `scale_bits` is the least scale that was asked
/// for, if it holds.
pub(crate) fn output_spec(port: &Port, clear: &[f32], scale_bits: Option<u32>) -> OutputSpec {
    let part = |(part, place): (&Port, _)| OutputSpec {
        name: part.name.clone(),
        ..output_spec(part, &judge::cut(clear, port.len(), &place), scale_bits)
    };
    let steps = scale_bits.map_or(0.0, |bits| (f64::from(bits) - NOISE_BITS).exp2());
    let largest = judge::largest(clear.iter().map(|&value| value.into()));
    let step = 10f64.powf((largest / steps.max(OUTPUT_STEPS)).log10().floor());
    let is_whole = !port.parts.is_empty();
    OutputSpec {
        shape: port.shape.clone(),
        probabilities: !is_whole && are_probabilities(clear, &port.shape),
        step: if step.is_normal() { step } else { 1e-3 },
        parts: port.tensors().filter(|_| is_whole).map(part).collect(),
        ..OutputSpec::default()
    }
}

/// Judged by the values, since exporters write a distribution in many ways: a Softmax, a sigmoid
/// beside its complement, or scores over their sum.
fn are_probabilities(values: &[f32], shape: &[usize]) -> bool {
    let is_distribution = |row: &[f32]| {
        row.iter().all(|&value| value > -PROBABILITY_SLACK)
            && (row.iter().sum::<f32>() - 1.0).abs() < PROBABILITY_SLACK
    };
    matches!(*shape, [.., classes @ (2..)] if values.chunks(classes).all(is_distribution))
}

/// Gives `labels` to each output that has as many values, or to those of them that are
/// probabilities.
pub(crate) fn label(spec: &mut OutputSpec, labels: &[String]) -> Result<(), ParamsError> {
    let tensors = match spec.parts.is_empty() {
        true => std::slice::from_mut(spec),
        false => &mut spec.parts[..],
    };
    let counts: Vec<_> = tensors
        .iter()
        .map(|tensor| tensor.value_count().to_string())
        .collect();
    let fits = |tensor: &&mut OutputSpec| tensor.value_count() == labels.len();
    let mut fitting: Vec<_> = tensors.iter_mut().filter(fits).collect();
    if fitting.iter().any(|tensor| tensor.probabilities) {
        fitting.retain(|tensor| tensor.probabilities);
    }
    if fitting.is_empty() {
        return Err(ParamsError::Invalid(format!(
            "there are {} labels for the model's {} output values",
            labels.len(),
            counts.join(" or ")
        )));
    }
    (fitting.into_iter()).for_each(|tensor| tensor.labels = labels.to_vec());
    Ok(())
}
