//! The `blindsight` command. `docs/command-line.md` is its manual.

mod answer;
mod arrays;
mod bundled;
mod console;
mod destination;
mod evaluator;
mod files;
mod installed;
mod intake;
mod interrupt;
mod profile;
mod verbs;

use std::process::ExitCode;

use clap::Parser;

use console::Console;
use verbs::Verb;

/// Run an ONNX network on encrypted data.
///
/// The model's owner runs `keyparams` once, and `inference` on each encrypted input. The data's
/// owner runs `keygen` once, and then `encrypt` and `decrypt`. Nobody else sees the input or the
/// result.
#[derive(Parser)]
#[command(version, after_help = "To see it work, run `blindsight demo`.")]
struct Cli {
    #[command(subcommand)]
    verb: Verb,

    /// Print one JSON object on standard output, for a result and for an error alike
    #[arg(long, global = true, display_order = 100)]
    json: bool,

    /// Log each step on standard error. Repeat it for details
    #[arg(short, long, global = true, action = clap::ArgAction::Count, display_order = 101)]
    verbose: u8,
}

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => {
            let json = std::env::args_os().any(|argument| argument == "--json");
            Console::new(json).exit_with_usage(&error)
        }
    };
    if !cli.verb.keeps_a_log() {
        console::start_log(cli.verbose);
    }
    let console = Console::new(cli.json);
    match cli.verb.run(console) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => console.fail(&error),
    }
}
