//! A CKKS program with its weights encoded, and its evaluation.

use blindsight_ckks::{Ciphertext, Evaluator, Fresh, Plaintext, Profile};
use blindsight_program::{Program, Step, guard};
use rayon::prelude::*;

use crate::activation::{Activator, Argument, Function};
use crate::linear::Linear;
use crate::timeline::Timeline;
use crate::{Error, Stage};

/// The layers for one input, or for several that share slots.
pub(crate) struct Network {
    profile: &'static Profile,
    layers: Vec<Layer>,
    readouts: Vec<Linear>,
    last_uses: Vec<usize>,
    lanes: usize,
    /// The ciphertexts of one input, and the values of one result.
    input_ciphertexts: usize,
    outputs: usize,
    /// The ciphertexts of all layers.
    ciphertexts: usize,
    flooding: f64,
}

struct Layer {
    linear: Linear,
    /// Whether `linear` takes one input to the first lane, and so runs for each.
    is_entry: bool,
    function: Function,
}

/// What a batch runs with.
pub(crate) struct Context<'a> {
    pub evaluator: &'a Evaluator,
    pub activator: &'a Activator,
    pub timeline: Timeline,
    /// Told how many more [steps](Network::steps) are done.
    pub advance: &'a mut (dyn FnMut(usize) -> Result<(), Error> + Send),
}

/// The inputs of all lanes on their way through the layers.
struct State {
    /// The ciphertexts of the input and of each layer so far, until their last use.
    sources: Vec<Vec<Ciphertext>>,
    guard: Ciphertext,
}

impl Network {
    /// Encodes a program's weights, on all threads.
    pub fn new(program: &Program) -> Result<Self, Error> {
        let maps: Vec<_> = program.maps().collect();
        let maps = maps
            .into_par_iter()
            .with_max_len(1)
            .map(|map| Linear::encode(program.profile, map));
        let mut maps = maps.collect::<Result<Vec<_>, _>>()?;
        let layer = |(linear, step): (Linear, &Step)| Layer {
            linear,
            is_entry: program.runs_of(&step.map) > 1,
            function: Function::new(step, guard_level(program.lanes())),
        };
        Ok(Self {
            profile: program.profile,
            readouts: maps.split_off(program.steps.len()),
            layers: maps.into_iter().zip(&program.steps).map(layer).collect(),
            last_uses: program.last_uses(),
            lanes: program.lanes(),
            input_ciphertexts: program.input.ciphertexts(),
            outputs: program.key_params.output.value_count(),
            ciphertexts: program.ciphertexts(),
            flooding: program.flooding(),
        })
    }

    pub fn memory_bytes(&self) -> usize {
        let maps = self.layers.iter().map(|layer| &layer.linear);
        maps.chain(&self.readouts).map(Linear::memory_bytes).sum()
    }

    /// Each ciphertext that is activated counts as one step, and so does each readout.
    pub fn steps(&self, inputs: usize) -> usize {
        inputs.div_ceil(self.lanes) * (self.ciphertexts + 1)
    }

    /// From each encrypted input, its fresh ciphertexts one after another, to its encrypted result:
    /// the guard's extract, then those of the outputs. Two runs go side by side, and share the
    /// transforms of their bootstraps.
    pub fn run(&self, items: &[&[u8]], context: &mut Context) -> Result<Vec<Vec<u8>>, Error> {
        let (evaluator, mut results) = (context.evaluator, Vec::new());
        for items in items.chunks(2 * self.lanes) {
            (context.advance)(0)?;
            let states = items
                .chunks(self.lanes)
                .map(|items| self.start(evaluator, items));
            let mut states = states.collect::<Result<Vec<_>, _>>()?;
            for layer in 0..self.layers.len() {
                self.step(layer, &mut states, context)?;
            }
            context.timeline.layer = self.layers.len();
            for (state, items) in states.iter().zip(items.chunks(self.lanes)) {
                let read_out = || self.read_out(evaluator, state, items.len());
                results.extend(context.timeline.record(Stage::Readout, read_out)?);
                (context.advance)(1)?;
            }
        }
        Ok(results)
    }

