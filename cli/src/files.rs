//! Reads the files that verbs are given. Every error starts with the file's name.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use blindsight_client::{Key, PublicKey};
use blindsight_inputs::{self as inputs, Batch, Data, Target};
use blindsight_shared::KeyParams;
use blindsight_shared::envelope::{HEADER_BYTES, Kind, Reader};
use walkdir::{DirEntry, WalkDir};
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

/// Which key to use, and for which model.
#[derive(clap::Args)]
pub struct KeyArgs {
    /// The key, from `keygen`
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

    /// The key as one that can only encrypt, if it is an evaluation key.
    pub fn read_public(&self) -> Result<Option<PublicKey>> {
        let path = &self.key_path;
        if kind_of(path)? != Some(Kind::EvaluationKey) {
            return Ok(None);
        }
        let params = self.key_params_path.as_deref().map(read_key_params);
        let key = PublicKey::read(File::open(path).about(path)?, params.transpose()?);
        key.map(Some).about(path)
    }

    /// The file that the key parameters are taken from.
    pub fn params_path(&self) -> &Path {
        self.key_params_path.as_ref().unwrap_or(&self.key_path)
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.key_path).chain(&self.key_params_path)
    }
}

pub fn read_key(path: &Path) -> Result<Key> {
    let bytes = Zeroizing::new(read_past(path, Key::MAX_FILE_BYTES as u64).about(path)?);
    let key = Key::from_bytes(&bytes).about(path)?;
    let (profile, fingerprint) = (&key.params().profile, key.fingerprint());
    tracing::debug!(?path, profile, %fingerprint, "read a secret key");
    Ok(key)
}

pub fn read_key_params(path: &Path) -> Result<KeyParams> {
    let json = read_past(path, KeyParams::MAX_JSON_BYTES as u64).about(path)?;
    KeyParams::from_json(&json).about(path)
}

/// The kind of key or ciphertext that a file is. A pipe has none, since a look would take its data.
pub fn kind_of(path: &Path) -> Result<Option<Kind>> {
    if !path.is_file() {
        return Ok(None);
    }
    let start = Zeroizing::new(read_past(path, HEADER_BYTES as u64).about(path)?);
    Ok(Kind::of(&start))
}

/// Opens a key or ciphertext, and checks its first header.
pub fn open(path: &Path, kind: Kind) -> Result<Reader<File>> {
    let reader = Reader::new(File::open(path).about(path)?, kind).about(path)?;
    tracing::debug!(?path, header = ?reader.header(), "opened");
    Ok(reader)
}

/// Reads all the inputs in a file or a folder.
pub fn read_inputs(path: &Path, target: Target<'_>) -> Result<Batch> {
    let batch = open_data(path)?.read(target).about(path)?;
    tracing::info!(?path, count = batch.count, shape = ?target.shape, "read inputs");
    Ok(batch)
}

/// Opens a file of any format, or all files under a folder, ordered by name.
pub fn open_data(path: &Path) -> Result<Data<'static>> {
    if path.is_file() {
        return Data::file(File::open(path).about(path)?).about(path);
    }
    if !path.is_dir() {
        // A pipe cannot be read twice, or from its end as an archive is.
        return Data::file(Cursor::new(read(path).about(path)?)).about(path);
    }
    let files = under(path)?;
    let name = |file: &PathBuf| {
        let below = file.strip_prefix(path).unwrap_or(file);
        Vec::from_iter(below.iter().map(OsStr::to_string_lossy)).join("/")
    };
    let names = files.iter().map(name).collect();
    Ok(Data::folder(names, move |index| File::open(&files[index])))
}

/// All files under a folder, ordered by name.
pub fn under(folder: &Path) -> Result<Vec<PathBuf>> {
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true);
    let entries = (walk.sort_by_file_name().into_iter())
        .filter_entry(|entry| !inputs::is_clutter(&entry.file_name().to_string_lossy()));
    let mut files: Vec<_> = entries.collect::<Result<_, _>>().about(folder)?;
    files.retain(|entry| entry.file_type().is_file());
    Ok(files.into_iter().map(DirEntry::into_path).collect())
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
