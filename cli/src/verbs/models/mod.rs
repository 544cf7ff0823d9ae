//! `blindsight models`

mod face;
mod face_data;

use anyhow::Result;

use crate::console::Console;

/// Install models that are too large to bundle, or that belong to others
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Calibrate a known model from its files, for `serve` and `verify`
    #[command(subcommand)]
    Add(Known),
}

#[derive(clap::Subcommand)]
enum Known {
    Face(face::Args),
}

pub fn run(args: Args, console: Console) -> Result<()> {
    let Action::Add(Known::Face(args)) = args.action;
    face::add(args, console)
}
