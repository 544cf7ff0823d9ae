//! The program on clear numbers: the same series, wrap-around and guard, and modelled noise.

use std::sync::atomic::{AtomicUsize, Ordering};

use blindsight_ckks::noise;
use blindsight_graph::LANES;
use blindsight_ring::{ERROR_VARIANCE, Sampler};
use blindsight_shared::GUARD_ALARM;
use rayon::prelude::*;

use crate::{Map, Program, Progress, Step, guard};

/// The points of one period at which the series are tabulated. Rounding to them is a tenth of the
/// phase noise.
const TABLE: usize = 1 << 14;
/// Noise is read from a pool of this many deviates, from a new place for each run of values.
const POOL: usize = 1 << 16;
const RUN: usize = 1 << 10;

/// The roundings that a value meets on its way into the next product: two in the series, counted
/// for both halves of the real part, then the pairing and a baby step.
const VALUE_ROUNDINGS: f64 = 4.0;
/// The deviation that each slot adds to the guard: the noise in the phase's modulus, times the
/// bump's slope off the unit circle.
const GUARD_NOISE: f64 = 3e-5;

/// What decryption would give.
#[derive(Clone, Debug)]
pub struct Simulation {
    /// The outputs, stacked.
    pub outputs: Vec<f32>,
    /// The indices of the inputs that the guard flags.
    pub flagged: Vec<usize>,
    /// The arguments of a closing Softmax, stacked. Encryption never reveals them.
    pub scores: Option<Vec<f32>>,
}

/// One layer, ready for look-ups.
struct Table {
    /// The activation and the bump.
    points: Box<[[f32; 2]; TABLE]>,
    rung_factors: Vec<f32>,
    /// For each source, the variance that rounded weights add to an argument, if the source's values
    /// have a mean square of 1.
    weight_noise: Vec<(usize, f64)>,
}

struct Simulator<'a> {
    program: &'a Program,
    tables: Vec<Table>,
    deviates: Vec<f32>,
    value_noise: f32,
    guard_noise: f64,
}

impl Program {
    /// Simulates stacked inputs on all threads. The noise is the same from run to run.
    ///
    /// # Panics
    /// If `inputs` is not a whole number of inputs.
    pub fn simulate(&self, inputs: &[f32], progress: Progress) -> Simulation {
        let simulator = Simulator::new(self);
        let done = AtomicUsize::new(0);
        let run = |(index, batch): (usize, &[f32])| {
            let simulation = simulator.run(index, batch);
            progress(
                (done.fetch_add(batch.len(), Ordering::Relaxed) + batch.len()) as f64
                    / inputs.len() as f64,
            );
            simulation
        };
        let batches: Vec<_> = inputs
            .par_chunks(LANES * self.graph.input.len())
            .enumerate()
            .map(run)
            .collect();
        let scores = batches
            .iter()
            .flat_map(|batch| &batch.scores)
            .flatten()
            .copied();
        Simulation {
            outputs: batches
                .iter()
                .flat_map(|batch| &batch.outputs)
                .copied()
                .collect(),
            flagged: batches
                .iter()
                .flat_map(|batch| &batch.flagged)
                .copied()
                .collect(),
            scores: self.graph.scores.is_some().then(|| scores.collect()),
        }
    }
}

impl<'a> Simulator<'a> {
    fn new(program: &'a Program) -> Self {
        let profile = program.profile;
        let bump = guard::bump();
        let table = |(map, step): (&Map, &Step)| {
            let point = |index: usize| {
                [&step.series, &bump].map(|series| series.at(index as f64 / TABLE as f64) as f32)
            };
            Table {
                points: (0..TABLE)
                    .map(point)
                    .collect::<Vec<_>>()
                    .try_into()
                    .expect("there are TABLE points"),
                rung_factors: (1..step.layout.rungs())
                    .map(|rung| guard::rung_factor(rung) as f32)
                    .collect(),
                weight_noise: weight_noise(map, program.bootstrap().weight_scale),
            }
        };
        // A ciphertext's copies of a period are averaged.
        let periods = program.steps.iter().flat_map(|step| step.layout.periods());
        let guard_slots: f64 = periods
            .map(|&period| (period * period) as f64 / profile.slots() as f64)
            .sum();
        let deviates = Sampler::new(&[0; 32]).errors(POOL + RUN);
        Self {
            program,
            tables: program
                .maps()
                .par_iter()
                .zip(&program.steps)
                .map(table)
                .collect(),
            deviates: deviates
                .iter()
                .map(|&error| (error as f64 / ERROR_VARIANCE.sqrt()) as f32)
                .collect(),
            value_noise: (VALUE_ROUNDINGS.sqrt() * noise::rescale(profile) / profile.scale())
                as f32,
            guard_noise: GUARD_NOISE * guard_slots.sqrt(),
        }
    }

