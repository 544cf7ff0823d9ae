//! The served models, by name. Those of a folder follow its files.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::SystemTime,
};

use tokio::sync::watch;

use crate::{
    engine::{BoxError, Engine, Interface},
    error::{Error, StartError},
};

/// What to serve.
pub enum Models {
    /// These and no others.
    Fixed(Vec<ModelFile>),
    /// The calibrated ONNX files of a folder, as they come and go.
    /// `NAME_calibrated.onnx` is served as `NAME`, and stands in for `NAME.onnx`.
    Folder(PathBuf),
}

/// A model to serve.
pub struct ModelFile {
    /// Its name in routes.
    pub name: String,
    /// The calibrated ONNX file.
    pub onnx: Vec<u8>,
}

/// One version of a model.
pub(crate) struct Served {
    pub interface: Interface,
    pub onnx: Vec<u8>,
}

pub(crate) type Listing = BTreeMap<String, Arc<Served>>;

type Describe = dyn Fn(&[u8]) -> Result<Interface, BoxError> + Send + Sync;

/// Changes when a file does.
type Stamp = (PathBuf, u64, SystemTime);

pub(crate) struct Catalog {
    describe: Box<Describe>,
    folder: Option<PathBuf>,
    /// Of the file that was read last for each name, whether or not it could be served.
    stamps: Mutex<BTreeMap<String, Stamp>>,
    listing: watch::Sender<Listing>,
}

impl Catalog {
    /// Blocks.
    pub fn open(engine: Arc<impl Engine>, models: Models) -> Result<Self, StartError> {
        let mut catalog = Self {
            describe: Box::new(move |onnx| engine.describe(onnx)),
            folder: None,
            stamps: Mutex::default(),
            listing: watch::Sender::default(),
        };
        match models {
            Models::Fixed(files) => files.into_iter().try_for_each(|file| catalog.add(file))?,
            Models::Folder(folder) => {
                (catalog.scan(&folder)).map_err(|cause| StartError::Folder {
                    folder: folder.clone(),
                    cause,
                })?;
                catalog.folder = Some(folder);
            }
        }
        match catalog.listing().is_empty() {
            true => Err(StartError::NoModels),
            false => Ok(catalog),
        }
    }

    pub fn listing(&self) -> Listing {
        self.listing.borrow().clone()
    }

    /// Changes when a model is added, replaced or withdrawn.
    pub fn watch(&self) -> watch::Receiver<Listing> {
        self.listing.subscribe()
    }

    pub fn model(&self, name: &str) -> Result<Arc<Served>, Error> {
        let served = self.listing.borrow().get(name).cloned();
        served.ok_or_else(|| Error::NoModel(name.to_owned()))
    }

    /// The payload size of each part of a profile's evaluation key.
    pub fn key_part_bytes(&self, profile: &str) -> Result<Vec<usize>, Error> {
        (self.listing.borrow().values())
            .find(|model| model.interface.key_params.profile == profile)
            .map(|model| model.interface.key_part_bytes.clone())
            .ok_or_else(|| Error::NoProfile(profile.to_owned()))
    }

    /// Takes up what has changed in the folder. Blocks.
    pub fn refresh(&self) {
        if let Some(folder) = &self.folder
            && let Err(error) = self.scan(folder)
        {
            tracing::warn!(?folder, %error, "the models stay as they were");
        }
    }

    fn add(&self, ModelFile { name, onnx }: ModelFile) -> Result<(), StartError> {
        // Clients resolve `.` and `..` in a URL before they send it.
        if name.chars().all(|c| c == '.') || self.model(&name).is_ok() {
            return Err(StartError::ModelName(name));
        }
        (self.insert(&name, onnx)).map_err(|cause| StartError::Model { name, cause })
    }

    fn insert(&self, name: &str, onnx: Vec<u8>) -> Result<(), BoxError> {
        let interface = (self.describe)(&onnx)?;
        tracing::info!(name, profile = interface.key_params.profile, "model found");
        let served = Arc::new(Served { interface, onnx });
        (self.listing).send_modify(|listing| drop(listing.insert(name.to_owned(), served)));
        Ok(())
    }

    fn scan(&self, folder: &Path) -> io::Result<()> {
        let mut stamps = self.stamps.lock().unwrap_or_else(PoisonError::into_inner);
        let found = model_files(folder)?;
        for (name, stamp @ (path, ..)) in &found {
            let read = || self.insert(name, fs::read(path)?);
            // A file that is still being copied is read again once it has grown.
            if stamps.get(name) != Some(stamp)
                && let Err(error) = read()
            {
                tracing::warn!(?path, %error, "not served");
            }
        }
        for name in stamps.keys().filter(|name| !found.contains_key(*name)) {
            if (self.listing).send_if_modified(|listing| listing.remove(name).is_some()) {
                tracing::info!(name, "model withdrawn");
            }
        }
        *stamps = found;
        Ok(())
    }
}

/// The ONNX files of a folder, by the names of their models. Hidden files are left out.
fn model_files(folder: &Path) -> io::Result<BTreeMap<String, Stamp>> {
    let mut files = BTreeMap::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        let is_onnx = (path.extension()).is_some_and(|ending| ending.eq_ignore_ascii_case("onnx"));
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        if !is_onnx || stem.starts_with('.') {
            continue;
        }
        let stamp = match path.metadata() {
            // Renamed just now, or a link to nothing.
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            file => file.and_then(|file| Ok((path.clone(), file.len(), file.modified()?)))?,
        };
        match stem.strip_suffix("_calibrated") {
            Some(name) if !name.is_empty() => drop(files.insert(name.to_owned(), stamp)),
            _ => drop(files.entry(stem.into_owned()).or_insert(stamp)),
        }
    }
    Ok(files)
}
