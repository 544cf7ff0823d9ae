//! What a worker holds in memory, within its budget: every model, and the keys that were used last.
//!
//! A model is prepared only if there is also room for one key and one run, so that a job never
//! lacks memory. Further keys take what is left. Everything here blocks.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Instant,
};

use blindsight_shared::envelope::{Envelope, Kind};
use bytes::Bytes;
use object_store::path::Path;
use tokio::runtime::Handle;

use super::{
    Halt,
    budget::{Budget, OverBudget, Use},
};
use crate::{
    App,
    catalog::Served,
    engine::{BoxError, Engine, Footprint, Progress, RunError},
    error::{Error, Failure, StartError},
    files::Input,
    jobs::Job,
    storage::layout,
};

pub(super) struct Workshop<E: Engine> {
    app: Arc<App>,
    engine: Arc<E>,
    runtime: Handle,
    budget: Budget,
    models: BTreeMap<String, Slot<E>>,
    key_cache_bytes: usize,
    /// The least recently used first.
    keys: VecDeque<ReadyKeys<E>>,
}

/// A version of a model, and what came of preparing it.
struct Slot<E: Engine> {
    served: Arc<Served>,
    prepared: Result<(Arc<E::Model>, Footprint), Failure>,
}

struct ReadyKeys<E: Engine> {
    key_set: String,
    profile: String,
    keys: Arc<E::Keys>,
    bytes: usize,
}

/// All that a run needs, in memory.
pub(super) struct Setup<E: Engine> {
    model: Arc<E::Model>,
    keys: Arc<E::Keys>,
    input: Input,
}

impl<E: Engine> Workshop<E> {
    pub fn new(app: Arc<App>, engine: Arc<E>, budget: Budget, key_cache_bytes: usize) -> Self {
        Self {
            app,
            engine,
            runtime: Handle::current(),
            budget,
            models: BTreeMap::new(),
            key_cache_bytes,
            keys: VecDeque::new(),
        }
    }

    /// The key sets that a job would not have to wait for.
    pub fn ready_key_sets(&self) -> Vec<String> {
        self.keys.iter().map(|keys| keys.key_set.clone()).collect()
    }

    /// Brings the models into line with the catalog, and tells which new ones cannot be served.
    pub fn stock(&mut self) -> Vec<StartError> {
        let listing = self.app.catalog.listing();
        // An old version goes first, so that its successor can have its memory.
        self.models.retain(|name, slot| {
            (listing.get(name)).is_some_and(|served| Arc::ptr_eq(served, &slot.served))
        });
        let mut refusals = Vec::new();
        for (name, served) in listing {
            if self.models.contains_key(&name) {
                continue;
            }
            let prepared = self.prepare(&name, &served).map_err(|cause| {
                let failure = match cause.is::<OverBudget>() {
                    true => Failure::NoMemory,
                    false => Failure::Internal,
                };
                let name = name.clone();
                refusals.push(StartError::Model { name, cause });
                failure
            });
            self.models.insert(name, Slot { served, prepared });
        }
        self.publish();
        refusals
    }

    /// [`Self::stock`] for a worker that is running, and so can only log what it cannot serve.
    pub fn restock(&mut self) {
        for error in self.stock() {
            tracing::error!(%error, "the model's jobs will fail");
        }
    }

    fn prepare(
        &mut self,
        name: &str,
        served: &Served,
    ) -> Result<(Arc<E::Model>, Footprint), BoxError> {
        let profile = &served.interface.key_params.profile;
        let others: usize = (self.models.values())
            .filter(|slot| slot.served.interface.key_params.profile == *profile)
            .filter_map(|slot| Some(slot.prepared.as_ref().ok()?.1.model))
            .sum();
        let mut reserved = None;
        let model = self.engine.prepare(&served.onnx, |footprint| {
            let Footprint { model, keys, work } = footprint;
            let model = model + served.onnx.len();
            let sizes = [
                (Use::Models, others + model),
                (Use::Keys, keys),
                (Use::Work, work),
            ];
            self.budget.reserve(profile, &sizes)?;
            reserved = Some(Footprint { model, ..footprint });
            Ok(())
        })?;
        let footprint = reserved.ok_or("the engine did not predict its memory")?;
        tracing::info!(name, ?footprint, "model prepared");
        Ok((Arc::new(model), footprint))
    }

