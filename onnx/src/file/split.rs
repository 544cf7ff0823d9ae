//! Cuts a model in two at a tensor: a front to publish, and a back that stays private.

use std::collections::{HashMap, HashSet};

use blindsight_graph::Graph;
use prost::Message;

use super::Model;
use super::proto::{
    DataType, Dimension, GraphProto, ModelProto, NodeProto, TensorProto, TensorShapeProto,
    TensorTypeProto, TypeProto, ValueInfoProto,
};
use crate::Error;
use crate::import::{Plan, element};
use crate::limits::MAX_RANK;

/// How many possible cuts an error names.
const CUTS_NAMED: usize = 6;

/// The two parts of a model. Running one after the other is running the model.
#[derive(Debug)]
pub struct Split {
    /// From the model's inputs to the tensor. It is written afresh from the nodes and weights that
    /// the tensor depends on, so it has nothing else of the model: no metadata and no comment.
    pub front: Model,
    /// The [clear graph](Model::clear_graph) of the front.
    pub front_graph: Graph,
    /// From the tensor to the model's outputs.
    pub back: Model,
}

/// A tensor that carries all that the later nodes know of the input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cut {
    /// Its name.
    pub tensor: String,
    /// The operator that makes it.
    pub operator: String,
}

/// Why a model cannot be split at a tensor.
#[derive(Debug, thiserror::Error)]
pub enum SplitError {
    /// The model or its front is refused.
    #[error(transparent)]
    Model(#[from] Error),
    /// The name is not that of a tensor inside the model.
    #[error(
        "the model computes no tensor {tensor:?} between its input and its output; {}",
        advice(cuts)
    )]
    NoSuchTensor {
        /// The name that was given.
        tensor: String,
        /// Where the model can be split.
        cuts: Vec<Cut>,
    },
    /// A second tensor crosses the cut, as a residual connection does.
    #[error(
        "the model cannot be split at {tensor:?}, because {bypass:?} goes round it; {}",
        advice(cuts)
    )]
    Bypassed {
        /// The name that was given.
        tensor: String,
        /// The other tensor.
        bypass: String,
        /// Where the model can be split.
        cuts: Vec<Cut>,
    },
    /// Publishing the front would publish weights of the back.
    #[error(
        "both parts of the model use the weights {0:?}, so the front would disclose them; \
         split before their first use"
    )]
    SharedWeights(String),
}

fn advice(cuts: &[Cut]) -> String {
    let last = &cuts[cuts.len().saturating_sub(CUTS_NAMED)..];
    let names: Vec<&str> = last.iter().map(|cut| cut.tensor.as_str()).collect();
    match cuts.len() {
        0 => "it has no place to be split, so encrypt it whole".to_owned(),
        1..=CUTS_NAMED => format!("it can be split at {names:?}"),
        count => format!("of the {count} tensors at which it can be split, the last are {names:?}"),
    }
}

impl Model {
    /// Where the model can be split, from its input to its output.
    pub fn cuts(&self) -> Result<Vec<Cut>, Error> {
        let plan = Plan::new(&self.graph)?;
        let mut readers: HashMap<&str, usize> =
            plan.outputs.iter().map(|&name| (name, 1)).collect();
        for name in plan.nodes.iter().flat_map(|node| node.reads()) {
            *readers.entry(name).or_default() += 1;
        }
        // The tensors that depend on the input and are still to be read.
        let mut live: HashSet<&str> = input_names(&plan).collect();
        live.retain(|name| readers.contains_key(name));
        let mut cuts = Vec::new();
        for node in &plan.nodes {
            if !node.reads().any(|name| live.contains(name)) {
                continue;
            }
            for name in node.reads() {
                readers.entry(name).and_modify(|count| *count -= 1);
                if readers[name] == 0 {
                    live.remove(name);
                }
            }
            live.extend(outputs(node).filter(|name| readers.contains_key(name)));
            if let [only] = Vec::from_iter(live.iter().take(2))[..]
                && !plan.outputs.contains(only)
            {
                cuts.push(Cut {
                    tensor: (*only).to_owned(),
                    operator: node.op_type.clone(),
                });
            }
        }
        Ok(cuts)
    }

    /// Splits the model at one of its [cuts](Self::cuts).
    pub fn split(&self, tensor: &str) -> Result<Split, SplitError> {
        let plan = Plan::new(&self.graph)?;
        let before = self.ancestry([tensor], |_| false);
        self.check_cut(&plan, tensor, &before)?;
        let ends = self.graph.output.iter().map(|output| output.name.as_str());
        let after = self.ancestry(ends, |name| name == tensor);
        let mut shared =
            (self.constants()).filter(|(name, _)| before.contains(name) && after.contains(name));
        // Exporters merge equal constants, and one repeated value tells nothing of a network.
        let is_uniform =
            |tensor| element::decode(tensor).is_ok_and(|t| t.uniform_value().is_some());
        if let Some((name, _)) = shared.find(|(_, t)| weight_count(t) > 0 && !is_uniform(t)) {
            return Err(SplitError::SharedWeights(name.to_owned()));
        }

        let is_free = |input: &&ValueInfoProto| !plan.initializers.contains_key(&*input.name);
        let inputs: Vec<_> = self.graph.input.iter().filter(is_free).cloned().collect();
        let element = float_type(&inputs[0]);
        let front_to = |seam| self.part(&before, None, inputs.clone(), vec![seam]);
        let front_graph = front_to(port(tensor, element, None))?.clear_graph()?;
        let seam = port(tensor, element, Some(&front_graph.output.shape));
        Ok(Split {
            front: front_to(seam.clone())?,
            front_graph,
            back: self.part(&after, Some(tensor), vec![seam], self.graph.output.clone())?,
        })
    }

