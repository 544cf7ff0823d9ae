//! Finds a model's inputs, its outputs, and the order of the nodes between them.

use std::collections::{HashMap, HashSet};

use blindsight_graph::Port;

use super::{Element, shape};
use crate::Error;
use crate::file::proto::{GraphProto, NodeProto, TensorProto, ValueInfoProto};
use crate::limits::MAX_PORTS;

pub struct Plan<'a> {
    /// Empty for a subgraph.
    pub inputs: Vec<(Port, Element)>,
    pub initializers: HashMap<&'a str, &'a TensorProto>,
    /// The nodes that the outputs depend on, each after those that it reads.
    pub nodes: Vec<&'a NodeProto>,
    pub outputs: Vec<&'a str>,
}

impl<'a> Plan<'a> {
    pub fn new(graph: &'a GraphProto) -> Result<Self, Error> {
        let initializers = initializers(graph);
        // Old exporters list the weights among the inputs.
        let is_free = |input: &&ValueInfoProto| !initializers.contains_key(input.name.as_str());
        let inputs: Vec<_> = graph.input.iter().filter(is_free).collect();
        for (kind, count) in [("inputs", inputs.len()), ("outputs", graph.output.len())] {
            if !(1..=MAX_PORTS).contains(&count) {
                return Err(Error::Interface(format!(
                    "the model has {count} {kind}; export it with 1 to {MAX_PORTS}"
                )));
            }
        }
        let mut given: HashSet<&str> = initializers.keys().copied().collect();
        if let Some(input) = inputs.iter().find(|input| !given.insert(&input.name)) {
            return Err(defined_twice(&input.name));
        }
        let wiring = Wiring::new(graph, given)?;
        let order = wiring.order()?;
        let outputs = wiring.outputs(&order)?;
        Ok(Self {
            inputs: (inputs.into_iter().map(input_port)).collect::<Result<_, _>>()?,
            initializers,
            nodes: needed_by(&outputs, &order).0,
            outputs,
        })
    }

    /// The plan of a subgraph, which may read the `outer` tensors.
    pub fn of_branch(
        graph: &'a GraphProto,
        outer: impl Iterator<Item = &'a str>,
    ) -> Result<Self, Error> {
        let initializers = initializers(graph);
        let wiring = Wiring::new(graph, outer.chain(initializers.keys().copied()).collect())?;
        let outputs: Vec<_> = graph.output.iter().map(|port| port.name.as_str()).collect();
        outputs
            .iter()
            .try_for_each(|name| wiring.producer(name).map(drop))?;
        Ok(Self {
            inputs: Vec::new(),
            initializers,
            nodes: needed_by(&outputs, &wiring.order()?).0,
            outputs,
        })
    }
}

fn initializers(graph: &GraphProto) -> HashMap<&str, &TensorProto> {
    let tensors = graph.initializer.iter();
    tensors
        .map(|tensor| (tensor.name.as_str(), tensor))
        .collect()
}

fn defined_twice(name: &str) -> Error {
    Error::Corrupt(format!("tensor {name:?} is defined twice"))
}

/// The nodes of `order` that `outputs` depend on, and every tensor that they read or that is one of
/// the outputs.
fn needed_by<'a>(
    outputs: &[&'a str],
    order: &[&'a NodeProto],
) -> (Vec<&'a NodeProto>, HashSet<&'a str>) {
    let mut needed: HashSet<&str> = outputs.iter().copied().collect();
    let mut nodes = Vec::new();
    for &node in order.iter().rev() {
        if (node.output.iter()).any(|name| needed.contains(name.as_str())) {
            needed.extend(node.reads());
            nodes.push(node);
        }
    }
    nodes.reverse();
    (nodes, needed)
}

fn input_port(input: &ValueInfoProto) -> Result<(Port, Element), Error> {
    let refuse = |reason: String| Error::Interface(format!("the input {:?}: {reason}", input.name));
    let tensor = input
        .r#type
        .as_ref()
        .and_then(|kind| kind.tensor_type.as_ref());
    let Some((tensor, dimensions)) =
        tensor.and_then(|tensor| Some((tensor, &tensor.shape.as_ref()?.dim)))
    else {
        return Err(refuse(
            "it has no shape; export the model with a tensor of fixed shape".to_owned(),
        ));
    };
    let mut shape = Vec::new();
    for (axis, dimension) in dimensions.iter().enumerate() {
        shape.push(match dimension.dim_value {
            Some(len @ 1..) => usize::try_from(len).unwrap_or(usize::MAX),
            _ if axis == 0 => 1,
            _ => {
                return Err(refuse(format!(
                    "axis {axis} has no fixed length; export the model with only the batch axis dynamic"
                )));
            }
        });
    }
    let element = shape::checked_len(&shape).and_then(|_| Element::of(tensor.elem_type.into()));
    let element = element.map_err(|fault| refuse(fault.to_string()))?;
    Ok((Port::new(&input.name, &shape), element))
}

/// Which node makes which tensor.
struct Wiring<'a> {
    graph: &'a GraphProto,
    /// The inputs and the initializers.
    given: HashSet<&'a str>,
    producers: HashMap<&'a str, usize>,
}

