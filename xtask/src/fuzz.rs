//! Fuzzing, with cargo-fuzz. `fuzz/README.md` describes the targets.

use std::{fs::File, process::Command};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::{python, rust::cargo};

const TOOLS: &str = "target/cargo-fuzz";
const DEFAULT_SECONDS: &str = "900";
/// Its own allocator limits each target's memory.
const OPTIONS: [&str; 4] = [
    "-timeout=120",
    "-rss_limit_mb=0",
    "-max_len=8192",
    "-print_final_stats=1",
];

/// Runs targets side by side. The `arguments` are the seconds and then the targets, both optional.
pub fn run(shell: &Shell, arguments: &[&str]) -> Result<()> {
    let (seconds, chosen) = arguments.split_first().unwrap_or((&DEFAULT_SECONDS, &[]));
    let seconds: u32 = seconds
        .parse()
        .context("give the seconds, and then any targets")?;
    let tool = shell.current_dir().join(TOOLS).join("bin/cargo-fuzz");
    if !tool.is_file() {
        cargo(
            shell,
            &format!("install cargo-fuzz@0.13.2 --locked --debug --root {TOOLS}"),
        )
        .run()?;
    }
    // The same versions as in the product.
    shell.copy_file("Cargo.lock", "fuzz/Cargo.lock")?;
    cmd!(shell, "{tool} build --dev --sanitizer none").run()?;
    let host = cmd!(shell, "rustc --print host-tuple").read()?;
    let all = cmd!(shell, "{tool} list").read()?;
    let targets = match chosen {
        [] => all.lines().collect(),
        chosen => chosen.to_vec(),
    };

    let mut runs = Vec::new();
    for target in targets {
        let (corpus, artifacts) = (seed(shell, target)?, format!("fuzz/artifacts/{target}/"));
        let log = shell.create_dir(&artifacts)?.with_extension("log");
        let binary = shell
            .current_dir()
            .join(format!("fuzz/target/{host}/debug/{target}"));
        let run = cmd!(
            shell,
            "{binary} {corpus...} {OPTIONS...} -artifact_prefix={artifacts}"
        );
        let run = run
            .arg(format!("-max_total_time={seconds}"))
            .env("RAYON_NUM_THREADS", "1");
        runs.push((
            target,
            Command::from(run).stderr(File::create(&log)?).spawn()?,
            log,
        ));
    }
    let mut is_clean = true;
    for (target, mut run, log) in runs {
        let is_success = run.wait()?.success();
        let text = String::from_utf8_lossy(&shell.read_binary_file(&log)?).into_owned();
        let executions = text
            .lines()
            .find_map(|line| line.strip_prefix("stat::number_of_executed_units:"));
        let verdict = if is_success {
            "nothing found"
        } else {
            "A FINDING"
        };
        println!(
            "{target}: {verdict} in {} executions; see {}",
            executions.unwrap_or("?").trim(),
            log.display()
        );
        is_clean &= is_success;
    }
    ensure!(is_clean, "fuzzing has found something");
    Ok(())
}

/// The folders of a target's corpus. New inputs go to the first.
fn seed(shell: &Shell, target: &str) -> Result<Vec<String>> {
    let mut folders = ["corpus", "seeds", "findings"]
        .map(|kind| format!("fuzz/{kind}/{target}"))
        .to_vec();
    let is_new = !shell.path_exists(&folders[0]);
    let corpus = shell.create_dir(&folders[0])?;
    if is_new && target == "onnx" {
        let python = python::set_up(shell)?;
        cmd!(shell, "{python} onnx/tests/reference/generated.py {corpus}").run()?;
    }
    folders.retain(|folder| shell.path_exists(folder));
    folders.push("tests/fixtures".into());
    Ok(folders)
}
