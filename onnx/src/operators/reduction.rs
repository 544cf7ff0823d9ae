//! Reductions over axes, and Softmax.

use blindsight_graph::Binary::Mul;
use blindsight_graph::Unary::{Abs, Exp, Relu, Sigmoid, Softplus, Sqrt, Square};

use super::Lowering::General;
use super::layout::without_axes;
use super::{Lowered, Operator, operator};
use crate::error::{Fault, invalid, unsupported};
use crate::import::network::Formula;
use crate::import::{Network, Node, Tensor, shape};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    operator("CumSum", "No layer.", General(|node, _| running_sum(node))),
    operator("LogSoftmax", "A logsumexp.", General(log_softmax)),
    operator("ReduceL1", "One layer.", General(|node, network| reduce(node, |x, axes| network.activate(x, Abs).sum(axes)))),
    operator("ReduceL2", "Two layers.", General(l2_norm)),
    operator("ReduceLogSumExp", "A logsumexp.", General(|node, network| reduce(node, |x, axes| network.tournament(x, axes, Softplus)))),
    operator("ReduceMax", "A maximum.", General(|node, network| reduce(node, |x, axes| network.tournament(x, axes, Relu)))),
    operator("ReduceMean", "No layer.", General(|node, _| reduce(node, mean))),
    operator("ReduceMin", "A maximum.", General(minimum)),
    operator("ReduceProd", "n values take ⌈log₂ n⌉ layers.", General(product)),
    operator("ReduceSum", "No layer.", General(|node, _| reduce(node, Tensor::sum))),
    operator("ReduceSumSquare", "One layer.", General(|node, network| reduce(node, |x, axes| network.activate(x, Square).sum(axes)))),
    operator("Softmax", "A logsumexp and one more layer. Two classes take one layer in all.", General(softmax)),
];

/// Reads the axes of a Reduce node for `reduction`, which must leave them with length 1.
fn reduce(node: &Node, reduction: impl FnOnce(&Tensor, &[usize]) -> Lowered) -> Lowered {
    let x = node.input(0)?;
    let mut axes = shape::axes(&node.list("axes", 1)?.unwrap_or_default(), x.rank())?;
    if axes.is_empty() && !node.flag("noop_with_empty_axes", false)? {
        axes = (0..x.rank()).collect();
    }
    let reduced = reduction(x, &axes)?;
    match node.flag("keepdims", true)? {
        true => Ok(reduced),
        false => without_axes(&reduced, &axes),
    }
}

fn mean(x: &Tensor, axes: &[usize]) -> Lowered {
    if !x.element.is_float() {
        return Err(unsupported!(
            "a mean of integers jumps; cast to floats first"
        ));
    }
    x.mean(axes)
}

fn l2_norm(node: &Node, network: &mut Network) -> Lowered {
    reduce(node, |x, axes| {
        let sum = network.activate(x, Square).sum(axes)?;
        Ok(network.activate(&sum, Sqrt))
    })
}

fn minimum(node: &Node, network: &mut Network) -> Lowered {
    reduce(node, |x, axes| {
        network
            .tournament(&x.scaled(-1.0)?, axes, Relu)?
            .scaled(-1.0)
    })
}

fn product(node: &Node, network: &mut Network) -> Lowered {
    fn along(x: &Tensor, axis: usize, network: &mut Network) -> Lowered {
        let len = x.shape[axis];
        if len == 1 {
            return Ok(x.clone());
        }
        if len == 0 {
            return x.sum(&[axis])?.plus(&Tensor::scalar(1.0));
        }
        let half = len / 2;
        let pairs = network.combine(
            Mul,
            &x.slice(axis, 0..half)?,
            &x.slice(axis, half..2 * half)?,
        )?;
        let rest = Tensor::concat(&[&pairs, &x.slice(axis, 2 * half..len)?], axis)?;
        along(&rest, axis, network)
    }
    reduce(node, |x, axes| {
        (axes.iter()).try_fold(x.clone(), |x, &axis| along(&x, axis, network))
    })
}

fn running_sum(node: &Node) -> Lowered {
    let x = node.input(0)?;
    let axis = node
        .scalar(1)?
        .ok_or_else(|| invalid!("the axis is missing"))?;
    let axis = x.axis(axis as i64)?;
    let len = x.shape[axis];
    shape::checked_len(&[len, len])?;
    let skipped = usize::from(node.flag("exclusive", false)?);
    let is_reversed = node.flag("reverse", false)?;
    let blend = |index: usize| {
        let summed = match is_reversed {
            true => index + skipped..len,
            false => 0..index + 1 - skipped,
        };
        summed.map(|index| (index, 1.0)).collect()
    };
    x.mix(axis, (0..len).map(blend))
}

/// Before opset 13 the classes run over every axis from `axis` on.
fn class_axes(node: &Node) -> Result<Vec<usize>, Fault> {
    Ok(match node.opset {
        ..13 => (node.axis(1)?..node.input(0)?.rank()).collect(),
        _ => vec![node.axis(-1)?],
    })
}

fn log_softmax(node: &Node, network: &mut Network) -> Lowered {
    log_probabilities(node.input(0)?, &class_axes(node)?, network)
}

fn log_probabilities(scores: &Tensor, axes: &[usize], network: &mut Network) -> Lowered {
    let mut logarithms = scores.minus(&network.tournament(scores, axes, Softplus)?)?;
    logarithms.formula = Some(Formula::bounded(&logarithms, (f64::NEG_INFINITY, 0.0)));
    Ok(logarithms)
}

fn softmax(node: &Node, network: &mut Network) -> Lowered {
    probabilities(node.input(0)?, &class_axes(node)?, network)
}

/// The Softmax of `scores` over consecutive `axes`.
pub fn probabilities(scores: &Tensor, axes: &[usize], network: &mut Network) -> Lowered {
    let classes = axes.iter().map(|&axis| scores.shape[axis]).product();
    let probabilities = if classes == 2 {
        // Each class's score less the other's is twice its own less their sum.
        network.activate(&scores.scaled(2.0)?.minus(&scores.sum(axes)?)?, Sigmoid)
    } else {
        let exponents = log_probabilities(scores, axes, network)?;
        network.activate(&exponents, Exp)
    };
    if axes
        .last()
        .is_some_and(|&last| shape::around(&scores.shape, last).2 == 1)
    {
        network.note_softmax(scores, &probabilities, classes);
    }
    Ok(probabilities)
}
