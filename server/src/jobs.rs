//! Jobs from submission to removal. The database is the only link between the API and the worker.

use std::{ops::ControlFlow, time::Duration};

use bytes::Bytes;
use tokio::sync::Notify;

use crate::{
    Settings,
    api::{self, JobState},
    error::{Error, Failure},
    key_sets::KeySet,
    queue::Queue,
    storage::{self, Storage, digest, now, random_name, seconds},
};

/// How often a waiting request looks for an end that this process was not told of.
const RECHECK: Duration = Duration::from_millis(500);

#[derive(sqlx::FromRow)]
pub(crate) struct Job {
    pub id: String,
    pub key_set: String,
    pub model: String,
    pub items: i64,
    /// How often a worker has taken it and not handed it back.
    pub attempts: i64,
    pub evaluate_seconds: Option<f64>,
    turn: i64,
    input_digest: String,
    progress: Option<f64>,
    ended_at: Option<i64>,
    failure: Option<Failure>,
}

/// A checked input, ready to be queued.
pub(crate) struct Submission<'a> {
    pub model: &'a str,
    pub items: u32,
    pub input: Bytes,
    pub idempotency_key: Option<&'a str>,
}

pub(crate) struct Jobs {
    storage: Storage,
    queue: Queue,
    capacity: u32,
    lifetime: i64,
    ended: Notify,
}

impl Job {
    fn state(&self) -> JobState {
        match (self.ended_at, self.failure, self.progress) {
            (None, _, None) => JobState::Queued,
            (None, _, Some(_)) => JobState::Running,
            (Some(_), None, _) => JobState::Succeeded,
            (Some(_), Some(_), _) => JobState::Failed,
        }
    }
}

/// The API's side.
impl Jobs {
    pub fn new(storage: Storage, queue: Queue, settings: &Settings) -> Self {
        Self {
            storage,
            queue,
            capacity: settings.max_queue,
            lifetime: seconds(settings.result_lifetime),
            ended: Notify::new(),
        }
    }

    /// Queues a job, or returns the one that the same idempotency key queued before.
    pub async fn submit(&self, key_set: &KeySet, new: Submission<'_>) -> Result<Job, Error> {
        let id = random_name::<16>()?;
        let input_digest = digest(&new.input);
        let input_path = storage::input_path(&key_set.id, &id);
        self.storage.put(&input_path, new.input.clone()).await?;

        let queued = self.enqueue(&id, key_set, &new, &input_digest).await;
        if !matches!(queued, Ok(Some(_))) {
            self.remove_blobs(&key_set.id, &id).await?;
        }
        if let Some(job) = queued? {
            return Ok(job);
        }
        let earlier: Option<Job> =
            sqlx::query_as("SELECT * FROM inferences WHERE key_set = $1 AND idempotency_key = $2")
                .bind(&key_set.id)
                .bind(new.idempotency_key)
                .fetch_optional(&self.storage.database)
                .await?;
        match earlier {
            Some(job) if job.model == new.model && job.input_digest == input_digest => Ok(job),
            Some(_) => Err(Error::IdempotencyKeyTaken),
            None => Err(Error::QueueFull),
        }
    }

    /// Records and queues a job in one transaction, unless the queue is full or its key is taken.
    async fn enqueue(
        &self,
        id: &str,
        key_set: &KeySet,
        new: &Submission<'_>,
        input_digest: &str,
    ) -> Result<Option<Job>, Error> {
        let mut transaction = self.storage.database.begin().await?;
        let job = sqlx::query_as(
            "INSERT INTO inferences (id, key_set, model, items, idempotency_key, input_digest)
             SELECT $1, $2, $3, $4, $5, $6
             WHERE (SELECT count(*) FROM inferences WHERE ended_at IS NULL) < $7
             ON CONFLICT DO NOTHING RETURNING *",
        )
        .bind(id)
        .bind(&key_set.id)
        .bind(new.model)
        .bind(new.items)
        .bind(new.idempotency_key)
        .bind(input_digest)
        .bind(self.capacity)
        .fetch_optional(&mut *transaction)
        .await?;
        if job.is_some() {
            self.queue.push(&mut transaction, id).await?;
            transaction.commit().await?;
            self.queue.wake();
        }
        Ok(job)
    }

    pub async fn find(&self, key_set: &KeySet, id: &str) -> Result<Job, Error> {
        sqlx::query_as("SELECT * FROM inferences WHERE id = $1 AND key_set = $2")
            .bind(id)
            .bind(&key_set.id)
            .fetch_optional(&self.storage.database)
            .await?
            .ok_or(Error::NoJob)
    }

    /// Returns the job once it is over.
    pub async fn wait(&self, key_set: &KeySet, id: &str) -> Result<Job, Error> {
        loop {
            // Made before the look-up, so that an end between the two still wakes it.
            let ended = self.ended.notified();
            let job = self.find(key_set, id).await?;
            if job.ended_at.is_some() {
                return Ok(job);
            }
            let _ = tokio::time::timeout(RECHECK, ended).await;
        }
    }

