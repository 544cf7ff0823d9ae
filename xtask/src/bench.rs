//! The benchmarks, whose driver is the Python package `benchmarks.speed`.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{python, rust::cargo};

/// Builds what is timed, and hands `arguments` to the driver.
pub fn run(shell: &Shell, arguments: &[&str]) -> Result<()> {
    let python = python::set_up(shell)?;
    let build = "build --release --locked --target-dir target";
    for product in [
        "--package blindsight",
        "--package blindsight-ckks --example timings",
        "--manifest-path benchmarks/yardstick/Cargo.toml",
    ] {
        cargo(shell, &format!("{build} {product}")).run()?;
    }
    Ok(cmd!(shell, "{python} -m benchmarks.speed {arguments...}").run()?)
}
