//! Evaluation keys at rest: made empty, filled part by part, kept while they are used.

use std::collections::HashSet;

use blindsight_shared::Fingerprint;
use bytes::Bytes;

use crate::{
    Limits,
    error::Error,
    storage::{Signal, Storage, digest, layout, now, random_name, seconds, sql},
};

/// How long a key set that never gets a part holds its place, in seconds.
const EMPTY_LIFETIME: i64 = 60 * 60;

/// An expiry is moved by no fewer seconds than this, so that polls need not write.
const EXPIRY_STEP: i64 = 60;

/// A key set that a request has shown the token of.
#[derive(sqlx::FromRow)]
pub(crate) struct KeySet {
    /// The token's hash, so that neither the database nor the log gives access.
    pub id: String,
    pub profile: String,
    pub expires_at: i64,
    client: Option<String>,
    /// Of the secret key, once a part has arrived.
    fingerprint: Option<String>,
}

impl KeySet {
    pub fn fingerprint(&self) -> Option<Fingerprint> {
        self.fingerprint.as_ref()?.parse().ok()
    }

    /// What its use is counted against: its client or, if it has none, itself.
    pub fn account(&self) -> &str {
        self.client.as_ref().unwrap_or(&self.id)
    }
}

pub(crate) struct KeySets {
    pub storage: Storage,
    pub limits: Limits,
}

impl KeySets {
    /// Makes an empty key set and returns its token with it.
    pub async fn create(
        &self,
        client: Option<&str>,
        profile: &str,
    ) -> Result<(String, KeySet), Error> {
        let mut transaction = self.storage.database.exclusive().await?;
        let (all, own): (i64, i64) =
            sql("SELECT count(*), count(*) FILTER (WHERE client = $1) FROM key_sets")
                .bind(client)
                .row(&mut transaction)
                .await?;
        if client.is_some() && own >= self.limits.client_key_sets.into() {
            return Err(Error::KeySetQuota(self.limits.client_key_sets));
        }
        if all >= self.limits.key_sets.into() {
            return Err(Error::KeySetsFull);
        }
        let token = random_name::<32>()?;
        let key_set = sql("INSERT INTO key_sets (id, client, profile, expires_at)
             VALUES ($1, $2, $3, $4) RETURNING *")
        .bind(digest(token.as_bytes()))
        .bind(client)
        .bind(profile)
        .bind(self.expiry().min(now() + EMPTY_LIFETIME))
        .row(&mut transaction)
        .await?;
        transaction.commit().await?;
        Ok((token, key_set))
    }

    /// Finds a token's key set among a client's, and puts off its expiry.
    pub async fn open(&self, client: Option<&str>, token: &[u8]) -> Result<KeySet, Error> {
        let database = &self.storage.database;
        let mut key_set: KeySet = sql("SELECT * FROM key_sets
             WHERE id = $1 AND client IS NOT DISTINCT FROM $2 AND expires_at > $3")
        .bind(digest(token))
        .bind(client)
        .bind(now())
        .optional(database)
        .await?
        .ok_or(Error::NoKeySet)?;

        let expiry = self.expiry();
        if key_set.fingerprint.is_some() && (expiry - key_set.expires_at).abs() >= EXPIRY_STEP {
            let update = sql("UPDATE key_sets SET expires_at = $1 WHERE id = $2");
            update.bind(expiry).bind(&key_set.id).run(database).await?;
            key_set.expires_at = expiry;
        }
        Ok(key_set)
    }

    /// Stores a checked part, unless it comes from another secret key than the earlier ones.
    pub async fn put_part(
        &self,
        key_set: &mut KeySet,
        part: usize,
        fingerprint: Fingerprint,
        file: Bytes,
    ) -> Result<(), Error> {
        *key_set = sql(
            "UPDATE key_sets SET fingerprint = coalesce(fingerprint, $1), expires_at = $2
             WHERE id = $3 RETURNING *",
        )
        .bind(fingerprint.to_string())
        .bind(self.expiry())
        .bind(&key_set.id)
        .optional(&self.storage.database)
        .await?
        .ok_or(Error::NoKeySet)?;
        if key_set.fingerprint() != Some(fingerprint) {
            return Err(Error::Mismatched(
                "this part is of another key than the key set's: make a key set for each key"
                    .into(),
            ));
        }
        let path = layout::part(&key_set.id, part);
        self.storage.store.put(&path, file).await
    }

    /// Which of the first `parts` parts have not arrived.
    pub async fn missing(&self, key_set: &KeySet, parts: usize) -> Result<Vec<usize>, Error> {
        let folder = layout::key_set(&key_set.id);
        let stored = self.storage.store.list(&folder).await?;
        let is_missing = |part: &usize| !stored.contains(&part.to_string());
        Ok((0..parts).filter(is_missing).collect())
    }

    /// Deletes a key set with its jobs.
    pub async fn delete(&self, id: &str) -> Result<(), Error> {
        let mut transaction = self.storage.database.exclusive().await?;
        let jobs: Vec<(String,)> = sql("DELETE FROM inferences WHERE key_set = $1 RETURNING id")
            .bind(id)
            .rows(&mut transaction)
            .await?;
        let delete = sql("DELETE FROM key_sets WHERE id = $1");
        delete.bind(id).run(&mut transaction).await?;
        transaction.commit().await?;

        self.storage.signals.send(Signal::Ended).await;
        for (job,) in jobs {
            self.storage.store.discard(&layout::job(&job)).await;
        }
        self.storage.store.discard(&layout::key_set(id)).await;
        Ok(())
    }

    /// Deletes the expired key sets, and every part that has no key set.
    pub async fn sweep(&self) -> Result<(), Error> {
        // Folders are listed before records: a record is older than its folder, so none is missed.
        let folders = self.storage.store.list(&layout::key_sets()).await?;
        let records: Vec<(String, bool)> = sql("SELECT id, expires_at <= $1 FROM key_sets")
            .bind(now())
            .rows(&self.storage.database)
            .await?;
        for (id, _) in records.iter().filter(|(_, is_expired)| *is_expired) {
            self.delete(id).await?;
        }
        let known: HashSet<_> = records.iter().map(|(id, _)| id).collect();
        for id in folders.iter().filter(|id| !known.contains(id)) {
            self.storage.store.discard(&layout::key_set(id)).await;
        }
        Ok(())
    }

    fn expiry(&self) -> i64 {
        now().saturating_add(seconds(self.limits.key_set_lifetime))
    }
}
