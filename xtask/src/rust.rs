//! Tests and lints of the Rust workspace.
//!
//! Everything uses the release profile: encrypted inference is too slow without it, and a second
//! profile would compile every dependency again.

use anyhow::Result;
use xshell::{Shell, cmd};

/// Runs `cargo test` on the packages and tests that `selection` names.
pub fn test(shell: &Shell, selection: &[&str]) -> Result<()> {
    Ok(cmd!(shell, "cargo test --release --locked {selection...}").run()?)
}

/// Runs rustfmt, Clippy and rustdoc, with every warning an error.
pub fn lint(shell: &Shell) -> Result<()> {
    let all = ["--release", "--locked", "--workspace"];
    cmd!(shell, "cargo fmt --all --check").run()?;
    cmd!(shell, "cargo clippy {all...} --all-targets -- -D warnings").run()?;
    cmd!(shell, "cargo doc {all...} --no-deps")
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()?;
    Ok(())
}
