//! A TFHE program on ciphertexts.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use blindsight_graph::{Affine, Term};
use blindsight_program::tfhe::{CHECKS_PER_GUARD, Check, GUARD_FLOODING, GUARD_PERIOD, Program};
use blindsight_tfhe::{Evaluator, Packed, Sample};
use rayon::prelude::*;

use crate::{Error, Progress, Run, Span, Stage};

/// One input on its way through the layers.
struct Inference<'a> {
    program: &'a Program,
    evaluator: &'a Evaluator,
    input: Packed,
    /// The values of each layer so far, until their last use.
    layers: Vec<Vec<Sample>>,
    /// The sums of the checks so far.
    guards: Vec<Sample>,
    checks: usize,
}

/// Told of so many more look-ups and outputs; it may cancel the run.
type Advance<'a> = &'a (dyn Fn(usize) -> Result<(), Error> + Sync);

/// Runs the items one after another, each on all threads.
pub(crate) fn run_batch(
    program: &Program,
    evaluator: &Evaluator,
    items: &[impl AsRef<[u8]>],
    progress: Progress,
) -> Result<Run, Error> {
    let graph = &program.graph;
    let total = items.len() * (program.activations() + program.checks() + graph.readout.len());
    let done = AtomicUsize::new(0);
    let advance = |more| {
        let fraction = (done.fetch_add(more, Ordering::Relaxed) + more) as f64 / total as f64;
        progress(fraction).continue_value().ok_or(Error::Cancelled)
    };
    let last_uses = graph.last_uses();
    let (mut results, mut spans) = (Vec::new(), Vec::new());
    for item in items {
        advance(0)?;
        let mut start = Instant::now();
        let mut record = |layer, stage| {
            spans.push(Span {
                layer,
                stage,
                time: std::mem::replace(&mut start, Instant::now()).elapsed(),
                transforms: 0,
                critical_path: None,
            });
        };
        let mut inference = Inference {
            program,
            evaluator,
            input: Packed::from_bytes(program.profile, graph.input.len(), item.as_ref())?,
            layers: Vec::new(),
            guards: Vec::new(),
            checks: 0,
        };
        for layer in 0..graph.layers.len() {
            inference.step(layer, &advance)?;
            for (values, &last_use) in inference.layers.iter_mut().zip(&last_uses[1..]) {
                values.retain(|_| last_use > layer);
            }
            record(layer, Stage::Activation);
        }
        results.push(inference.read_out(&advance)?);
        record(graph.layers.len(), Stage::Readout);
    }
    Ok(Run { results, spans })
}

impl Inference<'_> {
    fn step(&mut self, layer: usize, advance: Advance) -> Result<(), Error> {
        let count = self.program.steps[layer].cells.len();
        let batch = (count / rayon::current_num_threads()).clamp(1, Evaluator::BATCH);
        let activate = |rows: Vec<usize>| {
            let entries = self.look_up(layer, &rows);
            advance(entries.len()).map(|()| entries)
        };
        let batches = (0..count).into_par_iter().chunks(batch).with_max_len(1);
        let entries: Vec<_> = batches.map(activate).collect::<Result<_, _>>()?;

        let (mut entries, mut values) = (entries.into_iter().flatten(), Vec::new());
        for cell in &self.program.steps[layer].cells {
            values.extend(entries.next());
            (entries.by_ref().take(cell.window.checks.len())).for_each(|check| self.guard(&check));
        }
        self.layers.push(values);
        Ok(())
    }

    /// For each of `rows`, its value and then its checks.
    fn look_up(&self, layer: usize, rows: &[usize]) -> Vec<Sample> {
        let (profile, step) = (self.program.profile, &self.program.steps[layer]);
        let mut tasks = Vec::new();
        for &row in rows {
            let sum = self.sum(&self.program.graph.layers[layer].affine, row);
            let times = |gain| {
                let mut multiple = Sample::constant(profile, 0.0);
                multiple.add_multiple(gain, &sum);
                multiple
            };
            let cell = &step.cells[row];
            tasks.push((times(cell.window.gain), step.entries(profile, cell)));
            let checks = cell.window.checks.iter();
            tasks.extend(checks.map(|check| (times(check.gain), check.entries(profile))));
        }
        self.evaluator.look_up(tasks)
    }

    fn sum(&self, affine: &Affine, row: usize) -> Sample {
        let mut sum = Sample::constant(self.program.profile, affine.bias[row]);
        for Term { source, matrix } in &affine.terms {
            let weights = matrix
                .row(row)
                .map(|(column, weight)| (column, weight as i64));
            match source.checked_sub(1) {
                None => sum.add_multiple(1, &self.input.weighted_sum(weights)),
                Some(layer) => weights.for_each(|(column, weight)| {
                    sum.add_multiple(weight, &self.layers[layer][column]);
                }),
            }
        }
        sum
    }

    fn guard(&mut self, check: &Sample) {
        let index = self.checks / CHECKS_PER_GUARD;
        (self.guards).resize_with(index + 1, || Sample::constant(self.program.profile, 0.0));
        self.guards[index].add_multiple(1, check);
        self.guards[index].add_constant(Check::OFFSET);
        self.checks += 1;
    }

    /// The extracts of the outputs, and then of the guards.
    fn read_out(&self, advance: Advance) -> Result<Vec<u8>, Error> {
        let (program, evaluator) = (self.program, self.evaluator);
        let output = |row| {
            let sum = self.sum(&program.graph.readout, row);
            let extract = evaluator.extract(sum, program.period, program.flooding())?;
            advance(1).map(|()| extract)
        };
        let guard =
            |sum: &Sample| Ok(evaluator.extract(sum.clone(), GUARD_PERIOD, GUARD_FLOODING)?);
        let outputs = (0..program.graph.readout.len()).into_par_iter().map(output);
        let extracts = outputs.chain(self.guards.par_iter().map(guard));
        Ok(extracts.collect::<Result<Vec<_>, Error>>()?.concat())
    }
}
