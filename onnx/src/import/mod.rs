//! Runs a model symbolically, node by node, which folds its constants and collects its layers.

pub mod arithmetic;
pub mod element;
mod labels;
pub mod network;
mod node;
mod plan;
mod scope;
pub mod shape;
mod tensor;

use blindsight_graph::Graph;

pub use self::element::Element;
pub use self::labels::class_labels;
pub use self::network::Network;
pub use self::node::Node;
pub use self::plan::Plan;
use self::scope::{Scope, Value};
pub use self::tensor::{Blend, Tensor};
use crate::error::{Fault, ensure, invalid, unsupported};
use crate::file::is_standard;
use crate::file::proto::{AttributeType, GraphProto, NodeProto};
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
    let mut importer = Importer {
        opset,
        maps,
        network,
        total_values: 0,
    };
    let names = plan.inputs.iter().map(|(port, _)| port.name.as_str());
    let tensors = importer.run(&plan, names.zip(inputs))?;

    let outputs: Vec<_> = plan.outputs.iter().copied().zip(&tensors).collect();
    if let Some((name, _)) = outputs.iter().find(|(_, x)| x.values().is_some()) {
        return Err(Error::Interface(format!(
            "the output {name:?} does not depend on the input; export the model without it"
        )));
    }
    (importer.network.finish(&outputs))
        .map_err(|fault| Error::Interface(format!("the outputs together: {fault}")))
}

struct Importer {
    opset: i64,
    maps: Maps,
    network: Network,
    total_values: usize,
}

impl Importer {
    /// The outputs of `plan`, from the `given` tensors.
    fn run<'a>(
        &mut self,
        plan: &'a Plan<'a>,
        given: impl Iterator<Item = (&'a str, Tensor)>,
    ) -> Result<Vec<Tensor>, Error> {
        let mut scope = Scope::new(plan, given);
        let mut unsupported = Vec::new();
        for node in &plan.nodes {
            let Err(fault) = self.step(node, &mut scope) else {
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
        let outputs = scope.read(plan.outputs.iter().copied());
        match outputs.map_err(|fault| Error::Corrupt(fault.to_string()))? {
            Some(outputs) if unsupported.is_empty() => Ok(outputs.into_iter().flatten().collect()),
            _ => Err(Error::Unsupported(unsupported)),
        }
    }

    /// Lowers one node. Whatever happens, its outputs have values afterwards.
    fn step<'a>(&mut self, proto: &'a NodeProto, scope: &mut Scope<'a>) -> Result<(), Fault> {
        let operator = operators::find(&proto.domain, &proto.op_type);
        let reads_encrypted = proto.reads().any(|name| scope.is_encrypted(name));
        let is_encrypted =
            reads_encrypted && !operator.as_ref().is_ok_and(|o| o.reads_only_shapes());
        let outputs = proto.output.iter().enumerate();
        let outputs: Vec<_> = outputs.filter(|(_, name)| scope.is_read(name)).collect();
        for (_, name) in &outputs {
            scope.define(name, Value::Unknown { is_encrypted });
        }

        let operator = operator?;
        operator.admit(reads_encrypted)?;
        proto.label().clone_into(&mut self.network.node);
        if self.maps == Maps::Apart && !operator.is_activation() {
            for name in proto.present_inputs() {
                if let Some(tensor) = scope.tensor_mut(name) {
                    self.network.settle(tensor);
                }
            }
        }
        let Some(inputs) = scope.read(proto.input.iter().map(String::as_str))? else {
            return Ok(());
        };
        let node = Node {
            proto,
            opset: self.opset,
            inputs,
        };
        let mut results = if operator.is_branch() {
            let Some(captured) = scope.read(proto.captures())? else {
                return Ok(());
            };
            self.branch(&node, captured.into_iter().flatten())?
        } else {
            operator.lower(&node, &mut self.network)?
        };
        for (index, name) in outputs {
            let tensor = results.get_mut(index).and_then(Option::take);
            let tensor = tensor.ok_or_else(|| {
                unsupported!(
                    "its output {name:?} cannot be computed; remove the nodes that read it"
                )
            })?;
            self.check(&tensor)?;
            scope.define(name, Value::Known(tensor));
        }
        Ok(())
    }

    /// The outputs of the subgraph that an If takes, given the tensors that the node captures.
    fn branch(
        &mut self,
        node: &Node,
        captured: impl Iterator<Item = Tensor>,
    ) -> Result<Vec<Option<Tensor>>, Fault> {
        let name = match node.scalar(0)? {
            Some(0.0) => "else_branch",
            _ => "then_branch",
        };
        let graph = node.attribute(name, AttributeType::Graph)?;
        let graph = graph.and_then(|attribute| attribute.g.as_ref());
        let graph = graph.ok_or_else(|| invalid!("{name} is missing"))?;
        let names = node.proto.captures();
        let given: Vec<_> = names.iter().copied().zip(captured).collect();
        let outputs = Plan::of_branch(graph, names.into_iter())
            .and_then(|plan| self.run(&plan, given.into_iter()));
        match outputs {
            Ok(outputs) => Ok(outputs.into_iter().map(Some).collect()),
            Err(Error::Unsupported(nodes)) => Err(unsupported!("in its {name}, {}", nodes[0])),
            Err(error) => Err(invalid!("in its {name}, {error}")),
        }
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
