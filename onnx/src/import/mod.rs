//! Runs a model symbolically, node by node, which folds its constants and collects its layers.

pub mod arithmetic;
pub mod element;
pub mod network;
mod node;
mod plan;
pub mod shape;
mod tensor;

use std::collections::HashMap;

use blindsight_graph::Graph;

pub use self::element::Element;
pub use self::network::Network;
pub use self::node::Node;
pub use self::plan::{Plan, class_labels};
pub use self::tensor::{Blend, Tensor};
use crate::error::{Fault, ensure, unsupported};
use crate::file::is_standard;
use crate::file::proto::{GraphProto, NodeProto, TensorProto};
use crate::limits::{MAX_TOTAL_VALUES, OPSETS};
use crate::{Error, UnsupportedNode, operators};

/// What becomes of linear operators that follow one another.
#[derive(Clone, Copy, PartialEq)]
pub enum Maps {
    /// They are multiplied into one matrix, for the fewest layers.
    Composed,
    /// Each that mixes values ends in a layer, for the fewest products.
    Apart,
}

/// Lowers `graph`. `opset` is the version of the standard operator set, if the model names one.
pub fn import(graph: &GraphProto, opset: Option<i64>, maps: Maps) -> Result<Graph, Error> {
    let plan = Plan::new(graph)?;
    let opset = match opset {
        _ if !plan.nodes.iter().any(|node| is_standard(&node.domain)) => *OPSETS.end(),
        Some(opset) if OPSETS.contains(&opset) => opset,
        Some(opset) => return Err(Error::Opset(opset)),
        None => return Err(Error::Corrupt("it names no opset".to_owned())),
    };
    let (network, inputs) = Network::new(&plan.inputs)
        .map_err(|fault| Error::Interface(format!("the inputs together: {fault}")))?;
    let input_names = plan.inputs.iter().map(|(port, _)| port.name.as_str());
    let mut importer = Importer {
        opset,
        maps,
        network,
        initializers: &plan.initializers,
        values: input_names
            .zip(inputs.into_iter().map(Value::Known))
            .collect(),
        readers: plan.outputs.iter().map(|&name| (name, 1)).collect(),
        total_values: 0,
    };
    for name in plan.nodes.iter().flat_map(|node| node.present_inputs()) {
        *importer.readers.entry(name).or_default() += 1;
    }

    let mut unsupported = Vec::new();
    for node in &plan.nodes {
        let Err(fault) = importer.step(node) else {
            continue;
        };
        let (name, operator) = (node.label().to_owned(), node.op_type.clone());
        match fault {
            Fault::Unsupported(remedy) => unsupported.push(UnsupportedNode {
                name,
                operator,
                remedy,
            }),
            Fault::Invalid(reason) => {
                return Err(Error::Node {
                    name,
                    operator,
                    reason,
                });
            }
        }
    }
    if !unsupported.is_empty() {
        return Err(Error::Unsupported(unsupported));
    }
    let mut outputs = Vec::new();
    for &name in &plan.outputs {
        match importer.values.get(name) {
            Some(Value::Known(output)) if output.values().is_none() => outputs.push((name, output)),
            _ => {
                return Err(Error::Interface(format!(
                    "the output {name:?} does not depend on the input; export the model without it"
                )));
            }
        }
    }
    (importer.network.finish(&outputs))
        .map_err(|fault| Error::Interface(format!("the outputs together: {fault}")))
}

#[derive(Clone)]
enum Value {
    Known(Tensor),
    /// Follows from an unsupported node. The import goes on, to find the other such nodes.
    Unknown {
        is_encrypted: bool,
    },
}

impl Value {
    fn is_encrypted(&self) -> bool {
        match self {
            Self::Known(tensor) => tensor.values().is_none(),
            Self::Unknown { is_encrypted } => *is_encrypted,
        }
    }
}

struct Importer<'a> {
    opset: i64,
    maps: Maps,
    network: Network,
    initializers: &'a HashMap<&'a str, &'a TensorProto>,
    /// The tensors that are still to be read.
    values: HashMap<&'a str, Value>,
    /// How often each tensor is still to be read.
    readers: HashMap<&'a str, usize>,
    total_values: usize,
}

impl<'a> Importer<'a> {
    /// Lowers one node. Whatever happens, its outputs have values afterwards.
    fn step(&mut self, proto: &'a NodeProto) -> Result<(), Fault> {
        let operator = operators::find(&proto.domain, &proto.op_type);
        let mut inputs = proto
            .present_inputs()
            .filter_map(|name| self.values.get(name));
        let reads_encrypted = inputs.any(Value::is_encrypted);
        let is_encrypted =
            reads_encrypted && !operator.as_ref().is_ok_and(|o| o.reads_only_shapes());
        let is_read = |(_, name): &(usize, &'a String)| self.readers.contains_key(name.as_str());
        let outputs: Vec<_> = proto.output.iter().enumerate().filter(is_read).collect();
        for (_, name) in &outputs {
            self.values.insert(name, Value::Unknown { is_encrypted });
        }

        let operator = operator?;
        operator.admit(reads_encrypted)?;
        proto.label().clone_into(&mut self.network.node);
        if self.maps == Maps::Apart && !operator.is_activation() {
            for name in proto.present_inputs() {
                if let Some(Value::Known(tensor)) = self.values.get_mut(name) {
                    self.network.settle(tensor);
                }
            }
        }
        let Some(inputs) = self.read_inputs(proto)? else {
            return Ok(());
        };
        let opset = self.opset;
        let mut results = operator.lower(
            &Node {
                proto,
                opset,
                inputs,
            },
            &mut self.network,
        )?;
        for (index, name) in outputs {
            let tensor = results
                .get_mut(index)
                .and_then(Option::take)
                .ok_or_else(|| {
                    unsupported!(
                        "its output {name:?} cannot be computed; remove the nodes that read it"
                    )
                })?;
            self.check(&tensor)?;
            self.values.insert(name, Value::Known(tensor));
        }
        Ok(())
    }

    /// A node's inputs, or `None` if one is unknown. A tensor is freed after its last reader.
    fn read_inputs(&mut self, proto: &'a NodeProto) -> Result<Option<Vec<Option<Tensor>>>, Fault> {
        let mut inputs = Vec::new();
        for name in proto.input.iter().map(String::as_str) {
            let Some(readers) = self.readers.get_mut(name) else {
                inputs.push(None);
                continue;
            };
            *readers -= 1;
            let value = match self.values.remove(name) {
                Some(value) => value,
                None => Value::Known(element::decode(self.initializers[name])?),
            };
            if *readers > 0 {
                self.values.insert(name, value.clone());
            }
            let Value::Known(tensor) = value else {
                return Ok(None);
            };
            inputs.push(Some(tensor));
        }
        Ok(Some(inputs))
    }

    fn check(&mut self, tensor: &Tensor) -> Result<(), Fault> {
        let affine = &tensor.affine;
        ensure!(
            affine.terms.is_empty() || affine.bias.iter().all(|&bias| (bias as f32).is_finite()),
            "a bias is NaN or infinite; check the model's constants"
        );
        let sizes = affine
            .terms
            .iter()
            .map(|term| term.matrix.rows() + term.matrix.stored_weights());
        self.total_values += sizes.sum::<usize>().max(affine.len());
        ensure!(
            self.total_values <= MAX_TOTAL_VALUES,
            "the model computes more than {MAX_TOTAL_VALUES} values and weights; use a smaller model or input"
        );
        Ok(())
    }
}
