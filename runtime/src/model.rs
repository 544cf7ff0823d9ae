//! A CKKS model, and how a batch goes through it.

use blindsight_ckks::Evaluator;
use blindsight_program::Program;
use blindsight_shared::KeyParams;

use crate::activation::Activator;
use crate::network::{Context, Network};
use crate::timeline::Timeline;
use crate::{Error, Progress, Room, Run};

/// A model that is ready to run.
pub(crate) struct Model {
    pub key_params: KeyParams,
    activator: Activator,
    network: Network,
    /// Kept for batches that share slots. Their weights are encoded for each batch: that takes a
    /// small part of its time, and depends on its size.
    program: Option<Program>,
}

impl Model {
    pub fn new(program: &Program) -> Result<Self, Error> {
        Ok(Self {
            key_params: program.key_params.clone(),
            activator: Activator::new(program)?,
            network: Network::new(program)?,
            program: program.profile.bootstrap().map(|_| program.clone()),
        })
    }

    pub fn memory_bytes(&self) -> usize {
        self.activator.memory_bytes() + self.network.memory_bytes()
    }

    pub fn run_batch(
        &self,
        evaluator: &Evaluator,
        items: &[&[u8]],
        room: Room,
        progress: Progress,
    ) -> Result<Run, Error> {
        let shared = self.in_lanes(items.len(), room)?;
        let (together, alone) = items.split_at(shared.as_ref().map_or(0, |&(_, inputs)| inputs));
        let shared = shared.iter().map(|(network, _)| (network, together));
        let parts: Vec<_> = shared.chain([(&self.network, alone)]).collect();

        let steps = parts
            .iter()
            .map(|(network, items)| network.steps(items.len()));
        let (total, mut done) = (steps.sum::<usize>(), 0);
        let mut context = Context {
            evaluator,
            activator: &self.activator,
            timeline: Timeline::new(evaluator.profile()),
            advance: &mut |steps| {
                done += steps;
                let verdict = progress(done as f64 / total as f64);
                verdict.continue_value().ok_or(Error::Cancelled)
            },
        };
        // On a thread of the pool, the thousands of short parallel steps need no hand-over.
        rayon::scope(|_| {
            let mut results = Vec::new();
            for (network, items) in parts {
                results.extend(network.run(items, &mut context)?);
            }
            Ok(Run {
                results,
                spans: context.timeline.spans,
            })
        })
    }

    /// The network in which the first inputs of a batch share slots, and their number; if that pays
    /// and there is room for it.
    fn in_lanes(&self, inputs: usize, room: Room) -> Result<Option<(Network, usize)>, Error> {
        let Some(program) = &self.program else {
            return Ok(None);
        };
        for sharing in program.sharings(inputs) {
            let Some(wide) = program.in_lanes(sharing.lanes) else {
                continue;
            };
            // Between wide layers, lanes may take more in rotations than they save in bootstraps.
            let (alone, cost) = (program.cost()?, wide.cost()?);
            let runs = sharing.inputs.div_ceil(sharing.lanes);
            let pays = (cost.work() * runs).0 < (alone.work() * sharing.inputs).0;
            if pays && room(cost.weight_bytes() + cost.working_bytes) {
                return Ok(Some((Network::new(&wide)?, sharing.inputs)));
            }
        }
        Ok(None)
    }
}
