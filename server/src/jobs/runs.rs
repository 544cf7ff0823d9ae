//! A worker's side of a job.
//!
//! Each start is a numbered run, and only the latest can change the job. So a job has one result,
//! even if a worker that was given up for dead comes back.

use std::ops::ControlFlow;

use bytes::Bytes;

use super::{Job, Jobs, schedule};
use crate::{
    error::{Error, Failure},
    storage::{Signal, Transaction, layout, now, sql},
};

impl Jobs {
    /// If a job is running with this ticket, how many reports it has had.
    pub async fn reports(&self, ticket: &str) -> Result<Option<i64>, Error> {
        let select = sql("SELECT reports FROM inferences WHERE ticket = $1").bind(ticket);
        let found = select.optional(&self.storage.database).await?;
        Ok(found.map(|(reports,)| reports))
    }

    /// Starts a run: of the job that was interrupted with this ticket, or else of the one that is
    /// due, with some preference for the key sets that are `ready`. There may be none: a cancelled
    /// job leaves its ticket behind.
    pub async fn start(&self, ticket: &str, ready: &[String]) -> Result<Option<Job>, Error> {
        let mut transaction = self.storage.database.exclusive().await?;
        let interrupted = sql("UPDATE inferences
             SET run = run + 1, interruptions = interruptions + 1, progress = 0
             WHERE ticket = $1 RETURNING *");
        let job = match interrupted.bind(ticket).optional(&mut transaction).await? {
            Some(job) => Some(job),
            None => start_next(&mut transaction, ticket, ready).await?,
        };
        transaction.commit().await?;
        Ok(job)
    }

    /// Puts a job back in the queue, and does not hold the run against it.
    pub async fn hand_back(&self, job: &Job) -> Result<(), Error> {
        sql("UPDATE inferences SET ticket = NULL, progress = 0
             WHERE id = $1 AND run = $2 AND ended_at IS NULL")
        .bind(&job.id)
        .bind(job.run)
        .run(&self.storage.database)
        .await
    }

    /// Records a run's progress, and returns whether the run is still wanted.
    pub async fn report(&self, job: &Job, progress: f64) -> Result<ControlFlow<()>, Error> {
        let update = sql("UPDATE inferences SET progress = $1, reports = reports + 1
             WHERE id = $2 AND run = $3 AND ticket IS NOT NULL RETURNING id");
        let update = update.bind(progress).bind(&job.id).bind(job.run);
        Ok(match update.finds(&self.storage.database).await? {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        })
    }

    /// Records that the whole of a job takes, or is on course to take, this long.
    pub async fn record_pace(&self, job: &Job, seconds: f64) -> Result<(), Error> {
        sql("INSERT INTO paces (model, seconds_per_item) VALUES ($1, $2)
             ON CONFLICT (model) DO UPDATE SET seconds_per_item = $2")
        .bind(&job.model)
        .bind(seconds / job.items as f64)
        .run(&self.storage.database)
        .await
    }

    /// Counts a worker's time against a job's account, whatever came of it.
    pub async fn charge(&self, job: &Job, seconds: f64) -> Result<(), Error> {
        sql("UPDATE accounts SET served = served + $1 WHERE id = $2")
            .bind(seconds)
            .bind(&job.account)
            .run(&self.storage.database)
            .await
    }

    /// Ends a job with a result whose evaluation took these seconds. It is safe to repeat.
    pub async fn succeed(&self, job: &Job, result: Bytes, seconds: f64) -> Result<(), Error> {
        let (path, bytes) = (layout::result(&job.id, job.run), result.len() as i64);
        self.storage.store.put(&path, result).await?;
        self.record_pace(job, seconds).await?;
        self.end(job, Ok((seconds, bytes))).await
    }

    pub async fn fail(&self, job: &Job, failure: Failure) -> Result<(), Error> {
        self.end(job, Err(failure)).await
    }

    async fn end(&self, job: &Job, outcome: Result<(f64, i64), Failure>) -> Result<(), Error> {
        let database = &self.storage.database;
        let (seconds, bytes) = outcome.ok().unzip();
        let is_ended = sql(
            "UPDATE inferences SET ticket = NULL, ended_at = $1, progress = 1,
                 evaluate_seconds = $2, result_bytes = $3, failure = $4
             WHERE id = $5 AND run = $6 RETURNING id",
        )
        .bind(now())
        .bind(seconds)
        .bind(bytes)
        .bind(outcome.err())
        .bind(&job.id)
        .bind(job.run)
        .finds(database)
        .await?;

        let exists = sql("SELECT 1 FROM inferences WHERE id = $1").bind(&job.id);
        if is_ended {
            self.storage.signals.send(Signal::Ended).await;
        } else if !exists.finds(database).await? {
            // Cancelled at the last moment.
            self.storage.store.discard(&layout::job(&job.id)).await;
        }
        Ok(())
    }
}

async fn start_next(
    transaction: &mut Transaction,
    ticket: &str,
    ready: &[String],
) -> Result<Option<Job>, Error> {
    loop {
        let order = schedule::read(&mut *transaction).await?;
        let Some((chosen, overtaken)) = schedule::choose(&order, ready) else {
            return Ok(None);
        };
        for entry in overtaken {
            let update = sql("UPDATE inferences SET overtaken = overtaken + 1 WHERE id = $1");
            update.bind(&entry.id).run(&mut *transaction).await?;
        }
        let start =
            sql("UPDATE inferences SET ticket = $1, run = run + 1 WHERE id = $2 RETURNING *");
        // Cancelling takes no lock, so the job may have just gone.
        if let Some(job) = (start
            .bind(ticket)
            .bind(&chosen.id)
            .optional(&mut *transaction))
        .await?
        {
            return Ok(Some(job));
        }
    }
}
