//! The server's long checks, whose driver is the Python package `benchmarks.drills`.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{python, rust::cargo, services};

/// Builds the binary, starts PostgreSQL and S3, and hands `arguments` to the driver.
pub fn run(shell: &Shell, arguments: &[&str]) -> Result<()> {
    let (build, folder, arguments) = match arguments {
        // As the tests build it, so that nothing is compiled twice.
        ["--dev", rest @ ..] => ("test --workspace --test serving --no-run", "debug", rest),
        _ => ("build --release --package blindsight", "release", arguments),
    };
    cargo(shell, build).arg("--locked").run()?;
    if arguments.first() == Some(&"schema") {
        let (python, requirements) = (python::set_up(shell)?, "benchmarks/drills/requirements.txt");
        cmd!(shell, "{python} -m pip install --quiet -r {requirements}").run()?;
    }
    let _services = services::start(shell)?;
    drive(shell, folder, arguments)
}

/// Runs a drill on the binary in a folder of `target`. The services must be running.
pub fn drive(shell: &Shell, folder: &str, arguments: &[&str]) -> Result<()> {
    let python = python::set_up(shell)?;
    let target = shell.var("CARGO_TARGET_DIR").unwrap_or("target".into());
    let binary = format!("--binary={target}/{folder}/blindsight");
    Ok(cmd!(
        shell,
        "{python} -m benchmarks.drills {binary} {arguments...}"
    )
    .run()?)
}
