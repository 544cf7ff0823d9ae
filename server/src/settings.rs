//! What the operator chooses.

use std::{path::PathBuf, time::Duration};

use crate::{DatabaseAddress, StoreAddress, tls};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Where a node keeps its data, whom it answers and how much it takes on.
#[derive(Clone)]
pub struct Settings {
    /// Where the records and the queue are kept.
    pub database: DatabaseAddress,
    /// Where keys and ciphertexts are kept.
    pub store: StoreAddress,
    /// Who may use the API.
    pub access: Access,
    /// How much the API accepts, and for how long.
    pub limits: Limits,
    /// What the process may take.
    pub memory: Memory,
    /// How long a worker may be silent before its job is given to another.
    pub worker_silence: Duration,
}

/// Who may use the API.
#[derive(Clone, Default)]
pub struct Access {
    /// Whether callers without an API token are served, whoever can reach the server.
    pub public: bool,
    /// The other origins whose pages may call the API, such as `https://example.org`.
    pub allowed_origins: Vec<String>,
    /// The names under which a proxy passes requests to a server on loopback.
    pub allowed_hosts: Vec<String>,
    /// With this, the API is served over TLS.
    pub tls: Option<tls::Identity>,
}

/// How much the API accepts, and for how long.
#[derive(Clone, Debug)]
pub struct Limits {
    /// The most key sets that are stored at once.
    pub key_sets: u32,
    /// The most of those that one client may have.
    pub client_key_sets: u32,
    /// The most jobs that are queued or running at once.
    pub queue: u32,
    /// The most inputs that one client may have evaluated in a day.
    pub client_daily_items: u32,
    /// How long a key set outlives its last use.
    pub key_set_lifetime: Duration,
    /// How long a job and its result are kept once it is over.
    pub result_lifetime: Duration,
    /// How long a connection may make no headway.
    pub stall: Duration,
}

/// What a process may take, in bytes.
#[derive(Clone, Debug)]
pub struct Memory {
    /// In all. Without a figure, nine tenths of what the machine or the container has.
    pub budget: Option<usize>,
    /// Of that, for key sets that are kept ready between jobs.
    pub key_cache: usize,
}

impl Settings {
    /// The defaults, with all data in the given folder.
    pub fn new(data: impl Into<PathBuf>) -> Self {
        let data = data.into();
        Self::with(
            DatabaseAddress::Folder(data.clone()),
            StoreAddress::Folder(data),
        )
    }

    /// The defaults, with the data in the given places.
    pub fn with(database: DatabaseAddress, store: StoreAddress) -> Self {
        Self {
            database,
            store,
            access: Access::default(),
            limits: Limits::DEFAULT,
            memory: Memory::DEFAULT,
            worker_silence: Duration::from_secs(8),
        }
    }
}

impl Limits {
    /// What holds unless the operator says otherwise.
    pub const DEFAULT: Self = Self {
        key_sets: 64,
        client_key_sets: 16,
        queue: 64,
        client_daily_items: 20_000,
        key_set_lifetime: DAY.saturating_mul(30),
        result_lifetime: DAY,
        stall: Duration::from_secs(30),
    };
}

impl Memory {
    /// What holds unless the operator says otherwise.
    pub const DEFAULT: Self = Self {
        budget: None,
        key_cache: 2_000_000_000,
    };
}