    /// The number of trained values in the model.
    pub fn weight_count(&self) -> usize {
        let attributes = self.graph.node.iter().flat_map(|node| &node.attribute);
        let listed = attributes.map(|attribute| attribute.floats.len());
        let stored = self.constants().map(|(_, tensor)| weight_count(tensor));
        listed.chain(stored).fold(0, usize::saturating_add)
    }

    /// `before` is the ancestry of `tensor`.
    fn check_cut(
        &self,
        plan: &Plan,
        tensor: &str,
        before: &HashSet<&str>,
    ) -> Result<(), SplitError> {
        let cuts = self.cuts()?;
        if cuts.iter().any(|cut| cut.tensor == tensor) {
            return Ok(());
        }
        let mut variable: HashSet<&str> = input_names(plan).collect();
        let mut early = variable.clone();
        for node in &plan.nodes {
            if node.reads().any(|name| variable.contains(name)) {
                variable.extend(outputs(node));
                if outputs(node).any(|name| before.contains(name)) {
                    early.extend(outputs(node));
                }
            }
        }
        let after = self.ancestry(plan.outputs.iter().copied(), |name| early.contains(name));
        let bypass = after
            .intersection(&early)
            .filter(|&&name| name != tensor)
            .min();
        let (is_computed, tensor) = (variable.contains(tensor), tensor.to_owned());
        Err(match bypass.filter(|_| is_computed) {
            Some(&bypass) => SplitError::Bypassed {
                tensor,
                bypass: bypass.to_owned(),
                cuts,
            },
            None => SplitError::NoSuchTensor { tensor, cuts },
        })
    }

    /// The `ends` and every tensor that they depend on, not looking behind those that are `given`.
    fn ancestry<'a>(
        &'a self,
        ends: impl IntoIterator<Item = &'a str>,
        given: impl Fn(&str) -> bool,
    ) -> HashSet<&'a str> {
        let made_by = |node| outputs(node).map(move |name| (name, node));
        let producers: HashMap<_, _> = self.graph.node.iter().flat_map(made_by).collect();
        let (mut found, mut open) = (HashSet::new(), Vec::from_iter(ends));
        while let Some(name) = open.pop() {
            if found.insert(name) && !given(name) {
                open.extend((producers.get(name).into_iter()).flat_map(|node| node.reads()));
            }
        }
        found
    }

    /// The model that has these `tensors`, of which it is `given` one.
    fn part(
        &self,
        tensors: &HashSet<&str>,
        given: Option<&str>,
        input: Vec<ValueInfoProto>,
        output: Vec<ValueInfoProto>,
    ) -> Result<Self, Error> {
        let is_kept = |name: &str| tensors.contains(name) && Some(name) != given;
        let (nodes, stored) = (self.graph.node.iter(), self.graph.initializer.iter());
        let graph = GraphProto {
            name: "part".to_owned(),
            node: nodes
                .filter(|node| outputs(node).any(is_kept))
                .cloned()
                .collect(),
            initializer: stored.filter(|t| is_kept(&t.name)).cloned().collect(),
            input,
            output,
        };
        let whole = ModelProto::decode(self.bytes.clone())?;
        let part = ModelProto {
            // Before version 4, every initializer had to be an input too.
            ir_version: whole.ir_version.max(4),
            graph: Some(graph),
            opset_import: whole.opset_import,
            metadata_props: Vec::new(),
        };
        Self::decode(part.encode_to_vec().into())
    }

    /// The initializers and the tensors of Constant nodes, by the names that nodes read.
    fn constants(&self) -> impl Iterator<Item = (&str, &TensorProto)> {
        let stored = self.graph.initializer.iter();
        let in_nodes = self.graph.node.iter().filter_map(|node| {
            let tensor = node.attribute.iter().find_map(|a| a.t.as_deref())?;
            Some((outputs(node).next()?, tensor))
        });
        stored.map(|t| (t.name.as_str(), t)).chain(in_nodes)
    }
}

fn input_names<'a>(plan: &'a Plan) -> impl Iterator<Item = &'a str> {
    plan.inputs.iter().map(|(port, _)| port.name.as_str())
}

fn outputs(node: &NodeProto) -> impl Iterator<Item = &str> {
    (node.output.iter().map(String::as_str)).filter(|name| !name.is_empty())
}

/// A tensor's values, unless it is a scalar, or a list of integers short enough to be a shape or pads.
fn weight_count(tensor: &TensorProto) -> usize {
    let lens = tensor
        .dims
        .iter()
        .map(|&len| usize::try_from(len).unwrap_or(0));
    let len = lens.fold(1, usize::saturating_mul);
    let is_shape = tensor.data_type() == DataType::Int64 && len <= 2 * MAX_RANK;
    if is_shape || tensor.dims.is_empty() {
        0
    } else {
        len
    }
}

/// The type that a model with this input computes in.
fn float_type(input: &ValueInfoProto) -> DataType {
    let tensor = (input.r#type.as_ref()).and_then(|kind| kind.tensor_type.as_ref());
    match tensor.map(TensorTypeProto::elem_type) {
        Some(kind @ (DataType::Float16 | DataType::Bfloat16 | DataType::Double)) => kind,
        _ => DataType::Float,
    }
}

fn port(name: &str, element: DataType, shape: Option<&[usize]>) -> ValueInfoProto {
    let dimension = |&len: &usize| Dimension {
        dim_value: Some(len as i64),
    };
    let tensor_type = Some(TensorTypeProto {
        elem_type: element.into(),
        shape: shape.map(|shape| TensorShapeProto {
            dim: shape.iter().map(dimension).collect(),
        }),
    });
    ValueInfoProto {
        name: name.to_owned(),
        r#type: Some(TypeProto { tensor_type }),
    }
}