    /// Gathers a job's model, input and keys.
    pub fn set_up(&mut self, job: &Job) -> Result<Setup<E>, Halt> {
        let file = self.read(&layout::input(&job.id)).map_err(Halt::Unread)?;
        let input = self.open(job, &file).or_else(|_| {
            // The API may have seen the folder of models change before this worker has.
            self.app.catalog.refresh();
            self.restock();
            self.open(job, &file)
        });
        let input = input.map_err(|cause| Halt::failed(Failure::ModelChanged, cause))?;

        let slot = &self.models[&job.model];
        let parts = slot.served.interface.key_part_bytes.len();
        let (model, footprint) = slot.prepared.clone().map_err(Halt::Failed)?;
        let keys = self.keys(&job.key_set, &input.header.profile, parts, footprint.keys);
        self.publish();
        Ok(Setup {
            model,
            keys: keys?,
            input,
        })
    }

    /// Gives the encrypted result.
    pub fn run(&mut self, setup: Setup<E>, progress: Progress) -> Result<Bytes, Halt> {
        let Setup { model, keys, input } = setup;
        let mut room = |bytes| {
            self.budget
                .reserve(&input.header.profile, &[(Use::Work, bytes)])
                .is_ok()
        };
        let results = (self.engine).run(&model, &keys, &input.items, &mut room, progress);
        self.publish();
        match results {
            Ok(results) => Ok(input.header.seal_results(&results).into()),
            Err(RunError::Stopped) => Err(Halt::Stopped),
            Err(RunError::BadInput(cause)) => Err(Halt::failed(Failure::BadInput, cause)),
        }
    }

    fn open(&self, job: &Job, file: &[u8]) -> Result<Input, Error> {
        let slot = self.models.get(&job.model);
        let slot = slot.ok_or_else(|| Error::NoModel(job.model.clone()))?;
        Input::open(file, &slot.served.interface)
    }

    fn keys(
        &mut self,
        key_set: &str,
        profile: &str,
        parts: usize,
        bytes: usize,
    ) -> Result<Arc<E::Keys>, Halt> {
        let position = self.keys.iter().position(|keys| keys.key_set == key_set);
        let ready = match position.and_then(|position| self.keys.remove(position)) {
            Some(ready) => ready,
            None => {
                self.make_room(profile, bytes);
                ReadyKeys {
                    keys: Arc::new(self.load_keys(key_set, profile, parts)?),
                    key_set: key_set.to_owned(),
                    profile: profile.to_owned(),
                    bytes,
                }
            }
        };
        let keys = ready.keys.clone();
        self.keys.push_back(ready);
        Ok(keys)
    }

    /// Drops a profile's keys, the least recently used first, until another fits. Those of other
    /// profiles stay: their memory would not serve. Room for one key came with the model.
    fn make_room(&mut self, profile: &str, bytes: usize) {
        let is_own = |keys: &ReadyKeys<E>| keys.profile == profile;
        while let Some(oldest) = self.keys.iter().position(is_own) {
            let all: usize = self.keys.iter().map(|keys| keys.bytes).sum();
            let own = self.keys.iter().filter(|keys| is_own(keys)).count();
            let sizes = [(Use::Keys, (own + 1) * bytes)];
            if all + bytes <= self.key_cache_bytes && self.budget.reserve(profile, &sizes).is_ok() {
                return;
            }
            self.keys.remove(oldest);
        }
    }

    fn load_keys(&self, key_set: &str, profile: &str, parts: usize) -> Result<E::Keys, Halt> {
        let start = Instant::now();
        let read_part = |part| -> Result<Vec<u8>, BoxError> {
            let file = self.read(&layout::part(key_set, part))?;
            Ok(Envelope::open(&file, Kind::EvaluationKey)?.payload.to_vec())
        };
        let keys = self.engine.read_keys(profile, (0..parts).map(read_part));
        let keys = keys.map_err(|cause| match cause.downcast::<Error>() {
            Ok(error) => Halt::Unread(*error),
            Err(cause) => Halt::failed(Failure::BadKeys, cause),
        })?;
        self.app.metrics.key_loads.inc();
        tracing::info!(seconds = start.elapsed().as_secs_f64(), "key set loaded");
        Ok(keys)
    }

    fn read(&self, path: &Path) -> Result<Bytes, Error> {
        self.runtime.block_on(self.app.storage.store.get(path))
    }

    fn publish(&self) {
        let metrics = &self.app.metrics;
        metrics.ready_key_sets.set(self.keys.len() as i64);
        metrics.memory_reserved.set(self.budget.reserved() as i64);
    }
}
