//! One node with its inputs at hand: checked access to inputs and attributes.

use super::{Tensor, shape};
use crate::error::{Fault, ensure, invalid, unsupported};
use crate::file::proto::{AttributeProto, AttributeType, NodeProto};

pub struct Node<'a> {
    pub proto: &'a NodeProto,
    /// The version of the standard operator set.
    pub opset: i64,
    /// `None` for an omitted input.
    pub inputs: Vec<Option<Tensor>>,
}

impl Node<'_> {
    pub fn optional(&self, index: usize) -> Option<&Tensor> {
        self.inputs.get(index)?.as_ref()
    }

    pub fn input(&self, index: usize) -> Result<&Tensor, Fault> {
        self.optional(index)
            .ok_or_else(|| invalid!("input {index} is missing"))
    }

    /// All inputs of an operator that takes one or more.
    pub fn all_inputs(&self) -> Result<Vec<&Tensor>, Fault> {
        (0..self.inputs.len().max(1))
            .map(|index| self.input(index))
            .collect()
    }

    /// The values of an input that must not depend on the model's input.
    pub fn constant(&self, index: usize) -> Result<&[f64], Fault> {
        self.input(index)?.values().ok_or_else(|| {
            let name = &self.proto.input[index];
            unsupported!("its input {name:?} depends on the encrypted data; make that a constant")
        })
    }

    /// An optional input that is one constant number.
    pub fn scalar(&self, index: usize) -> Result<Option<f64>, Fault> {
        match self
            .optional(index)
            .map(|_| self.constant(index))
            .transpose()?
        {
            None | Some([]) => Ok(None),
            Some(&[value]) => Ok(Some(value)),
            Some(_) => Err(invalid!("input {index} must be a single number")),
        }
    }

    /// The values of a constant input, as integers.
    pub fn integers(&self, index: usize) -> Result<Vec<i64>, Fault> {
        Ok(self
            .constant(index)?
            .iter()
            .map(|&value| value as i64)
            .collect())
    }

    /// A list that older opsets give as the attribute `name` and newer ones as an input.
    pub fn list(&self, name: &str, index: usize) -> Result<Option<Vec<i64>>, Fault> {
        match self.optional(index) {
            Some(_) => self.integers(index).map(Some),
            None => Ok(self.ints(name)?.map(<[i64]>::to_vec)),
        }
    }

    /// A [`list`](Self::list) that must be given.
    pub fn required_list(&self, name: &str, index: usize) -> Result<Vec<i64>, Fault> {
        self.list(name, index)?
            .ok_or_else(|| invalid!("{name} is missing"))
    }

    pub fn attribute(
        &self,
        name: &str,
        kind: AttributeType,
    ) -> Result<Option<&AttributeProto>, Fault> {
        let found = self
            .proto
            .attribute
            .iter()
            .find(|attribute| attribute.name == name);
        ensure!(
            found.is_none_or(|attribute| attribute.r#type() == kind),
            "the attribute {name} must have the type {kind:?}"
        );
        Ok(found)
    }

    pub fn int(&self, name: &str, default: i64) -> Result<i64, Fault> {
        Ok(self
            .attribute(name, AttributeType::Int)?
            .map_or(default, AttributeProto::i))
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool, Fault> {
        Ok(self.int(name, default.into())? != 0)
    }

    pub fn float(&self, name: &str, default: f32) -> Result<f64, Fault> {
        Ok(self
            .attribute(name, AttributeType::Float)?
            .map_or(default, AttributeProto::f)
            .into())
    }

    pub fn text(&self, name: &str, default: &'static str) -> Result<&str, Fault> {
        let bytes = self
            .attribute(name, AttributeType::String)?
            .map(AttributeProto::s);
        (bytes.map_or(Ok(default), str::from_utf8)).map_err(|_| invalid!("{name} is not text"))
    }

    pub fn ints(&self, name: &str) -> Result<Option<&[i64]>, Fault> {
        Ok(self
            .attribute(name, AttributeType::Ints)?
            .map(|attribute| attribute.ints.as_slice()))
    }

    pub fn floats(&self, name: &str) -> Result<Option<Vec<f64>>, Fault> {
        let attribute = self.attribute(name, AttributeType::Floats)?;
        Ok(attribute.map(|attribute| attribute.floats.iter().map(|&value| value.into()).collect()))
    }

    /// An attribute of `count` sizes, each `least` unless given.
    pub fn sizes(&self, name: &str, count: usize, least: usize) -> Result<Vec<usize>, Fault> {
        match self.ints(name)? {
            None | Some([]) => Ok(vec![least; count]),
            Some(values) if values.len() == count => shape::sizes(values, least, name),
            Some(values) => Err(invalid!(
                "{name} has {} values instead of {count}",
                values.len()
            )),
        }
    }

    /// The attribute `axis`, as an axis of the first input.
    pub fn axis(&self, default: i64) -> Result<usize, Fault> {
        self.input(0)?.axis(self.int("axis", default)?)
    }
}
