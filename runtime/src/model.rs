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

/// The outcome of [`Model::run_batch`].
pub struct Run {
    /// The encrypted result of each input.
    pub results: Vec<Vec<u8>>,
    /// Where the time went.
    pub spans: Vec<Span>,
}

/// One input on its way through the layers.
struct State {
    /// The ciphertexts of the input and of each layer so far.
    sources: Vec<Vec<Ciphertext>>,
    guard: Ciphertext,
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
        Ok(self.run_batch(keys, &[item], progress)?.results.remove(0))
    }

    /// [`Self::run`] for several inputs under one key. They go two at a time, and share the
    /// transforms of their bootstraps.
    pub fn run_batch(
        &self,
        keys: &Keys,
        items: &[impl AsRef<[u8]> + Sync],
        progress: Progress,
    ) -> Result<Run, Error> {
        let total = items.len()
            * self
                .layers
                .iter()
                .map(|layer| layer.ciphertexts.len())
                .sum::<usize>();
        let mut done = 0;
        let mut advance = move |bootstraps: usize| {
            done += bootstraps;
            let fraction = if total == 0 {
                1.0
            } else {
                done as f64 / total as f64
            };
            progress(fraction).continue_value().ok_or(Error::Cancelled)
        };
        // On a thread of the pool, the thousands of short parallel steps need no hand-over.
        rayon::scope(|_| {
            let (evaluator, mut timeline, mut results) = (
                &keys.0,
                Timeline {
                    profile: self.profile,
                    spans: Vec::new(),
                },
                Vec::new(),
            );
            for items in items.chunks(2) {
                advance(0)?;
                let mut states = items
                    .iter()
                    .map(|item| self.start(evaluator, item.as_ref()))
                    .collect::<Result<Vec<_>, _>>()?;
                for (index, layer) in self.layers.iter().enumerate() {
                    states
                        .iter_mut()
                        .for_each(|state| state.sources.push(Vec::new()));
                    let tasks: Vec<_> = (0..states.len())
                        .flat_map(|state| {
                            (0..layer.ciphertexts.len()).map(move |ciphertext| (state, ciphertext))
                        })
                        .collect();
                    for tasks in tasks.chunks(2) {
                        self.activate(evaluator, index, tasks, &mut states, &mut timeline)?;
                        advance(tasks.len())?;
                    }
                }
                for state in &states {
                    results.push(timeline.record(self.layers.len(), Stage::Readout, || {
                        self.read_out(evaluator, state)
                    })?);
                }
            }
            Ok(Run {
                results,
                spans: timeline.spans,
            })
        })
    }

    fn start(&self, evaluator: &Evaluator, item: &[u8]) -> Result<State, Error> {
        let input = self.read_input(item)?;
        let guard = evaluator.multiply_constant(
            &input[0].restrict(2)?,
            0.0,
            self.profile.extract_scale(GUARD_BOUND),
        )?;
        Ok(State {
            sources: vec![input],
            guard,
        })
    }

    /// Computes one or two ciphertexts of a layer. A task is an input's state and a ciphertext's number.
    fn activate(
        &self,
        evaluator: &Evaluator,
        index: usize,
        tasks: &[(usize, usize)],
        states: &mut [State],
        timeline: &mut Timeline,
    ) -> Result<(), Error> {
        let (layer, bootstrapper) = (&self.layers[index], &self.bootstrapper);
        let linear = |&(state, ciphertext): &(usize, usize)| {
            layer.ciphertexts[ciphertext]
                .0
                .apply(evaluator, &states[state].sources)
        };
        let x: Vec<_> = timeline.record(index, Stage::Linear, || {
            tasks.iter().map(linear).collect::<Result<_, _>>()
        })?;
        let x = timeline.record(index, Stage::ToCoefficients, || {
            bootstrapper.to_coefficients(evaluator, &x[0], x.get(1))
        })?;
        let degree = layer.series.degree().max(guard::DEGREE);
        let x = timeline.record(index, Stage::ToSlots, || {
            bootstrapper.to_slots(evaluator, &x, degree)
        })?;

        for (x, &(state, ciphertext)) in x.into_iter().zip(tasks) {
            let State { sources, guard } = &mut states[state];
            let mut phase = timeline.record(index, Stage::Exponential, || {
                bootstrapper.exponentiate(evaluator, x)
            })?;
            sources[index + 1]
                .push(timeline.record(index, Stage::Activation, || phase.series(&layer.series.0))?);

            // An extract gives the mean over all slots: times the period, each value counts once.
            let period = layer.ciphertexts[ciphertext].1 as f64;
            let bump: Vec<Complex> = self
                .bump
                .0
                .iter()
                .map(|coefficient| coefficient * period)
                .collect();
            *guard = timeline.record(index, Stage::Guard, || {
                evaluator.add(guard, &phase.series_to_extract(&bump, guard.scale())?)
            })?;
        }
        Ok(())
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
        State { sources, guard }: &State,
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
