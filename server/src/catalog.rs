//! The served models, by name.

use std::collections::BTreeMap;

use crate::{
    engine::Interface,
    error::{Error, StartError},
};

/// The most ciphertext that one job takes, unless a single item is larger.
const MAX_INPUT_BYTES: usize = 32 << 20;

/// A model to serve.
pub struct ModelFile {
    /// Its name in routes.
    pub name: String,
    /// The calibrated ONNX file.
    pub onnx: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct Catalog(BTreeMap<String, Interface>);

impl Catalog {
    pub fn insert(&mut self, name: &str, interface: Interface) -> Result<(), StartError> {
        // Clients resolve `.` and `..` in a URL before they send it.
        if name.chars().all(|c| c == '.') || self.0.contains_key(name) {
            return Err(StartError::ModelName(name.to_owned()));
        }
        self.0.insert(name.to_owned(), interface);
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Interface)> {
        self.0.iter()
    }

    pub fn model(&self, name: &str) -> Result<&Interface, Error> {
        (self.0.get(name)).ok_or_else(|| Error::NoModel(name.to_owned()))
    }

    /// The payload size of each part of a profile's evaluation key.
    pub fn key_part_bytes(&self, profile: &str) -> Result<&[usize], Error> {
        self.0
            .values()
            .find(|model| model.key_params.profile == profile)
            .map(|model| &model.key_part_bytes[..])
            .ok_or_else(|| Error::NoProfile(profile.to_owned()))
    }
}

impl Interface {
    /// The largest batch that one job takes.
    pub(crate) fn max_items(&self) -> usize {
        (MAX_INPUT_BYTES / self.item_bytes).max(1)
    }
}
