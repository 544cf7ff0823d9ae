//! `cargo xtask`: the repository's commands, each of which sets up what it needs.
//!
//! Each language has a module, and each task calls the modules in turn.

mod bench;
mod cross;
mod debian;
mod drill;
mod fuzz;
mod node;
mod python;
mod rust;
mod services;
mod wasm;

use std::path::Path;

use anyhow::{Result, bail};
use xshell::Shell;

const USAGE: &str = "\
usage: cargo xtask TASK

  test          run every test
  test ARGS...  run only `cargo test --locked ARGS...`, as in `test -p blindsight`
  cluster       run only the server's tests, on PostgreSQL and S3; takes a filter
  lint          check formatting, lints, types, documentation, and that the WebAssembly is current
  bench NAME... measure speed and size, and rewrite docs/performance.md; see `bench --help`
  drill NAME    run a long check of the server (`drill --dev NAME` on a test build); see `drill --help`
  fuzz [SECONDS [TARGET...]]  fuzz the parsers; see fuzz/README.md
  neon          test the NEON kernels under qemu-user
  wasm          rebuild the checked-in WebAssembly modules
  browser       run only the browser tests
  measure-page  print the time and memory that a visit to the page takes
  measure-faces MODELS_DIR A.jpg B.jpg: print the time from two photos to a verdict on the page
  screenshot    take docs/screenshot.png";

const SERVER_TESTS: [&str; 3] = ["--workspace", "--test", "api"];

fn main() -> Result<()> {
    let shell = Shell::new()?;
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    shell.change_dir(xtask.parent().unwrap_or(xtask));

    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match arguments.as_slice() {
        ["test"] => test(&shell),
        ["test", selection @ ..] => {
            python::set_up(&shell)?;
            rust::test(&shell, selection)
        }
        ["cluster", filter @ ..] => {
            let _services = services::start(&shell)?;
            rust::test(&shell, &[&SERVER_TESTS, filter].concat())
        }
        ["drill", arguments @ ..] => drill::run(&shell, arguments),
        ["fuzz", arguments @ ..] => fuzz::run(&shell, arguments),
        ["lint"] => lint(&shell),
        ["bench", arguments @ ..] => bench::run(&shell, arguments),
        ["neon"] => cross::test_neon(&shell),
        ["wasm"] => wasm::build(&shell),
        ["browser"] => {
            python::set_up(&shell)?;
            node::build_and_drive(&shell, "dev", &["test"])
        }
        ["measure-page"] => node::build_and_drive(&shell, "release", &["measure"]),
        ["measure-faces", ..] => node::build_and_drive(&shell, "release", &arguments),
        ["screenshot"] => node::build_and_drive(&shell, "release", &["screenshot"]),
        _ => bail!(USAGE),
    }
}

fn test(shell: &Shell) -> Result<()> {
    python::set_up(shell)?;
    rust::test(shell, &["--workspace"])?;
    // Those tests have built the binary.
    node::drive(shell, "dev", &["test"])?;

    let _services = services::start(shell)?;
    rust::test(shell, &SERVER_TESTS)?;
    drill::drive(shell, "debug", &["kills", "--jobs=30", "--kills=3"])
}

fn lint(shell: &Shell) -> Result<()> {
    python::lint(shell)?;
    node::lint(shell)?;
    wasm::lint(shell)?;
    rust::lint(shell)
}
