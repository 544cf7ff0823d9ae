//! The commands of the guides, run as they are written.

use std::env;
use std::path::Path;
use std::process::Command;

use crate::sandbox::Sandbox;

/// Runs a guide's `python` and `sh` examples in order, in one folder.
fn follow(name: &str, guide: &str) -> Option<Sandbox> {
    let Some(python) = env::var_os("BLINDSIGHT_PYTHON") else {
        eprintln!("skipped: BLINDSIGHT_PYTHON is not set; run `cargo xtask test`");
        return None;
    };
    let here = Sandbox::new(name);
    let binaries = Path::new(env!("CARGO_BIN_EXE_blindsight"))
        .parent()
        .unwrap();
    let path = env::var_os("PATH").unwrap();
    let path = env::join_paths(
        [binaries.to_owned()]
            .into_iter()
            .chain(env::split_paths(&path)),
    );
    let path = path.unwrap();
    for block in guide.split("```").skip(1).step_by(2) {
        let (language, example) = block.split_once('\n').unwrap();
        let (program, flags) = match language.trim() {
            "python" => (python.as_os_str(), "-c"),
            "sh" => ("sh".as_ref(), "-ec"),
            _ => continue,
        };
        let mut command = Command::new(program);
        command.args([flags, example]).env("PATH", &path);
        let output = command.current_dir(here.path("")).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{example}{errors}");
    }
    Some(here)
}

#[test]
fn bring_your_own_model() {
    let guide = include_str!("../../../docs/bring-your-own-model.md");
    let Some(here) = follow("own-model", guide) else {
        return;
    };
    let (encrypted, simulated) = (
        here.read_array("output.npy").1,
        here.read_array("simulated.npy").1,
    );
    assert!(
        (encrypted[0] - simulated[0]).abs() < 0.03,
        "{encrypted:?} for {}",
        simulated[0]
    );
    assert!(here.path("report.html").is_file());
}

#[test]
fn coming_from_he_man() {
    let guide = include_str!("../../../docs/coming-from-he-man.md");
    let Some(here) = follow("from-he-man", guide) else {
        return;
    };
    let (input, output) = (
        here.read_array("again.npy").1,
        here.read_array("output.npy").1,
    );
    assert_eq!(output.len(), 16);
    for (x, y) in input.iter().zip(output) {
        assert!((x * x + x - y).abs() < 1e-6, "{y} for {x}");
    }
}
