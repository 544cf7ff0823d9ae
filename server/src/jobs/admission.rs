//! Whether a job is accepted: room in the queue, the client's share of it, and its daily quota.

use bytes::Bytes;

use super::{Job, Jobs, new_id};
use crate::{
    error::Error,
    key_sets::KeySet,
    queue,
    storage::{Connection, Signal, Transaction, digest, layout, now, sql},
};

const DAY_SECONDS: i64 = 24 * 60 * 60;

/// A checked input, ready to be queued.
pub(crate) struct Submission<'a> {
    pub model: &'a str,
    pub items: u32,
    pub input: Bytes,
    pub idempotency_key: Option<&'a str>,
    pub request_id: &'a str,
}

impl Jobs {
    /// Refuses before its input is read a job that would be refused after, so that refusing is cheap.
    pub async fn check_room(
        &self,
        key_set: &KeySet,
        idempotency_key: Option<&str>,
    ) -> Result<(), Error> {
        let database = &self.storage.database;
        match earlier(database, key_set, idempotency_key).await? {
            Some(_) => Ok(()),
            None => self.check_limits(database, key_set, 1).await,
        }
    }

    /// Queues a job, or returns the one that the same idempotency key queued before.
    pub async fn submit(&self, key_set: &KeySet, new: Submission<'_>) -> Result<Job, Error> {
        let (id, store) = (new_id()?, &self.storage.store);
        let input_digest = digest(&new.input);
        store.put(&layout::input(&id), new.input.clone()).await?;

        let outcome = self.record(&id, key_set, &new, &input_digest).await;
        match &outcome {
            Ok(job) if job.id == id => self.storage.signals.send(Signal::Queued).await,
            // The commit may have gone through. If it has not, a sweep removes the input.
            Err(Error::Database(_)) => {}
            _ => store.discard(&layout::job(&id)).await,
        }
        outcome
    }

    /// Checks the limits, records the job and queues its ticket, all in one transaction.
    async fn record(
        &self,
        id: &str,
        key_set: &KeySet,
        new: &Submission<'_>,
        input_digest: &str,
    ) -> Result<Job, Error> {
        let mut transaction = self.storage.database.exclusive().await?;
        if let Some(job) = earlier(&mut transaction, key_set, new.idempotency_key).await? {
            let is_same = job.model == new.model && job.input_digest == input_digest;
            return is_same.then_some(job).ok_or(Error::IdempotencyKeyTaken);
        }
        self.check_limits(&mut transaction, key_set, new.items)
            .await?;
        count_against(&mut transaction, key_set.account(), new.items).await?;

        let turn = sql("SELECT coalesce(max(turn), 0) + 1 FROM inferences");
        let (turn,): (i64,) = turn.row(&mut transaction).await?;
        let job = sql("INSERT INTO inferences
             (id, turn, key_set, account, model, items, idempotency_key, input_digest, request_id)
             SELECT $1, $2, id, $4, $5, $6, $7, $8, $9 FROM key_sets WHERE id = $3 RETURNING *")
        .bind(id)
        .bind(turn)
        .bind(&key_set.id)
        .bind(key_set.account())
        .bind(new.model)
        .bind(i64::from(new.items))
        .bind(new.idempotency_key)
        .bind(input_digest)
        .bind(new.request_id)
        .optional(&mut transaction)
        .await?
        .ok_or(Error::NoKeySet)?;
        queue::push(&mut transaction, turn).await?;
        transaction.commit().await?;
        Ok(job)
    }

    async fn check_limits(
        &self,
        on: impl Into<Connection<'_>>,
        key_set: &KeySet,
        items: u32,
    ) -> Result<(), Error> {
        let now = now();
        let (all, own, items_today): (i64, i64, Option<i64>) =
            sql("SELECT count(*), count(*) FILTER (WHERE account = $1),
                 (SELECT accounts.items FROM accounts WHERE accounts.id = $1 AND day = $2)
                 FROM inferences WHERE ended_at IS NULL")
            .bind(key_set.account())
            .bind(now / DAY_SECONDS)
            .row(on)
            .await?;
        let limit = self.limits.client_daily_items;
        if items_today.unwrap_or(0) + i64::from(items) > limit.into() {
            return Err(Error::DailyQuota {
                limit,
                renewal_seconds: DAY_SECONDS - now % DAY_SECONDS,
            });
        }
        // An account may hold as many places as stay free. So one alone takes half of the queue,
        // two take a third each, and there is room for a newcomer until the clients are many.
        match i64::from(self.limits.queue) - all {
            ..=0 => Err(Error::QueueFull),
            free if own >= free => Err(Error::ShareFull),
            _ => Ok(()),
        }
    }
}

async fn earlier(
    on: impl Into<Connection<'_>>,
    key_set: &KeySet,
    idempotency_key: Option<&str>,
) -> Result<Option<Job>, Error> {
    sql("SELECT * FROM inferences WHERE key_set = $1 AND idempotency_key = $2")
        .bind(&key_set.id)
        .bind(idempotency_key)
        .optional(on)
        .await
}

/// Adds to an account's items of the day. An account that was idle also catches up with the least
/// served of the busy ones, or else with everyone: being away earns no right to the workers.
async fn count_against(
    transaction: &mut Transaction,
    account: &str,
    items: u32,
) -> Result<(), Error> {
    sql(
        "INSERT INTO accounts (id, day, items, served) VALUES ($1, $2, $3, coalesce(
             (SELECT min(served) FROM accounts
              WHERE id IN (SELECT account FROM inferences WHERE ended_at IS NULL)),
             (SELECT max(served) FROM accounts),
             0))
         ON CONFLICT (id) DO UPDATE SET
             day = $2,
             items = $3 + CASE WHEN accounts.day = $2 THEN accounts.items ELSE 0 END,
             served = CASE WHEN accounts.served < excluded.served
                 THEN excluded.served ELSE accounts.served END",
    )
    .bind(account)
    .bind(now() / DAY_SECONDS)
    .bind(i64::from(items))
    .run(transaction)
    .await
}
