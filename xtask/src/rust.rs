//! Tests and lints of the Rust workspace.

use anyhow::{Context, Result};
use xshell::{Cmd, Shell, cmd};

/// Cargo with these words, but without the variables that `cargo run` has set for this program.
/// The build script of `ring` watches those, so all that uses TLS would be compiled again
/// whenever a task follows a plain `cargo` command.
pub fn cargo<'a>(shell: &'a Shell, words: &str) -> Cmd<'a> {
    let is_ours =
        |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    let names = std::env::vars_os().map(|(name, _)| name);
    let ours = names.filter(|name| name.to_str().is_some_and(is_ours));
    ours.fold(cmd!(shell, "cargo").args(words.split(' ')), Cmd::env_remove)
}

/// Runs `cargo test` on the packages and tests that `selection` names.
pub fn test(shell: &Shell, selection: &[&str]) -> Result<()> {
    Ok(cargo(shell, "test --locked").args(selection).run()?)
}

/// Runs rustfmt, Clippy and rustdoc, with every warning an error.
pub fn lint(shell: &Shell) -> Result<()> {
    cargo(shell, "fmt --all --check").run()?;
    cargo(
        shell,
        "clippy --locked --workspace --all-targets -- -D warnings",
    )
    .run()?;
    cargo(shell, "doc --locked --workspace --no-deps")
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
