//! Runs jobs. The computing happens on a blocking thread, while an async task reports on it.

use std::{
    collections::HashMap,
    convert::Infallible,
    ops::ControlFlow,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use blindsight_shared::envelope::{Envelope, Kind};
use tokio::{runtime::Handle, sync::watch, task::spawn_blocking};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::{
    App,
    engine::{BoxError, Engine, RunError},
    error::{Error, Failure},
    files::Input,
    jobs::Job,
    key_cache::KeyCache,
    storage,
};

/// How often progress is recorded, and so how soon a cancellation is seen.
const REPORT_INTERVAL: Duration = Duration::from_millis(200);

/// The progress below which a job's speed says too little about the rest of it.
const LEAST_PROGRESS_FOR_PACE: f64 = 0.1;

/// A job that has taken its process down this often is not tried again.
const MAX_ATTEMPTS: i64 = 3;

pub(crate) struct Worker<E: Engine> {
    app: Arc<App>,
    engine: E,
    models: HashMap<String, E::Model>,
    keys: Mutex<KeyCache<E::Keys>>,
}

/// How far the computing has come, and how long that took.
#[derive(Clone, Copy, Default)]
struct Advance {
    fraction: f64,
    seconds: f64,
}

/// Why an attempt gave no result.
enum Halt {
    /// It was told to stop.
    Stopped,
    /// The job cannot succeed.
    Failed(Failure),
}

impl Halt {
    /// Logs a cause that the client is not told, since it may name a layer or a path.
    fn failed(failure: Failure, cause: impl Into<BoxError>) -> Self {
        tracing::warn!(?failure, cause = ?cause.into(), "job failed");
        Self::Failed(failure)
    }
}

impl<E: Engine> Worker<E> {
    pub fn new(
        app: Arc<App>,
        engine: E,
        models: HashMap<String, E::Model>,
        key_cache_bytes: usize,
    ) -> Self {
        let keys = Mutex::new(KeyCache::new(key_cache_bytes));
        Self {
            app,
            engine,
            models,
            keys,
        }
    }

    /// Runs queued jobs until the server stops.
    pub async fn run(self) {
        let worker = Arc::new(self);
        let app = worker.app.clone();
        let handle = move |id: String| {
            let span = tracing::info_span!("job", id);
            worker.clone().attempt(id).instrument(span)
        };
        app.queue.consume(handle, &app.stopping).await;
    }

    /// An error leaves the job in the queue.
    async fn attempt(self: Arc<Self>, id: String) -> Result<(), Error> {
        let jobs = &self.app.jobs;
        let Some(job) = jobs.take(&id).await?.map(Arc::new) else {
            return Ok(());
        };
        if job.attempts > MAX_ATTEMPTS {
            tracing::error!(
                attempts = MAX_ATTEMPTS,
                "job given up: no attempt came to an end"
            );
            return jobs.fail(&job, Failure::Internal).await;
        }

        let stop = self.app.stopping.child_token();
        let (advance, latest) = watch::channel(Advance::default());
        let computing = spawn_blocking({
            let (worker, job, stop) = (self.clone(), job.clone(), stop.clone());
            let span = tracing::Span::current();
            move || span.in_scope(|| worker.compute(&job, &advance, &stop))
        });
        let outcome = tokio::select! {
            outcome = computing => outcome,
            never = self.keep_reporting(&job, latest, &stop) => match never {},
        };

        match outcome.unwrap_or_else(|panic| Err(Halt::failed(Failure::Internal, panic))) {
            Ok((result, seconds)) => {
                tracing::info!(
                    model = job.model,
                    items = job.items,
                    evaluate_seconds = seconds,
                    "job succeeded"
                );
                jobs.succeed(&job, result.into(), seconds).await
            }
            Err(Halt::Failed(failure)) => jobs.fail(&job, failure).await,
            Err(Halt::Stopped) if self.app.stopping.is_cancelled() => {
                jobs.hand_back(&job).await?;
                Err(Error::Stopping)
            }
            Err(Halt::Stopped) => {
                tracing::info!("job cancelled");
                Ok(())
            }
        }
    }

    /// Records the progress at intervals, and signals `stop` once the job is no longer wanted.
    async fn keep_reporting(
        &self,
        job: &Job,
        latest: watch::Receiver<Advance>,
        stop: &CancellationToken,
    ) -> Infallible {
        loop {
            tokio::time::sleep(REPORT_INTERVAL).await;
            let advance = *latest.borrow();
            match self.report(job, advance).await {
                Ok(ControlFlow::Continue(())) => {}
                Ok(ControlFlow::Break(())) => stop.cancel(),
                Err(error) => tracing::warn!(?error, "progress was not recorded"),
            }
        }
    }

    async fn report(&self, job: &Job, advance: Advance) -> Result<ControlFlow<()>, Error> {
        let Advance { fraction, seconds } = advance;
        if fraction >= LEAST_PROGRESS_FOR_PACE {
            self.app.jobs.record_pace(job, seconds / fraction).await?;
        }
        // Whole percents: the exact fraction would spell out the cost of each layer.
        self.app
            .jobs
            .report(job, (fraction * 100.0).floor() / 100.0)
            .await
    }

    /// Returns the encrypted result and the seconds that its evaluation took. Blocks.
    fn compute(
        &self,
        job: &Job,
        advance: &watch::Sender<Advance>,
        stop: &CancellationToken,
    ) -> Result<(Vec<u8>, f64), Halt> {
        let changed = |cause| Halt::failed(Failure::ModelChanged, cause);
        let interface = self.app.catalog.model(&job.model).map_err(changed)?;
        let model = &self.models[&job.model];
        let path = storage::input_path(&job.key_set, &job.id);
        let file = (Handle::current().block_on(self.app.storage.get(&path)))
            .map_err(|cause| Halt::failed(Failure::Internal, cause))?;
        let input = Input::open(&file, interface).map_err(changed)?;
        let keys = self.keys(
            &job.key_set,
            &input.header.profile,
            interface.key_part_bytes.len(),
        )?;

        let start = Instant::now();
        let progress = |fraction: f64| {
            advance.send_replace(Advance {
                fraction,
                seconds: start.elapsed().as_secs_f64(),
            });
            match stop.is_cancelled() {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        };
        let results = self.engine.run(model, &keys, &input.items, &progress);
        let results = results.map_err(|error| match error {
            RunError::Stopped => Halt::Stopped,
            RunError::BadInput(cause) => Halt::failed(Failure::BadInput, cause),
        })?;
        let seconds = start.elapsed().as_secs_f64();
        Ok((input.result_file(&results), seconds))
    }

    /// A key set, prepared: from the cache, or else from the store. Blocks.
    fn keys(&self, key_set: &str, profile: &str, parts: usize) -> Result<Arc<E::Keys>, Halt> {
        let runtime = Handle::current();
        let read_part = |part| -> Result<Vec<u8>, BoxError> {
            let file =
                runtime.block_on(self.app.storage.get(&storage::part_path(key_set, part)))?;
            Ok(Envelope::open(&file, Kind::EvaluationKey)?.payload.to_vec())
        };
        // A load that panicked has added nothing, so the cache is still sound.
        let mut cache = self.keys.lock().unwrap_or_else(PoisonError::into_inner);
        cache.get_or_load(key_set, || {
            let start = Instant::now();
            let keys = self.engine.read_keys(profile, (0..parts).map(read_part));
            let keys = keys.map_err(|cause| match cause.is::<Error>() {
                true => Halt::failed(Failure::Internal, cause),
                false => Halt::failed(Failure::BadKeys, cause),
            })?;
            let bytes = self.engine.key_bytes(&keys);
            tracing::info!(
                bytes,
                seconds = start.elapsed().as_secs_f64(),
                "key set loaded"
            );
            Ok((keys, bytes))
        })
    }
}
