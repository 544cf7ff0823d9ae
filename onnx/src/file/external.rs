//! Moves weights that lie in external files into the model's own bytes.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use prost::Message;

use super::proto::TensorProto;
use super::wire::{self, Edit};
use super::{read_error, regular_file_len};
use crate::Error;
use crate::limits::MAX_MODEL_BYTES;

// Field numbers of `TensorProto`.
const RAW_DATA: u32 = 9;
const EXTERNAL_DATA: u32 = 13;
const DATA_LOCATION: u32 = 14;

/// The messages on the way from a model to its tensors.
#[derive(Clone, Copy)]
enum Level {
    Model,
    Graph,
    Node,
    Attribute,
}

/// `model` with the data of its initializers and constants inside. They must lie within `folder`.
pub fn inline(model: &[u8], folder: &Path) -> Result<Vec<u8>, Error> {
    let mut inliner = Inliner {
        folder: folder.canonicalize().map_err(read_error(folder))?,
        room: MAX_MODEL_BYTES.saturating_sub(model.len() as u64),
    };
    inliner.descend(Level::Model, model)
}

struct Inliner {
    folder: PathBuf,
    /// The bytes that may still be read.
    room: u64,
}

impl Inliner {
    fn descend(&mut self, level: Level, message: &[u8]) -> Result<Vec<u8>, Error> {
        wire::rewrite(message, |number, payload| {
            let inner = match (level, number) {
                (Level::Model, 7) => Level::Graph,
                (Level::Graph, 1) => Level::Node,
                (Level::Node, 5) => Level::Attribute,
                (Level::Graph | Level::Attribute, 5) => return self.tensor(payload),
                _ => return Ok(Edit::Keep),
            };
            self.descend(inner, payload).map(Edit::Replace)
        })
    }

    fn tensor(&mut self, message: &[u8]) -> Result<Edit, Error> {
        let tensor = TensorProto::decode(message)?;
        if !tensor.is_external {
            return Ok(Edit::Keep);
        }
        let mut inlined = wire::rewrite(message, |number, _| match number {
            RAW_DATA | EXTERNAL_DATA => Ok(Edit::Remove),
            _ => Ok(Edit::Keep),
        })?;
        wire::append(&mut inlined, RAW_DATA, &self.data(&tensor)?);
        wire::append_enumeration(&mut inlined, DATA_LOCATION, 0);
        Ok(Edit::Replace(inlined))
    }

    fn data(&mut self, tensor: &TensorProto) -> Result<Vec<u8>, Error> {
        let refuse = |reason: String| Error::ExternalData {
            tensor: tensor.name.clone(),
            reason,
        };
        let entry = |key: &str| {
            let entry = tensor.external_data.iter().find(|entry| entry.key == key)?;
            Some(entry.value.as_str())
        };
        let number = |key| {
            let parsed = entry(key).map(str::parse::<u64>).transpose();
            parsed.map_err(|_| {
                refuse(format!(
                    "their {key} is not a number; export the model again"
                ))
            })
        };

        let location = entry("location").unwrap_or_default();
        let unreadable = |cause: io::Error| {
            refuse(format!(
                "{location:?}: {cause}; keep this file beside the model"
            ))
        };
        let Some(path) = self.confine(location.as_ref()).map_err(unreadable)? else {
            return Err(refuse(format!(
                "{location:?} is outside the model's folder; save the model with its weights beside it"
            )));
        };
        let file_len = regular_file_len(&path).map_err(unreadable)?;
        let offset = number("offset")?.unwrap_or(0);
        let length = number("length")?.unwrap_or(file_len.saturating_sub(offset));
        if offset.saturating_add(length) > file_len {
            return Err(refuse(format!("{location:?} is too short; copy it again")));
        }
        self.room = self.room.checked_sub(length).ok_or(Error::TooManyBytes)?;
        read_range(&path, offset, length).map_err(unreadable)
    }

    /// The real path of `location`, or `None` if it leaves the folder, as written or by a link.
    fn confine(&self, location: &Path) -> io::Result<Option<PathBuf>> {
        let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !location.components().all(descends) {
            return Ok(None);
        }
        let path = self.folder.join(location).canonicalize()?;
        Ok(path.starts_with(&self.folder).then_some(path))
    }
}

fn read_range(path: &Path, offset: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    let mut data = vec![0; length as usize];
    file.read_exact(&mut data)?;
    Ok(data)
}
