//! Runs jobs, one at a time. The computing happens on a blocking thread, while a task reports on it.

mod budget;
mod run;
mod workshop;

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::Mutex,
    task::{block_in_place, spawn_blocking},
};
use tracing::Instrument;

use crate::{
    App, Settings,
    engine::{BoxError, Engine},
    error::{Error, Failure, StartError},
    files::MAX_INPUT_BYTES,
    queue,
};
use budget::Budget;
use run::Run;
use workshop::Workshop;

/// The program itself with its threads and connections, and two copies of a job's input and result.
const BASE_BYTES: usize = 100_000_000 + 4 * MAX_INPUT_BYTES;

/// The pause before the database or the store is tried again.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub(crate) struct Worker<E: Engine> {
    app: Arc<App>,
    silence: Duration,
    /// Held from a ticket's arrival until its job is dealt with.
    busy: Mutex<()>,
    workshop: Arc<Mutex<Workshop<E>>>,
}

/// Why a run gave no result.
enum Halt {
    /// It was told to stop.
    Stopped,
    /// The store did not give what it needs.
    Unread(Error),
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
    /// Prepares the models. The process's other parts take `beside` bytes of its memory.
    pub fn new(
        app: Arc<App>,
        engine: Arc<E>,
        settings: &Settings,
        beside: usize,
    ) -> Result<Self, StartError> {
        let limit = (settings.memory.budget).map_or_else(budget::default_limit, Ok);
        let limit = limit.map_err(|cause| StartError::Memory(cause.into()))?;
        (app.metrics.memory_budget).set(limit.try_into().unwrap_or(i64::MAX));
        let budget = Budget::new(limit, BASE_BYTES + beside);
        let mut workshop = Workshop::new(app.clone(), engine, budget, settings.memory.key_cache);
        if let Some(refusal) = block_in_place(|| workshop.stock()).into_iter().next() {
            return Err(refusal);
        }
        Ok(Self {
            app,
            silence: settings.worker_silence,
            busy: Mutex::default(),
            workshop: Arc::new(Mutex::new(workshop)),
        })
    }

    /// Runs queued jobs until the node stops.
    pub async fn run(self) {
        let worker = Arc::new(self);
        let App {
            storage, stopping, ..
        } = &*worker.app;
        let handle = {
            let worker = worker.clone();
            // A task of its own, so that a run goes on while the database is away.
            move |ticket| {
                let task = tokio::spawn(worker.clone().redeem(ticket));
                async move {
                    task.await
                        .unwrap_or_else(|panic| Err(Error::Queue(panic.into())))
                }
            }
        };
        tokio::join!(
            queue::consume(storage, worker.silence, handle, stopping),
            stopping.run_until_cancelled(worker.follow_catalog()),
        );
        drop(worker.busy.lock().await);
    }

    /// Prepares new models between jobs.
    async fn follow_catalog(&self) {
        let mut changes = self.app.catalog.watch();
        changes.mark_changed();
        while changes.changed().await.is_ok() {
            let mut workshop = self.workshop.clone().lock_owned().await;
            if let Err(panic) = spawn_blocking(move || workshop.restock()).await {
                tracing::error!(%panic, "a model was not prepared");
            }
        }
    }

    /// Sees a ticket's job through to its end. An error leaves the ticket in the queue.
    async fn redeem(self: Arc<Self>, ticket: String) -> Result<(), Error> {
        let _busy = self.busy.lock().await;
        while !self.app.stopping.is_cancelled() {
            match self.attempt(&ticket).await {
                Ok(()) => return Ok(()),
                Err(Error::Stopping) => break,
                Err(error) => tracing::warn!(?error, "the job will be tried again"),
            }
            self.app.pause(RETRY_PAUSE).await?;
        }
        Err(Error::Stopping)
    }

    async fn attempt(&self, ticket: &str) -> Result<(), Error> {
        self.outwait(ticket).await?;
        let workshop = self.workshop.clone().lock_owned().await;
        let ready = workshop.ready_key_sets();
        let Some(job) = self.app.jobs.start(ticket, &ready).await? else {
            return Ok(());
        };
        let span = tracing::info_span!("job", id = job.id, request_id = job.request_id);
        let run = Run::new(&self.app, job);
        run.see_through(workshop).instrument(span).await
    }

    /// Waits for as long as another worker reports on the ticket's job. After the database has been
    /// away, the queue takes every worker for dead and hands its ticket out again.
    async fn outwait(&self, ticket: &str) -> Result<(), Error> {
        let mut last = None;
        loop {
            let reports = self.app.jobs.reports(ticket).await?;
            if reports.is_none() || reports == last {
                return Ok(());
            }
            last = reports;
            self.app.pause(self.silence / 2).await?;
        }
    }
}
