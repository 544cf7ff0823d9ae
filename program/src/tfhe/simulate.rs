//! The program on clear phases: the same weights, tables, wrap-around and checks, and modelled noise.

use blindsight_graph::LANES;
use blindsight_tfhe::{INPUT_UNIT, Profile};

use super::{Check, Program, Step, TAIL};
use crate::batches::{Deviates, in_batches};
use crate::{Progress, Simulation};

impl Program {
    /// Simulates stacked inputs on all threads. The noise is the same from run to run.
    ///
    /// # Panics
    /// If `inputs` is not a whole number of inputs.
    pub fn simulate(&self, inputs: &[f32], progress: Progress) -> Simulation {
        let run = |batch: &[f32], deviates| self.simulate_batch(batch, deviates);
        in_batches(inputs, self.graph.input.len(), progress, run)
    }

    fn simulate_batch(&self, inputs: &[f32], mut deviates: Deviates) -> Simulation {
        let count = inputs.len() / self.graph.input.len();
        let flood = |_| self.flooding() * deviates.uniform();
        let flooding: Vec<_> = (0..count * self.output_noise.len()).map(flood).collect();
        let mut deviates = deviates.all();
        let mut deviate = || deviates.next().expect("there is no end to them");
        let (input, output) = (&self.key_params.input, &self.key_params.output);
        let scaled = inputs
            .chunks(input.value_count())
            .flat_map(|values| input.scaled(values));
        let phases: Vec<_> = scaled.map(|value| (value * INPUT_UNIT) as f32).collect();

        let mut alarms = [false; LANES];
        let sums = self.graph.run_with(&phases, |index, block| {
            self.steps[index].simulate(self.profile, block, &mut deviate, &mut alarms);
        });

        let extract_noise = self.profile.extract_noise();
        let open = |((&sum, noise), flooding): ((&f32, &f64), f64)| {
            let phase = f64::from(sum) + noise.hypot(extract_noise) * deviate();
            (phase - phase.round()) * self.period + flooding
        };
        let mut values: Vec<f64> = sums
            .values
            .iter()
            .zip(self.output_noise.iter().cycle())
            .zip(flooding)
            .map(open)
            .collect();
        let single = |values: &[f64]| values.iter().map(|&value| value as f32).collect();
        let scores = output.probabilities.then(|| single(&values));
        output.finish_scores(&mut values);
        Simulation {
            outputs: single(&values),
            flagged: (0..count).filter(|&lane| alarms[lane]).collect(),
            scores,
        }
    }
}

impl Step {
    /// Turns a block of sums into the phases that their look-ups return. The noise of those is
    /// counted in the sums that read them.
    fn simulate(
        &self,
        profile: &Profile,
        block: &mut [f32],
        deviate: &mut impl FnMut() -> f64,
        alarms: &mut [bool; LANES],
    ) {
        let (noise, entries) = (profile.argument_noise(), profile.degree as f64);
        let mut signs = Vec::with_capacity(block.len());
        for (lanes, cell) in block.chunks_mut(LANES).zip(&self.cells) {
            for (value, alarm) in lanes.iter_mut().zip(&mut *alarms) {
                let sum = f64::from(*value) + cell.noise * deviate();
                // The phase of the entry that is read, and the sign that it is read with.
                let mut look_up = |gain: i64| {
                    let place = 2.0 * (sum * gain as f64 + noise * deviate() + 0.25);
                    let entry = (place - place.floor()) * entries;
                    let sign = 1 - 2 * (place.floor() as i64 & 1);
                    (profile.entry_phase(entry as usize), sign as f64)
                };
                let fails = |check: &Check| {
                    let (phase, sign) = look_up(check.gain);
                    sign < 0.0 || !check.passes(phase)
                };
                *alarm |= cell.window.checks.iter().any(fails);
                let (phase, sign) = look_up(cell.window.gain);
                *value = self.table.argument(&cell.window, phase, TAIL * noise);
                signs.push(sign);
            }
        }
        self.table.apply(block);
        for (at, (value, sign)) in block.iter_mut().zip(signs).enumerate() {
            *value = (sign * self.phase(&self.cells[at / LANES], *value)) as f32;
        }
    }
}
