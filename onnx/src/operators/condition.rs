//! Comparisons, and the choices that they make.

use blindsight_graph::{Binary, Function};

use super::Lowering::{Branch, Comparison, General, Linear};
use super::{Lowered, Operator, operator};
use crate::error::unsupported;
use crate::import::network::Formula;
use crate::import::{Element, Network, Node, Tensor, shape};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    operator("Greater", COMPARISON, Comparison(|node, network| exceeds(node, [0, 1], network))),
    operator("GreaterOrEqual", COMPARISON, Comparison(|node, network| reaches(node, [0, 1], network))),
    operator("If", "The condition must be constant, as one that follows from shapes is.", Branch),
    operator("IsNaN", "No layer. An encrypted value is never NaN.", Linear(is_nan)),
    operator("Less", COMPARISON, Comparison(|node, network| exceeds(node, [1, 0], network))),
    operator("LessOrEqual", COMPARISON, Comparison(|node, network| reaches(node, [1, 0], network))),
    operator("Where", WHERE, General(choose)),
];

const COMPARISON: &str = "On encrypted data, only as the condition of a Where.";
const WHERE: &str = "No layer if the condition is constant. Otherwise one, and the condition and \
    both choices must be formulas of one tensor, as in `Where(x > 0, x, 0.1 * x)`.";

fn exceeds(node: &Node, operands: [usize; 2], network: &mut Network) -> Lowered {
    compare(Binary::Greater, node, operands, network)
}

fn reaches(node: &Node, operands: [usize; 2], network: &mut Network) -> Lowered {
    compare(Binary::AtLeast, node, operands, network)
}

fn compare(relation: Binary, node: &Node, [a, b]: [usize; 2], network: &mut Network) -> Lowered {
    Ok(Tensor {
        element: Element::Boolean,
        ..network.combine(relation, node.input(a)?, node.input(b)?)?
    })
}

fn is_nan(node: &Node) -> Lowered {
    let x = node.input(0)?;
    let truths = match x.values() {
        Some(values) => values.iter().map(|value| value.is_nan().into()).collect(),
        None => vec![0.0; x.len()],
    };
    Ok(Tensor::constant(x.shape.clone(), Element::Boolean, truths))
}

fn choose(node: &Node, network: &mut Network) -> Lowered {
    let (condition, yes, no) = (node.input(0)?, node.input(1)?, node.input(2)?);
    let shape = shape::common(&condition.shape, &shape::common(&yes.shape, &no.shape)?)?;
    let len = shape::checked_len(&shape)?;
    if let Some(holds) = condition.values() {
        let both = Tensor::end_to_end(&[&yes.broadcast(&shape)?, &no.broadcast(&shape)?])?;
        let offsets = shape::broadcast_offsets(&condition.shape, &shape)?;
        let pick = |(at, offset): (usize, usize)| at + if holds[offset] == 0.0 { len } else { 0 };
        return both.picked(shape, offsets.into_iter().enumerate().map(pick).collect());
    }

    let common = Formula::of(condition);
    let [Some(holds), Some(first), Some(second)] =
        [condition, yes, no].map(|tensor| Some(common.express(tensor, len)?.function))
    else {
        return Err(unsupported!(
            "its condition depends on the encrypted data; write the choice with Max, Min or Clip"
        ));
    };
    let fails = Function::from(1.0) - holds.clone();
    let function = holds.combine(Binary::Gate, first) + fails.combine(Binary::Gate, second);
    let like = Tensor {
        element: yes.element,
        ..condition.reshaped(shape)?
    };
    Ok(network.realise(&like, common.with(function, false)))
}