    fn start(&self, evaluator: &Evaluator, items: &[&[u8]]) -> Result<State, Error> {
        let fresh = items
            .iter()
            .flat_map(|item| item.chunks(item.len() / self.input_ciphertexts));
        let input = (fresh.collect::<Vec<_>>().into_par_iter())
            .map(|bytes| Ok(Fresh::from_bytes(self.profile, bytes)?.expand()))
            .collect::<Result<Vec<_>, Error>>()?;
        let any = input[0].restrict(self.profile.basis_at(guard_level(self.lanes)).len())?;
        Ok(State {
            guard: evaluator.multiply_constant(&any, 0.0, guard::scale(self.profile))?,
            sources: vec![input],
        })
    }

    /// Takes one or two runs through a layer.
    fn step(&self, layer: usize, states: &mut [State], context: &mut Context) -> Result<(), Error> {
        let Context {
            evaluator,
            activator,
            timeline,
            advance,
        } = context;
        let Layer {
            linear,
            is_entry,
            function,
        } = &self.layers[layer];
        timeline.layer = layer;
        let (mut arguments, mut owners) = (Vec::new(), Vec::new());
        for (owner, State { sources, .. }) in states.iter_mut().enumerate() {
            let ciphertexts = timeline.record(Stage::Linear, || match is_entry {
                true => self.enter(evaluator, linear, &sources[0]),
                false => linear.apply(evaluator, sources),
            })?;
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
            let activated = activator.apply(evaluator, function, arguments, timeline)?;
            for (activated, &owner) in activated.into_iter().zip(owners) {
                let State { sources, guard } = &mut states[owner];
                sources[layer + 1].push(activated.values);
                *guard = evaluator.add(guard, &activated.guard)?;
            }
            advance(arguments.len())?;
        }
        Ok(())
    }

    /// Runs an entry for each input, and moves its output to that input's lane by Horner's rule. Lanes
    /// that are left over hold 0.
    fn enter(
        &self,
        evaluator: &Evaluator,
        linear: &Linear,
        inputs: &[Ciphertext],
    ) -> Result<Vec<Ciphertext>, blindsight_ckks::Error> {
        let to_next_lane = -((self.profile.slots() / self.lanes) as isize);
        let mut sums: Vec<Ciphertext> = Vec::new();
        for input in inputs.chunks(self.input_ciphertexts).rev() {
            let mut outputs = linear.apply(evaluator, &[input.to_vec()])?;
            for (output, sum) in outputs.iter_mut().zip(&sums) {
                *output = evaluator.add(output, &evaluator.rotate(sum, to_next_lane)?)?;
            }
            sums = outputs;
        }
        Ok(sums)
    }

    /// The results of the first `inputs` lanes.
    fn read_out(
        &self,
        evaluator: &Evaluator,
        state: &State,
        inputs: usize,
    ) -> Result<Vec<Vec<u8>>, Error> {
        let (slots, mut outputs) = (self.profile.slots(), Vec::new());
        for readout in &self.readouts {
            outputs.extend(readout.apply(evaluator, &state.sources)?);
        }
        let result = |lane| {
            let guard = self.isolate(evaluator, &state.guard, lane, slots / self.lanes, 1.0)?;
            let mut result = evaluator.extract(&guard, 1, guard::FLOODING)?.to_bytes();
            for (values, first) in outputs.iter().zip((0..).step_by(slots)) {
                let count = slots.min(self.outputs - first);
                // An extract takes the mean of all periods, and in a lane only one has the values.
                let periods = slots / count.next_power_of_two();
                let values = self.isolate(evaluator, values, lane, count, periods as f64)?;
                result.extend(evaluator.extract(&values, count, self.flooding)?.to_bytes());
            }
            Ok(result)
        };
        (0..inputs).map(result).collect()
    }

    /// Keeps only the first `count` slots of a lane, times `gain`, unless there is just the one.
    fn isolate(
        &self,
        evaluator: &Evaluator,
        x: &Ciphertext,
        lane: usize,
        count: usize,
        gain: f64,
    ) -> Result<Ciphertext, Error> {
        if self.lanes == 1 {
            return Ok(x.clone());
        }
        let (profile, mut mask) = (self.profile, vec![0.0; self.profile.slots()]);
        mask[lane * profile.slots() / self.lanes..][..count].fill(gain);
        let mask = Plaintext::new(profile, &mask, profile.basis_at(2), profile.divisor_at(2))?;
        Ok(evaluator.rescale(&evaluator.multiply_plain(x, &mask)?)?)
    }
}

/// The level of the guard's sum: that of an extract, and one more for the mask of a lane.
fn guard_level(lanes: usize) -> usize {
    1 + usize::from(lanes > 1)
}
