//! The user's keys: one for each server and profile, with the token of its key set on that server.
//!
//! ```text
//! {folder}/{server's address, escaped}/{profile}/secret.key
//! {folder}/{server's address, escaped}/{profile}/{key's fingerprint}.token
//! ```
//!
//! Servers never share a key, so one that tricks a key out of its user learns nothing sent to another.

use std::fs::{self, DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use blindsight_client::Key;
use blindsight_shared::{KeyParams, envelope::Kind};
use rayon::prelude::*;
use tempfile::NamedTempFile;
use url::{Url, form_urlencoded};
use zeroize::Zeroizing;

use super::remote::Remote;
use crate::console::Progress;
use crate::destination::Destination;
use crate::files::{self, About};

pub struct Keyring {
    pub key: Key,
    pub key_path: PathBuf,
    /// How much of the evaluation key this process has sent.
    pub uploaded_bytes: usize,
    folder: PathBuf,
}

impl Keyring {
    /// Reads the key for a server and the profile of `params`, or makes it.
    pub fn open(root: &Path, server: &Url, params: KeyParams) -> Result<Self> {
        // Made first, so that only a profile known to this program ever names a folder.
        let fresh = Key::generate(params.clone())?;
        let server: String = form_urlencoded::byte_serialize(server.as_str().as_bytes()).collect();
        let folder = root.join(server).join(&params.profile);
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&folder).about(&folder)?;

        let _lock = lock(&folder)?;
        let key_path = folder.join("secret.key");
        let key = if key_path.exists() {
            (files::read_key(&key_path)?.with_params(params)).about(&key_path)?
        } else {
            Destination::key(&key_path, Kind::SecretKey)?.write(&fresh.to_bytes())?;
            fresh
        };
        Ok(Self {
            key,
            key_path,
            uploaded_bytes: 0,
            folder,
        })
    }

    /// Sends what the server lacks of the evaluation key, and returns the key set's token.
    pub fn upload(&mut self, remote: &Remote) -> Result<Zeroizing<String>> {
        let _lock = lock(&self.folder)?;
        let (token, missing) = self.key_set(remote)?;
        let parts: Vec<_> = (0..self.key.part_count())
            .filter(|part| missing.contains(part))
            .collect();
        let total: usize = parts.iter().map(|&part| self.key.part_bytes(part)).sum();

        let (progress, sent) = (
            Progress::bar("Sending the evaluation key"),
            AtomicUsize::new(0),
        );
        let outcome = parts.into_par_iter().try_for_each(|part| {
            let file = self.key.evaluation_part(part);
            remote.put_key_part(&token, part, &file)?;
            let before = sent.fetch_add(file.len(), Ordering::Relaxed);
            progress.set((before + file.len()) as f64 / total as f64);
            anyhow::Ok(())
        });
        self.uploaded_bytes += sent.into_inner();
        outcome.map(|()| token)
    }

    /// The token and the missing parts of the key set that was made before, or else of a new one.
    fn key_set(&self, remote: &Remote) -> Result<(Zeroizing<String>, Vec<usize>)> {
        // Named after the key, so that a replaced key never meets the old one's key set.
        let path = self
            .folder
            .join(format!("{}.token", self.key.fingerprint()));
        match fs::read_to_string(&path).map(Zeroizing::new) {
            Ok(token) => match remote.key_set(&token) {
                Ok(key_set) => return Ok((token, key_set.missing)),
                Err(error) if error.is_loss() => {}
                Err(error) => return Err(error.into()),
            },
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error).about(&path),
        }

        let created = remote.create_key_set(&self.key.params().profile)?;
        let token = Zeroizing::new(created.token);
        // A temporary file is for its owner's eyes only.
        let mut file = NamedTempFile::new_in(&self.folder).about(&path)?;
        file.write_all(token.as_bytes()).about(&path)?;
        file.persist(&path).about(&path)?;
        Ok((token, created.key_set.missing))
    }
}

/// Has other runs wait until the file is dropped, so that they share one key and one upload.
fn lock(folder: &Path) -> Result<File> {
    let file = File::create(folder.join("lock")).about(folder)?;
    file.lock().about(folder)?;
    Ok(file)
}
