//! How a model's outputs are shown to the data owner.

use std::fmt;

use blindsight_client::{Class, Output};
use blindsight_shared::OutputSpec;
use serde::Serialize;

/// How many classes a full answer lists.
const CLASSES_SHOWN: usize = 5;
/// How many values or indices a line lists.
const LISTED: usize = 10;
/// The width of the bar for a probability of 1.
const BAR_WIDTH: f64 = 30.0;

/// One output with its top classes. It displays as a table, and with `{:#}` on one line.
#[derive(Serialize)]
pub struct Answer<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    name: &'a str,
    #[serde(flatten)]
    output: Output,
    top: Vec<Class>,
    /// The answer for each tensor, if the model gives several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    outputs: Vec<Self>,
    #[serde(skip)]
    spec: &'a OutputSpec,
}

impl<'a> Answer<'a> {
    pub fn new(output: Output, spec: &'a OutputSpec) -> Self {
        let (top, outputs) = if spec.parts.is_empty() {
            (output.top(spec, CLASSES_SHOWN), Vec::new())
        } else {
            let parts = output
                .tensors(spec)
                .map(|(spec, part)| Self::new(part, spec));
            (Vec::new(), parts.collect())
        };
        Self {
            name: &spec.name,
            output,
            top,
            outputs,
            spec,
        }
    }

    /// A value with as many decimals as the rounding step leaves meaningful.
    fn number(&self, value: f64) -> String {
        if self.spec.probabilities {
            return format!("{:.1} %", 100.0 * value);
        }
        let decimals = (-self.spec.step.log10()).ceil().max(0.0) as usize;
        format!("{value:.decimals$}")
    }

    fn table(&self) -> String {
        let widths = self.top.iter().map(|class| class.label.chars().count());
        let width = widths.max().unwrap_or(0);
        let row = |Class { label, value, .. }: &Class| {
            let share = if self.spec.probabilities { *value } else { 0.0 };
            let bar = "█".repeat((share.min(1.0) * BAR_WIDTH).round() as usize);
            let row = format!("  {label:width$}  {:>8}  {bar}", self.number(*value));
            row.trim_end().to_owned()
        };
        self.top.iter().map(row).collect::<Vec<_>>().join("\n")
    }
}

impl fmt::Display for Answer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.outputs.is_empty() {
            let lines = (self.outputs.iter()).map(|part| format!("{}: {part:#}", part.name));
            return f.write_str(&Vec::from_iter(lines).join(if f.alternate() {
                "; "
            } else {
                "\n"
            }));
        }
        let is_classifier = self.spec.is_classifier();
        match self.top.first() {
            Some(_) if is_classifier && !f.alternate() => f.write_str(&self.table()),
            Some(best) if is_classifier => write!(f, "{}, {}", best.label, self.number(best.value)),
            best => {
                let numbers = self.output.values.iter().map(|&value| self.number(value));
                write!(f, "[{}]", list(numbers))?;
                match best.filter(|_| self.output.values.len() > 1) {
                    Some(best) => write!(f, ", largest at index {}", best.index),
                    None => Ok(()),
                }
            }
        }
    }
}

/// Which results the range guard flagged. As an error, it ends a verb with a status of its own.
#[derive(Debug, Serialize, thiserror::Error)]
#[error(
    "{} unlike the calibration data and drove the network out of its calibrated ranges, \
     so the result may be wrong",
    subject(indices, *count)
)]
pub struct Flagged {
    #[serde(rename = "flagged")]
    pub indices: Vec<usize>,
    /// How many results there are, flagged or not.
    pub count: usize,
}

impl Flagged {
    pub fn among(outputs: &[Output]) -> Self {
        let indices = (0..outputs.len()).filter(|&index| outputs[index].flagged);
        Self {
            indices: indices.collect(),
            count: outputs.len(),
        }
    }

    /// Fails, with this `remedy`, if any result is flagged.
    pub fn refuse(self, remedy: &'static str) -> anyhow::Result<Self> {
        if self.indices.is_empty() {
            return Ok(self);
        }
        Err(anyhow::anyhow!(remedy).context(self))
    }

    /// A line of warning for results that are given anyway, or nothing if none is flagged.
    pub fn warning(&self) -> String {
        if self.indices.is_empty() {
            return String::new();
        }
        let subject = subject(&self.indices, self.count);
        format!("Flagged as unreliable: {subject} unlike the calibration data.\n")
    }
}

fn subject(indices: &[usize], count: usize) -> String {
    match indices {
        _ if count == 1 => "the input is".to_owned(),
        [index] => format!("input {index}, counting from 0, is"),
        _ => format!(
            "{} of {count} inputs ({}) are",
            indices.len(),
            list(indices.iter().map(usize::to_string))
        ),
    }
}

/// The first few items, separated by commas.
pub fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let rest = items.len().saturating_sub(LISTED);
    let shown = items.take(LISTED).collect::<Vec<_>>().join(", ");
    match rest {
        0 => shown,
        _ => format!("{shown} and {rest} more"),
    }
}
