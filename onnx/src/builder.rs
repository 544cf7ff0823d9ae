//! Writes small ONNX models, for tests.

use prost::Message;

use crate::file::proto::{
    AttributeProto, AttributeType, DataType, Dimension, GraphProto, ModelProto, NodeProto,
    OperatorSetIdProto, StringStringEntryProto, TensorProto, TensorShapeProto, TensorTypeProto,
    TypeProto, ValueInfoProto,
};

/// Builds an ONNX file node by node. Nothing is checked, so it can write broken models too.
///
/// ```
/// use blindsight_onnx::{Model, ModelBuilder};
///
/// let bytes = ModelBuilder::new()
///     .input("x", &[1, 2])
///     .floats("w", &[1, 2], &[1.0, -1.0])
///     .node("Gemm", &["x", "w"], "difference", &[("transB", 1.into())])
///     .node("Relu", &["difference"], "y", &[])
///     .output("y")
///     .to_bytes();
/// assert_eq!(Model::from_bytes(&bytes)?.graph()?.run(&[5.0, 3.0]).values, [2.0]);
/// # Ok::<(), blindsight_onnx::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ModelBuilder {
    graph: GraphProto,
    opset: i64,
}

/// The value of a node's attribute: an `i64`, `f32` or `&str`, or an array of `i64`.
#[derive(Clone, Debug)]
pub struct Attribute(AttributeProto);

impl Default for ModelBuilder {
    fn default() -> Self {
        Self::new()
    }
}

impl ModelBuilder {
    /// An empty model of opset 17.
    pub fn new() -> Self {
        let graph = GraphProto {
            name: "model".to_owned(),
            ..GraphProto::default()
        };
        Self { graph, opset: 17 }
    }

    /// Sets the version of the standard operator set.
    pub fn opset(self, opset: i64) -> Self {
        Self { opset, ..self }
    }

    /// Adds an input of floats. An axis of length 0 is dynamic.
    pub fn input(mut self, name: &str, shape: &[usize]) -> Self {
        let dimension = |&len: &usize| Dimension {
            dim_value: (len > 0).then_some(len as i64),
        };
        let dim = shape.iter().map(dimension).collect();
        self.graph
            .input
            .push(port(name, Some(TensorShapeProto { dim })));
        self
    }

    /// Makes a tensor an output.
    pub fn output(mut self, name: &str) -> Self {
        self.graph.output.push(port(name, None));
        self
    }

    /// Adds an initializer of floats.
    pub fn floats(mut self, name: &str, shape: &[usize], values: &[f32]) -> Self {
        self.graph.initializer.push(TensorProto {
            float_data: values.to_vec(),
            ..tensor(name, shape, DataType::Float)
        });
        self
    }

    /// Adds an initializer that is a list of 64-bit integers.
    pub fn integers(mut self, name: &str, values: &[i64]) -> Self {
        self.graph.initializer.push(TensorProto {
            int64_data: values.to_vec(),
            ..tensor(name, &[values.len()], DataType::Int64)
        });
        self
    }

    /// Adds an initializer of floats that lie in another file, as the `entries` (`location`,
    /// `offset`, `length`) say.
    pub fn external(mut self, name: &str, shape: &[usize], entries: &[(&str, &str)]) -> Self {
        let entry = |&(key, value): &(&str, &str)| StringStringEntryProto {
            key: key.to_owned(),
            value: value.to_owned(),
        };
        self.graph.initializer.push(TensorProto {
            external_data: entries.iter().map(entry).collect(),
            is_external: true,
            ..tensor(name, shape, DataType::Float)
        });
        self
    }

    /// Adds a node with one output, after which it is named.
    pub fn node(
        mut self,
        operator: &str,
        inputs: &[&str],
        output: &str,
        attributes: &[(&str, Attribute)],
    ) -> Self {
        let named = |(name, Attribute(value)): &(&str, Attribute)| AttributeProto {
            name: (*name).to_owned(),
            ..value.clone()
        };
        self.graph.node.push(NodeProto {
            input: inputs.iter().map(|&name| name.to_owned()).collect(),
            output: vec![output.to_owned()],
            name: output.to_owned(),
            op_type: operator.to_owned(),
            attribute: attributes.iter().map(named).collect(),
            domain: String::new(),
        });
        self
    }

    /// The ONNX file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let model = ModelProto {
            ir_version: 8,
            graph: Some(self.graph.clone()),
            opset_import: vec![OperatorSetIdProto {
                domain: String::new(),
                version: self.opset,
            }],
            metadata_props: Vec::new(),
        };
        model.encode_to_vec()
    }
}

fn port(name: &str, shape: Option<TensorShapeProto>) -> ValueInfoProto {
    let elem_type = DataType::Float.into();
    let tensor_type = Some(TensorTypeProto { elem_type, shape });
    ValueInfoProto {
        name: name.to_owned(),
        r#type: Some(TypeProto { tensor_type }),
    }
}

fn tensor(name: &str, shape: &[usize], data_type: DataType) -> TensorProto {
    TensorProto {
        name: name.to_owned(),
        dims: shape.iter().map(|&len| len as i64).collect(),
        data_type: data_type.into(),
        ..TensorProto::default()
    }
}

impl Attribute {
    fn new(kind: AttributeType, fill: impl FnOnce(&mut AttributeProto)) -> Self {
        let mut attribute = AttributeProto::default();
        attribute.set_type(kind);
        fill(&mut attribute);
        Self(attribute)
    }
}

impl From<i64> for Attribute {
    fn from(value: i64) -> Self {
        Self::new(AttributeType::Int, |attribute| attribute.i = Some(value))
    }
}

impl From<f32> for Attribute {
    fn from(value: f32) -> Self {
        Self::new(AttributeType::Float, |attribute| attribute.f = Some(value))
    }
}

impl From<&str> for Attribute {
    fn from(value: &str) -> Self {
        Self::new(AttributeType::String, |attribute| {
            attribute.s = Some(value.into())
        })
    }
}

impl<const N: usize> From<[i64; N]> for Attribute {
    fn from(values: [i64; N]) -> Self {
        Self::new(AttributeType::Ints, |attribute| {
            attribute.ints = values.into()
        })
    }
}
