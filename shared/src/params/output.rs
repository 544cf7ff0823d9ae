//! A model's output, and the last steps that the data owner applies to it in the clear.

use std::ops::Range;
use std::slice;

use serde::{Deserialize, Serialize};

use super::{ParamsError, check_parts, check_shape, is_printable, places, require};

/// A result is flagged as unreliable unless the magnitude of its range guard is at most this.
pub const GUARD_ALARM: f64 = 0.5;

/// What a model gives: one tensor, or several laid end to end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OutputSpec {
    /// The tensor's name in the model, if it is one of several.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// The ONNX shape, with a dynamic batch axis fixed to 1; `[1, total]` if there are parts.
    pub shape: Vec<usize>,
    /// Whether the model ends in a Softmax along the last axis.
    pub probabilities: bool,
    /// Results are rounded to a multiple of this, which lies above the encryption's noise.
    pub step: f64,
    /// A name for each value, or none at all.
    pub labels: Vec<String>,
    /// The model's output tensors, if it has several. Each travels multiplied by its
    /// [`gain`](Self::gains), so that one level of noise suits them all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<OutputSpec>,
}

impl OutputSpec {
    /// The number of values in one output.
    pub fn value_count(&self) -> usize {
        self.shape.iter().product()
    }

    /// Each part, or else the only tensor, with its place among the values of one output.
    pub fn tensors(&self) -> impl Iterator<Item = (&Self, Range<usize>)> {
        let tensors = match &self.parts[..] {
            [] => slice::from_ref(self),
            parts => parts,
        };
        (tensors.iter()).zip(places(tensors.iter().map(Self::value_count)))
    }

    /// For each value, the factor that it travels with: the whole's step over its tensor's.
    pub fn gains(&self) -> impl Iterator<Item = f64> {
        (self.tensors()).flat_map(|(tensor, place)| place.map(|_| self.step / tensor.step))
    }

    /// Whether the values are the scores or probabilities of one set of classes.
    pub fn is_classifier(&self) -> bool {
        let is_row = self.shape.last() == Some(&self.value_count());
        (self.probabilities && is_row) || !self.labels.is_empty()
    }

    /// Turns decrypted values, of one output or several stacked, into what the user is shown.
    ///
    /// Gains are undone, and probabilities are clamped at 0 and scaled to sum to 1. Then every
    /// value is rounded.
    pub fn finish(&self, raw: &mut [f64]) {
        for output in raw.chunks_exact_mut(self.value_count()) {
            (output.iter_mut().zip(self.gains())).for_each(|(value, gain)| *value /= gain);
            for (tensor, place) in self.tensors() {
                tensor.round(&mut output[place]);
            }
        }
    }

    /// [`finish`](Self::finish) for results that stop short of a closing Softmax, as those under
    /// TFHE do. Where it is one of several outputs, the server has taken it.
    pub fn finish_scores(&self, raw: &mut [f64]) {
        if self.probabilities {
            for row in raw.chunks_mut(self.shape.last().copied().unwrap_or(1)) {
                let top = row.iter().copied().fold(f64::MIN, f64::max);
                row.iter_mut()
                    .for_each(|score| *score = (*score - top).exp());
            }
        }
        self.finish(raw);
    }

    fn round(&self, raw: &mut [f64]) {
        if self.probabilities {
            let classes = self.shape.last().copied().unwrap_or(1);
            raw.chunks_mut(classes).for_each(normalise);
        }
        for value in raw {
            // Adding 0 turns -0 into 0, whose sign would tell of the noise.
            *value = (*value / self.step).round() * self.step + 0.0;
        }
    }

    pub(super) fn validate(&self) -> Result<(), ParamsError> {
        check_shape("output", &self.shape)?;
        let parts = self.parts.iter().map(|part| (&*part.name, &*part.shape));
        check_parts("output", &self.shape, parts)?;
        for part in &self.parts {
            part.validate()?;
            require(
                part.parts.is_empty() && (self.step / part.step).is_normal(),
                "a part of the output must have no parts, and a step comparable to the whole's",
            )?;
        }
        require(
            self.step.is_normal() && self.step > 0.0,
            "the output's rounding step must be positive",
        )?;
        let (labels, values) = (self.labels.len(), self.value_count());
        require(
            labels == 0 || labels == values,
            format_args!("there are {labels} labels for the model's {values} output values"),
        )?;
        require(
            self.labels.iter().all(|label| is_printable(label)),
            "labels must not hold control characters",
        )
    }
}

fn normalise(row: &mut [f64]) {
    let sum: f64 = row.iter().map(|p| p.max(0.0)).sum();
    let uniform = 1.0 / row.len() as f64;
    for p in row {
        *p = if sum > 0.0 { p.max(0.0) / sum } else { uniform };
    }
}
