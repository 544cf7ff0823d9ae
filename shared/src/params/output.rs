//! A model's output, and the last steps that the data owner applies to it in the clear.

use serde::{Deserialize, Serialize};

use super::{ParamsError, check_shape, require};

/// A result is flagged as unreliable unless the magnitude of its range guard is at most this.
pub const GUARD_ALARM: f64 = 0.5;

/// What a model gives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutputSpec {
    /// The ONNX shape, with a dynamic batch axis fixed to 1.
    pub shape: Vec<usize>,
    /// Whether the model ends in a Softmax along the last axis.
    pub probabilities: bool,
    /// Results are rounded to a multiple of this, which lies above the encryption's noise.
    pub step: f64,
    /// A name for each value, or none at all.
    pub labels: Vec<String>,
}

impl OutputSpec {
    /// The number of values in one output.
    pub fn value_count(&self) -> usize {
        self.shape.iter().product()
    }

    /// Turns decrypted values, of one output or several stacked, into what the user is shown.
    ///
    /// Probabilities are clamped at 0 and scaled to sum to 1. Then every value is rounded.
    pub fn finish(&self, raw: &mut [f64]) {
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
        require(
            self.step.is_normal() && self.step > 0.0,
            "the output's rounding step must be positive",
        )?;
        let (labels, values) = (self.labels.len(), self.value_count());
        require(
            labels == 0 || labels == values,
            format_args!("there are {labels} labels for the model's {values} output values"),
        )?;
        // Labels come from a server and end up on a terminal.
        require(
            !self.labels.iter().any(|l| l.contains(char::is_control)),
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
