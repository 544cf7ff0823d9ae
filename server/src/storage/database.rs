//! SQLite or PostgreSQL: opening, migrating and locking.

use std::{fs, path::Path, time::Duration};

use apalis_postgres::PostgresStorage;
use apalis_sqlite::SqliteStorage;
use sqlx::{
    ConnectOptions, Connection, PgPool, Postgres, Sqlite, SqlitePool,
    migrate::{MigrateError, Migrator},
    postgres::{PgConnectOptions, PgPoolOptions},
    sqlite::{SqliteConnectOptions, SqliteJournalMode},
};
use url::Url;

use super::{
    DatabaseAddress, sql,
    statement::{PATIENCE, in_time},
};
use crate::{
    engine::BoxError,
    error::{Error, StartError},
};

/// How long a request waits for a connection to PostgreSQL before it gets a 503.
const CONNECT_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub(crate) enum Database {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

/// Rolled back if it is dropped.
pub(crate) enum Transaction {
    Sqlite(sqlx::Transaction<'static, Sqlite>),
    Postgres(sqlx::Transaction<'static, Postgres>),
}

impl Database {
    /// Connects, and makes or migrates the tables.
    pub async fn open(address: &DatabaseAddress) -> Result<Self, StartError> {
        let opened = match address {
            DatabaseAddress::Folder(folder) => Self::sqlite(folder).await,
            DatabaseAddress::Postgres(url) => Self::postgres(url).await,
        };
        opened.map_err(|cause| match cause.downcast_ref() {
            Some(MigrateError::VersionMissing(_) | MigrateError::VersionMismatch(_)) => {
                let remedy =
                    "another version of Blindsight made its tables; run that or a later one";
                StartError::data(address, remedy.into())
            }
            _ => StartError::data(address, cause),
        })
    }

    async fn sqlite(folder: &Path) -> Result<Self, BoxError> {
        fs::create_dir_all(folder)?;
        // SQLite has no lock that spans migrations, and several processes may start at once.
        let lock = fs::File::create(folder.join("migration.lock"))?;
        let _lock = tokio::task::spawn_blocking(|| lock.lock().map(|()| lock)).await??;
        let options = SqliteConnectOptions::new()
            .filename(folder.join("blindsight.sqlite"))
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal);
        let pool = SqlitePool::connect_with(options).await?;
        SqliteStorage::migrations().run(&pool).await?;
        migrations().run(&pool).await?;
        Ok(Self::Sqlite(pool))
    }

    async fn postgres(url: &Url) -> Result<Self, BoxError> {
        let options = PgConnectOptions::from_url(url)?.application_name("blindsight");
        // A pool would report a time-out, whatever the cause.
        let mut connection = in_time(options.connect()).await?;
        PostgresStorage::migrations().run(&mut connection).await?;
        migrations().run(&mut connection).await?;
        connection.close().await?;

        // A process that freezes while it holds the lock must not stop the others.
        let limit = ("idle_in_transaction_session_timeout", PATIENCE.as_millis());
        let pool = PgPoolOptions::new().acquire_timeout(CONNECT_PATIENCE);
        Ok(Self::Postgres(
            pool.connect_lazy_with(options.options([limit])),
        ))
    }

    /// Begins a transaction that no other such overlaps, so that what it counts stays true.
    pub async fn exclusive(&self) -> Result<Transaction, Error> {
        let mut transaction = match self {
            Self::Sqlite(pool) => Transaction::Sqlite(in_time(pool.begin()).await?),
            Self::Postgres(pool) => Transaction::Postgres(in_time(pool.begin()).await?),
        };
        let lock = sql("UPDATE deployment SET id = id");
        lock.run(&mut transaction).await?;
        Ok(transaction)
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite(pool) => pool.close().await,
            Self::Postgres(pool) => pool.close().await,
        }
    }
}

impl Transaction {
    /// After an error, the transaction may or may not have taken effect.
    pub async fn commit(self) -> Result<(), Error> {
        match self {
            Self::Sqlite(transaction) => Ok(in_time(transaction.commit()).await?),
            Self::Postgres(transaction) => Ok(in_time(transaction.commit()).await?),
        }
    }
}

fn migrations() -> Migrator {
    let mut migrations = sqlx::migrate!();
    // The queue's migrations are recorded in the default table.
    migrations.dangerous_set_table_name("blindsight_migrations");
    migrations
}