impl<'a> Wiring<'a> {
    fn new(graph: &'a GraphProto, mut given: HashSet<&'a str>) -> Result<Self, Error> {
        given.remove("");
        let mut producers = HashMap::new();
        for (index, node) in graph.node.iter().enumerate() {
            for name in node.output.iter().filter(|name| !name.is_empty()) {
                if given.contains(name.as_str()) || producers.insert(name.as_str(), index).is_some()
                {
                    return Err(defined_twice(name));
                }
            }
        }
        Ok(Self {
            graph,
            given,
            producers,
        })
    }

    /// The node that makes a tensor, or `None` if the tensor is given.
    fn producer(&self, name: &str) -> Result<Option<usize>, Error> {
        match self.producers.get(name) {
            None if !self.given.contains(name) => {
                Err(Error::Corrupt(format!("tensor {name:?} is never defined")))
            }
            found => Ok(found.copied()),
        }
    }

    /// All nodes, each after those that it reads; the file's own order if that is such.
    fn order(&self) -> Result<Vec<&'a NodeProto>, Error> {
        #[derive(Clone, Copy, PartialEq)]
        enum State {
            New,
            Open,
            Done,
        }
        let nodes = &self.graph.node;
        let mut states = vec![State::New; nodes.len()];
        let mut order = Vec::new();
        // Depth first, on a stack of our own since a model may be deeper than the thread's.
        let mut stack: Vec<usize> = (0..nodes.len()).rev().collect();
        while let Some(&index) = stack.last() {
            if states[index] != State::New {
                if std::mem::replace(&mut states[index], State::Done) == State::Open {
                    order.push(&nodes[index]);
                }
                stack.pop();
                continue;
            }
            states[index] = State::Open;
            for name in nodes[index].reads() {
                match self
                    .producer(name)?
                    .map(|producer| (producer, states[producer]))
                {
                    Some((producer, State::New)) => stack.push(producer),
                    Some((_, State::Open)) => {
                        return Err(Error::Corrupt(format!(
                            "its graph has a cycle through tensor {name:?}"
                        )));
                    }
                    _ => {}
                }
            }
        }
        Ok(order)
    }

    /// The tensors to compute, each once. An output that is a label stands for its scores, and is
    /// left out if another output follows from those.
    fn outputs(&self, order: &[&'a NodeProto]) -> Result<Vec<&'a str>, Error> {
        let mut wanted = Vec::new();
        for output in &self.graph.output {
            wanted.push((output.name.as_str(), self.scores_behind(&output.name)?));
        }
        let is_tensor =
            |&(name, scores): &(&'a str, Option<&str>)| scores.is_none().then_some(name);
        let tensors: Vec<&str> = wanted.iter().filter_map(is_tensor).collect();
        let (_, implied) = needed_by(&tensors, order);
        let mut outputs = Vec::new();
        for (name, scores) in wanted {
            let name = scores.unwrap_or(name);
            if !(scores.is_some() && implied.contains(name) || outputs.contains(&name)) {
                outputs.push(name);
            }
        }
        Ok(outputs)
    }

    /// If `name` is the label of the largest of some scores, those scores.
    fn scores_behind(&self, mut name: &'a str) -> Result<Option<&'a str>, Error> {
        while let Some(index) = self.producer(name)? {
            let node = &self.graph.node[index];
            let at = |names: &'a [String], index: usize| {
                names
                    .get(index)
                    .map(String::as_str)
                    .filter(|name| !name.is_empty())
            };
            let earlier = match node.op_type.as_str() {
                "ArgMax" => return Ok(at(&node.input, 0)),
                "LinearClassifier" if node.output[0] == name => return Ok(at(&node.output, 1)),
                "ArrayFeatureExtractor" | "Gather" => at(&node.input, 1),
                "Cast" | "Flatten" | "Identity" | "LabelEncoder" | "Reshape" | "Squeeze"
                | "Unsqueeze" => at(&node.input, 0),
                _ => None,
            };
            let Some(earlier) = earlier else { break };
            name = earlier;
        }
        Ok(None)
    }
}
