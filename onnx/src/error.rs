//! Why a model is refused. Names from the model are quoted and escaped, since it may hold any text.

use std::path::PathBuf;
use std::{fmt, io};

use crate::limits::{MAX_MODEL_BYTES, MAX_NODES, OPSETS};

/// Why a model could not be read or imported.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model or its external data could not be read.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The model and its external data are too large.
    #[error("the model is larger than {MAX_MODEL_BYTES} bytes; use a smaller model")]
    TooManyBytes,
    /// The model has too many nodes.
    #[error("the model has {0} nodes, and the limit is {MAX_NODES}; use a smaller model")]
    TooManyNodes(usize),
    /// The bytes are not a well-formed ONNX model.
    #[error("not a valid ONNX model: {0}; export or copy the model again")]
    Corrupt(String),
    /// A tensor's external data is not where it may be.
    #[error("the weights of tensor {tensor:?} cannot be loaded: {reason}")]
    ExternalData {
        /// The tensor's name.
        tensor: String,
        /// The cause and the remedy.
        reason: String,
    },
    /// The standard operator set is too old or too new.
    #[error(
        "the model uses ONNX opset {0}; export it with an opset from {oldest} to {newest}",
        oldest = OPSETS.start(),
        newest = OPSETS.end()
    )]
    Opset(i64),
    /// The model's inputs or outputs are not tensors of fixed shape.
    #[error("{0}")]
    Interface(String),
    /// Every node that cannot be evaluated under encryption.
    #[error("{}", list(.0))]
    Unsupported(Vec<UnsupportedNode>),
    /// A node breaks the ONNX specification or a limit.
    #[error("node {name:?} ({}): {reason}", operator.escape_debug())]
    Node {
        /// The node's name, or else its first output's.
        name: String,
        /// The node's operator.
        operator: String,
        /// What is wrong.
        reason: String,
    },
}

impl From<prost::DecodeError> for Error {
    fn from(_: prost::DecodeError) -> Self {
        Self::Corrupt("the file is truncated, damaged or of another kind".to_owned())
    }
}

/// A node that cannot be evaluated under encryption.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnsupportedNode {
    /// The node's name, or else its first output's.
    pub name: String,
    /// The node's operator.
    pub operator: String,
    /// The cause, and what to do instead.
    pub remedy: String,
}

impl fmt::Display for UnsupportedNode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operator = self.operator.escape_debug();
        write!(formatter, "{:?} ({operator}): {}", self.name, self.remedy)
    }
}

fn list(nodes: &[UnsupportedNode]) -> String {
    let (count, plural) = (nodes.len(), if nodes.len() == 1 { "" } else { "s" });
    let lines: String = nodes.iter().map(|node| format!("\n  {node}")).collect();
    format!("the model has {count} unsupported node{plural}:{lines}")
}

/// Why one node could not be lowered. The importer adds which node it was.
#[derive(Debug)]
pub enum Fault {
    /// Valid ONNX that cannot be evaluated under encryption, with the remedy.
    Unsupported(String),
    /// Against the specification or past a limit.
    Invalid(String),
}

impl From<blindsight_graph::Error> for Fault {
    fn from(error: blindsight_graph::Error) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Unsupported(text) | Self::Invalid(text)) = self;
        formatter.write_str(text)
    }
}

/// A [`Fault::Invalid`] with a formatted reason.
macro_rules! invalid {
    ($($reason:tt)+) => { $crate::error::Fault::Invalid(format!($($reason)+)) };
}

/// A [`Fault::Unsupported`] with a formatted remedy.
macro_rules! unsupported {
    ($($remedy:tt)+) => { $crate::error::Fault::Unsupported(format!($($remedy)+)) };
}

/// Returns a [`Fault::Invalid`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($reason:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::invalid!($($reason)+));
        }
    };
}

pub(crate) use {ensure, invalid, unsupported};
