//! The program on clear numbers: the same activations, wrap-around and guard, and modelled noise.

mod levelled;
mod periodic;

use blindsight_ckks::noise;
use blindsight_graph::LANES;
use blindsight_shared::GUARD_ALARM;
use rayon::prelude::*;

use crate::batches::{Deviates, in_batches};
use crate::{Activation, Map, Pairing, Program, Progress, Simulation, Step};

/// The key switches that a value meets on its way into the next product: two in a series, counted
/// for both halves of the real part, then the pairing and a baby step.
const VALUE_SWITCHES: f64 = 4.0;
/// The deviation that each slot adds to a periodic guard: the noise in the phase's modulus, times
/// the bump's slope off the unit circle.
const GUARD_NOISE: f64 = 3e-5;

enum Layer<'a> {
    Periodic(periodic::Table<'a>),
    Levelled(levelled::Polynomial),
}

/// Deviations, in the units of the slots.
#[derive(Clone, Copy)]
struct Noise {
    argument: f64,
    rescale: f64,
    value: f64,
}

struct Simulator<'a> {
    program: &'a Program,
    layers: Vec<Layer<'a>>,
    /// Before what the weights and the bootstrap add to the arguments.
    noise: Noise,
    guard_noise: f64,
}

impl Program {
    /// Simulates stacked inputs on all threads. The noise is the same from run to run.
    ///
    /// # Panics
    /// If `inputs` is not a whole number of inputs.
    pub fn simulate(&self, inputs: &[f32], progress: Progress) -> Simulation {
        let simulator = Simulator::new(self);
        let run = |batch: &[f32], deviates| simulator.run(batch, deviates);
        in_batches(inputs, self.graph.input.len(), progress, run)
    }

    /// The noise in the arguments of all bootstraps together, for values of a typical size.
    pub(crate) fn argument_noise(&self) -> f64 {
        const MEAN_SQUARE: f64 = 0.05;
        let powers = vec![MEAN_SQUARE; self.steps.len() + 1];
        let phase = self.profile.bootstrap().map_or(0.0, |settings| {
            noise::phase(self.profile, settings, MEAN_SQUARE)
        });
        // Each run of an entry leaves its rounding errors in all lanes.
        let variance = |Step { map, .. }: &Step| {
            phase.powi(2) + self.runs_of(map) as f64 * weight_noise(map, &powers).powi(2)
        };
        self.steps.iter().map(variance).sum::<f64>().sqrt()
    }

    /// What the slots of stacked inputs hold, in the order of their values: the input of
    /// [`Self::graph`].
    pub fn slot_values(&self, inputs: &[f32]) -> Vec<f32> {
        let elements = (0..self.graph.input.len()).cycle().zip(inputs);
        elements
            .map(|(element, &value)| self.key_params.input.slot_value(element, value) as f32)
            .collect()
    }
}

impl<'a> Simulator<'a> {
    fn new(program: &'a Program) -> Self {
        let profile = program.profile;
        let layer = |(
            Step {
                map, activation, ..
            },
            layer,
        ): (&'a Step, &blindsight_graph::Layer)| match activation {
            Activation::Periodic(series) => {
                Layer::Periodic(periodic::Table::new(series, map.output.rungs()))
            }
            _ => Layer::Levelled(levelled::Polynomial::new(
                activation,
                &map.output,
                layer.affine.len(),
                program.ciphertexts(),
            )),
        };
        // A ciphertext's copies of a period are averaged.
        let bootstrapped = program
            .steps
            .iter()
            .filter(|_| profile.bootstrap().is_some());
        let guard_slots: f64 = (bootstrapped.map(|step| &step.map.output))
            .map(|layout| {
                (layout.ciphertexts() * layout.period().pow(2)) as f64 / profile.slots() as f64
            })
            .sum();
        let rescale = noise::rescale(profile) / profile.scale();
        Self {
            program,
            layers: program
                .steps
                .par_iter()
                .zip(&program.graph.layers)
                .map(layer)
                .collect(),
            noise: Noise {
                argument: rescale,
                rescale,
                value: VALUE_SWITCHES.sqrt() * noise::rotation(profile) / profile.scale(),
            },
            guard_noise: GUARD_NOISE * guard_slots.sqrt(),
        }
    }