    /// The `index`th batch of at most [`LANES`] inputs.
    fn run(&self, index: usize, inputs: &[f32]) -> Simulation {
        let (program, spec) = (self.program, &self.program.key_params.input);
        let mut seed = [0; 32];
        seed[..8].copy_from_slice(&(index as u64 + 1).to_le_bytes());
        let mut sampler = Sampler::new(&seed);
        let mut deviates = || &self.deviates[sampler.below(POOL as u32) as usize..][..RUN];

        let len = program.graph.input.len();
        let mut slots: Vec<_> = inputs
            .iter()
            .enumerate()
            .map(|(at, &value)| spec.slot_value(at % len, value) as f32)
            .collect();
        for run in slots.chunks_mut(RUN) {
            run.iter_mut()
                .zip(deviates())
                .for_each(|(slot, deviate)| *slot += self.value_noise * deviate);
        }

        let mut guards = [0.0; LANES];
        let mut powers = vec![mean_square(&slots)];
        let results = program.graph.run_with(&slots, |layer, block| {
            let table = &self.tables[layer];
            // The imaginary parts hold as much again: another input, or what pairing leaves there.
            let bootstrap = noise::phase(
                program.profile,
                program.bootstrap(),
                2.0 * mean_square(block),
            );
            let weights: f64 = table
                .weight_noise
                .iter()
                .map(|&(source, variance)| variance * powers[source])
                .sum();
            let noise = [bootstrap.hypot(weights.sqrt()) as f32, self.value_noise];
            for run in block.chunks_mut(RUN) {
                table.activate(run, [deviates(), deviates()], noise, &mut guards);
            }
            powers.push(mean_square(block));
        });

        let mut outputs: Vec<f64> = results.values.iter().map(|&value| value.into()).collect();
        for run in outputs.chunks_mut(RUN) {
            run.iter_mut()
                .zip(deviates())
                .for_each(|(output, &deviate)| *output += program.flooding() * f64::from(deviate));
        }
        program.key_params.output.finish(&mut outputs);
        let guards = guards
            .iter()
            .zip(deviates())
            .map(|(&sum, &deviate)| f64::from(sum) + self.guard_noise * f64::from(deviate));
        let flagged = guards
            .take(inputs.len() / len)
            .enumerate()
            .filter(|(_, guard)| guard.abs() > GUARD_ALARM);
        Simulation {
            outputs: outputs.iter().map(|&output| output as f32).collect(),
            flagged: flagged.map(|(lane, _)| index * LANES + lane).collect(),
            scores: results.scores,
        }
    }
}

/// Every diagonal has a rounding error in every slot, also where its weight is zero, and folding
/// adds up those of several slots. The mean over the output's ciphertexts stands for each.
fn weight_noise(map: &Map, weight_scale: f64) -> Vec<(usize, f64)> {
    let periods = map.output.periods();
    let variance = |block: &crate::Block| {
        let values = block.offsets.len()
            * (1 + usize::from(block.pairing.is_some()))
            * (block.period / periods[block.output]);
        values as f64 * (noise::encoding(block.period) / weight_scale).powi(2)
            / periods.len() as f64
    };
    map.blocks()
        .iter()
        .map(|block| (block.source, variance(block)))
        .collect()
}

/// Summed lane by lane, which the compiler can vectorise.
fn mean_square(values: &[f32]) -> f64 {
    let mut sums = [0.0; LANES];
    for element in values.chunks(LANES) {
        sums.iter_mut()
            .zip(element)
            .for_each(|(sum, value)| *sum += value * value);
    }
    f64::from(sums.iter().sum::<f32>()) / values.len() as f64
}

impl Table {
    fn activate(
        &self,
        run: &mut [f32],
        [phase, value]: [&[f32]; 2],
        [phase_noise, value_noise]: [f32; 2],
        guards: &mut [f32; LANES],
    ) {
        let elements = run.as_chunks_mut::<LANES>().0.iter_mut();
        for ((element, phase), value) in elements
            .zip(phase.as_chunks::<LANES>().0)
            .zip(value.as_chunks::<LANES>().0)
        {
            for lane in 0..LANES {
                let m = element[lane];
                let [activation, bump] = self.point(m + phase_noise * phase[lane]);
                element[lane] = activation + value_noise * value[lane];
                guards[lane] += bump
                    + self
                        .rung_factors
                        .iter()
                        .map(|factor| self.point(m * factor)[1])
                        .sum::<f32>();
            }
        }
    }

    /// The nearest point, modulo the period.
    fn point(&self, m: f32) -> [f32; 2] {
        // Adding 1.5·2^52 leaves the nearest integer in the low bits, whatever its sign.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        self.points[(f64::from(m) * TABLE as f64 + ROUNDER).to_bits() as usize % TABLE]
    }
}
