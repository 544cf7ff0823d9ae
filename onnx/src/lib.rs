//! Reads an ONNX model as a [`Graph`](blindsight_graph::Graph) of affine maps and functions of one
//! value.
//!
//! Constant and shape-only subgraphs are folded, runs of linear operators are composed into one
//! map, and every other operator is rewritten with as few layers as possible, since each layer
//! costs a bootstrap. [`operator_reference`] lists the operators and their rewritings.
//!
//! ```no_run
//! let graph = blindsight_onnx::Model::open("resnet20.onnx".as_ref())?.graph()?;
//! let outputs = graph.run(&vec![0.5; graph.input.len()]);
//! # Ok::<(), blindsight_onnx::Error>(())
//! ```

#[cfg(feature = "builder")]
mod builder;
mod error;
mod file;
mod import;
mod limits;
mod operators;

#[cfg(feature = "builder")]
pub use builder::{Attribute, ModelBuilder};
pub use error::{Error, UnsupportedNode};
pub use file::{Cut, Model, Split, SplitError};
pub use operators::operator_reference;
