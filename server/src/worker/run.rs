//! One run of a job, from its start to the record of how it went.

use std::{
    convert::Infallible,
    ops::ControlFlow,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use tokio::{
    sync::{OwnedMutexGuard, watch},
    task::spawn_blocking,
};
use tokio_util::sync::CancellationToken;

use super::{Halt, RETRY_PAUSE, workshop::Workshop};
use crate::{
    App,
    engine::Engine,
    error::{Error, Failure},
    jobs::Job,
};

/// How often progress is recorded, and so how soon a cancellation is seen.
const REPORT_INTERVAL: Duration = Duration::from_millis(200);

/// The progress below which a job's speed says too little about the rest of it.
const LEAST_PROGRESS_FOR_PACE: f64 = 0.1;

/// A job whose runs have been interrupted this often is probably the cause, and is failed.
const MAX_INTERRUPTIONS: i64 = 3;

pub(super) struct Run<'a> {
    app: &'a App,
    job: Arc<Job>,
    /// Cancelled when the node stops, or the run is no longer wanted.
    stop: CancellationToken,
    advance: watch::Sender<Advance>,
}

/// How far the computing has come, and how long that took.
#[derive(Clone, Copy, Default)]
struct Advance {
    fraction: f64,
    seconds: f64,
}

/// The encrypted result and the seconds that its evaluation took.
type Outcome = Result<(Bytes, f64), Halt>;

impl<'a> Run<'a> {
    pub fn new(app: &'a App, job: Job) -> Self {
        Self {
            app,
            job: Arc::new(job),
            stop: app.stopping.child_token(),
            advance: watch::Sender::default(),
        }
    }

    /// After an error, the job is still to be done.
    pub async fn see_through<E: Engine>(
        self,
        workshop: OwnedMutexGuard<Workshop<E>>,
    ) -> Result<(), Error> {
        let work = async {
            let start = Instant::now();
            let outcome = self.compute(workshop).await;
            self.account_for(&outcome, start.elapsed().as_secs_f64())
                .await;
            self.conclude(outcome).await
        };
        tokio::select! {
            concluded = work => concluded,
            never = self.keep_reporting() => match never {},
        }
    }

    async fn compute<E: Engine>(&self, mut workshop: OwnedMutexGuard<Workshop<E>>) -> Outcome {
        if self.job.interruptions >= MAX_INTERRUPTIONS {
            let cause = format!("{MAX_INTERRUPTIONS} runs of it came to no end");
            return Err(Halt::failed(Failure::Interrupted, cause));
        }
        tracing::info!(interruptions = self.job.interruptions, "job started");
        let (job, stop, advance) = (self.job.clone(), self.stop.clone(), self.advance.clone());
        let span = tracing::Span::current();
        let computing = spawn_blocking(move || {
            let _entered = span.enter();
            let setup = workshop.set_up(&job)?;
            let start = Instant::now();
            let result = workshop.run(setup, &|fraction| {
                let seconds = start.elapsed().as_secs_f64();
                advance.send_replace(Advance { fraction, seconds });
                match stop.is_cancelled() {
                    true => ControlFlow::Break(()),
                    false => ControlFlow::Continue(()),
                }
            })?;
            Ok((result, start.elapsed().as_secs_f64()))
        });
        (computing.await).unwrap_or_else(|panic| Err(Halt::failed(Failure::Internal, panic)))
    }

    async fn account_for(&self, outcome: &Outcome, seconds: f64) {
        let outcome = match outcome {
            Ok(_) => "succeeded",
            Err(Halt::Failed(_)) => "failed",
            Err(Halt::Stopped) => "stopped",
            Err(Halt::Unread(_)) => "unread",
        };
        (self.app.metrics).count_run(&self.job.model, outcome, seconds);
        if let Err(error) = self.app.jobs.charge(&self.job, seconds).await {
            tracing::warn!(?error, "the job's time was not counted");
        }
    }

    async fn conclude(&self, outcome: Outcome) -> Result<(), Error> {
        let (jobs, job) = (&self.app.jobs, &*self.job);
        let concluded = match outcome {
            Ok((result, seconds)) => {
                let stored = self.persist(|| jobs.succeed(job, result.clone(), seconds));
                stored.await.inspect(|()| {
                    let (model, items, evaluate_seconds) = (&job.model, job.items, seconds);
                    tracing::info!(model, items, evaluate_seconds, "job succeeded");
                })
            }
            Err(Halt::Failed(failure)) => self.persist(|| jobs.fail(job, failure)).await,
            Err(Halt::Stopped) => Err(Error::Stopping),
            // An outage is not the job's fault.
            Err(Halt::Unread(error)) if self.app.storage.check().await.is_err() => {
                self.persist(|| jobs.hand_back(job)).await?;
                return Err(error);
            }
            Err(Halt::Unread(Error::Absent)) => {
                self.persist(|| jobs.fail(job, Failure::Lost)).await
            }
            // The run counts as interrupted, so that one unreadable file cannot hold up the queue.
            Err(Halt::Unread(error)) => return Err(error),
        };
        match concluded {
            Err(_) if self.app.stopping.is_cancelled() => jobs.hand_back(job).await.and(concluded),
            Err(_) => {
                tracing::info!("job cancelled");
                Ok(())
            }
            Ok(()) => Ok(()),
        }
    }

    /// Repeats a write until it succeeds or the run is stopped.
    async fn persist<F>(&self, write: impl Fn() -> F) -> Result<(), Error>
    where
        F: Future<Output = Result<(), Error>>,
    {
        while let Err(error) = write().await {
            tracing::warn!(?error, "the job's outcome is not recorded yet");
            let pause = tokio::time::sleep(RETRY_PAUSE);
            (self.stop.run_until_cancelled(pause).await).ok_or(Error::Stopping)?;
        }
        Ok(())
    }

    /// Records the progress at intervals, and stops the run once it is no longer wanted.
    async fn keep_reporting(&self) -> Infallible {
        loop {
            tokio::time::sleep(REPORT_INTERVAL).await;
            match self.report().await {
                Ok(ControlFlow::Continue(())) => {}
                Ok(ControlFlow::Break(())) => self.stop.cancel(),
                Err(error) => tracing::warn!(?error, "progress was not recorded"),
            }
        }
    }

    async fn report(&self) -> Result<ControlFlow<()>, Error> {
        let (jobs, job) = (&self.app.jobs, &self.job);
        let Advance { fraction, seconds } = *self.advance.borrow();
        if fraction >= LEAST_PROGRESS_FOR_PACE {
            jobs.record_pace(job, seconds / fraction).await?;
        }
        // Whole percents: the exact fraction would spell out the cost of each layer.
        jobs.report(job, (fraction * 100.0).floor() / 100.0).await
    }
}
