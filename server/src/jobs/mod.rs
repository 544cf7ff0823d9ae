//! Jobs from submission to removal. The database is the only link between the API and the workers.

mod admission;
mod runs;
mod schedule;

use std::{collections::HashSet, time::Duration};

use bytes::Bytes;

pub(crate) use admission::Submission;

use crate::{
    Limits,
    api::{self, JobState},
    error::{Error, Failure},
    key_sets::KeySet,
    queue,
    storage::{Signal, Storage, layout, now, random_name, seconds, sql},
};

/// How often a waiting request looks for an end that it was not told of.
const RECHECK: Duration = Duration::from_millis(500);

/// An input is stored before its job is recorded. After this many seconds, no record will come.
const SUBMISSION_SECONDS: i64 = 60 * 60;

/// The hexadecimal digits at the start of a job's id that give the time of its submission.
const TIME_DIGITS: usize = 10;

#[derive(sqlx::FromRow)]
pub(crate) struct Job {
    pub id: String,
    pub key_set: String,
    pub model: String,
    pub items: i64,
    /// Of the request that submitted it.
    pub request_id: String,
    /// How many of its runs neither ended nor were handed back.
    pub interruptions: i64,
    pub evaluate_seconds: Option<f64>,
    pub result_bytes: Option<i64>,
    account: String,
    input_digest: String,
    ticket: Option<String>,
    run: i64,
    progress: f64,
    ended_at: Option<i64>,
    failure: Option<Failure>,
}

pub(crate) struct Jobs {
    pub storage: Storage,
    pub limits: Limits,
}

impl Job {
    fn state(&self) -> JobState {
        match (self.ended_at, self.failure, &self.ticket) {
            (None, _, None) => JobState::Queued,
            (None, _, Some(_)) => JobState::Running,
            (Some(_), None, _) => JobState::Succeeded,
            (Some(_), Some(_), _) => JobState::Failed,
        }
    }
}

fn new_id() -> Result<String, Error> {
    Ok(format!("{:0TIME_DIGITS$x}{}", now(), random_name::<16>()?))
}

/// When the job of this id was submitted, if it is a job's id.
fn submitted_at(id: &str) -> Option<i64> {
    let is_hexadecimal = id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let time = id.get(..TIME_DIGITS).filter(|_| is_hexadecimal)?;
    i64::from_str_radix(time, 16).ok()
}

impl Jobs {
    pub async fn find(&self, key_set: &KeySet, id: &str) -> Result<Job, Error> {
        // PostgreSQL takes some text, such as a zero byte, for an error.
        submitted_at(id).ok_or(Error::NoJob)?;
        sql("SELECT * FROM inferences WHERE id = $1 AND key_set = $2")
            .bind(id)
            .bind(&key_set.id)
            .optional(&self.storage.database)
            .await?
            .ok_or(Error::NoJob)
    }

    /// Returns the job once it is over.
    pub async fn wait(&self, key_set: &KeySet, id: &str) -> Result<Job, Error> {
        let mut ended = self.storage.signals.watch(Signal::Ended);
        loop {
            let job = self.find(key_set, id).await?;
            if job.ended_at.is_some() {
                return Ok(job);
            }
            let _ = tokio::time::timeout(RECHECK, ended.changed()).await;
        }
    }

    /// The job as its owner sees it, with its place in the queue and an estimate.
    pub async fn describe(&self, job: Job) -> Result<api::Job, Error> {
        let state = job.state();
        let outlook = match job.ended_at {
            Some(_) => schedule::Outlook::OVER,
            None => schedule::outlook(&schedule::read(&self.storage.database).await?, &job.id),
        };
        Ok(api::Job {
            id: job.id,
            model: job.model,
            state,
            place: (state == JobState::Queued).then_some(outlook.ahead),
            progress: job.progress,
            estimate_seconds: outlook.seconds,
            evaluate_seconds: job.evaluate_seconds,
            error: job.failure.map(|failure| failure.to_string()),
        })
    }

    pub async fn result(&self, job: &Job) -> Result<Bytes, Error> {
        match (job.ended_at, job.failure) {
            (None, _) => Err(Error::NotOver),
            (_, Some(failure)) => Err(failure.into()),
            _ => match self
                .storage
                .store
                .get(&layout::result(&job.id, job.run))
                .await
            {
                // Another request has just deleted it.
                Err(Error::Absent) => Err(Error::NoJob),
                outcome => outcome,
            },
        }
    }

    /// Removes a job. If it is running, its worker stops at its next report.
    pub async fn delete(&self, id: &str) -> Result<(), Error> {
        let delete = sql("DELETE FROM inferences WHERE id = $1");
        delete.bind(id).run(&self.storage.database).await?;
        self.storage.signals.send(Signal::Ended).await;
        self.storage.store.discard(&layout::job(id)).await;
        Ok(())
    }

    /// How many jobs are queued, and how many are running.
    pub async fn count(&self) -> Result<(i64, i64), Error> {
        sql("SELECT count(*) - count(ticket), count(ticket) FROM inferences WHERE ended_at IS NULL")
            .row(&self.storage.database)
            .await
    }

    /// Removes the jobs that have been over for longer than results are kept, the files that have
    /// no job, and the records that nothing needs any more.
    pub async fn sweep(&self) -> Result<(), Error> {
        let Storage {
            database, store, ..
        } = &self.storage;
        let expired = sql("DELETE FROM inferences WHERE ended_at <= $1 RETURNING id");
        let expired = expired.bind(now() - seconds(self.limits.result_lifetime));
        for (id,) in expired.rows::<(String,)>(database).await? {
            store.discard(&layout::job(&id)).await;
        }

        let horizon = now() - SUBMISSION_SECONDS;
        let known = sql("SELECT id FROM inferences").rows::<(String,)>(database);
        let known: HashSet<_> = known.await?.into_iter().map(|(id,)| id).collect();
        for id in store.list(&layout::jobs()).await? {
            if !known.contains(&id) && submitted_at(&id).is_some_and(|time| time < horizon) {
                store.discard(&layout::job(&id)).await;
            }
        }

        sql("DELETE FROM accounts
             WHERE id NOT IN (SELECT name FROM clients UNION SELECT id FROM key_sets)")
        .run(database)
        .await?;
        queue::sweep(database).await
    }
}
