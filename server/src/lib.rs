//! The Blindsight server: the Open Inference Protocol, with key sets and jobs.
//!
//! It sees evaluation keys and ciphertexts only, and has no code that decrypts. `docs/rest.md`
//! describes the routes, and `docs/server.md` how to run it.

pub mod api;
mod catalog;
pub mod engine;
mod error;
mod files;
mod http;
mod jobs;
mod key_cache;
mod key_sets;
mod queue;
mod settings;
mod storage;
mod worker;

use std::{collections::HashMap, fs::File, io, sync::Arc, time::Duration};

use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub use catalog::ModelFile;
pub use error::StartError;
pub use http::{Page, PageFile};
pub use settings::Settings;

use catalog::Catalog;
use engine::Engine;
use jobs::Jobs;
use key_sets::KeySets;
use queue::Queue;
use storage::Storage;
use worker::Worker;

/// How often what has expired is deleted.
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

/// How long a stopping server waits for the requests that are under way.
const GRACE: Duration = Duration::from_secs(5);

/// What the routes and the worker share.
struct App {
    catalog: Catalog,
    storage: Storage,
    queue: Queue,
    key_sets: KeySets,
    jobs: Jobs,
    stopping: CancellationToken,
}

/// A server with its models prepared and its storage open.
pub struct Server<E: Engine> {
    app: Arc<App>,
    router: axum::Router,
    worker: Worker<E>,
    claim: File,
}

impl<E: Engine> Server<E> {
    /// Prepares the models and opens the data folder. It needs Tokio's multi-threaded runtime.
    pub async fn new(
        engine: E,
        files: Vec<ModelFile>,
        page: Page,
        settings: &Settings,
    ) -> Result<Self, StartError> {
        let cors = http::cors(&settings.allowed_origins)?;
        let unusable = |cause| StartError::Data {
            folder: settings.data.clone(),
            cause,
        };
        let claim = storage::claim(&settings.data).map_err(unusable)?;
        let storage = Storage::open(&settings.data).await.map_err(unusable)?;
        let (catalog, models) = tokio::task::block_in_place(|| prepare(&engine, files))?;
        let queue = Queue::new(storage.database.clone());
        let app = Arc::new(App {
            catalog,
            key_sets: KeySets::new(storage.clone(), settings),
            jobs: Jobs::new(storage.clone(), queue.clone(), settings),
            storage,
            queue,
            stopping: CancellationToken::new(),
        });
        app.sweep().await;
        Ok(Self {
            router: http::router(app.clone(), page, cors),
            worker: Worker::new(app.clone(), engine, models, settings.key_cache_bytes),
            app,
            claim,
        })
    }

    /// Serves until `stop` resolves. A running job is then put back in the queue for the next start.
    pub async fn run(
        self,
        listener: TcpListener,
        stop: impl Future<Output = ()>,
    ) -> io::Result<()> {
        let Self {
            app,
            router,
            worker,
            claim: _claim,
        } = self;
        let listener = axum::serve::ListenerExt::tap_io(listener, |connection| {
            // Without it, a response that takes two writes may wait 40 ms for an acknowledgement.
            let _ = connection.set_nodelay(true);
        });
        let requests = axum::serve(listener, router)
            .with_graceful_shutdown(app.stopping.clone().cancelled_owned());
        let requests = tokio::spawn(requests.into_future());
        let worker = tokio::spawn(worker.run());

        let sweeps = async {
            loop {
                tokio::time::sleep(SWEEP_INTERVAL).await;
                app.sweep().await;
            }
        };
        tokio::select! {
            () = stop => {}
            () = sweeps => {}
        }

        tracing::info!("stopping");
        app.stopping.cancel();
        if tokio::time::timeout(GRACE, requests).await.is_err() {
            tracing::warn!("some requests were cut off");
        }
        worker.await?;
        app.storage.database.close().await;
        Ok(())
    }
}

impl App {
    async fn sweep(&self) {
        for outcome in [self.key_sets.sweep().await, self.jobs.sweep().await] {
            if let Err(error) = outcome {
                tracing::warn!(?error, "expired data was not deleted");
            }
        }
    }
}

fn prepare<E: Engine>(
    engine: &E,
    files: Vec<ModelFile>,
) -> Result<(Catalog, HashMap<String, E::Model>), StartError> {
    if files.is_empty() {
        return Err(StartError::NoModels);
    }
    let (mut catalog, mut models) = (Catalog::default(), HashMap::new());
    for ModelFile { name, onnx } in files {
        let (model, interface) = match engine.prepare(&onnx) {
            Ok(prepared) => prepared,
            Err(cause) => return Err(StartError::Model { name, cause }),
        };
        tracing::info!(
            name,
            profile = interface.key_params.profile,
            "model prepared"
        );
        catalog.insert(&name, interface)?;
        models.insert(name, model);
    }
    Ok((catalog, models))
}
