//! A CKKS program with its weights encoded, and its evaluation.

use blindsight_ckks::{Ciphertext, Evaluator, Fresh, Profile};
use blindsight_program::{Program, guard};
use blindsight_shared::KeyParams;
use rayon::prelude::*;

use crate::activation::{Activator, Argument, Function};
use crate::linear::Linear;
use crate::timeline::Timeline;
use crate::{Error, Progress, Run, Stage};

/// A model that is ready to run.
pub(crate) struct Model {
    pub key_params: KeyParams,
    profile: &'static Profile,
    activator: Activator,
    layers: Vec<(Linear, Function)>,
    readouts: Vec<Linear>,
    last_uses: Vec<usize>,
    ciphertexts: usize,
    flooding: f64,
}

/// One input on its way through the layers.
struct State {
    /// The ciphertexts of the input and of each layer so far, until their last use.
    sources: Vec<Vec<Ciphertext>>,
    guard: Ciphertext,
}

impl Model {
    /// Encodes a program's weights, on all threads.
    pub fn new(program: &Program) -> Result<Self, Error> {
        let maps: Vec<_> = program.maps().collect();
        let maps = maps
            .into_par_iter()
            .with_max_len(1)
            .map(|map| Linear::encode(program.profile, map));
        let mut maps = maps.collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            key_params: program.key_params.clone(),
            profile: program.profile,
            activator: Activator::new(program)?,
            readouts: maps.split_off(program.steps.len()),
            layers: maps
                .into_iter()
                .zip(program.steps.iter().map(Function::new))
                .collect(),
            last_uses: program.last_uses(),
            ciphertexts: program.ciphertexts(),
            flooding: program.flooding(),
        })
    }

    pub fn memory_bytes(&self) -> usize {
        let maps = self
            .layers
            .iter()
            .map(|(linear, _)| linear)
            .chain(&self.readouts);
        self.activator.memory_bytes() + maps.map(Linear::memory_bytes).sum::<usize>()
    }

    /// From each encrypted input, its fresh ciphertexts one after another, to its encrypted result:
    /// the guard's extract, then those of the outputs. Inputs go two at a time, and share the
    /// transforms of their bootstraps.
    pub fn run_batch(
        &self,
        evaluator: &Evaluator,
        items: &[impl AsRef<[u8]> + Sync],
        progress: Progress,
    ) -> Result<Run, Error> {
        // Each ciphertext that is activated counts as one step, and so does each readout.
        let (total, mut done) = (items.len() * (self.ciphertexts + 1), 0);
        let mut advance = move |steps: usize| {
            done += steps;
            let verdict = progress(done as f64 / total as f64);
            verdict.continue_value().ok_or(Error::Cancelled)
        };
        // On a thread of the pool, the thousands of short parallel steps need no hand-over.
        rayon::scope(|_| {
            let (mut timeline, mut results) = (Timeline::new(self.profile), Vec::new());
            for items in items.chunks(2) {
                advance(0)?;
                let states = items
                    .iter()
                    .map(|item| self.start(evaluator, item.as_ref()));
                let mut states = states.collect::<Result<Vec<_>, _>>()?;
                for layer in 0..self.layers.len() {
                    timeline.layer = layer;
                    self.step(evaluator, &mut states, &mut timeline, &mut advance)?;
                }
                timeline.layer = self.layers.len();
                for state in &states {
                    results
                        .push(timeline.record(Stage::Readout, || self.read_out(evaluator, state))?);
                    advance(1)?;
                }
            }
            Ok(Run {
                results,
                spans: timeline.spans,
            })
        })
    }

    fn input_ciphertexts(&self) -> usize {
        self.key_params.input.slots.div_ceil(self.profile.slots())
    }

    fn start(&self, evaluator: &Evaluator, item: &[u8]) -> Result<State, Error> {
        let input = (item.par_chunks(item.len() / self.input_ciphertexts()))
            .map(|bytes| Ok(Fresh::from_bytes(self.profile, bytes)?.expand()))
            .collect::<Result<Vec<_>, Error>>()?;
        let any = input[0].restrict(self.profile.basis_at(1).len())?;
        Ok(State {
            guard: evaluator.multiply_constant(&any, 0.0, guard::scale(self.profile))?,
            sources: vec![input],
        })
    }

    /// Takes one or two inputs through the timeline's layer.
    fn step(
        &self,
        evaluator: &Evaluator,
        states: &mut [State],
        timeline: &mut Timeline,
        advance: &mut impl FnMut(usize) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (layer, (linear, function)) = (timeline.layer, &self.layers[timeline.layer]);
        let (mut arguments, mut owners) = (Vec::new(), Vec::new());
        for (owner, State { sources, .. }) in states.iter_mut().enumerate() {
            let ciphertexts =
                timeline.record(Stage::Linear, || linear.apply(evaluator, sources))?;
            arguments.extend(
                (0..)
                    .zip(ciphertexts)
                    .map(|(index, ciphertext)| Argument { index, ciphertext }),
            );
            owners.resize(arguments.len(), owner);
            for (source, &last_use) in sources.iter_mut().zip(&self.last_uses) {
                source.retain(|_| last_use > layer);
            }
            sources.push(Vec::new());
        }
        for (arguments, owners) in arguments.chunks(2).zip(owners.chunks(2)) {
            let activated = self
                .activator
                .apply(evaluator, function, arguments, timeline)?;
            for (activated, &owner) in activated.into_iter().zip(owners) {
                let State { sources, guard } = &mut states[owner];
                sources[layer + 1].push(activated.values);
                *guard = evaluator.add(guard, &activated.guard)?;
            }
            advance(arguments.len())?;
        }
        Ok(())
    }

    fn read_out(&self, evaluator: &Evaluator, state: &State) -> Result<Vec<u8>, Error> {
        let mut result = evaluator
            .extract(&state.guard, 1, guard::FLOODING)?
            .to_bytes();
        let mut left = self.key_params.output.value_count();
        for readout in &self.readouts {
            for values in readout.apply(evaluator, &state.sources)? {
                let count = left.min(self.profile.slots());
                result.extend(evaluator.extract(&values, count, self.flooding)?.to_bytes());
                left -= count;
            }
        }
        Ok(result)
    }
}
