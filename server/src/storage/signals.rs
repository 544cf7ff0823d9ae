//! Tells waiting tasks to look at the database now: in this process, and through PostgreSQL in all.
//!
//! A signal may be lost, so whoever waits for one also looks at intervals.

use std::{sync::Arc, time::Duration};

use sqlx::{PgPool, postgres::PgListener};
use tokio::sync::watch;

use super::{Database, sql};

const CHANNEL: &str = "blindsight";
const RECONNECT_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(crate) enum Signal {
    /// A job has been queued.
    Queued,
    /// A job is over or gone.
    Ended,
}

#[derive(Clone)]
pub(crate) struct Signals {
    database: Database,
    /// One for each [`Signal`]. Between processes, a signal goes by its index here.
    senders: Arc<[watch::Sender<()>; 2]>,
}

impl Signals {
    pub fn new(database: Database) -> Self {
        Self {
            database,
            senders: Arc::default(),
        }
    }

    /// Changes at each such signal from now on.
    pub fn watch(&self, signal: Signal) -> watch::Receiver<()> {
        self.senders[signal as usize].subscribe()
    }

    pub async fn send(&self, signal: Signal) {
        self.senders[signal as usize].send_replace(());
        if let Database::Postgres(_) = self.database {
            let notify = sql("SELECT pg_notify($1, $2)").bind(CHANNEL);
            let notify = notify.bind((signal as usize).to_string());
            if let Err(error) = notify.run(&self.database).await {
                tracing::debug!(?error, "a signal was not sent");
            }
        }
    }

    /// Passes on the signals of other processes, until it is dropped.
    pub async fn relay(&self) {
        if let Database::Postgres(pool) = &self.database {
            while let Err(error) = self.listen(pool).await {
                tracing::debug!(?error, "signals are not received");
                tokio::time::sleep(RECONNECT_PAUSE).await;
            }
        }
    }

    async fn listen(&self, pool: &PgPool) -> sqlx::Result<()> {
        let mut listener = PgListener::connect_with(pool).await?;
        listener.listen(CHANNEL).await?;
        loop {
            let index = listener.recv().await?.payload().parse::<usize>();
            if let Some(sender) = index.ok().and_then(|index| self.senders.get(index)) {
                sender.send_replace(());
            }
        }
    }
}
