//! The Python environment that holds the tests' references and the Python linters.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

const REQUIREMENTS: &str = "tests/requirements.txt";
const ENVIRONMENT: &str = "target/python";

/// Makes the environment unless it is current, and names its interpreter in `BLINDSIGHT_PYTHON`.
pub fn set_up(shell: &Shell) -> Result<PathBuf> {
    let (system_python, interpreter) = if cfg!(windows) {
        ("python", "Scripts/python.exe")
    } else {
        ("python3", "bin/python")
    };
    let environment = shell.current_dir().join(ENVIRONMENT);
    let python = environment.join(interpreter);

    // The copy is made last, so an install that was cut short is started afresh.
    let installed = environment.join("requirements.txt");
    if shell.read_file(&installed).ok() != Some(shell.read_file(REQUIREMENTS)?) {
        cmd!(shell, "{system_python} -m venv --clear {environment}")
            .run()
            .context("the tests need Python 3.11 or newer, with its venv module")?;
        cmd!(shell, "{python} -m pip install --quiet -r {REQUIREMENTS}").run()?;
        shell.copy_file(REQUIREMENTS, &installed)?;
    }
    shell.set_var("BLINDSIGHT_PYTHON", &python);
    Ok(python)
}

/// Checks the format, lints and types of every Python file.
pub fn lint(shell: &Shell) -> Result<()> {
    let python = set_up(shell)?;
    cmd!(shell, "{python} -m ruff format --check .").run()?;
    cmd!(shell, "{python} -m ruff check .").run()?;
    cmd!(shell, "{python} -m mypy .").run()?;
    Ok(())
}
