//! Keys and ciphertexts, in a folder or in S3.

use std::{fs, io, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::{
    ObjectStore, ObjectStoreExt, RetryConfig, aws::AmazonS3Builder, local::LocalFileSystem,
    path::Path, prefix::PrefixStore,
};
use url::Url;

use super::StoreAddress;
use crate::{engine::BoxError, error::Error};

/// S3 is tried again briefly. After that, a client gets a 503 and a worker waits.
const RETRIES: usize = 3;
const RETRY_PATIENCE: Duration = Duration::from_secs(5);

/// ```text
/// deployment
/// key-sets/{key set}/{part}
/// jobs/{job}/input
/// jobs/{job}/result-{run}
/// ```
pub(crate) mod layout {
    use super::Path;

    pub fn deployment() -> Path {
        Path::from("deployment")
    }

    pub fn key_sets() -> Path {
        Path::from("key-sets")
    }

    pub fn key_set(id: &str) -> Path {
        key_sets().join(id)
    }

    pub fn part(key_set_id: &str, part: usize) -> Path {
        key_set(key_set_id).join(part.to_string())
    }

    pub fn jobs() -> Path {
        Path::from("jobs")
    }

    pub fn job(id: &str) -> Path {
        jobs().join(id)
    }

    pub fn input(job_id: &str) -> Path {
        job(job_id).join("input")
    }

    /// Each run has its own, so that one that was given up cannot change what a client downloads.
    pub fn result(job_id: &str, run: i64) -> Path {
        job(job_id).join(format!("result-{run}"))
    }
}

#[derive(Clone)]
pub(crate) struct Store {
    blobs: Arc<dyn ObjectStore>,
    /// The same blobs, if they are files.
    files: Option<Arc<LocalFileSystem>>,
}

impl Store {
    pub fn open(address: &StoreAddress) -> Result<Self, BoxError> {
        Ok(match address {
            StoreAddress::Folder(folder) => {
                fs::create_dir_all(folder)?;
                let files = Arc::new(LocalFileSystem::new_with_prefix(folder)?.with_fsync(true));
                Self {
                    blobs: files.clone(),
                    files: Some(files),
                }
            }
            StoreAddress::S3(url) => Self {
                blobs: Arc::new(s3(url)?),
                files: None,
            },
        })
    }

    /// Writes a blob, whole or not at all.
    pub async fn put(&self, path: &Path, bytes: Bytes) -> Result<(), Error> {
        self.blobs.put(path, bytes.into()).await?;
        Ok(())
    }

    pub async fn get(&self, path: &Path) -> Result<Bytes, Error> {
        match self.blobs.get(path).await {
            Err(object_store::Error::NotFound { .. }) => Err(Error::Absent),
            found => Ok(found?.bytes().await?),
        }
    }

    /// The names of the blobs and folders right under a folder.
    pub async fn list(&self, folder: &Path) -> Result<Vec<String>, Error> {
        let listing = self.blobs.list_with_delimiter(Some(folder)).await?;
        let blobs = listing.objects.iter().map(|blob| &blob.location);
        let paths = blobs.chain(&listing.common_prefixes);
        Ok(paths.filter_map(Path::filename).map(String::from).collect())
    }

    /// Removes a folder that the database no longer names. If that fails, a later sweep does it.
    pub async fn discard(&self, folder: &Path) {
        if let Err(error) = self.remove(folder).await {
            tracing::warn!(%folder, ?error, "not deleted yet");
        }
    }

    async fn remove(&self, folder: &Path) -> Result<(), BoxError> {
        if let Some(files) = &self.files {
            // A kill leaves half-written files, which the library neither lists nor deletes.
            let folder = files.path_to_filesystem(folder)?;
            return match tokio::task::spawn_blocking(|| fs::remove_dir_all(folder)).await? {
                Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
                _ => Ok(()),
            };
        }
        let paths = self.blobs.list(Some(folder)).map_ok(|blob| blob.location);
        let removals = self.blobs.delete_stream(paths.boxed());
        Ok(removals
            .try_for_each(|_| std::future::ready(Ok(())))
            .await?)
    }
}

fn s3(url: &Url) -> Result<impl ObjectStore + use<>, BoxError> {
    // The HTTP client takes its TLS from the process. An error says that it has some already.
    let _ = crate::tls::provider().install_default();
    let mut builder = AmazonS3Builder::from_env()
        .with_bucket_name(url.host_str().unwrap_or_default())
        .with_retry(RetryConfig {
            max_retries: RETRIES,
            retry_timeout: RETRY_PATIENCE,
            ..RetryConfig::default()
        });
    for (key, value) in url.query_pairs() {
        builder = builder.with_config(key.parse()?, value);
    }
    let prefix = Path::from_url_path(url.path())?;
    Ok(PrefixStore::new(builder.build()?, prefix))
}
