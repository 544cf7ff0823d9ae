//! Files written by NumPy and Pillow are read as they meant them, and bad ones are named.

mod arrays;
mod calibration;
mod parts;
mod pictures;
mod text;

use std::collections::BTreeMap;
use std::io::{Cursor, Read};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use blindsight_inputs::Target;

/// What `fixtures.py` writes, by name.
static FILES: LazyLock<BTreeMap<String, Vec<u8>>> = LazyLock::new(|| {
    let python = std::env::var_os("BLINDSIGHT_PYTHON").unwrap_or_else(|| "python3".into());
    let mut script = Command::new(python);
    script.arg("tests/inputs/fixtures.py");
    let output = script.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "run this by `cargo xtask test`");

    let mut archive = zip::ZipArchive::new(Cursor::new(output.stdout)).unwrap();
    let count = archive.len();
    let unpack = |index| {
        let mut member = archive.by_index(index).unwrap();
        let mut bytes = Vec::new();
        member.read_to_end(&mut bytes).unwrap();
        (member.name().unwrap().into_owned(), bytes)
    };
    (0..count).map(unpack).collect()
});

/// The fixtures whose names start with `prefix`, of which there is at least one.
fn files(prefix: &str) -> Vec<(&'static String, &'static Vec<u8>)> {
    let files = FILES.iter().filter(|(name, _)| name.starts_with(prefix));
    let files: Vec<_> = files.collect();
    assert!(!files.is_empty(), "no fixture starts with {prefix}");
    files
}

fn target(shape: &[usize]) -> Target<'_> {
    Target::numbers(shape)
}

/// The message with which a file is refused.
fn refusal(bytes: &[u8], target: Target<'_>) -> String {
    let result = blindsight_inputs::read(bytes, target);
    result.map(|batch| batch.count).unwrap_err().to_string()
}
