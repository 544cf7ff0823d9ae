//! Tests and lints of the Rust workspace.

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

/// Runs `cargo test` on the packages and tests that `selection` names.
pub fn test(shell: &Shell, selection: &[&str]) -> Result<()> {
    Ok(cmd!(shell, "cargo test --locked {selection...}").run()?)
}

/// Runs rustfmt, Clippy and rustdoc, with every warning an error.
pub fn lint(shell: &Shell) -> Result<()> {
    let all = ["--locked", "--workspace"];
    cmd!(shell, "cargo fmt --all --check").run()?;
    cmd!(shell, "cargo clippy {all...} --all-targets -- -D warnings").run()?;
    cmd!(shell, "cargo doc {all...} --no-deps")
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()?;
    Ok(())
}

/// Installs the standard library for `target` with rustup, unless it is there.
pub fn add_target(shell: &Shell, target: &str) -> Result<()> {
    let library = cmd!(shell, "rustc --print target-libdir --target {target}").read()?;
    if shell.path_exists(library) {
        return Ok(());
    }
    cmd!(shell, "rustup target add {target}")
        .run()
        .with_context(|| format!("install Rust's standard library for {target}"))
}
