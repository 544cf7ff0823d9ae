//! The memory for keys and ciphertexts on their way in or out. A transfer waits for its share.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{error::Error, key_sets::KeySet};

/// For all transfers together.
pub(super) const BYTES: usize = 256 << 20;

/// For those of one account, so that slow uploads cannot keep everyone else out.
const ACCOUNT_BYTES: usize = BYTES / 2;

/// A body is in memory this many times at most: as it came, decoded, and split into its items.
const COPIES: usize = 3;

pub(super) struct Room {
    all: Arc<Semaphore>,
    /// Of the accounts that have transfers under way.
    accounts: Mutex<HashMap<String, Weak<Semaphore>>>,
    patience: Duration,
}

/// Room for one body, until this is dropped.
pub(super) struct Space {
    _permits: [OwnedSemaphorePermit; 2],
}

impl Room {
    /// A transfer is refused well before a client takes the silence for a `stall`.
    pub fn new(stall: Duration) -> Self {
        Self {
            all: Arc::new(Semaphore::new(BYTES)),
            accounts: Mutex::default(),
            patience: stall / 3,
        }
    }

    pub async fn reserve(&self, key_set: &KeySet, body_bytes: usize) -> Result<Space, Error> {
        let bytes = body_bytes.saturating_mul(COPIES).min(ACCOUNT_BYTES) as u32;
        let account = self.account(key_set.account());
        let space = async {
            let own = account.acquire_many_owned(bytes).await.ok()?;
            let shared = self.all.clone().acquire_many_owned(bytes).await.ok()?;
            Some(Space {
                _permits: [own, shared],
            })
        };
        let space = tokio::time::timeout(self.patience, space).await;
        space.ok().flatten().ok_or(Error::NoRoom)
    }

    fn account(&self, id: &str) -> Arc<Semaphore> {
        let mut accounts = self.accounts.lock().unwrap_or_else(PoisonError::into_inner);
        accounts.retain(|_, account| account.strong_count() > 0);
        accounts.get(id).and_then(Weak::upgrade).unwrap_or_else(|| {
            let account = Arc::new(Semaphore::new(ACCOUNT_BYTES));
            accounts.insert(id.to_owned(), Arc::downgrade(&account));
            account
        })
    }
}

impl Space {
    /// Makes the space last for as long as any of these bytes do.
    pub fn fill(self, bytes: impl Into<Bytes>) -> Bytes {
        Bytes::from_owner(Filled {
            bytes: bytes.into(),
            _space: self,
        })
    }
}

struct Filled {
    bytes: Bytes,
    _space: Space,
}

impl AsRef<[u8]> for Filled {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
