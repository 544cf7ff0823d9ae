//! How near a plan comes to the clear model, on inputs that its ranges have not seen.

use std::ops::Range;

use blindsight_graph::{Graph, LANES, Outputs, Port};
use blindsight_program::Simulation;
use serde::Serialize;

use crate::search::Lowered;

/// The worst error that is accepted, as a share of the largest clear output.
pub(crate) const ERROR_LIMIT: f64 = 0.03;
/// The rms error that keeps 99.5 % of top classes, as a share of the rms lead of the top score.
///
/// A few hundred inputs cannot show such a rate by counting. The share of inputs whose lead is
/// within an error grows in proportion to it, at a rate that the spread of the leads gives.
const ERROR_PER_LEAD: f64 = 0.008;

/// A simulation against the clear model. Errors are of the scores if the model ends in a Softmax,
/// and leave out flagged inputs.
#[derive(Clone, Debug, Serialize)]
pub struct Accuracy {
    /// The inputs tried.
    pub inputs: usize,
    /// Those that the guard flagged.
    pub flagged: usize,
    /// The root mean square error.
    pub rms_error: f64,
    /// The largest error.
    pub worst_error: f64,
    /// The largest clear magnitude.
    pub largest: f64,
    /// Of the top class, if the output is a row of several values.
    pub agreement: Option<Agreement>,
    /// That of each of several outputs, by name. The errors above are then the worst of theirs,
    /// each as a share of its own largest magnitude.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<(String, Accuracy)>,
    /// The mean magnitude of the errors.
    #[serde(skip)]
    mean_error: f64,
    /// The rms lead of the clear top score over the second.
    #[serde(skip)]
    lead: Option<f64>,
    /// The largest difference between a probability and the exact Softmax of the simulated scores.
    #[serde(skip)]
    softmax_error: Option<f64>,
}

/// A share, with its 95 % interval (Wilson's).
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Agreement {
    /// As counted.
    pub share: f64,
    /// The lower end.
    pub lower: f64,
    /// The upper end.
    pub upper: f64,
}

impl Agreement {
    fn new(hits: usize, count: usize) -> Self {
        const Z: f64 = 1.96;
        let (n, share) = (count as f64, hits as f64 / count as f64);
        let reach = Z * (share * (1.0 - share) / n + (Z / (2.0 * n)).powi(2)).sqrt();
        let [lower, upper] = [-reach, reach]
            .map(|side| ((share + Z * Z / (2.0 * n) + side) / (1.0 + Z * Z / n)).clamp(0.0, 1.0));
        Self {
            share,
            lower,
            upper,
        }
    }
}

impl Accuracy {
    pub(crate) fn new(port: &Port, clear: &Outputs, simulation: &Simulation) -> Self {
        if port.parts.is_empty() {
            return Self::of_tensor(&port.shape, clear, simulation);
        }
        let judge = |(part, place): (&Port, Range<usize>)| {
            let clear = Outputs {
                values: cut(&clear.values, port.len(), &place),
                scores: None,
            };
            let simulation = Simulation {
                outputs: cut(&simulation.outputs, port.len(), &place),
                ..simulation.clone()
            };
            (
                part.name.clone(),
                Self::of_tensor(&part.shape, &clear, &simulation),
            )
        };
        let outputs: Vec<_> = port.tensors().map(judge).collect();
        let worst = |error: fn(&Self) -> f64| {
            largest(outputs.iter().map(|(_, part)| part.share(error(part))))
        };
        Self {
            inputs: clear.values.len() / port.len(),
            flagged: simulation.flagged.len(),
            rms_error: worst(|part| part.rms_error),
            worst_error: worst(|part| part.worst_error),
            mean_error: worst(|part| part.mean_error),
            largest: 1.0,
            agreement: None,
            lead: None,
            softmax_error: None,
            outputs,
        }
    }

    fn of_tensor(shape: &[usize], clear: &Outputs, simulation: &Simulation) -> Self {
        let (len, classes) = (
            shape.iter().product::<usize>(),
            shape.last().copied().unwrap_or(1),
        );
        let inputs = clear.values.len() / len;
        let expected = clear.scores.as_ref().unwrap_or(&clear.values);
        let found = simulation.scores.as_ref().unwrap_or(&simulation.outputs);
        let is_kept = |element: usize| simulation.flagged.binary_search(&(element / len)).is_err();
        let errors = |found: &[f32], expected: &[f32]| -> Vec<f64> {
            (0..found.len())
                .filter(|&at| is_kept(at))
                .map(|at| f64::from(found[at] - expected[at]).abs())
                .collect()
        };
        let softmax_errors = simulation.scores.as_ref().map(|scores| {
            errors(
                &simulation.outputs,
                &scores.chunks(classes).flat_map(softmax).collect::<Vec<_>>(),
            )
        });
        let errors = errors(found, expected);

        let is_row = len == classes && classes > 1;
        let tops = clear.values.chunks(len).zip(simulation.outputs.chunks(len));
        Self {
            inputs,
            flagged: simulation.flagged.len(),
            rms_error: rms(&errors),
            mean_error: errors.iter().sum::<f64>() / errors.len().max(1) as f64,
            worst_error: largest(errors),
            largest: largest(expected.iter().map(|&value| value.into())),
            agreement: is_row.then(|| {
                Agreement::new(
                    tops.filter(|(a, b)| ranking(a)[0] == ranking(b)[0]).count(),
                    inputs,
                )
            }),
            lead: is_row.then(|| rms(&expected.chunks(len).map(lead).collect::<Vec<_>>())),
            softmax_error: softmax_errors.map(largest),
            outputs: Vec::new(),
        }
    }