    /// The job as its owner sees it, with its place in the queue and an estimate.
    pub async fn describe(&self, job: Job) -> Result<api::Job, Error> {
        // For this job and each one ahead of it, the seconds left; null if its model has no pace yet.
        let ahead: Vec<Option<f64>> = match job.ended_at {
            Some(_) => vec![Some(0.0)],
            None => {
                sqlx::query_scalar(
                    "SELECT items * (1 - coalesce(progress, 0)) * seconds_per_item
                     FROM inferences LEFT JOIN paces USING (model)
                     WHERE ended_at IS NULL AND turn <= $1",
                )
                .bind(job.turn)
                .fetch_all(&self.storage.database)
                .await?
            }
        };
        let state = job.state();
        Ok(api::Job {
            id: job.id,
            model: job.model,
            state,
            place: (state == JobState::Queued).then_some(ahead.len().saturating_sub(1)),
            progress: job.progress.unwrap_or(0.0),
            estimate_seconds: ahead.into_iter().sum(),
            evaluate_seconds: job.evaluate_seconds,
            error: job.failure.map(|failure| failure.to_string()),
        })
    }

    pub async fn result(&self, job: &Job) -> Result<Bytes, Error> {
        match (job.ended_at, job.failure) {
            (None, _) => Err(Error::NotOver),
            (_, Some(failure)) => Err(failure.into()),
            _ => {
                self.storage
                    .get(&storage::result_path(&job.key_set, &job.id))
                    .await
            }
        }
    }

    /// Removes a job. If it is running, its worker stops at its next report.
    pub async fn delete(&self, key_set: &str, id: &str) -> Result<(), Error> {
        sqlx::query("DELETE FROM inferences WHERE id = $1")
            .bind(id)
            .execute(&self.storage.database)
            .await?;
        self.ended.notify_waiters();
        self.remove_blobs(key_set, id).await
    }

    /// Removes the jobs that have been over for longer than results are kept.
    pub async fn sweep(&self) -> Result<(), Error> {
        let expired: Vec<Job> = sqlx::query_as("SELECT * FROM inferences WHERE ended_at <= $1")
            .bind(now() - self.lifetime)
            .fetch_all(&self.storage.database)
            .await?;
        for job in expired {
            self.delete(&job.key_set, &job.id).await?;
        }
        self.queue.sweep().await
    }

    async fn remove_blobs(&self, key_set: &str, id: &str) -> Result<(), Error> {
        self.storage.remove(&storage::job_folder(key_set, id)).await
    }
}

/// The worker's side.
impl Jobs {
    /// Marks a job as running, unless it has been cancelled or is over.
    pub async fn take(&self, id: &str) -> Result<Option<Job>, Error> {
        Ok(sqlx::query_as(
            "UPDATE inferences SET progress = 0, attempts = attempts + 1
             WHERE id = $1 AND ended_at IS NULL RETURNING *",
        )
        .bind(id)
        .fetch_optional(&self.storage.database)
        .await?)
    }

    /// Marks a job as queued again, and does not hold the attempt against it.
    pub async fn hand_back(&self, job: &Job) -> Result<(), Error> {
        sqlx::query("UPDATE inferences SET progress = NULL, attempts = attempts - 1 WHERE id = $1")
            .bind(&job.id)
            .execute(&self.storage.database)
            .await?;
        Ok(())
    }

    /// Records a job's progress, and returns whether the job is still wanted.
    pub async fn report(&self, job: &Job, progress: f64) -> Result<ControlFlow<()>, Error> {
        let update =
            sqlx::query("UPDATE inferences SET progress = $1 WHERE id = $2 AND ended_at IS NULL")
                .bind(progress)
                .bind(&job.id)
                .execute(&self.storage.database)
                .await?;
        Ok(match update.rows_affected() {
            0 => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        })
    }

    /// Records that the whole of a job takes, or is on course to take, this long.
    pub async fn record_pace(&self, job: &Job, seconds: f64) -> Result<(), Error> {
        sqlx::query(
            "INSERT INTO paces (model, seconds_per_item) VALUES ($1, $2)
             ON CONFLICT (model) DO UPDATE SET seconds_per_item = $2",
        )
        .bind(&job.model)
        .bind(seconds / job.items as f64)
        .execute(&self.storage.database)
        .await?;
        Ok(())
    }

    pub async fn succeed(&self, job: &Job, result: Bytes, seconds: f64) -> Result<(), Error> {
        let path = storage::result_path(&job.key_set, &job.id);
        self.storage.put(&path, result).await?;
        self.record_pace(job, seconds).await?;
        self.end(job, Ok(seconds)).await
    }

    pub async fn fail(&self, job: &Job, failure: Failure) -> Result<(), Error> {
        self.end(job, Err(failure)).await
    }

    async fn end(&self, job: &Job, outcome: Result<f64, Failure>) -> Result<(), Error> {
        let update = sqlx::query(
            "UPDATE inferences SET ended_at = $1, progress = 1, evaluate_seconds = $2, failure = $3
             WHERE id = $4",
        )
        .bind(now())
        .bind(outcome.ok())
        .bind(outcome.err())
        .bind(&job.id)
        .execute(&self.storage.database)
        .await?;
        self.ended.notify_waiters();
        if update.rows_affected() == 0 {
            // Cancelled at the last moment.
            self.remove_blobs(&job.key_set, &job.id).await?;
        }
        Ok(())
    }
}
