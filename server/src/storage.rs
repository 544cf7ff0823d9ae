//! Where the state lives: small records in a database, keys and ciphertexts in an object store.
//!
//! ```text
//! key-sets/{key set}/parts/{part}
//! key-sets/{key set}/jobs/{job}/input
//! key-sets/{key set}/jobs/{job}/result
//! ```
//!
//! Every blob lies under its key set, so whatever a crash leaves behind goes when the key set does.

use std::{
    fs::{self, File, TryLockError},
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use apalis_sqlite::SqliteStorage;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::{ObjectStore, ObjectStoreExt, local::LocalFileSystem, path::Path};
use sqlx::{
    SqlitePool,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous},
};

use crate::{engine::BoxError, error::Error};

#[derive(Clone)]
pub(crate) struct Storage {
    pub database: SqlitePool,
    blobs: Arc<dyn ObjectStore>,
}

impl Storage {
    /// Opens the storage in a folder, and makes or migrates the tables.
    pub async fn open(folder: &std::path::Path) -> Result<Self, BoxError> {
        let blobs = LocalFileSystem::new_with_prefix(folder)?.with_automatic_cleanup(true);
        let options = SqliteConnectOptions::new()
            .filename(folder.join("blindsight.sqlite"))
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Normal);
        let database = SqlitePool::connect_with(options).await?;

        SqliteStorage::migrations().run(&database).await?;
        let mut migrations = sqlx::migrate!();
        // The queue's migrations are recorded in the default table.
        migrations.dangerous_set_table_name("blindsight_migrations");
        migrations.run(&database).await?;
        Ok(Self {
            database,
            blobs: Arc::new(blobs),
        })
    }

    /// Writes a blob, whole or not at all.
    pub async fn put(&self, path: &Path, bytes: Bytes) -> Result<(), Error> {
        self.blobs.put(path, bytes.into()).await?;
        Ok(())
    }

    pub async fn get(&self, path: &Path) -> Result<Bytes, Error> {
        Ok(self.blobs.get(path).await?.bytes().await?)
    }

    /// The names of the blobs and folders right under a folder.
    pub async fn list(&self, folder: &Path) -> Result<Vec<String>, Error> {
        let listing = self.blobs.list_with_delimiter(Some(folder)).await?;
        let blobs = listing.objects.iter().map(|blob| &blob.location);
        let paths = blobs.chain(&listing.common_prefixes);
        Ok(paths.filter_map(Path::filename).map(String::from).collect())
    }

    /// Removes all that lies under a folder.
    pub async fn remove(&self, folder: &Path) -> Result<(), Error> {
        let paths = self.blobs.list(Some(folder)).map_ok(|blob| blob.location);
        let mut removals = self.blobs.delete_stream(paths.boxed());
        while let Some(removal) = removals.next().await {
            match removal {
                Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}

/// Makes a data folder and keeps other servers out of it for as long as the file is open.
/// Each would take the other's jobs, whose models it may not have.
pub(crate) fn claim(folder: &std::path::Path) -> Result<File, BoxError> {
    fs::create_dir_all(folder)?;
    let lock = File::create(folder.join("lock"))?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => Err("another server is using it; choose another".into()),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

pub(crate) fn key_sets_folder() -> Path {
    Path::from("key-sets")
}

pub(crate) fn key_set_folder(key_set: &str) -> Path {
    key_sets_folder().join(key_set)
}

pub(crate) fn parts_folder(key_set: &str) -> Path {
    key_set_folder(key_set).join("parts")
}

pub(crate) fn part_path(key_set: &str, part: usize) -> Path {
    parts_folder(key_set).join(part.to_string())
}

pub(crate) fn job_folder(key_set: &str, job: &str) -> Path {
    key_set_folder(key_set).join("jobs").join(job)
}

pub(crate) fn input_path(key_set: &str, job: &str) -> Path {
    job_folder(key_set, job).join("input")
}

pub(crate) fn result_path(key_set: &str, job: &str) -> Path {
    job_folder(key_set, job).join("result")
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
    seconds(
        SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default(),
    )
}

pub(crate) fn seconds(duration: Duration) -> i64 {
    duration.as_secs().try_into().unwrap_or(i64::MAX)
}
