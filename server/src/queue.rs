//! The durable queue, on apalis: delivery, heartbeats, and delivery again after a worker's death.
//!
//! It carries tickets, one for each job and all alike. A worker that is handed a ticket chooses a
//! job and writes the ticket on it, so that the same ticket, handed out again, leads to that job.

use std::{collections::HashSet, time::Duration};

use apalis::prelude::*;
use apalis_postgres::PostgresStorage;
use apalis_sqlite::SqliteStorage;
use futures::{StreamExt, stream};
use tokio_util::sync::CancellationToken;

use crate::{
    engine::BoxError,
    error::Error,
    storage::{Database, Signal, Storage, Transaction, now, random_name, sql},
};

const NAME: &str = "inferences";

/// An idle worker also looks for tickets at each heartbeat.
const HEARTBEAT: Duration = Duration::from_secs(1);

/// How long the record of a silent worker is kept, in seconds.
const WORKER_MEMORY: i64 = 60 * 60;

/// Adds a ticket as part of the caller's transaction. The lowest `turn` is handed out first.
pub(crate) async fn push(transaction: &mut Transaction, turn: i64) -> Result<(), Error> {
    issue(transaction, &random_name::<16>()?, turn).await
}

async fn issue(transaction: &mut Transaction, ticket: &str, turn: i64) -> Result<(), Error> {
    let task = TaskBuilder::new(serde_json::Value::from(ticket).to_string().into_bytes())
        // A column that SQL can find it by.
        .idempotency_key(ticket)
        // The queue goes by this time. A real one would tie, and would depend on the nodes' clocks.
        .run_at_timestamp(turn.unsigned_abs())
        // A job may be given up, but never a ticket: another job may need it.
        .max_attempts(i32::MAX as usize)
        .build();
    let pushed = match transaction {
        Transaction::Sqlite(open) => apalis_sqlite::queries::push_tasks(&mut **open, NAME, &[task])
            .await
            .map_err(BoxError::from),
        Transaction::Postgres(open) => {
            apalis_postgres::queries::push_tasks(&mut **open, NAME, vec![task])
                .await
                .map_err(BoxError::from)
        }
    };
    pushed.map_err(Error::Queue)
}

/// Hands tickets to `handle`, one at a time, until `stopping`. A ticket is handed out again if its
/// handler returns an error, or its process is not heard from for the time of `silence`.
///
/// If the database goes away, the handler's future is dropped.
pub(crate) async fn consume<H, F>(
    storage: &Storage,
    silence: Duration,
    handle: H,
    stopping: &CancellationToken,
) where
    H: Fn(String) -> F + Clone + Send + Sync + 'static,
    F: Future<Output = Result<(), Error>> + Send + 'static,
{
    while let Err(error) = run_worker(storage, silence, handle.clone(), stopping.clone()).await {
        tracing::error!(%error, "the worker lost the queue");
        let pause = stopping.run_until_cancelled(tokio::time::sleep(HEARTBEAT));
        if pause.await.is_none() {
            break;
        }
    }
}

async fn run_worker<H, F>(
    storage: &Storage,
    silence: Duration,
    handle: H,
    stopping: CancellationToken,
) -> Result<(), BoxError>
where
    H: Fn(String) -> F + Clone + Send + Sync + 'static,
    F: Future<Output = Result<(), Error>> + Send + 'static,
{
    let pushes = stream::unfold(storage.signals.watch(Signal::Queued), async |mut queued| {
        queued.changed().await.ok().map(|()| ((), queued))
    });
    let stop = async move {
        stopping.cancelled().await;
        Ok::<_, WorkerError>(())
    };
    // The two back ends have the same methods, and no trait for them.
    macro_rules! run {
        ($backend:expr, $config:expr) => {{
            let config = $config
                .queue(NAME)
                .batch_size(1)
                // Fetching has locked the ticket already.
                .lock_tasks(false)
                .heartbeat_interval(HEARTBEAT)
                .missed_heartbeats(silence.div_duration_f64(HEARTBEAT) as usize);
            WorkerBuilder::new(random_name::<8>()?)
                .backend(
                    $backend
                        .with_config(config)
                        .poll_with_stream(pushes.boxed()),
                )
                // One job already keeps every core busy.
                .concurrency(1)
                .build(handle)
                .run_until(stop)
                .await
        }};
    }
    Ok(match &storage.database {
        Database::Sqlite(pool) => run!(
            SqliteStorage::<String>::new(pool),
            apalis_sqlite::Config::default()
        ),
        Database::Postgres(pool) => run!(
            PostgresStorage::<String>::new(pool),
            apalis_postgres::Config::default()
        ),
    }?)
}

/// Forgets used tickets and workers that are long gone: apalis itself keeps both for ever.
///
/// Also replaces missing tickets. A worker that was taken for dead can start a job with a ticket
/// that another has used up since, and that job would be stranded if the worker then died.
pub(crate) async fn sweep(database: &Database) -> Result<(), Error> {
    let (forget_tickets, forget_workers, list_tickets) = match database {
        Database::Sqlite(_) => (
            "DELETE FROM Jobs WHERE status IN ('Done', 'Killed')",
            "DELETE FROM Workers WHERE last_seen < $1
             AND NOT EXISTS (SELECT 1 FROM Jobs WHERE lock_by = Workers.id)",
            "SELECT idempotency_key FROM Jobs",
        ),
        Database::Postgres(_) => (
            "DELETE FROM apalis.jobs WHERE status IN ('Done', 'Killed')",
            "DELETE FROM apalis.workers WHERE last_seen < to_timestamp($1)
             AND NOT EXISTS (SELECT 1 FROM apalis.jobs WHERE lock_by = workers.id)",
            "SELECT idempotency_key FROM apalis.jobs",
        ),
    };
    let mut transaction = database.exclusive().await?;
    sql(forget_tickets).run(&mut transaction).await?;
    let forget_workers = sql(forget_workers).bind(now() - WORKER_MEMORY);
    forget_workers.run(&mut transaction).await?;

    let tickets = sql(list_tickets)
        .rows::<(String,)>(&mut transaction)
        .await?;
    let mut spare: HashSet<_> = tickets.into_iter().map(|(ticket,)| ticket).collect();
    let jobs = sql("SELECT ticket, turn FROM inferences WHERE ended_at IS NULL ORDER BY turn");
    let mut queued = Vec::new();
    for (ticket, turn) in jobs.rows::<(Option<String>, i64)>(&mut transaction).await? {
        match ticket {
            Some(ticket) if spare.remove(&ticket) => {}
            Some(ticket) => issue(&mut transaction, &ticket, turn).await?,
            None => queued.push(turn),
        }
    }
    for turn in queued.into_iter().skip(spare.len()) {
        push(&mut transaction, turn).await?;
    }
    transaction.commit().await
}
