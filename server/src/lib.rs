//! The Blindsight server: the Open Inference Protocol, with key sets and jobs.
//!
//! It sees evaluation keys and ciphertexts only, and has no code that decrypts. `docs/rest.md`
//! describes the routes, `docs/server.md` how to run it and `docs/deployment.md` how to scale it.

pub mod api;
mod catalog;
mod clients;
pub mod engine;
mod error;
mod files;
mod fuzzing;
mod http;
mod jobs;
mod key_sets;
mod metrics;
mod node;
mod queue;
mod settings;
mod storage;
pub mod tls;
mod worker;

use std::time::Duration;

use tokio_util::sync::CancellationToken;

pub use catalog::{ModelFile, Models};
pub use clients::{Client, Clients, TokenError};
pub use error::StartError;
pub use fuzzing::parse_as_every_body;
pub use http::{Page, PageFile};
pub use node::{Node, Roles};
pub use settings::{Access, Limits, Memory, Settings};
pub use storage::{DatabaseAddress, StoreAddress};

/// What the routes and the worker share. All that outlasts a request or a run is in the storage.
struct App {
    catalog: catalog::Catalog,
    storage: storage::Storage,
    clients: Clients,
    key_sets: key_sets::KeySets,
    jobs: jobs::Jobs,
    metrics: metrics::Metrics,
    stopping: CancellationToken,
}

impl App {
    /// Sleeps, unless the node stops first.
    async fn pause(&self, time: Duration) -> Result<(), error::Error> {
        let slept = self.stopping.run_until_cancelled(tokio::time::sleep(time));
        slept.await.ok_or(error::Error::Stopping)
    }
}
