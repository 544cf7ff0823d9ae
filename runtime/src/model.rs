//! A program with its weights encoded, and its evaluation.

use std::ops::ControlFlow;

use blindsight_ckks::circuits::Bootstrapper;
use blindsight_ckks::{Ciphertext, Complex, Evaluator, Fresh, Profile};
use blindsight_program::{Program, Series, guard};
use blindsight_shared::KeyParams;
use rayon::prelude::*;

use crate::linear::Linear;
use crate::timeline::Timeline;
use crate::{Error, Keys, Span, Stage};

/// The guard's sum wraps round beyond this. Its rounding noise is then about 0.005.
const GUARD_BOUND: f64 = 131_072.0;
/// Fresh noise on the guard, which hides how near the alarm an ordinary input came.
const GUARD_FLOODING: f64 = 0.01;

/// Told the fraction that is done; it may cancel the run.
type Progress<'a> = &'a (dyn Fn(f64) -> ControlFlow<()> + Sync);

/// A model that is ready to run.
pub struct Model {
    key_params: KeyParams,
    profile: &'static Profile,
    bootstrapper: Bootstrapper,
    layers: Vec<Layer>,
    readout: Vec<Linear>,
    bump: Series,
    flooding: f64,
}

struct Layer {
    /// For each of its ciphertexts, the map and the period.
    ciphertexts: Vec<(Linear, usize)>,
    series: Series,
}

impl Model {
    /// Encodes a program's weights, on all threads.
    pub fn new(program: &Program) -> Result<Self, Error> {
        let profile = program.profile;
        let bootstrapper = Bootstrapper::new(profile)?;
        let encode = |(index, map)| {
            if index < program.steps.len() {
                Linear::encode(
                    profile,
                    map,
                    profile.fresh_basis(),
                    bootstrapper.input_scale(),
                )
            } else {
                Linear::encode(
                    profile,
                    map,
                    profile.fresh_basis().lowest(2),
                    profile.extract_scale(program.output_bound),
                )
            }
        };
        let mut maps = program
            .maps()
            .par_iter()
            .with_max_len(1)
            .enumerate()
            .map(encode)
            .collect::<Result<Vec<_>, _>>()?;
        let readout = maps.pop().expect("the readout is the last map");
        let layers = maps
            .into_iter()
            .zip(&program.steps)
            .map(|(maps, step)| Layer {
                ciphertexts: maps
                    .into_iter()
                    .zip(step.layout.periods().iter().copied())
                    .collect(),
                series: step.series.clone(),
            });
        Ok(Self {
            key_params: program.key_params.clone(),
            profile,
            layers: layers.collect(),
            bootstrapper,
            readout,
            bump: guard::bump(),
            flooding: program.flooding(),
        })
    }

    /// What a data owner needs to know of it.
    pub fn key_params(&self) -> &KeyParams {
        &self.key_params
    }

    /// The memory that its encoded weights take.
    pub fn memory_bytes(&self) -> usize {
        let maps = self
            .layers
            .iter()
            .flat_map(|layer| &layer.ciphertexts)
            .map(|(linear, _)| linear);
        self.bootstrapper.memory_bytes()
            + maps
                .chain(&self.readout)
                .map(Linear::memory_bytes)
                .sum::<usize>()
    }

    /// From one encrypted input, its fresh ciphertexts one after another, to its encrypted result:
    /// the guard's extract, then those of the outputs.
    pub fn run(&self, keys: &Keys, item: &[u8], progress: Progress) -> Result<Vec<u8>, Error> {
        Ok(self.run_timed(keys, item, progress)?.0)
    }

    /// [`Self::run`], with the time of each stage of each layer.
    pub fn run_timed(
        &self,
        keys: &Keys,
        item: &[u8],
        progress: Progress,
    ) -> Result<(Vec<u8>, Vec<Span>), Error> {
        // On a thread of the pool, the thousands of short parallel steps need no hand-over.
        rayon::scope(|_| {
            let mut timeline = Timeline {
                profile: self.profile,
                spans: Vec::new(),
            };
            let result = self.evaluate(&keys.0, item, progress, &mut timeline)?;
            Ok((result, timeline.spans))
        })
    }

    fn evaluate(
        &self,
        evaluator: &Evaluator,
        item: &[u8],
        progress: Progress,
        timeline: &mut Timeline,
    ) -> Result<Vec<u8>, Error> {
        let mut sources = vec![self.read_input(item)?];
        let guard_scale = self.profile.extract_scale(GUARD_BOUND);
        let mut guard =
            evaluator.multiply_constant(&sources[0][0].restrict(2)?, 0.0, guard_scale)?;

        let total = self
            .layers
            .iter()
            .map(|layer| layer.ciphertexts.len())
            .sum::<usize>();
        let mut done = 0;
        for (index, layer) in self.layers.iter().enumerate() {
            let mut values = Vec::new();
            for (linear, period) in &layer.ciphertexts {
                if progress(f64::from(done) / total as f64).is_break() {
                    return Err(Error::Cancelled);
                }
                let (bootstrapper, degree) =
                    (&self.bootstrapper, layer.series.degree().max(guard::DEGREE));
                let x =
                    timeline.record(index, Stage::Linear, || linear.apply(evaluator, &sources))?;
                let x = timeline.record(index, Stage::ToCoefficients, || {
                    bootstrapper.to_coefficients(evaluator, &x)
                })?;
                let x = timeline.record(index, Stage::ToSlots, || {
                    bootstrapper.to_slots(evaluator, &x, degree)
                })?;
                let mut phase = timeline.record(index, Stage::Exponential, || {
                    bootstrapper.exponentiate(evaluator, x)
                })?;
                values.push(
                    timeline.record(index, Stage::Activation, || phase.series(&layer.series.0))?,
                );

                // An extract gives the mean over all slots: times the period, each value counts once.
                let bump: Vec<Complex> = self
                    .bump
                    .0
                    .iter()
                    .map(|coefficient| coefficient * *period as f64)
                    .collect();
                guard = timeline.record(index, Stage::Guard, || {
                    evaluator.add(&guard, &phase.series_to_extract(&bump, guard_scale)?)
                })?;
                done += 1;
            }
            sources.push(values);
        }

        let result = timeline.record(self.layers.len(), Stage::Readout, || {
            self.read_out(evaluator, &sources, &guard)
        })?;
        let _ = progress(1.0);
        Ok(result)
    }

    fn read_input(&self, item: &[u8]) -> Result<Vec<Ciphertext>, Error> {
        let each = self.profile.fresh_bytes();
        let expected = each * self.key_params.input.slots.div_ceil(self.profile.slots());
        if item.len() != expected {
            return Err(Error::InputLength {
                found: item.len(),
                expected,
            });
        }
        item.chunks(each)
            .map(|bytes| Ok(Fresh::from_bytes(self.profile, bytes)?.expand()))
            .collect()
    }

    fn read_out(
        &self,
        evaluator: &Evaluator,
        sources: &[Vec<Ciphertext>],
        guard: &Ciphertext,
    ) -> Result<Vec<u8>, Error> {
        let mut result = evaluator.extract(guard, 1, GUARD_FLOODING)?.to_bytes();
        let (outputs, slots) = (self.key_params.output.value_count(), self.profile.slots());
        for (linear, start) in self.readout.iter().zip((0..outputs).step_by(slots)) {
            let values = linear.apply(evaluator, sources)?;
            result.extend(
                evaluator
                    .extract(&values, slots.min(outputs - start), self.flooding)?
                    .to_bytes(),
            );
        }
        Ok(result)
    }
}
