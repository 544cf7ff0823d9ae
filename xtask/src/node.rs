//! Lints of the JavaScript, and the tests that drive a browser.

use std::{env, path::PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };
const LOCK: &str = "package-lock.json";
const BROWSERS: [&str; 3] = ["chromium", "chromium-browser", "google-chrome"];

/// Checks the format, lints and types of the page, its client and their tests.
pub fn lint(shell: &Shell) -> Result<()> {
    install_packages(shell)?;
    Ok(cmd!(shell, "{NPM} run --silent lint").run()?)
}

/// Builds the binary, and then does as [`drive`].
pub fn build_and_drive(shell: &Shell, profile: &str, script: &[&str]) -> Result<()> {
    let build = crate::rust::cargo(shell, "build --locked --package blindsight --profile");
    build.arg(profile).run()?;
    drive(shell, profile, script)
}

/// Runs a script of package.json, with its arguments, that drives Chromium against the binary of a
/// Cargo profile.
pub fn drive(shell: &Shell, profile: &str, script: &[&str]) -> Result<()> {
    install_packages(shell)?;
    let chromium = chromium(shell)?;
    Ok(cmd!(shell, "{NPM} run --silent {script...}")
        .env("CHROMIUM", chromium)
        .env("BUILD_FOLDER", profile.replace("dev", "debug"))
        .run()?)
}

fn install_packages(shell: &Shell) -> Result<()> {
    // The copy is made last, so an install that was cut short is started afresh.
    let installed = format!("node_modules/.installed-{LOCK}");
    if shell.read_file(&installed).ok() != Some(shell.read_file(LOCK)?) {
        cmd!(shell, "{NPM} ci")
            .run()
            .context("the page's checks need Node.js 20.19 or newer, with npm")?;
        shell.copy_file(LOCK, &installed)?;
    }
    Ok(())
}

/// The browser that `CHROMIUM` names or that is on the path. Otherwise Debian's is installed.
fn chromium(shell: &Shell) -> Result<PathBuf> {
    const REMEDY: &str = "install Chromium or Chrome, and put it on PATH or name it in CHROMIUM";
    if let Some(browser) = env::var_os("CHROMIUM")
        .map(PathBuf::from)
        .or_else(browser_on_path)
    {
        return Ok(browser);
    }
    crate::debian::install(shell, &["chromium", "fonts-inter"]).context(REMEDY)?;
    browser_on_path().context(REMEDY)
}

fn browser_on_path() -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .flat_map(|folder| BROWSERS.map(|name| folder.join(name)))
        .find(|browser| browser.is_file())
}