    /// One batch of at most [`LANES`] inputs.
    fn run(&self, inputs: &[f32], mut deviates: Deviates) -> Simulation {
        let (program, profile) = (self.program, self.program.profile);

        let mut slots = program.slot_values(inputs);
        for (slot, deviate) in slots.iter_mut().zip(deviates.all()) {
            *slot += (self.noise.value * deviate) as f32;
        }

        let mut guards = [0.0; LANES];
        let mut powers = vec![mean_square(&slots)];
        let results = program.graph.run_with(&slots, |index, block| {
            // The imaginary parts hold as much again: another input, or what pairing leaves there.
            let phase = |settings| noise::phase(profile, settings, 2.0 * mean_square(block));
            let own = profile.bootstrap().map_or(self.noise.argument, phase);
            let noise = Noise {
                argument: own.hypot(weight_noise(&program.steps[index].map, &powers)),
                ..self.noise
            };
            match &self.layers[index] {
                Layer::Periodic(table) => table.activate(block, noise, &mut deviates, &mut guards),
                Layer::Levelled(polynomial) => {
                    polynomial.activate(block, noise, &mut deviates, &mut guards)
                }
            }
            powers.push(mean_square(block));
        });

        let readout = &program.readouts[0];
        let scale = profile.scale() * readout.encoding.scale / profile.divisor_at(1);
        let deviation = (program.flooding())
            .hypot(weight_noise(readout, &powers))
            .hypot(noise::extract(profile, readout.output.period()) / scale);
        let noisy = |(&value, deviate): (&f32, f64)| f64::from(value) + deviation * deviate;
        let mut outputs: Vec<f64> = results
            .values
            .iter()
            .zip(deviates.all())
            .map(noisy)
            .collect();
        program.key_params.output.finish(&mut outputs);

        let guards = guards.iter().zip(deviates.all());
        let is_quiet = guards.map(|(&sum, deviate)| {
            (f64::from(sum) + self.guard_noise * deviate).abs() <= GUARD_ALARM
        });
        let lanes = (0..inputs.len() / program.graph.input.len()).zip(is_quiet);
        Simulation {
            outputs: outputs.iter().map(|&output| output as f32).collect(),
            flagged: lanes
                .filter(|(_, is_quiet)| !is_quiet)
                .map(|(lane, _)| lane)
                .collect(),
            scores: results.scores,
        }
    }
}

/// The deviation that rounded weights add to a map's values, given each source's mean square.
///
/// Every diagonal has a rounding error in every slot, also where its weight is zero, and folding
/// adds up those of several slots. The mean over the output's ciphertexts stands for each.
fn weight_noise(map: &Map, powers: &[f64]) -> f64 {
    let variance = |block: &crate::Block| {
        let values = (1 + usize::from(block.pairing != Pairing::None))
            * (block.period / map.output.period());
        let roundings = block.places.iter().enumerate().map(|(output, places)| {
            (places.len() * values) as f64 * noise::encoding(block.diagonal_length(output)).powi(2)
        });
        powers[block.source] * roundings.sum::<f64>() / block.places.len() as f64
    };
    map.blocks.iter().map(variance).sum::<f64>().sqrt() / map.encoding.scale
}

/// Summed lane by lane, which the compiler can vectorise. The lanes of an input that has exploded
/// count as in range, so that it does not spoil its neighbours' noise.
fn mean_square(values: &[f32]) -> f64 {
    const MOST: f32 = 16.0;
    let mut sums = [0.0; LANES];
    for element in values.chunks(LANES) {
        for (sum, value) in sums.iter_mut().zip(element) {
            *sum += (value * value).min(MOST);
        }
    }
    f64::from(sums.iter().sum::<f32>()) / values.len() as f64
}
