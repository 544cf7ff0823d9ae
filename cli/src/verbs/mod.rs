//! The verbs, one to a file.

mod decrypt;
mod demo;
mod encrypt;
mod inference;
mod inspect;
mod keygen;
mod keyparams;
mod models;
mod node;
mod predict;
mod serve;
mod simulate;
mod token;
mod verify;
mod worker;

use anyhow::Result;

use crate::console::Console;

#[derive(clap::Subcommand)]
pub enum Verb {
    Demo(demo::Args),
    Keyparams(keyparams::Args),
    Keygen(keygen::Args),
    Encrypt(encrypt::Args),
    Inference(inference::Args),
    Decrypt(decrypt::Args),
    Simulate(simulate::Args),
    Inspect(inspect::Args),
    Serve(serve::Args),
    Worker(worker::Args),
    Token(token::Args),
    Predict(predict::Args),
    Verify(verify::Args),
    Models(models::Args),
}

impl Verb {
    /// Whether the verb logs in its own way, asked or not.
    pub fn keeps_a_log(&self) -> bool {
        matches!(self, Self::Serve(_) | Self::Worker(_))
    }

    pub fn run(self, console: Console) -> Result<()> {
        match self {
            Self::Demo(args) => demo::run(args, console),
            Self::Keyparams(args) => keyparams::run(args, console),
            Self::Keygen(args) => keygen::run(args, console),
            Self::Encrypt(args) => encrypt::run(args, console),
            Self::Inference(args) => inference::run(args, console),
            Self::Decrypt(args) => decrypt::run(args, console),
            Self::Simulate(args) => simulate::run(args, console),
            Self::Inspect(args) => inspect::run(args, console),
            Self::Serve(args) => serve::run(args, console),
            Self::Worker(args) => worker::run(args, console),
            Self::Token(args) => token::run(args, console),
            Self::Predict(args) => predict::run(args, console),
            Self::Verify(args) => verify::run(args, console),
            Self::Models(args) => models::run(args, console),
        }
    }
}
