//! All the traffic of a prediction. Nothing here decrypts, so no request can depend on a result.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use blindsight_server::api::{Job, JobState};
use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

use super::keyring::Keyring;
use super::remote::{self, Remote, printable};
use crate::console::counted;
use crate::interrupt::Hold;

/// How often a job is sent again after the server has lost it or its key set.
const MAX_RECOVERIES: usize = 2;

/// A bound on the bytes that an encrypted result takes for each of its values, with room to spare.
const MAX_BYTES_PER_VALUE: usize = 64;

/// An encrypted result, with the time that the server spent on it.
pub struct Evaluated {
    pub file: Vec<u8>,
    pub seconds: f64,
}

/// Dropping a session closes its connections.
pub struct Session<'a> {
    remote: Remote,
    model: &'a str,
}

impl<'a> Session<'a> {
    pub fn new(remote: Remote, model: &'a str) -> Self {
        Self { remote, model }
    }

    /// Has an encrypted input of `count` items evaluated, sending the key first if need be.
    pub fn evaluate(
        &self,
        keyring: &mut Keyring,
        name: &str,
        input: &[u8],
        count: usize,
    ) -> Result<Evaluated> {
        let limit = count * MAX_BYTES_PER_VALUE * keyring.key.params().output.value_count();
        let mut recoveries = 0;
        loop {
            let token = keyring.upload(&self.remote);
            match token.and_then(|token| self.run_job(&token, name, input, limit)) {
                Err(error)
                    if recoveries < MAX_RECOVERIES
                        && error.downcast_ref().is_some_and(remote::Error::is_loss) =>
                {
                    recoveries += 1;
                }
                outcome => return outcome,
            }
        }
    }

    /// Leaves nothing on the server, however the job ends.
    fn run_job(&self, token: &str, name: &str, input: &[u8], limit: usize) -> Result<Evaluated> {
        let hold = Hold::begin();
        let outcome = self.remote.submit(token, self.model, input).map(|job| {
            let id = job.id.clone();
            let outcome = self.follow(token, name, job, &hold).and_then(|seconds| {
                Ok(Evaluated {
                    file: self.remote.result(token, &id, limit)?,
                    seconds,
                })
            });
            self.remote.delete_job(token, &id);
            outcome
        });
        ensure!(!hold.is_interrupted(), "interrupted; the job is cancelled");
        outcome?
    }

    /// Shows a job's progress until it has succeeded, and returns the seconds of its evaluation.
    fn follow(&self, token: &str, name: &str, mut job: Job, hold: &Hold) -> Result<f64> {
        let bar = ProgressBar::new(100)
            .with_style(ProgressStyle::with_template(
                "{prefix} {bar:30} {pos:>3}%{wide_msg}",
            )?)
            .with_prefix(name.to_owned())
            .with_finish(ProgressFinish::AndClear);
        loop {
            match job.state {
                JobState::Succeeded => return Ok(job.evaluate_seconds.unwrap_or_default()),
                JobState::Failed => bail!(printable(&job.error.unwrap_or_default())),
                _ if hold.is_interrupted() => bail!("interrupted"),
                JobState::Queued | JobState::Running => {}
            }
            bar.set_position((100.0 * job.progress).round() as u64);
            bar.set_message(outlook(&job));
            job = self.remote.poll(token, &job.id)?;
        }
    }
}

/// What lies ahead of a job: `, behind 2 jobs, 14 seconds left`.
fn outlook(job: &Job) -> String {
    let place = job.place.filter(|&place| place > 0);
    let place = place.map(|place| format!(", behind {}", counted(place, "job")));
    // The cast saturates, whatever a server sends.
    let left = job
        .estimate_seconds
        .map(|seconds| Duration::from_secs((seconds.ceil() as u32).into()));
    let left = left.map(|left| format!(", {} left", HumanDuration(left)));
    place.into_iter().chain(left).collect()
}
