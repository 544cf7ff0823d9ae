//! The durable queue, on apalis. It carries job ids and nothing else.

use std::{sync::Arc, time::Duration};

use apalis::prelude::*;
use apalis_core::backend::Vacuum;
use apalis_sqlite::{Config, SqliteStorage, queries::push_tasks};
use futures::{StreamExt, stream};
use sqlx::{SqliteConnection, SqlitePool};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::{engine::BoxError, error::Error, storage::random_name};

const NAME: &str = "inferences";

/// A worker also looks for jobs that other processes queued at each heartbeat.
const HEARTBEAT: Duration = Duration::from_secs(1);

/// The heartbeats that a worker may miss before its job is given to another.
const MISSED_HEARTBEATS: usize = 8;

#[derive(Clone)]
pub(crate) struct Queue {
    database: SqlitePool,
    pushed: Arc<Notify>,
}

impl Queue {
    pub fn new(database: SqlitePool) -> Self {
        Self {
            database,
            pushed: Arc::default(),
        }
    }

    /// Queues a job as part of the caller's transaction. Call [`Queue::wake`] after the commit.
    pub async fn push(&self, transaction: &mut SqliteConnection, job: &str) -> Result<(), Error> {
        let payload = serde_json::Value::from(job).to_string().into_bytes();
        Ok(push_tasks(transaction, NAME, &[TaskBuilder::new(payload).build()]).await?)
    }

    /// Spares this process's worker the wait for its next heartbeat.
    pub fn wake(&self) {
        self.pushed.notify_one();
    }

    /// Hands jobs to `handle`, one at a time, until `stopping`. A job whose handler returns an error,
    /// or whose process dies, is handed out again.
    pub async fn consume<H, F>(&self, handle: H, stopping: &CancellationToken)
    where
        H: Fn(String) -> F + Clone + Send + Sync + 'static,
        F: Future<Output = Result<(), Error>> + Send + 'static,
    {
        while let Err(error) = self.run_worker(handle.clone(), stopping.clone()).await {
            tracing::error!(%error, "the worker lost the queue");
            let pause = stopping.run_until_cancelled(tokio::time::sleep(HEARTBEAT));
            if pause.await.is_none() {
                break;
            }
        }
    }

    async fn run_worker<H, F>(&self, handle: H, stopping: CancellationToken) -> Result<(), BoxError>
    where
        H: Fn(String) -> F + Clone + Send + Sync + 'static,
        F: Future<Output = Result<(), Error>> + Send + 'static,
    {
        let config = Config::default()
            .queue(NAME)
            .batch_size(1)
            .heartbeat_interval(HEARTBEAT)
            .missed_heartbeats(MISSED_HEARTBEATS);
        let pushes = stream::unfold(self.pushed.clone(), |pushed| async {
            pushed.notified().await;
            Some(((), pushed))
        });
        let backend = SqliteStorage::<String>::new(&self.database)
            .with_config(config)
            .poll_with_stream(pushes.boxed());
        // One job already keeps every core busy.
        let worker = WorkerBuilder::new(random_name::<8>()?)
            .backend(backend)
            .concurrency(1)
            .build(handle);
        let signal = async move {
            stopping.cancelled().await;
            Ok::<_, WorkerError>(())
        };
        Ok(worker.run_until(signal).await?)
    }

    /// Forgets the entries that have been dealt with.
    pub async fn sweep(&self) -> Result<(), Error> {
        SqliteStorage::<String>::new(&self.database)
            .vacuum()
            .await?;
        Ok(())
    }
}
