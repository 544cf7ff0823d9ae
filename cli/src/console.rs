//! Everything that is printed: results on standard output, progress and errors on standard error.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::json;
use tracing::Level;
use tracing_subscriber::fmt::time::Uptime;

use crate::answer::Flagged;

/// The exit status for a flagged result. Other failures give 1, and bad usage 2.
const FLAGGED_STATUS: u8 = 3;

/// Prints for a person, or for a program that asked for JSON.
#[derive(Clone, Copy)]
pub struct Console {
    json: bool,
}

impl Console {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    /// Prints a verb's result. A verb calls this once, last.
    pub fn report(self, report: &(impl Serialize + Display)) -> Result<()> {
        if self.json {
            print_line(serde_json::to_string(report)?)
        } else {
            print_line(report)
        }
    }

    /// Prints a line ahead of the result, where it does not get in the way of JSON.
    pub fn say(self, line: impl Display) -> Result<()> {
        if self.json {
            Ok(writeln!(io::stderr(), "{line}")?)
        } else {
            print_line(line)
        }
    }

    /// Prints why a verb failed, and gives the exit status.
    pub fn fail(self, error: &anyhow::Error) -> ExitCode {
        let message = format!("{error:#}");
        let (object, status) = match error.downcast_ref::<Flagged>() {
            Some(flagged) => (
                json!({ "error": message, "flagged": flagged.indices }),
                FLAGGED_STATUS.into(),
            ),
            None => (json!({ "error": message }), ExitCode::FAILURE),
        };
        // There is nowhere left to report a failure to print.
        let _ = writeln!(io::stderr(), "error: {message}");
        if self.json {
            let _ = print_line(object);
        }
        status
    }

    /// Prints the help, the version or a mistake in the arguments, and ends the process.
    pub fn exit_with_usage(self, error: &clap::Error) -> ! {
        if self.json && error.use_stderr() {
            let text = error.to_string();
            let cause = text.split("\n\n").next().unwrap_or_default();
            let words: Vec<_> = cause
                .trim_start_matches("error:")
                .split_whitespace()
                .collect();
            let _ = print_line(json!({ "error": words.join(" ") }));
        }
        error.exit()
    }
}

/// Logs to standard error: each step at a `verbosity` of 1, and details from 2 on.
pub fn start_log(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => Level::INFO,
        _ => Level::DEBUG,
    };
    let log = tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_max_level(level);
    log.with_timer(Uptime::default()).with_target(false).init();
}

/// Prints to standard output. A reader that has seen enough, such as `head`, is no failure.
fn print_line(line: impl Display) -> Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// A progress bar, which shows only on a terminal and is cleared when dropped.
pub struct Progress(ProgressBar);

impl Progress {
    const STEPS: u64 = 10_000;

    /// A bar for work that tells how far it is.
    pub fn bar(task: &'static str) -> Self {
        Self::new(task, "{msg} {bar:30} {percent:>3}%, {eta} left")
    }

    /// A spinner for work that does not.
    pub fn spinner(task: &'static str) -> Self {
        Self::new(task, "{msg} {spinner}")
    }

    fn new(task: &'static str, template: &str) -> Self {
        tracing::info!("{task}");
        let bar = ProgressBar::new(Self::STEPS)
            .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
            .with_message(task)
            .with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(200));
        Self(bar)
    }

    /// Shows that this `fraction` of the work is done.
    pub fn set(&self, fraction: f64) {
        self.0.set_position((fraction * Self::STEPS as f64) as u64);
    }
}

/// A number of things in words: `1 input`, `2 inputs`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A size in decimal units: `372 kB`, `1.2 MB`.
pub fn size(bytes: u64) -> String {
    let scaled = |unit: f64| bytes as f64 / unit;
    match bytes {
        ..1_000 => format!("{bytes} B"),
        1_000..999_500 => format!("{:.0} kB", scaled(1e3)),
        999_500.. => format!("{:.1} MB", scaled(1e6)),
    }
}
