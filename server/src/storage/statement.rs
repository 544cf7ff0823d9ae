//! One SQL text for both databases.
//!
//! sqlx's own `Any` driver hides the connection that the queue needs, to push in our transactions.

use std::{io, time::Duration};

use sqlx::{
    Encode, FromRow, Postgres, Sqlite, Type,
    postgres::{PgArguments, PgRow},
    query::Query,
    sqlite::{SqliteArguments, SqliteRow},
};

use super::{Database, Transaction};
use crate::error::Error;

/// How long the database may take over anything.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);

/// A statement with its parameters, `$1` and so on.
#[must_use]
pub(crate) struct Statement {
    sqlite: Query<'static, Sqlite, SqliteArguments>,
    postgres: Query<'static, Postgres, PgArguments>,
}

/// Where a statement runs.
pub(crate) enum Connection<'a> {
    Pooled(&'a Database),
    Within(&'a mut Transaction),
}

/// What a row of either database can be read as.
pub(crate) trait Record:
    for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow>
{
}

impl<T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow>> Record for T {}

pub(crate) fn sql(text: &'static str) -> Statement {
    Statement {
        sqlite: sqlx::query(text),
        postgres: sqlx::query(text),
    }
}

impl Statement {
    pub fn bind<'t, T>(self, value: T) -> Self
    where
        T: Clone + Encode<'t, Sqlite> + Type<Sqlite> + Encode<'t, Postgres> + Type<Postgres>,
    {
        Self {
            sqlite: self.sqlite.bind(value.clone()),
            postgres: self.postgres.bind(value),
        }
    }

    pub async fn rows<T: Record>(self, on: impl Into<Connection<'_>>) -> Result<Vec<T>, Error> {
        let Self { sqlite, postgres } = self;
        Ok(match on.into() {
            Connection::Pooled(Database::Sqlite(pool)) => read(sqlite.fetch_all(pool)).await?,
            Connection::Pooled(Database::Postgres(pool)) => read(postgres.fetch_all(pool)).await?,
            Connection::Within(Transaction::Sqlite(open)) => {
                read(sqlite.fetch_all(&mut **open)).await?
            }
            Connection::Within(Transaction::Postgres(open)) => {
                read(postgres.fetch_all(&mut **open)).await?
            }
        })
    }

    /// The row of a statement that gives one at most.
    pub async fn optional<T: Record>(
        self,
        on: impl Into<Connection<'_>>,
    ) -> Result<Option<T>, Error> {
        Ok(self.rows(on).await?.pop())
    }

    /// The row of a statement that always gives one.
    pub async fn row<T: Record>(self, on: impl Into<Connection<'_>>) -> Result<T, Error> {
        Ok(self.optional(on).await?.ok_or(sqlx::Error::RowNotFound)?)
    }

    /// Whether it gives any row.
    pub async fn finds(self, on: impl Into<Connection<'_>>) -> Result<bool, Error> {
        Ok(self.optional::<()>(on).await?.is_some())
    }

    pub async fn run(self, on: impl Into<Connection<'_>>) -> Result<(), Error> {
        self.finds(on).await.map(drop)
    }
}

impl<'a> From<&'a Database> for Connection<'a> {
    fn from(database: &'a Database) -> Self {
        Self::Pooled(database)
    }
}

impl<'a> From<&'a mut Transaction> for Connection<'a> {
    fn from(transaction: &'a mut Transaction) -> Self {
        Self::Within(transaction)
    }
}

async fn read<R: sqlx::Row, T: for<'r> FromRow<'r, R>>(
    rows: impl Future<Output = sqlx::Result<Vec<R>>>,
) -> sqlx::Result<Vec<T>> {
    in_time(rows).await?.iter().map(T::from_row).collect()
}

/// Gives up on a database that keeps its connection open and does not answer.
pub(super) async fn in_time<T>(answer: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    let answer = tokio::time::timeout(PATIENCE, answer).await;
    answer.map_err(io::Error::from)?
}
