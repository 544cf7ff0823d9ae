//! `blindsight worker`

use anyhow::Result;

use super::node::{DEFAULT_PORT, NodeArgs};
use crate::console::Console;

/// Run the jobs that servers queue
///
/// Give it the models, the database and the store of the servers. It runs one job at a time, on
/// every core unless RAYON_NUM_THREADS says otherwise. Ctrl-C puts its job back in the queue.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  blindsight worker models --database postgres://blindsight@db/blindsight --store s3://blindsight")]
pub struct Args {
    #[command(flatten)]
    node: NodeArgs,
}

pub fn run(Args { node }: Args, console: Console) -> Result<()> {
    let settings = node.settings(DEFAULT_PORT)?;
    tokio::runtime::Runtime::new()?.block_on(node.run(settings, None, true, console))
}
