//! The tensors at either end of a graph.

use std::ops::Range;
use std::slice;

/// A graph's input or output: one tensor, or several laid end to end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    /// The tensor's name in the model, or the names of the parts.
    pub name: String,
    /// The full shape, with a dynamic batch axis fixed to 1; `[1, total]` if there are parts.
    pub shape: Vec<usize>,
    /// The tensors in the model's order, if there are several.
    pub parts: Vec<Port>,
}

impl Port {
    /// A port of one tensor.
    pub fn new(name: impl Into<String>, shape: &[usize]) -> Self {
        Self {
            name: name.into(),
            shape: shape.to_vec(),
            parts: Vec::new(),
        }
    }

    /// The port whose values are those of `tensors`, one after another.
    pub fn joined(mut tensors: Vec<Self>) -> Self {
        if tensors.len() == 1 {
            return tensors.remove(0);
        }
        let names: Vec<&str> = tensors.iter().map(|part| part.name.as_str()).collect();
        let whole = Self::new(names.join(", "), &[1, tensors.iter().map(Self::len).sum()]);
        Self {
            parts: tensors,
            ..whole
        }
    }

    /// Each part, or else the only tensor, with its place among the port's values.
    pub fn tensors(&self) -> impl Iterator<Item = (&Self, Range<usize>)> {
        let tensors = match &self.parts[..] {
            [] => slice::from_ref(self),
            parts => parts,
        };
        tensors.iter().scan(0, |end, tensor| {
            let start = *end;
            *end += tensor.len();
            Some((tensor, start..*end))
        })
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}
