//! Files that travel inside a model, as tensors of bytes that no node reads.

use prost::Message;
use prost::bytes::Bytes;

use super::Model;
use super::proto::{DataType, GraphProto, ModelProto, TensorProto};
use crate::Error;

impl Model {
    /// The model with a file attached. It stays valid ONNX, and computes the same.
    pub fn with_attachment(&self, name: &str, file: &[u8]) -> Result<Self, Error> {
        let tensor = TensorProto {
            name: name.to_owned(),
            dims: vec![file.len() as i64],
            data_type: DataType::Uint8.into(),
            raw_data: Bytes::copy_from_slice(file),
            ..TensorProto::default()
        };
        let addition = ModelProto {
            graph: Some(GraphProto {
                initializer: vec![tensor],
                ..GraphProto::default()
            }),
            ..ModelProto::default()
        };
        // Protobuf reads two messages end to end as their merger.
        Self::from_bytes(&[self.as_bytes(), &addition.encode_to_vec()].concat())
    }

    /// The file that is attached under this name.
    pub fn attachment(&self, name: &str) -> Option<&[u8]> {
        let tensor = self.graph.initializer.iter().find(|t| t.name == name)?;
        Some(&tensor.raw_data)
    }

    /// The model as a self-contained ONNX file.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }
}
