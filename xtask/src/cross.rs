//! The NEON kernels, tested on another processor under `qemu-user`.

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::rust;

const TARGET: &str = "aarch64-unknown-linux-gnu";
const LINKER: &str = "aarch64-linux-gnu-gcc";
const EMULATOR: &str = "qemu-aarch64";
/// Where Debian's cross packages put the target's C library.
const LIBRARIES: &str = "/usr/aarch64-linux-gnu";
const PACKAGES: [&str; 3] = [
    "gcc-aarch64-linux-gnu",
    "libc6-dev-arm64-cross",
    "qemu-user",
];

/// Runs the ring's tests, and checks that a seed gives the same keys as on every other processor.
pub fn test_neon(shell: &Shell) -> Result<()> {
    install_tools(shell)?;
    rust::add_target(shell, TARGET)?;
    let prefix = format!("CARGO_TARGET_{}", TARGET.to_uppercase().replace('-', "_"));
    shell.set_var(format!("{prefix}_LINKER"), LINKER);
    shell.set_var(format!("{prefix}_RUNNER"), EMULATOR);
    shell.set_var("QEMU_LD_PREFIX", LIBRARIES);

    let test = |selection: &[&str]| rust::test(shell, &[&["--target", TARGET], selection].concat());
    test(&["--package", "blindsight-ring", "--tests"])?;
    test(&[
        "--package",
        "blindsight-ckks",
        "--test",
        "scheme",
        "keys_are_pinned",
    ])
}

fn install_tools(shell: &Shell) -> Result<()> {
    const REMEDY: &str = "this task needs Debian's or Ubuntu's cross compiler and qemu-user";
    let runs = |tool| cmd!(shell, "{tool} --version").quiet().output().is_ok();
    if runs(LINKER) && runs(EMULATOR) && shell.path_exists(LIBRARIES) {
        return Ok(());
    }
    crate::debian::install(shell, &PACKAGES).context(REMEDY)
}