    /// Leaves out what only a classifier needs.
    pub(crate) fn without_classes_if(self, are_embeddings: bool) -> Self {
        Self {
            agreement: self.agreement.filter(|_| !are_embeddings),
            lead: self.lead.filter(|_| !are_embeddings),
            ..self
        }
    }

    fn share(&self, error: f64) -> f64 {
        error / self.largest.max(f32::MIN_POSITIVE.into())
    }

    /// The worst error as a share of the largest output.
    pub(crate) fn relative_error(&self) -> f64 {
        self.relative(self.worst_error)
    }

    /// The mean error as such a share.
    pub(crate) fn relative_mean_error(&self) -> f64 {
        self.relative(self.mean_error)
    }

    fn relative(&self, error: f64) -> f64 {
        let judged_on_few = 2 * self.flagged > self.inputs;
        if judged_on_few {
            1.0
        } else {
            self.share(error).max(self.softmax_error.unwrap_or(0.0))
        }
    }

    /// Whether there is nothing to gain from a dearer plan.
    pub(crate) fn is_ample(&self) -> bool {
        // Between two close classes, a probability moves by a quarter of the error in their scores.
        let moves_probabilities =
            self.softmax_error.is_some() && self.worst_error / 4.0 > ERROR_LIMIT / 2.0;
        // One may be flagged by chance, however few there are.
        let flags_many = self.flagged > (self.inputs / 40).max(1);
        !moves_probabilities
            && !flags_many
            && self.outputs.iter().all(|(_, part)| part.is_ample())
            && self.relative_error() <= ERROR_LIMIT / 2.0
            && self
                .lead
                .is_none_or(|lead| self.rms_error <= ERROR_PER_LEAD * lead)
    }
}

/// The layer whose activation is furthest from its function, in proportion to its values, when
/// both are given the clear graph's arguments.
pub(crate) fn least_precise_layer<'a>(
    graph: &'a Graph,
    lowered: &Lowered,
    inputs: &[f32],
) -> &'a str {
    let mut worst = (0.0, graph.output.name.as_str());
    graph.run_with(
        &inputs[..inputs.len().min(LANES * graph.input.len())],
        |index, block| {
            let (layer, step) = (&graph.layers[index], &lowered.program.steps[index]);
            let units = lowered.calibration.layers[index].by_element(&layer.shape, &step.units);
            let (mut errors, mut squares) = (0.0, 0.0);
            for ((element, lanes), units) in block.chunks(LANES).enumerate().zip(units) {
                for x in lanes.iter().map(|&x| f64::from(x)) {
                    let exact = layer.function.apply(x);
                    errors += (units
                        .value
                        .at(step.activation.at(element, units.argument.inverse_at(x)))
                        - exact)
                        .powi(2);
                    squares += exact * exact;
                }
            }
            if errors / squares > worst.0 {
                worst = (errors / squares, &layer.name);
            }
            layer.function.apply_block(block);
        },
    );
    worst.1
}

/// The values at one `place` of each of the stacked rows of `len` values.
pub(crate) fn cut(rows: &[f32], len: usize, place: &Range<usize>) -> Vec<f32> {
    let parts = rows.chunks(len).flat_map(|row| &row[place.clone()]);
    parts.copied().collect()
}

/// The largest magnitude.
pub(crate) fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values
        .into_iter()
        .fold(0.0, |largest, value| value.abs().max(largest))
}

fn rms(values: &[f64]) -> f64 {
    (values.iter().map(|value| value * value).sum::<f64>() / values.len().max(1) as f64).sqrt()
}

/// The indices from the largest value down.
fn ranking(row: &[f32]) -> Vec<usize> {
    let mut indices: Vec<_> = (0..row.len()).collect();
    indices.sort_by(|&a, &b| row[b].total_cmp(&row[a]));
    indices
}

fn lead(row: &[f32]) -> f64 {
    let ranking = ranking(row);
    (row[ranking[0]] - row[ranking[1]]).into()
}

fn softmax(scores: &[f32]) -> Vec<f32> {
    let top = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let sum: f32 = scores.iter().map(|score| (score - top).exp()).sum();
    scores
        .iter()
        .map(|score| (score - top).exp() / sum)
        .collect()
}
