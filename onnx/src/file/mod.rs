//! The ONNX file: reading it, and writing it back with metadata.

mod attachment;
mod external;
pub mod proto;
mod split;
mod wire;

use std::path::Path;
use std::{fmt, fs, io};

use blindsight_graph::Graph;
use prost::Message;
use prost::bytes::Bytes;

use self::proto::{GraphProto, ModelProto, StringStringEntryProto};
pub use self::split::{Cut, Split, SplitError};
use self::wire::Edit;
use crate::import::Maps;
use crate::limits::{MAX_MODEL_BYTES, MAX_NODES};
use crate::{Error, import};

/// The field number of `ModelProto::metadata_props`.
const METADATA_PROPS: u32 = 14;

/// An ONNX model, with all of its weights in memory.
#[derive(Clone)]
pub struct Model {
    /// The whole file, with fields that the decoded parts lack.
    bytes: Bytes,
    graph: GraphProto,
    opset: Option<i64>,
    metadata: Vec<StringStringEntryProto>,
}

impl Model {
    /// Reads a model and its external data, which must lie within the model's folder.
    pub fn open(path: &Path) -> Result<Self, Error> {
        if regular_file_len(path).map_err(read_error(path))? > MAX_MODEL_BYTES {
            return Err(Error::TooManyBytes);
        }
        let bytes = fs::read(path).map_err(read_error(path))?;
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty());
        Self::decode(external::inline(&bytes, folder.unwrap_or(".".as_ref()))?.into())
    }

    /// Reads a model that holds its own weights. No file is opened.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        if bytes.len() as u64 > MAX_MODEL_BYTES {
            return Err(Error::TooManyBytes);
        }
        Self::decode(Bytes::copy_from_slice(bytes))
    }

    fn decode(bytes: Bytes) -> Result<Self, Error> {
        let model = ModelProto::decode(bytes.clone())?;
        let graph = (model.graph).ok_or_else(|| Error::Corrupt("it holds no graph".to_owned()))?;
        if graph.node.len() > MAX_NODES {
            return Err(Error::TooManyNodes(graph.node.len()));
        }
        let attributes = graph.node.iter().flat_map(|node| &node.attribute);
        let constants = attributes.filter_map(|attribute| attribute.t.as_deref());
        if let Some(tensor) = constants.chain(&graph.initializer).find(|t| t.is_external) {
            return Err(Error::ExternalData {
                tensor: tensor.name.clone(),
                reason: "they lie in another file; save the model with its weights inside"
                    .to_owned(),
            });
        }
        let standard = (model.opset_import.iter()).filter(|set| is_standard(&set.domain));
        Ok(Self {
            bytes,
            graph,
            opset: standard.map(|set| set.version).max(),
            metadata: model.metadata_props,
        })
    }

    /// Lowers the model to affine maps and functions of one value.
    ///
    /// A closing ArgMax, label look-up or ZipMap is left out: the output is then the scores or
    /// probabilities that it reads.
    pub fn graph(&self) -> Result<Graph, Error> {
        import::import(&self.graph, self.opset, Maps::Composed)
    }

    /// The same function as [`graph`](Self::graph), for clear numbers, where a layer costs little:
    /// linear operators stay apart, which is far quicker to import and takes fewer products.
    pub fn clear_graph(&self) -> Result<Graph, Error> {
        import::import(&self.graph, self.opset, Maps::Apart)
    }

    /// The class names that a scikit-learn classifier carries, in the order of its scores. Empty
    /// for other models.
    pub fn class_labels(&self) -> Vec<String> {
        import::class_labels(&self.graph)
    }

    /// The value of a metadata entry.
    pub fn metadata(&self, key: &str) -> Option<&str> {
        let entry = self.metadata.iter().rfind(|entry| entry.key == key)?;
        Some(&entry.value)
    }

    /// The model as a self-contained ONNX file, with one metadata entry added or replaced and all
    /// else kept.
    pub fn with_metadata(&self, key: &str, value: &str) -> Vec<u8> {
        let mut bytes = wire::rewrite(&self.bytes, |number, payload| {
            let is_old =
                number == METADATA_PROPS && StringStringEntryProto::decode(payload)?.key == key;
            Ok(if is_old { Edit::Remove } else { Edit::Keep })
        })
        .expect("these bytes have been decoded before");
        let entry = StringStringEntryProto {
            key: key.to_owned(),
            value: value.to_owned(),
        };
        wire::append(&mut bytes, METADATA_PROPS, &entry.encode_to_vec());
        bytes
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Model")
            .field("bytes", &self.bytes.len())
            .field("nodes", &self.graph.node.len())
            .finish_non_exhaustive()
    }
}

/// Whether `domain` is one of the two names of the standard operator set.
pub fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

/// Refuses pipes and devices, which could block or never end.
fn regular_file_len(path: &Path) -> io::Result<u64> {
    let metadata = fs::metadata(path)?;
    (metadata.is_file().then_some(metadata.len())).ok_or_else(|| io::Error::other("not a file"))
}

fn read_error(path: &Path) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::Read {
        path: path.to_owned(),
        cause,
    }
}
