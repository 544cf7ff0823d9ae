//! Reads the files that verbs are given. Every error starts with the file's name.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use blindsight_client::Key;
use blindsight_inputs::{self as inputs, Batch, Target};
use blindsight_shared::KeyParams;
use blindsight_shared::envelope::{Kind, Reader};
use walkdir::WalkDir;
use zeroize::Zeroizing;

/// Names the file that an error is about.
pub trait About<T> {
    fn about(self, path: &Path) -> Result<T>;
}

impl<T, E> About<T> for Result<T, E>
where
    Self: Context<T, E>,
{
    fn about(self, path: &Path) -> Result<T> {
        self.with_context(|| path.display().to_string())
    }
}

/// Which secret key to use, and for which model.
#[derive(clap::Args)]
pub struct KeyArgs {
    /// The secret key, from `keygen`
    #[arg(short, long, value_name = "KEY")]
    key_path: PathBuf,

    /// Use the key for another model, which has these key parameters
    #[arg(short = 'p', long, value_name = "JSON")]
    key_params_path: Option<PathBuf>,
}

impl KeyArgs {
    pub fn read(&self) -> Result<Key> {
        let key = read_key(&self.key_path)?;
        match &self.key_params_path {
            Some(path) => (key.with_params(read_key_params(path)?)).about(&self.key_path),
            None => Ok(key),
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.key_path).chain(&self.key_params_path)
    }
}

pub fn read_key(path: &Path) -> Result<Key> {
    let bytes = Zeroizing::new(read_past(path, Key::MAX_FILE_BYTES as u64).about(path)?);
    Key::from_bytes(&bytes).about(path)
}

pub fn read_key_params(path: &Path) -> Result<KeyParams> {
    let json = read_past(path, KeyParams::MAX_JSON_BYTES as u64).about(path)?;
    KeyParams::from_json(&json).about(path)
}

/// Opens a key or ciphertext, and checks its first header.
pub fn open(path: &Path, kind: Kind) -> Result<Reader<File>> {
    Reader::new(File::open(path).about(path)?, kind).about(path)
}

/// Reads a file of any format as a model's inputs, or all files under a folder, ordered by name.
pub fn read_inputs(path: &Path, target: Target<'_>) -> Result<Batch> {
    if !path.is_dir() {
        return inputs::read(&read(path).about(path)?, target).about(path);
    }
    let walk = WalkDir::new(path).min_depth(1).follow_links(true);
    let entries = (walk.sort_by_file_name().into_iter())
        .filter_entry(|entry| !inputs::is_clutter(&entry.file_name().to_string_lossy()));
    let mut files: Vec<_> = entries.collect::<Result<_, _>>().about(path)?;
    files.retain(|entry| entry.file_type().is_file());
    let members = files.iter().map(|file| {
        let name = file.path().strip_prefix(path).unwrap_or(file.path());
        (name.display().to_string(), read(file.path()))
    });
    inputs::read_collection(members, target).about(path)
}

/// Reads a whole file of at most [`inputs::MAX_BYTES`], which is also the limit of an ONNX file.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let check = |length: u64| match length {
        ..=inputs::MAX_BYTES => Ok(()),
        _ => Err(io::Error::other(inputs::Error::TooManyBytes)),
    };
    check(path.metadata()?.len())?;
    let bytes = read_past(path, inputs::MAX_BYTES)?;
    // A pipe has no length until it is read.
    check(bytes.len() as u64)?;
    Ok(bytes)
}

/// Reads a file, but at most one byte past `limit`: enough to tell that it is too long.
///
/// The buffer is sized beforehand, so no copy of a secret is left behind by its growing.
pub fn read_past(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(limit) as usize + 1);
    file.take(limit + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
