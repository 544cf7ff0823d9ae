//! The tensors of one graph or subgraph, each kept until its last reader.

use std::collections::HashMap;

use super::plan::Plan;
use super::{Tensor, element};
use crate::error::Fault;
use crate::file::proto::TensorProto;

#[derive(Clone)]
pub enum Value {
    Known(Tensor),
    /// Follows from an unsupported node. The import goes on, to find the other such nodes.
    Unknown {
        is_encrypted: bool,
    },
}

pub struct Scope<'a> {
    initializers: &'a HashMap<&'a str, &'a TensorProto>,
    /// The tensors that are still to be read.
    values: HashMap<&'a str, Value>,
    /// How often each tensor is still to be read.
    readers: HashMap<&'a str, usize>,
}

impl<'a> Scope<'a> {
    pub fn new(plan: &'a Plan<'a>, given: impl Iterator<Item = (&'a str, Tensor)>) -> Self {
        let mut readers = HashMap::new();
        let reads = plan.nodes.iter().flat_map(|node| node.reads());
        for name in reads.chain(plan.outputs.iter().copied()) {
            *readers.entry(name).or_default() += 1;
        }
        Self {
            initializers: &plan.initializers,
            values: given.map(|(name, x)| (name, Value::Known(x))).collect(),
            readers,
        }
    }

    pub fn is_encrypted(&self, name: &str) -> bool {
        self.values.get(name).is_some_and(|value| match value {
            Value::Known(tensor) => tensor.values().is_none(),
            Value::Unknown { is_encrypted } => *is_encrypted,
        })
    }

    pub fn is_read(&self, name: &str) -> bool {
        self.readers.contains_key(name)
    }

    pub fn define(&mut self, name: &'a str, value: Value) {
        self.values.insert(name, value);
    }

    pub fn tensor_mut(&mut self, name: &str) -> Option<&mut Tensor> {
        match self.values.get_mut(name)? {
            Value::Known(tensor) => Some(tensor),
            Value::Unknown { .. } => None,
        }
    }

    /// Reads these tensors once each, or gives `None` if one is unknown. An empty name is an
    /// omitted tensor.
    pub fn read(
        &mut self,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<Option<Vec<Option<Tensor>>>, Fault> {
        let mut tensors = Vec::new();
        for name in names {
            let Some(readers) = self.readers.get_mut(name) else {
                tensors.push(None);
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
            tensors.push(Some(tensor));
        }
        Ok(Some(tensors))
    }
}
