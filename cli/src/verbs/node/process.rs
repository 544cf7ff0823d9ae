//! The log and the signals of a process that runs until it is stopped.

use std::io;

use anyhow::{Context, Result};
use tracing_subscriber::{Layer, filter::Targets, prelude::*};

/// What is logged unless `RUST_LOG` says otherwise.
const DEFAULT_LOG: &str = "warn,blindsight_server=info";

/// Logs to standard error: a line for each event, which is a JSON object under `--json`.
pub fn start_log(json: bool) -> Result<()> {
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
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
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
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
