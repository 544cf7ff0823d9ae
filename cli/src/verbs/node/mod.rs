//! What `serve` and `worker` have in common. `token` shares their database.

mod process;

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use blindsight_server::{
    DatabaseAddress, Memory, ModelFile, Models, Node, Page, Roles, Settings, engine::Cpu,
};
use serde::Serialize;
use tokio::net::TcpListener;

use crate::console::Console;
use crate::files::{self, About};
use crate::{bundled, installed};

/// The port of a server that is given none, and so of the data that a worker or `token` means.
pub const DEFAULT_PORT: u16 = 8080;

const MEGABYTE: usize = 1_000_000;

#[derive(clap::Args)]
#[command(next_help_heading = "Storage")]
pub struct DatabaseArgs {
    /// The folder for the database and the store [default: blindsight/server-PORT in your data folder]
    #[arg(long, value_name = "DIR", global = true)]
    data: Option<PathBuf>,

    /// Keep the records and the queue in PostgreSQL: postgres://USER:PASSWORD@HOST/NAME
    #[arg(
        long,
        value_name = "URL",
        env = "BLINDSIGHT_DATABASE",
        hide_env_values = true,
        global = true
    )]
    database: Option<String>,
}

#[derive(clap::Args)]
pub struct NodeArgs {
    /// A folder of calibrated models, which may change: NAME_calibrated.onnx is served as NAME [default: the bundled and installed ones]
    models_dir: Option<PathBuf>,

    /// Serve Prometheus metrics and health checks at this address, for the operator only
    #[arg(long, value_name = "ADDRESS")]
    metrics: Option<String>,

    /// The most memory that a process that runs jobs may take [default: 90 % of the machine's or the container's]
    #[arg(long, value_name = "MB")]
    memory: Option<usize>,

    /// The part of it for key sets that are kept ready between jobs
    #[arg(long, value_name = "MB", default_value_t = Memory::DEFAULT.key_cache / MEGABYTE)]
    key_cache: usize,

    #[command(flatten)]
    database: DatabaseArgs,

    /// Keep keys and ciphertexts in s3://BUCKET/PREFIX, or in a folder that every node sees
    #[arg(
        long,
        value_name = "URL",
        env = "BLINDSIGHT_STORE",
        hide_env_values = true,
        help_heading = "Storage"
    )]
    store: Option<String>,

    #[arg(from_global)]
    json: bool,
}

/// The API's part of a node.
pub struct Api {
    pub listener: TcpListener,
    pub page: Page,
    pub url: String,
}

#[derive(Serialize)]
struct Report {
    url: Option<String>,
    metrics: Option<String>,
    worker: bool,
    models: Vec<String>,
    database: String,
    store: String,
}

impl DatabaseArgs {
    /// The database of the server on this port, unless the options name another.
    pub fn address(&self, port: u16) -> Result<DatabaseAddress> {
        let folder = match (&self.database, &self.data) {
            (Some(_), Some(_)) => bail!("give either --data, or --database (BLINDSIGHT_DATABASE)"),
            // Parsed here, because clap would repeat a bad address with its password.
            (Some(url), None) => return Ok(url.parse()?),
            (None, Some(folder)) => folder.clone(),
            // Clients keep a token for each address, so a port finds its key sets from any folder.
            (None, None) => (dirs::data_local_dir()
                .context("you have no data folder; give --data")?)
            .join(format!("blindsight/server-{port}")),
        };
        Ok(DatabaseAddress::Folder(folder))
    }
}

impl NodeArgs {
    pub fn settings(&self, port: u16) -> Result<Settings> {
        let mut settings = match (self.database.address(port)?, &self.store) {
            (DatabaseAddress::Folder(folder), None) => Settings::new(folder),
            (database, Some(store)) => Settings::with(database, store.parse()?),
            (_, None) => bail!("with --database, also give the --store that all nodes share"),
        };
        settings.memory = Memory {
            budget: self.memory.map(|size| size.saturating_mul(MEGABYTE)),
            key_cache: self.key_cache.saturating_mul(MEGABYTE),
        };
        Ok(settings)
    }

    /// Starts a node, reports that, and runs it until Ctrl-C or SIGTERM.
    pub async fn run(
        self,
        settings: Settings,
        api: Option<Api>,
        worker: bool,
        console: Console,
    ) -> Result<()> {
        process::start_log(self.json)?;
        let models =
            (self.models_dir).map_or_else(default_models, |folder| Ok(Models::Folder(folder)))?;
        let metrics = match &self.metrics {
            Some(address) => Some(listen(address, "--metrics").await?),
            None => None,
        };
        let metrics_address = metrics.as_ref().map(TcpListener::local_addr).transpose()?;
        let (url, api) = api.map(|api| (api.url, (api.listener, api.page))).unzip();
        let roles = Roles {
            api,
            worker,
            metrics,
        };
        let node = Node::open(Cpu, models, roles, &settings).await?;
        let stop = process::stop_signal()?;
        console.report(&Report {
            url,
            metrics: metrics_address.map(|address| format!("http://{address}/metrics")),
            worker,
            models: node.models(),
            database: settings.database.to_string(),
            store: settings.store.to_string(),
        })?;
        node.run(stop).await;
        Ok(())
    }
}

/// Listens at the address that `option` has given.
pub async fn listen(address: &str, option: &str) -> Result<TcpListener> {
    (TcpListener::bind(address).await)
        .with_context(|| format!("cannot listen on {address}; {option} takes another HOST:PORT"))
}

/// The bundled models, and those that `models add` has installed for this user.
fn default_models() -> Result<Models> {
    let bundled = [bundled::LENET5, bundled::RESNET20].map(|model| ModelFile {
        name: model.name.into(),
        onnx: model.onnx.into(),
    });
    let mut models = Vec::from(bundled);
    for (name, path) in installed::present() {
        let onnx = files::read(&path).about(&path)?;
        models.push(ModelFile {
            name: name.into(),
            onnx,
        });
    }
    Ok(Models::Fixed(models))
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (models, database, store) = (self.models.join(", "), &self.database, &self.store);
        match self.url {
            Some(_) => write!(f, "Serving {models}. ")?,
            None => write!(f, "Running the jobs of {models}. ")?,
        }
        match database == store {
            true => write!(f, "Key sets and jobs are kept in {database}.")?,
            false => write!(f, "Key sets and jobs are kept in {database} and {store}.")?,
        }
        if !self.worker {
            write!(f, "\nJobs wait for a `blindsight worker`.")?;
        }
        if let Some(metrics) = &self.metrics {
            write!(f, "\nMetrics are at {metrics}.")?;
        }
        match &self.url {
            Some(url) => write!(f, "\nOpen {url} in a browser."),
            None => Ok(()),
        }
    }
}
