//! What the operator chooses.

use std::{path::PathBuf, time::Duration};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Where a server keeps its data, whom it answers and how much it takes on.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The folder for the database, the keys and the ciphertexts. It is made if need be.
    pub data: PathBuf,
    /// The other origins whose pages may call the API, such as `https://example.org`.
    pub allowed_origins: Vec<String>,
    /// The memory for key sets that are kept ready between jobs.
    pub key_cache_bytes: usize,
    /// The most key sets that are stored at once.
    pub max_key_sets: u32,
    /// The most jobs that are queued or running at once.
    pub max_queue: u32,
    /// How long a key set outlives its last use.
    pub key_set_lifetime: Duration,
    /// How long a job and its result are kept once it is over.
    pub result_lifetime: Duration,
}

impl Settings {
    /// The default of [`Settings::key_cache_bytes`].
    pub const KEY_CACHE_BYTES: usize = 2_000_000_000;
    /// The default of [`Settings::max_key_sets`].
    pub const MAX_KEY_SETS: u32 = 64;
    /// The default of [`Settings::max_queue`].
    pub const MAX_QUEUE: u32 = 64;

    /// The defaults, with the data in the given folder.
    pub fn new(data: impl Into<PathBuf>) -> Self {
        Self {
            data: data.into(),
            allowed_origins: Vec::new(),
            key_cache_bytes: Self::KEY_CACHE_BYTES,
            max_key_sets: Self::MAX_KEY_SETS,
            max_queue: Self::MAX_QUEUE,
            key_set_lifetime: 30 * DAY,
            result_lifetime: DAY,
        }
    }
}
