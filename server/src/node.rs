//! One process of a deployment: its roles, its start and its stop.

use std::{
    fs::{self, File, TryLockError},
    path::Path,
    sync::Arc,
    time::Duration,
};

use futures::{FutureExt, future::BoxFuture};
use tokio::{
    net::TcpListener,
    task::{JoinSet, block_in_place},
};
use tokio_util::sync::CancellationToken;

use crate::{
    App, Clients, DatabaseAddress, Models, Page, Settings, StartError,
    catalog::Catalog,
    engine::{BoxError, Engine},
    http,
    jobs::Jobs,
    key_sets::KeySets,
    metrics::Metrics,
    storage::Storage,
    worker::Worker,
};

/// How often what has expired is deleted.
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

/// How often the folder of models is looked at.
const SCAN_INTERVAL: Duration = Duration::from_secs(2);

/// How long a stopping node waits for the database to close.
const CLOSE_PATIENCE: Duration = Duration::from_secs(2);

/// What a node does.
pub struct Roles {
    /// Serve the API and this page.
    pub api: Option<(TcpListener, Page)>,
    /// Run jobs.
    pub worker: bool,
    /// Serve metrics and health checks to the operator.
    pub metrics: Option<TcpListener>,
}

/// A process that is ready to play its roles.
pub struct Node {
    app: Arc<App>,
    /// Each ends soon after the node is told to stop.
    tasks: Vec<BoxFuture<'static, ()>>,
    _claim: Option<File>,
}

impl Node {
    /// Opens the storage and reads the models, which a worker also prepares.
    /// It needs Tokio's multi-threaded runtime.
    pub async fn open(
        engine: impl Engine,
        models: Models,
        roles: Roles,
        settings: &Settings,
    ) -> Result<Self, StartError> {
        let engine = Arc::new(engine);
        let catalog = block_in_place(|| Catalog::open(engine.clone(), models))?;
        let claim = match &settings.database {
            DatabaseAddress::Folder(folder) if roles.api.is_some() => {
                Some(claim(folder).map_err(|cause| StartError::data(&settings.database, cause))?)
            }
            _ => None,
        };
        let app = Arc::new(App::open(catalog, settings).await?);
        let mut tasks = vec![app.clone().keep_informed().boxed()];

        let mut transfer_bytes = 0;
        if let Some((listener, page)) = roles.api {
            let api = http::api(app.clone(), listener, page, settings).await?;
            app.sweep().await;
            tasks.extend([api.serve().boxed(), app.clone().keep_sweeping().boxed()]);
            transfer_bytes = http::MEMORY_BYTES;
        }
        if let Some(listener) = roles.metrics {
            tasks.push(
                http::metrics(app.clone(), listener, settings)?
                    .serve()
                    .boxed(),
            );
        }
        if roles.worker {
            let worker = Worker::new(app.clone(), engine, settings, transfer_bytes)?;
            tasks.push(worker.run().boxed());
        }
        Ok(Self {
            app,
            tasks,
            _claim: claim,
        })
    }

    /// The names of the models that it has now.
    pub fn models(&self) -> Vec<String> {
        self.app.catalog.listing().into_keys().collect()
    }

    /// Plays its roles until `stop` resolves. A running job is then put back in the queue.
    ///
    /// # Panics
    ///
    /// If one of its tasks does: a process that has lost a role must not pass for healthy.
    pub async fn run(self, stop: impl Future<Output = ()>) {
        let mut tasks = Box::pin(JoinSet::from_iter(self.tasks).join_all());
        tokio::select! {
            () = stop => {}
            _ = &mut tasks => return,
        }
        tracing::info!("stopping");
        self.app.stopping.cancel();
        tasks.await;
        let _ = tokio::time::timeout(CLOSE_PATIENCE, self.app.storage.database.close()).await;
    }
}

impl App {
    async fn open(catalog: Catalog, settings: &Settings) -> Result<Self, StartError> {
        let storage = Storage::open(&settings.database, &settings.store).await?;
        Ok(Self {
            catalog,
            clients: Clients(storage.database.clone()),
            key_sets: KeySets {
                storage: storage.clone(),
                limits: settings.limits.clone(),
            },
            jobs: Jobs {
                storage: storage.clone(),
                limits: settings.limits.clone(),
            },
            storage,
            metrics: Metrics::new(),
            stopping: CancellationToken::new(),
        })
    }

    /// Follows the folder of models, and the signals of other nodes.
    async fn keep_informed(self: Arc<Self>) {
        let scans = async {
            while self.pause(SCAN_INTERVAL).await.is_ok() {
                block_in_place(|| self.catalog.refresh());
            }
        };
        let signals = self
            .stopping
            .run_until_cancelled(self.storage.signals.relay());
        tokio::join!(scans, signals);
    }

    async fn keep_sweeping(self: Arc<Self>) {
        while self.pause(SWEEP_INTERVAL).await.is_ok() {
            self.stopping.run_until_cancelled(self.sweep()).await;
        }
    }

    async fn sweep(&self) {
        for outcome in [self.key_sets.sweep().await, self.jobs.sweep().await] {
            if let Err(error) = outcome {
                tracing::warn!(?error, "expired data was not deleted");
            }
        }
    }
}

/// Makes a data folder and keeps other servers out of it for as long as the file is open.
/// Each would take the other's jobs, whose models it may not have. Workers join on purpose.
fn claim(folder: &Path) -> Result<File, BoxError> {
    fs::create_dir_all(folder)?;
    let lock = File::create(folder.join("lock"))?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => Err("another server is using it; choose another".into()),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}
