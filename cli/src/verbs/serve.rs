//! `blindsight serve`

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use anyhow::{Context, Result};
use blindsight_server::{ModelFile, Page, PageFile, Server, Settings, engine::Ckks};
use serde::Serialize;
use tokio::net::TcpListener;
use tracing_subscriber::{Layer, filter::Targets, prelude::*};

use crate::bundled;
use crate::console::Console;
use crate::files::{self, About};

const MEGABYTE: usize = 1_000_000;

/// What is logged unless `RUST_LOG` says otherwise.
const DEFAULT_LOG: &str = "warn,blindsight_server=info";

/// Serve models, the REST API and the web page
///
/// The server holds evaluation keys and ciphertexts, and cannot decrypt. It logs to standard error.
/// Ctrl-C stops it; jobs that are not over go on at the next start.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blindsight serve
  blindsight serve models --listen 127.0.0.1:9000 --allow-origin https://example.org")]
pub struct Args {
    /// A folder of calibrated models: NAME_calibrated.onnx is served as NAME [default: the bundled ones]
    models_dir: Option<PathBuf>,

    /// The address to listen on. With port 0, a free port is chosen
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: String,

    /// Where to keep key sets and jobs [default: blindsight/server-PORT in your data folder]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,

    /// Let the pages of another origin call the API. May be repeated
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,

    /// The memory for key sets that are kept ready between jobs
    #[arg(long, value_name = "MB", default_value_t = Settings::KEY_CACHE_BYTES / MEGABYTE)]
    key_cache: usize,

    /// The most key sets that are stored at once
    #[arg(long, value_name = "N", default_value_t = Settings::MAX_KEY_SETS)]
    max_key_sets: u32,

    /// The most jobs that are queued or running at once
    #[arg(long, value_name = "N", default_value_t = Settings::MAX_QUEUE)]
    max_queue: u32,

    #[arg(from_global)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    url: String,
    models: Vec<String>,
    data: String,
}

pub fn run(args: Args, console: Console) -> Result<()> {
    start_log(args.json)?;
    let models = match &args.models_dir {
        Some(folder) => read_models(folder)?,
        None => vec![ModelFile {
            name: bundled::RESNET20.name.into(),
            onnx: bundled::RESNET20.onnx.into(),
        }],
    };
    tokio::runtime::Runtime::new()?.block_on(serve(args, models, console))
}

async fn serve(args: Args, models: Vec<ModelFile>, console: Console) -> Result<()> {
    let listener = (TcpListener::bind(&args.listen).await).with_context(|| {
        format!(
            "cannot listen on {}; --listen takes another HOST:PORT",
            args.listen
        )
    })?;
    let address = listener.local_addr()?;
    if !address.ip().is_loopback() {
        tracing::warn!(%address, "whoever reaches this address can store keys and run jobs");
    }
    let settings = args.settings(address)?;
    let report = Report {
        url: format!("http://{address}"),
        models: models.iter().map(|model| model.name.clone()).collect(),
        data: settings.data.display().to_string(),
    };

    let server = Server::new(Ckks, models, page(), &settings).await?;
    let stop = stop_signal()?;
    console.report(&report)?;
    Ok(server.run(listener, stop).await?)
}

impl Args {
    fn settings(self, address: SocketAddr) -> Result<Settings> {
        let data = match self.data {
            Some(folder) => folder,
            // Clients keep a token for each address, so a port finds its key sets from any folder.
            None => (dirs::data_local_dir().context("you have no data folder; give --data")?)
                .join(format!("blindsight/server-{}", address.port())),
        };
        Ok(Settings {
            allowed_origins: self.allow_origin,
            key_cache_bytes: self.key_cache.saturating_mul(MEGABYTE),
            max_key_sets: self.max_key_sets,
            max_queue: self.max_queue,
            ..Settings::new(data)
        })
    }
}

/// The calibrated models in a folder. `NAME_calibrated.onnx` stands in for its source, `NAME.onnx`.
fn read_models(folder: &Path) -> Result<Vec<ModelFile>> {
    let mut paths = BTreeMap::new();
    for entry in folder.read_dir().about(folder)? {
        let path = entry.about(folder)?.path();
        let is_onnx = (path.extension()).is_some_and(|ending| ending.eq_ignore_ascii_case("onnx"));
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        if !is_onnx || blindsight_inputs::is_clutter(&stem) {
            continue;
        }
        if let Some(name) = stem.strip_suffix("_calibrated") {
            paths.insert(name.to_owned(), path);
        } else {
            paths.entry(stem.into_owned()).or_insert(path);
        }
    }

    let mut models = Vec::new();
    for (name, path) in paths {
        let onnx = files::read(&path).about(&path)?;
        match blindsight_compiler::key_params(&onnx) {
            Ok(_) => models.push(ModelFile { name, onnx }),
            Err(error) => tracing::warn!(?path, %error, "not served"),
        }
    }
    Ok(models)
}

fn page() -> Page {
    let files = blindsight_web::ASSETS.iter().map(|asset| PageFile {
        path: asset.path,
        content_type: asset.content_type,
        body: asset.body,
    });
    Page {
        files: files.collect(),
        content_security_policy: blindsight_web::CONTENT_SECURITY_POLICY,
    }
}

/// Logs to standard error: a line for each event, which is a JSON object under `--json`.
fn start_log(json: bool) -> Result<()> {
    let filter = std::env::var("RUST_LOG").unwrap_or_else(|_| DEFAULT_LOG.into());
    let filter: Targets = filter.parse().context("RUST_LOG")?;
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_target(false);
    let lines = match json {
        true => lines
            .json()
            .flatten_event(true)
            .with_span_list(false)
            .boxed(),
        false => lines.boxed(),
    };
    Ok(tracing_subscriber::registry()
        .with(lines)
        .with(filter)
        .try_init()?)
}

/// Resolves on Ctrl-C or SIGTERM, which are caught from this call on.
#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Resolves on Ctrl-C, which is caught from this call on.
#[cfg(windows)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { url, models, data } = self;
        writeln!(
            f,
            "Serving {}. Key sets and jobs are kept in {data}.",
            models.join(", ")
        )?;
        write!(f, "Open {url} in a browser.")
    }
}
