//! System packages.

use anyhow::Result;
use xshell::{Shell, cmd};

/// Installs packages with apt, which takes root.
pub fn install(shell: &Shell, packages: &[&str]) -> Result<()> {
    cmd!(shell, "apt-get update -qq").run()?;
    Ok(cmd!(
        shell,
        "apt-get install -qq --no-install-recommends {packages...}"
    )
    .env("DEBIAN_FRONTEND", "noninteractive")
    .run()?)
}
