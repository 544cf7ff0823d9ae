//! Steps, comparisons, and the choices that they make.

use blindsight_graph::{Binary, Function, Unary};

use super::Lowering::{Activation, Branch, General, Linear};
use super::{Lowered, Operator, operator};
use crate::import::arithmetic::fold;
use crate::import::network::Formula;
use crate::import::{Element, Network, Node, Tensor, shape};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    operator("And", "", General(|node, network| count(node, 1.5, network))),
    operator("Ceil", "", Activation(|_| Ok(Unary::Ceil.into()))),
    operator("Equal", "", General(equal)),
    operator("Floor", "", Activation(|_| Ok(Unary::Floor.into()))),
    operator("Greater", "", General(|node, network| compare(Binary::Greater, node, [0, 1], network))),
    operator("GreaterOrEqual", "", General(|node, network| compare(Binary::AtLeast, node, [0, 1], network))),
    operator("If", "The condition must be constant, as one that follows from shapes is.", Branch),
    operator("IsNaN", "No layer. An encrypted value is never NaN.", Linear(is_nan)),
    operator("Less", "", General(|node, network| compare(Binary::Greater, node, [1, 0], network))),
    operator("LessOrEqual", "", General(|node, network| compare(Binary::AtLeast, node, [1, 0], network))),
    operator("Not", "No layer.", General(not)),
    operator("Or", "", General(|node, network| count(node, 0.5, network))),
    operator("Round", "", Activation(|_| Ok(Unary::Round.into()))),
    operator("Sign", "", Activation(|_| Ok(Unary::Sign.into()))),
    operator("Where", WHERE, General(choose)),
];

const WHERE: &str = "No layer of its own if the condition is constant, or both choices are, or all \
    three are formulas of one tensor, as in `Where(x > 0, x, 0.1 * x)`. Otherwise it takes a Mul.";

fn typed(element: Element, tensor: Tensor) -> Tensor {
    Tensor { element, ..tensor }
}

/// An input in double precision, so that arithmetic on truths is not rounded back to truths.
fn number(node: &Node, input: usize) -> Lowered {
    Ok(typed(Element::Double, node.input(input)?.clone()))
}

fn compare(relation: Binary, node: &Node, [a, b]: [usize; 2], network: &mut Network) -> Lowered {
    let truths = network.combine(relation, node.input(a)?, node.input(b)?)?;
    Ok(typed(Element::Boolean, truths))
}

fn equal(node: &Node, network: &mut Network) -> Lowered {
    let (a, b) = (number(node, 0)?, number(node, 1)?);
    let truths = if a.values().is_some() && b.values().is_some() {
        // Equal infinities have no difference.
        fold(&a, &b, |a, b| (a == b).into())?
    } else {
        let difference = network.combine(Binary::Sub, &a, &b)?;
        let is_zero = Function::from(1.0) - Function::from(Unary::Sign).then(Unary::Abs);
        network.activate(&difference, is_zero)
    };
    Ok(typed(Element::Boolean, truths))
}

/// Whether more than `least` of two truths hold.
fn count(node: &Node, least: f64, network: &mut Network) -> Lowered {
    let sum = network.combine(Binary::Add, &number(node, 0)?, &number(node, 1)?)?;
    let truths = network.combine(Binary::Greater, &sum, &Tensor::scalar(least))?;
    Ok(typed(Element::Boolean, truths))
}

fn not(node: &Node, network: &mut Network) -> Lowered {
    let truths = network.combine(Binary::Sub, &Tensor::scalar(1.0), node.input(0)?)?;
    Ok(typed(Element::Boolean, truths))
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
        let [condition, yes, no] = [number(node, 0)?, number(node, 1)?, number(node, 2)?];
        let gain = network.combine(Binary::Sub, &yes, &no)?;
        let chosen = network
            .combine(Binary::Gate, &condition, &gain)?
            .plus(&no)?;
        return Ok(typed(node.input(1)?.element, chosen));
    };
    let fails = Function::from(1.0) - holds.clone();
    let function = holds.combine(Binary::Gate, first) + fails.combine(Binary::Gate, second);
    let like = typed(yes.element, condition.reshaped(shape)?);
    Ok(network.realise(&like, common.with(function, false)))
}
