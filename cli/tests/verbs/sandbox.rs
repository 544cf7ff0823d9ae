//! Runs command lines in a folder, and reads what they leave there.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::SystemTime;

use serde_json::Value;

/// An empty folder beside those of the other tests.
pub struct Sandbox(PathBuf);

impl Sandbox {
    pub fn new(name: &str) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("verbs");
        let folder = folder.join(name);
        if folder.exists() {
            fs::remove_dir_all(&folder).unwrap();
        }
        fs::create_dir_all(&folder).unwrap();
        Self(folder)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn write_array(&self, name: &str, shape: &[usize], values: &[f32]) {
        let values: Vec<f64> = values.iter().copied().map(f64::from).collect();
        self.write(name, blindsight_inputs::write_npy(shape, &values));
    }

    pub fn read_array(&self, name: &str) -> (Vec<u64>, Vec<f64>) {
        let bytes = self.read(name);
        let file = npyz::NpyFile::new(bytes.as_slice()).unwrap();
        (file.shape().to_vec(), file.into_vec().unwrap())
    }

    /// Runs `blindsight` with the words of `line`.
    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_blindsight"));
        command.args(line.split_whitespace()).current_dir(&self.0);
        command
    }

    /// Runs a line that must succeed, and gives its standard output.
    #[track_caller]
    pub fn text(&self, line: &str) -> String {
        let output = self.run(line);
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{line}: {errors}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs a line that must succeed, with `--json`.
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --json"))).unwrap()
    }

    /// Asserts that a line fails with one message that names `cause`, and changes no file.
    #[track_caller]
    pub fn refuses(&self, line: &str, cause: &str) -> String {
        let before = self.listing();
        let output = self.run(line);
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{line}: {message}");
        assert!(message.starts_with("error: "), "{line}: {message}");
        assert_eq!(message.matches("error: ").count(), 1, "{line}: {message}");
        assert!(message.contains(cause), "{line}: {message}");
        assert!(output.stdout.is_empty(), "{line}");
        assert_eq!(self.listing(), before, "{line}");
        message
    }

    pub fn listing(&self) -> BTreeMap<OsString, SystemTime> {
        let entries = fs::read_dir(&self.0).unwrap().map(Result::unwrap);
        // A running verb's temporary file may be gone before it is looked at.
        let changed = |entry: &fs::DirEntry| entry.metadata().ok()?.modified().ok();
        let files = entries.filter_map(|entry| Some((entry.file_name(), changed(&entry)?)));
        files.collect()
    }
}
