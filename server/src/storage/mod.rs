//! Where all state lives: small records in a database, keys and ciphertexts in an object store.

mod address;
mod database;
mod signals;
mod statement;
mod store;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use address::{DatabaseAddress, StoreAddress};
pub(crate) use database::{Database, Transaction};
pub(crate) use signals::{Signal, Signals};
pub(crate) use statement::{Connection, sql};
pub(crate) use store::{Store, layout};

use crate::{
    engine::BoxError,
    error::{Error, StartError},
};

#[derive(Clone)]
pub(crate) struct Storage {
    pub database: Database,
    pub store: Store,
    pub signals: Signals,
}

impl Storage {
    pub async fn open(
        database: &DatabaseAddress,
        store: &StoreAddress,
    ) -> Result<Self, StartError> {
        let unusable = |cause| StartError::data(store, cause);
        let database = Database::open(database).await?;
        let storage = Self {
            store: Store::open(store).map_err(unusable)?,
            signals: Signals::new(database.clone()),
            database,
        };
        storage.pair().await.map_err(unusable)?;
        Ok(storage)
    }

    /// Succeeds if the database and the store both answer.
    pub async fn check(&self) -> Result<(), Error> {
        sql("SELECT 1").run(&self.database).await?;
        self.store.get(&layout::deployment()).await.map(drop)
    }

    /// Makes sure that the store is this database's. Whatever the database does not know of is
    /// deleted from the store, so a mismatch would destroy another deployment's data.
    async fn pair(&self) -> Result<(), BoxError> {
        let (id,): (String,) = sql("UPDATE deployment SET id = coalesce(id, $1) RETURNING id")
            .bind(random_name::<16>()?)
            .row(&self.database)
            .await?;
        let is_in_use = sql("SELECT 1 FROM key_sets LIMIT 1").finds(&self.database);
        let is_in_use = is_in_use.await?;
        let marker = layout::deployment();
        match self.store.get(&marker).await {
            Ok(found) if found == id => Ok(()),
            Ok(_) => Err("it belongs to another database; choose another, or empty it".into()),
            Err(Error::Absent) if is_in_use => {
                Err("the database's key sets are in another store; choose that one".into())
            }
            Err(Error::Absent) => (self.store.put(&marker, id.into()).await).map_err(Error::cause),
            Err(error) => Err(error.cause()),
        }
    }
}

/// `BYTES` random bytes from the system, in hexadecimal.
pub(crate) fn random_name<const BYTES: usize>() -> Result<String, Error> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)?;
    Ok(hex::encode(bytes))
}

/// The BLAKE3 hash of some bytes, in hexadecimal.
pub(crate) fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_string()
}

/// The time as the database holds it: seconds since 1970.
pub(crate) fn now() -> i64 {
    let since_1970 = SystemTime::now().duration_since(UNIX_EPOCH);
    seconds(since_1970.unwrap_or_default())
}

pub(crate) fn seconds(duration: Duration) -> i64 {
    duration.as_secs().try_into().unwrap_or(i64::MAX)
}
