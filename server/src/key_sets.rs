//! Evaluation keys at rest: made empty, filled part by part, kept while they are used.

use blindsight_shared::Fingerprint;
use bytes::Bytes;

use crate::{
    Settings,
    error::Error,
    storage::{self, Storage, digest, now, random_name, seconds},
};

/// A key set that a request has shown the token of.
#[derive(sqlx::FromRow)]
pub(crate) struct KeySet {
    /// The token's hash, so that neither the database nor the log gives access.
    pub id: String,
    pub profile: String,
    /// Of the secret key, once a part has arrived.
    fingerprint: Option<String>,
    pub expires_at: i64,
}

impl KeySet {
    pub fn fingerprint(&self) -> Option<Fingerprint> {
        self.fingerprint.as_ref()?.parse().ok()
    }
}

pub(crate) struct KeySets {
    storage: Storage,
    capacity: u32,
    lifetime: i64,
}

impl KeySets {
    pub fn new(storage: Storage, settings: &Settings) -> Self {
        Self {
            storage,
            capacity: settings.max_key_sets,
            lifetime: seconds(settings.key_set_lifetime),
        }
    }

    /// Makes an empty key set and returns its token with it.
    pub async fn create(&self, profile: &str) -> Result<(String, KeySet), Error> {
        let token = random_name::<32>()?;
        let key_set = sqlx::query_as(
            "INSERT INTO key_sets (id, profile, expires_at) SELECT $1, $2, $3
             WHERE (SELECT count(*) FROM key_sets) < $4 RETURNING *",
        )
        .bind(digest(token.as_bytes()))
        .bind(profile)
        .bind(self.expiry())
        .bind(self.capacity)
        .fetch_optional(&self.storage.database)
        .await?;
        Ok((token, key_set.ok_or(Error::KeySetsFull)?))
    }

    /// Finds a token's key set and puts off its expiry.
    pub async fn open(&self, token: &[u8]) -> Result<KeySet, Error> {
        sqlx::query_as(
            "UPDATE key_sets SET expires_at = $1 WHERE id = $2 AND expires_at > $3 RETURNING *",
        )
        .bind(self.expiry())
        .bind(digest(token))
        .bind(now())
        .fetch_optional(&self.storage.database)
        .await?
        .ok_or(Error::NoKeySet)
    }

    /// Stores a checked part, unless it comes from another secret key than the earlier ones.
    pub async fn put_part(
        &self,
        key_set: &KeySet,
        part: usize,
        fingerprint: Fingerprint,
        file: Bytes,
    ) -> Result<(), Error> {
        let fingerprint = fingerprint.to_string();
        let bound: Option<String> = sqlx::query_scalar(
            "UPDATE key_sets SET fingerprint = coalesce(fingerprint, $1) WHERE id = $2
             RETURNING fingerprint",
        )
        .bind(&fingerprint)
        .bind(&key_set.id)
        .fetch_optional(&self.storage.database)
        .await?;
        if bound.ok_or(Error::NoKeySet)? != fingerprint {
            return Err(Error::Mismatched(
                "this part is of another key than the key set's: make a key set for each key"
                    .into(),
            ));
        }
        let path = storage::part_path(&key_set.id, part);
        self.storage.put(&path, file).await
    }

    /// Which of the first `parts` parts have not arrived.
    pub async fn missing(&self, key_set: &KeySet, parts: usize) -> Result<Vec<usize>, Error> {
        let stored = self
            .storage
            .list(&storage::parts_folder(&key_set.id))
            .await?;
        let is_missing = |part: &usize| !stored.contains(&part.to_string());
        Ok((0..parts).filter(is_missing).collect())
    }

    /// Deletes a key set with its jobs.
    pub async fn delete(&self, key_set: &KeySet) -> Result<(), Error> {
        sqlx::query("DELETE FROM key_sets WHERE id = $1")
            .bind(&key_set.id)
            .execute(&self.storage.database)
            .await?;
        self.storage
            .remove(&storage::key_set_folder(&key_set.id))
            .await
    }

    /// Deletes the expired key sets, and then every blob that has no key set.
    pub async fn sweep(&self) -> Result<(), Error> {
        let database = &self.storage.database;
        sqlx::query("DELETE FROM key_sets WHERE expires_at <= $1")
            .bind(now())
            .execute(database)
            .await?;
        // Folders are listed before records: a record is older than its folder, so none is missed.
        let folders = self.storage.list(&storage::key_sets_folder()).await?;
        let live: Vec<String> = sqlx::query_scalar("SELECT id FROM key_sets")
            .fetch_all(database)
            .await?;
        for id in folders.iter().filter(|id| !live.contains(id)) {
            self.storage.remove(&storage::key_set_folder(id)).await?;
        }
        Ok(())
    }

    fn expiry(&self) -> i64 {
        now().saturating_add(self.lifetime)
    }
}
