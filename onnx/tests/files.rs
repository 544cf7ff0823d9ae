//! External data and metadata.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use blindsight_onnx::{Error, Model, ModelBuilder};
use tempfile::TempDir;

/// `y = x · w`, where the two weights lie as `entries` say.
fn external_model(entries: &[(&str, &str)]) -> Vec<u8> {
    let builder = ModelBuilder::new().input("x", &[1, 2]);
    let builder = builder.external("w", &[2], entries);
    builder
        .node("Mul", &["x", "w"], "y", &[])
        .output("y")
        .to_bytes()
}

/// A folder with `outside.bin` and `model/weights.bin`, each holding the floats 1 to 4.
struct Folders(TempDir);

impl Folders {
    fn new() -> Self {
        let folders = Self(TempDir::new().unwrap());
        fs::create_dir(folders.path("model")).unwrap();
        let data = [1f32, 2.0, 3.0, 4.0].map(f32::to_le_bytes).concat();
        fs::write(folders.path("outside.bin"), &data).unwrap();
        fs::write(folders.path("model/weights.bin"), &data).unwrap();
        folders
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn open(&self, entries: &[(&str, &str)]) -> Result<Model, Error> {
        fs::write(self.path("model/m.onnx"), external_model(entries)).unwrap();
        Model::open(&self.path("model/m.onnx"))
    }

    #[track_caller]
    fn assert_refused(&self, entries: &[(&str, &str)], expected: &str) {
        let message = self.open(entries).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

fn weights(model: &Model) -> Vec<f32> {
    model.graph().unwrap().run(&[1.0, 1.0]).values
}

#[test]
fn external_data_is_read_and_written_back_inside_the_model() {
    let folders = Folders::new();
    let location = ("location", "./weights.bin");
    let tail = folders.open(&[location, ("offset", "8")]).unwrap();
    assert_eq!(weights(&tail), [3.0, 4.0]);
    let middle = folders
        .open(&[location, ("offset", "4"), ("length", "8")])
        .unwrap();
    let copy = Model::from_bytes(&middle.with_metadata("key", "value")).unwrap();
    assert_eq!(weights(&copy), [2.0, 3.0]);
}

#[test]
fn external_data_must_lie_within_the_folder() {
    let folders = Folders::new();
    let outside = folders.path("outside.bin");
    let mut locations = vec!["../outside.bin", "../absent.bin", outside.to_str().unwrap()];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, folders.path("model/link.bin")).unwrap();
        locations.push("link.bin");
    }
    for location in locations {
        folders.assert_refused(&[("location", location)], "outside the model's folder");
    }
}

#[test]
fn missing_or_short_external_data_is_named() {
    let folders = Folders::new();
    let location = ("location", "weights.bin");
    folders.assert_refused(
        &[("location", "absent.bin")],
        "keep this file beside the model",
    );
    folders.assert_refused(&[], "not a file");
    folders.assert_refused(&[location, ("length", "20")], "too short");
    folders.assert_refused(&[location, ("offset", "18446744073709551615")], "too short");
    folders.assert_refused(&[location, ("offset", "-1")], "not a number");
    let error = Model::from_bytes(&external_model(&[location])).unwrap_err();
    assert!(matches!(error, Error::ExternalData { .. }), "{error}");
}

#[test]
fn oversized_files_are_refused_unread() {
    let folders = Folders::new();
    let huge = folders.path("model/huge.bin");
    File::create(&huge).unwrap().set_len(1 << 31).unwrap();
    assert!(matches!(Model::open(&huge), Err(Error::TooManyBytes)));
    folders.assert_refused(&[("location", "huge.bin")], "larger than");
}

#[test]
fn metadata_is_added_or_replaced_and_nothing_else_changes() {
    let mut original = ModelBuilder::new().input("x", &[1]).output("x").to_bytes();
    // Field 6, `doc_string`, which the importer does not decode.
    original.extend(b"\x32\x05hello");
    let with =
        |bytes: &[u8], key, value| Model::from_bytes(bytes).unwrap().with_metadata(key, value);

    let one = with(&original, "author", "Ada");
    assert!(one.starts_with(&original));
    let replaced = with(&with(&one, "plan", "old"), "plan", "néw");
    assert_eq!(replaced, with(&one, "plan", "néw"));
    let model = Model::from_bytes(&replaced).unwrap();
    let found = ["author", "plan", "other"].map(|key| model.metadata(key));
    assert_eq!(found, [Some("Ada"), Some("néw"), None]);
}
