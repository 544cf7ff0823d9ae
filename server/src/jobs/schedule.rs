//! Which job goes next: that of the account that has had the least of the workers' time.

use std::collections::HashMap;

use crate::{
    error::Error,
    storage::{Connection, sql},
};

/// The seconds that an item is taken to need until its model has been timed.
const ASSUMED_PACE: f64 = 1.0;

/// How often a job may be overtaken by jobs whose keys a worker has ready.
const MAX_OVERTAKEN: i64 = 2;

/// A job that is not over.
#[derive(Clone, Default, sqlx::FromRow)]
pub(super) struct Entry {
    pub id: String,
    key_set: String,
    account: String,
    /// The seconds that its account has had.
    served: f64,
    items: i64,
    seconds_per_item: Option<f64>,
    is_running: bool,
    progress: f64,
    overtaken: i64,
}

/// What lies between a job and its end.
#[derive(Debug, PartialEq)]
pub(super) struct Outlook {
    /// The jobs ahead of it, running ones included.
    pub ahead: usize,
    pub seconds: Option<f64>,
}

impl Outlook {
    pub const OVER: Self = Self {
        ahead: 0,
        seconds: Some(0.0),
    };
}

/// The running jobs, and then the queued ones in the order in which they are due.
pub(super) async fn read(on: impl Into<Connection<'_>>) -> Result<Vec<Entry>, Error> {
    let by_arrival = sql(
        "SELECT inferences.id, key_set, account, served, inferences.items,
             seconds_per_item, ticket IS NOT NULL AS is_running, progress, overtaken
         FROM inferences JOIN accounts ON accounts.id = account LEFT JOIN paces USING (model)
         WHERE ended_at IS NULL ORDER BY is_running DESC, turn",
    );
    Ok(fair_order(by_arrival.rows(on).await?))
}

/// Sorts the queued jobs by the seconds that their account will have had when they start.
fn fair_order(by_arrival: Vec<Entry>) -> Vec<Entry> {
    let mut served = HashMap::new();
    let with_start = |entry: Entry| {
        let seconds = served.entry(entry.account.clone()).or_insert(entry.served);
        let start = if entry.is_running { f64::MIN } else { *seconds };
        *seconds += entry.items as f64 * entry.seconds_per_item.unwrap_or(ASSUMED_PACE);
        (start, entry)
    };
    let mut order: Vec<_> = by_arrival.into_iter().map(with_start).collect();
    order.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    order.into_iter().map(|(_, entry)| entry).collect()
}

/// The job for a worker that has these key sets ready, and the jobs that it overtakes.
pub(super) fn choose<'a>(order: &'a [Entry], ready: &[String]) -> Option<(&'a Entry, &'a [Entry])> {
    let queued = &order[order.partition_point(|entry| entry.is_running)..];
    let first = queued.first()?;
    let last_in_reach = (queued.iter())
        .position(|entry| entry.overtaken >= MAX_OVERTAKEN)
        .unwrap_or(queued.len() - 1);
    // A long batch would cost the first job more than loading a key saves.
    let is_preferred = |entry: &Entry| ready.contains(&entry.key_set) && entry.items <= first.items;
    let chosen = queued[..=last_in_reach].iter().position(is_preferred);
    let chosen = chosen.unwrap_or(0);
    Some((&queued[chosen], &queued[..chosen]))
}

pub(super) fn outlook(order: &[Entry], id: &str) -> Outlook {
    let Some(ahead) = order.iter().position(|entry| entry.id == id) else {
        return Outlook::OVER;
    };
    let left =
        |entry: &Entry| Some(entry.items as f64 * (1.0 - entry.progress) * entry.seconds_per_item?);
    // While jobs wait, every worker is running one.
    let workers = order.partition_point(|entry| entry.is_running).max(1);
    let wait = match order[ahead].is_running {
        true => Some(0.0),
        false => order[..ahead].iter().map(left).sum(),
    };
    let seconds = wait.zip(left(&order[ahead]));
    Outlook {
        ahead,
        seconds: seconds.map(|(wait, own)| wait / workers as f64 + own),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Jobs of 2 seconds, each named by its account's letter and a digit.
    fn jobs(ids: &str) -> Vec<Entry> {
        let entry = |id: &str| Entry {
            id: id.into(),
            key_set: id[..1].into(),
            account: id[..1].into(),
            items: 1,
            seconds_per_item: Some(2.0),
            ..Entry::default()
        };
        ids.split(' ').map(entry).collect()
    }

    fn ids(entries: &[Entry]) -> String {
        let ids: Vec<_> = entries.iter().map(|entry| entry.id.as_str()).collect();
        ids.join(" ")
    }

    #[test]
    fn accounts_take_turns_by_time_and_not_by_jobs() {
        let mut arrived = jobs("a1 a2 a3 b1 b2 b3");
        assert_eq!(ids(&fair_order(arrived.clone())), "a1 b1 a2 b2 a3 b3");
        arrived[0].items = 10;
        assert_eq!(ids(&fair_order(arrived)), "a1 b1 b2 b3 a2 a3");
    }

    #[test]
    fn a_running_job_counts_against_its_account() {
        let mut arrived = jobs("a1 a2 b1");
        arrived[0].is_running = true;
        assert_eq!(ids(&fair_order(arrived)), "a1 b1 a2");
    }

    #[test]
    fn ready_keys_overtake_but_not_for_ever_and_not_with_a_long_batch() {
        let chosen = |order: &[Entry]| {
            let (job, overtaken) = choose(order, &["c".into()]).unwrap();
            (job.id.clone(), ids(overtaken))
        };
        let mut order = jobs("a1 b1 c1");
        assert_eq!(chosen(&order), ("c1".into(), "a1 b1".into()));
        order[2].items = 2;
        assert_eq!(chosen(&order).0, "a1");
        order[2].items = 1;
        order[1].overtaken = MAX_OVERTAKEN;
        assert_eq!(chosen(&order).0, "a1");
    }

    #[test]
    fn the_wait_is_shared_among_the_workers() {
        let mut order = jobs("a1 b1 a2");
        for running in &mut order[..2] {
            (running.is_running, running.progress) = (true, 0.5);
        }
        assert_eq!(outlook(&order, "b1").seconds, Some(1.0));
        let Outlook { ahead, seconds } = outlook(&order, "a2");
        assert_eq!((ahead, seconds), (2, Some(3.0)));
        order[0].seconds_per_item = None;
        assert_eq!(outlook(&order, "a2").seconds, None);
    }
}
