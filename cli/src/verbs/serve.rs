//! `blindsight serve`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use blindsight_server::{Access, Limits, Page, PageFile, tls};
use clap::value_parser;

use super::node::{self, Api, DEFAULT_PORT, NodeArgs};
use crate::console::Console;

const HOUR_SECONDS: u64 = 60 * 60;
const DAY_SECONDS: u64 = 24 * HOUR_SECONDS;

/// Serve models, the REST API and the web page
///
/// The server holds evaluation keys and ciphertexts, and cannot decrypt. It logs to standard error.
/// Ctrl-C stops it; jobs that are not over go on at the next start.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blindsight serve
  blindsight serve models --listen 127.0.0.1:9000 --allow-origin https://example.org
  blindsight serve --no-worker --database postgres://blindsight@db/blindsight --store s3://blindsight")]
pub struct Args {
    /// The address to listen on. With port 0, a free port is chosen
    #[arg(long, value_name = "ADDRESS", default_value_t = format!("127.0.0.1:{DEFAULT_PORT}"))]
    listen: String,

    /// Only queue jobs, and leave them to `blindsight worker`
    #[arg(long)]
    no_worker: bool,

    #[command(flatten)]
    node: NodeArgs,

    #[command(flatten)]
    access: AccessArgs,

    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Access")]
struct AccessArgs {
    /// Serve callers that have no API token, whoever can reach the server
    #[arg(long)]
    public: bool,

    /// Let the pages of another origin call the API. May be repeated
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,

    /// On loopback, also answer to this name, under which a proxy passes requests. May be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,

    /// Serve over TLS with these certificates, the server's own first
    #[arg(long, value_name = "PEM", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The private key of that certificate
    #[arg(long, value_name = "PEM", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct LimitArgs {
    /// The most key sets that are stored at once
    #[arg(long, value_name = "N", default_value_t = Limits::DEFAULT.key_sets)]
    max_key_sets: u32,

    /// The most jobs that are queued or running at once. One client gets half of them at most
    #[arg(long, value_name = "N", default_value_t = Limits::DEFAULT.queue)]
    max_queue: u32,

    /// The most key sets that the holder of an API token may have
    #[arg(long, value_name = "N", default_value_t = Limits::DEFAULT.client_key_sets)]
    client_key_sets: u32,

    /// The most inputs that a client may have evaluated in a day
    #[arg(long, value_name = "N", default_value_t = Limits::DEFAULT.client_daily_items)]
    client_daily_inputs: u32,

    /// How long a key set outlives its last use
    #[arg(long, value_name = "DAYS", value_parser = value_parser!(u64).range(1..=36_500),
        default_value_t = Limits::DEFAULT.key_set_lifetime.as_secs() / DAY_SECONDS)]
    keep_key_sets: u64,

    /// How long a result waits to be downloaded
    #[arg(long, value_name = "HOURS", value_parser = value_parser!(u64).range(1..=876_000),
        default_value_t = Limits::DEFAULT.result_lifetime.as_secs() / HOUR_SECONDS)]
    keep_results: u64,
}

pub fn run(args: Args, console: Console) -> Result<()> {
    tokio::runtime::Runtime::new()?.block_on(serve(args, console))
}

async fn serve(args: Args, console: Console) -> Result<()> {
    let listener = node::listen(&args.listen, "--listen").await?;
    let address = listener.local_addr()?;
    let mut settings = args.node.settings(address.port())?;
    settings.access = args.access.into();
    settings.limits = args.limits.into();
    let scheme = if settings.access.tls.is_some() {
        "https"
    } else {
        "http"
    };
    let api = Api {
        listener,
        page: page(),
        url: format!("{scheme}://{address}"),
    };
    (args.node.run(settings, Some(api), !args.no_worker, console)).await
}

impl From<AccessArgs> for Access {
    fn from(args: AccessArgs) -> Self {
        let files = args.tls_cert.zip(args.tls_key);
        Self {
            public: args.public,
            allowed_origins: args.allow_origin,
            allowed_hosts: args.allow_host,
            tls: files.map(|(certificates, key)| tls::Identity { certificates, key }),
        }
    }
}

impl From<LimitArgs> for Limits {
    fn from(args: LimitArgs) -> Self {
        Self {
            key_sets: args.max_key_sets,
            client_key_sets: args.client_key_sets,
            queue: args.max_queue,
            client_daily_items: args.client_daily_inputs,
            key_set_lifetime: Duration::from_secs(args.keep_key_sets * DAY_SECONDS),
            result_lifetime: Duration::from_secs(args.keep_results * HOUR_SECONDS),
            ..Self::DEFAULT
        }
    }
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
