//! Writes files whole or not at all, and never over a key or an input.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use blindsight_shared::envelope::Kind;
use tempfile::NamedTempFile;

use crate::files::{About, kind_of};
use crate::interrupt::Hold;

/// A place that a verb may write to. Making one first finds a bad path before the heavy work.
pub struct Destination {
    /// As the user gave it.
    path: PathBuf,
    /// With links followed, so that a link is written through and not replaced.
    resolved: PathBuf,
    may_replace: bool,
    /// Unix permissions, before the umask.
    mode: u32,
}

impl Destination {
    /// A result, which may replace an older file that is neither a key nor one of `inputs`.
    pub fn output<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<Self> {
        if path.exists() {
            check_replaceable(path, inputs).about(path)?;
        }
        Self::new(path, true, 0o666).about(path)
    }

    /// A key, which replaces nothing. A secret one is for its owner's eyes only.
    pub fn key(path: &Path, kind: Kind) -> Result<Self> {
        ensure!(
            path.symlink_metadata().is_err(),
            "{}: this exists already, and a new key never overwrites anything; choose another name",
            path.display()
        );
        let mode = if kind == Kind::SecretKey {
            0o600
        } else {
            0o666
        };
        Self::new(path, false, mode).about(path)
    }

    fn new(path: &Path, may_replace: bool, mode: u32) -> Result<Self> {
        let destination = Self {
            path: path.to_owned(),
            resolved: resolve(path)?,
            may_replace,
            mode,
        };
        destination.temporary_file()?;
        Ok(destination)
    }

    /// Whether both would write the same file.
    pub fn is(&self, other: &Self) -> bool {
        self.resolved == other.resolved
    }

    /// Writes the whole file.
    pub fn write(self, bytes: &[u8]) -> Result<Written> {
        self.draft([Ok(bytes)])?.commit()
    }

    /// Writes `pieces` beside the destination, where they vanish unless they are committed.
    pub fn draft(
        self,
        pieces: impl IntoIterator<Item = Result<impl AsRef<[u8]>>>,
    ) -> Result<Draft> {
        let hold = Hold::begin();
        let mut file = self.temporary_file().about(&self.path)?;
        let mut bytes = 0;
        for piece in pieces {
            let piece = piece?;
            (file.as_file_mut().write_all(piece.as_ref())).about(&self.path)?;
            ensure!(!hold.is_interrupted(), "interrupted; nothing was written");
            bytes += piece.as_ref().len() as u64;
        }
        file.as_file().sync_all().about(&self.path)?;
        Ok(Draft {
            destination: self,
            file,
            bytes,
            _hold: hold,
        })
    }

    fn temporary_file(&self) -> Result<NamedTempFile> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(self.mode));
        let folder = self.resolved.parent().unwrap_or(&self.resolved);
        // The error's own text would name the temporary file, which means nothing to the user.
        (builder.prefix(".blindsight-").tempfile_in(folder))
            .map_err(|error| std::io::Error::from(error.kind()))
            .context("cannot write in this folder")
    }
}

/// A complete file that does not have its name yet.
pub struct Draft {
    destination: Destination,
    file: NamedTempFile,
    bytes: u64,
    /// Dropped after the file, so that Ctrl-C never leaves that behind.
    _hold: Hold,
}

impl Draft {
    /// Gives the file its name, in one step.
    pub fn commit(self) -> Result<Written> {
        let Destination { path, resolved, .. } = self.destination;
        let renamed = if self.destination.may_replace {
            self.file.persist(resolved)
        } else {
            self.file.persist_noclobber(resolved)
        };
        renamed.map_err(|failure| failure.error).about(&path)?;
        tracing::info!(?path, bytes = self.bytes, "wrote");
        Ok(Written {
            path: path.display().to_string(),
            bytes: self.bytes,
        })
    }
}

/// A file that a verb wrote, for its report.
#[derive(serde::Serialize)]
pub struct Written {
    path: String,
    bytes: u64,
}

impl std::fmt::Display for Written {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", self.path, crate::console::size(self.bytes))
    }
}

fn check_replaceable<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    ensure!(
        path.is_file(),
        "this is a folder or a device; give the name of a file to write"
    );
    if let Some(kind @ (Kind::SecretKey | Kind::EvaluationKey)) = kind_of(path)? {
        anyhow::bail!("this is {kind}, which is never overwritten; choose another name");
    }
    // Comparing files opens them, so pipes are left out: that could take their data.
    let resolved = path.canonicalize()?;
    let is_input = |input: &PathBuf| {
        if input.is_file() {
            same_file::is_same_file(input, path).unwrap_or(false)
        } else {
            (input.canonicalize()).is_ok_and(|folder| resolved.starts_with(folder))
        }
    };
    ensure!(
        !inputs.into_iter().any(is_input),
        "this is also an input of the command; choose another name for the output"
    );
    Ok(())
}

fn resolve(path: &Path) -> Result<PathBuf> {
    if let Ok(existing) = path.canonicalize() {
        return Ok(existing);
    }
    ensure!(
        !path.to_string_lossy().ends_with(std::path::is_separator),
        "this names a folder; give the name of a file to write"
    );
    let path = std::path::absolute(path)?;
    let (folder, name) = (path.parent().zip(path.file_name())).context("this names no file")?;
    let folder = folder.canonicalize().context("cannot find its folder")?;
    Ok(folder.join(name))
}
