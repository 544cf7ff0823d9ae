//! Arithmetic between tensors.

use blindsight_graph::Binary::{self, Add, Div, Max, Min, Mul, Pow, Sub};

use super::Lowering::General;
use super::{Lowered, Operator, operator};
use crate::import::{Network, Node, Tensor};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    operator("Add", FREE, General(|node, network| pair(Add, node, network))),
    operator("Div", QUOTIENT, General(|node, network| pair(Div, node, network))),
    operator("Max", EXTREME, General(|node, network| all(Max, node, network))),
    operator("Mean", FREE, General(mean)),
    operator("Min", EXTREME, General(|node, network| all(Min, node, network))),
    operator("Mul", PRODUCT, General(|node, network| pair(Mul, node, network))),
    operator("Neg", FREE, General(negate)),
    operator("Pow", POWER, General(|node, network| pair(Pow, node, network))),
    operator("Sub", FREE, General(|node, network| pair(Sub, node, network))),
    operator("Sum", FREE, General(|node, network| all(Add, node, network))),
];

const FREE: &str = "No layer.";
const PRODUCT: &str = "No layer by a constant. Two encrypted tensors take one layer, by \
    ab = ((a + b)² − (a − b)²) / 4. Calibration scales the factors to one size.";
const QUOTIENT: &str = "No layer by a constant. An encrypted divisor takes a Reciprocal and a Mul.";
const EXTREME: &str = "n inputs take ⌈log₂ n⌉ layers in a row, n − 1 in all.";
const POWER: &str = "One layer. The base or the exponent must be a single constant.";

fn pair(operation: Binary, node: &Node, network: &mut Network) -> Lowered {
    network.combine(operation, node.input(0)?, node.input(1)?)
}

fn all(operation: Binary, node: &Node, network: &mut Network) -> Lowered {
    fn halves(operation: Binary, inputs: &[&Tensor], network: &mut Network) -> Lowered {
        if let [only] = *inputs {
            return Ok(only.clone());
        }
        let (left, right) = inputs.split_at(inputs.len() / 2);
        let (a, b) = (
            halves(operation, left, network)?,
            halves(operation, right, network)?,
        );
        network.combine(operation, &a, &b)
    }
    halves(operation, &node.all_inputs()?, network)
}

fn mean(node: &Node, network: &mut Network) -> Lowered {
    let sum = all(Add, node, network)?;
    network.combine(Div, &sum, &Tensor::scalar(node.inputs.len() as f64))
}

fn negate(node: &Node, network: &mut Network) -> Lowered {
    network.combine(Mul, node.input(0)?, &Tensor::scalar(-1.0))
}
