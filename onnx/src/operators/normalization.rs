//! Normalisation by stored statistics, or by those of the tensor itself.

use blindsight_graph::{Binary, Function, Unary};

use super::Lowering::{General, Several};
use super::{Lowered, Operator, Outputs, operator};
use crate::error::{Fault, ensure, invalid, unsupported};
use crate::import::arithmetic::fold;
use crate::import::{Network, Node, Tensor, shape};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    operator("BatchNormalization", "No layer. Inference only.", General(batch)),
    operator("GroupNormalization", THREE, General(group)),
    operator("InstanceNormalization", THREE, General(instance)),
    operator("LayerNormalization", THREE, Several(layer)),
    operator("LpNormalization", THREE, General(lp)),
    operator("RMSNormalization", THREE, General(root_mean_square)),
];

const THREE: &str = "Three layers.";

/// Keeps the inverse of a zero norm finite, so that zeros stay zeros.
const LEAST_NORM: f64 = 1e-12;

/// A list with one value a channel, shaped to broadcast over `x`.
pub fn per_channel(list: &Tensor, x: &Tensor) -> Lowered {
    ensure!(x.rank() >= 2, "the shape {:?} has no channel axis", x.shape);
    ensure!(
        list.len() == x.shape[1],
        "there are {} values for {} channels",
        list.len(),
        x.shape[1]
    );
    let mut shape = vec![1; x.rank()];
    shape[1] = list.len();
    list.reshaped(shape)
}

fn epsilon(node: &Node) -> Result<f64, Fault> {
    node.float("epsilon", 1e-5)
}

fn batch(node: &Node, network: &mut Network) -> Lowered {
    if node.flag("training_mode", false)? {
        return Err(unsupported!(
            "it is in training mode; export the model in evaluation mode"
        ));
    }
    let x = node.input(0)?;
    // With `spatial` off (opsets 7 and 8), every value has statistics of its own.
    let is_per_channel = node.flag("spatial", true)?;
    let parameter = |index| {
        node.constant(index)?;
        if is_per_channel {
            per_channel(node.input(index)?, x)
        } else {
            node.input(index).cloned()
        }
    };
    let (scale, bias, mean, variance) =
        (parameter(1)?, parameter(2)?, parameter(3)?, parameter(4)?);
    let epsilon = epsilon(node)?;
    let factor = fold(&scale, &variance, |scale, variance| {
        scale / (variance + epsilon).sqrt()
    })?;
    network
        .combine(Binary::Mul, &x.minus(&mean)?, &factor)?
        .plus(&bias)
}

/// `1 / √(mean(x²) + ε)` over `axes`.
fn inverse_rms(node: &Node, x: &Tensor, axes: &[usize], network: &mut Network) -> Lowered {
    let power = network.activate(x, Unary::Square).mean(axes)?;
    let power = power.plus(&Tensor::scalar(epsilon(node)?))?;
    Ok(network.activate(&power, Function::from(1.0) / Unary::Sqrt))
}

fn rescaled(node: &Node, x: &Tensor, axes: &[usize], network: &mut Network) -> Lowered {
    let inverse = inverse_rms(node, x, axes, network)?;
    network.combine(Binary::Mul, x, &inverse)
}

fn standardized(node: &Node, x: &Tensor, axes: &[usize], network: &mut Network) -> Lowered {
    rescaled(node, &x.minus(&x.mean(axes)?)?, axes, network)
}

/// Applies the node's scale and optional bias, each first passed through `fit`.
fn scale_and_shift(
    node: &Node,
    x: &Tensor,
    fit: impl Fn(&Tensor) -> Lowered,
    network: &mut Network,
) -> Lowered {
    let scaled = network.combine(Binary::Mul, x, &fit(node.input(1)?)?)?;
    match node.optional(2) {
        Some(bias) => scaled.plus(&fit(bias)?),
        None => Ok(scaled),
    }
}

fn trailing_axes(node: &Node) -> Result<Vec<usize>, Fault> {
    Ok((node.axis(-1)?..node.input(0)?.rank()).collect())
}

fn layer(node: &Node, network: &mut Network) -> Outputs {
    let (x, axes) = (node.input(0)?, trailing_axes(node)?);
    let mean = x.mean(&axes)?;
    let centred = x.minus(&mean)?;
    let inverse = inverse_rms(node, &centred, &axes, network)?;
    let y = network.combine(Binary::Mul, &centred, &inverse)?;
    let y = scale_and_shift(node, &y, |parameter| parameter.broadcast(&y.shape), network)?;
    Ok([y, mean, inverse].map(Some).into())
}

fn root_mean_square(node: &Node, network: &mut Network) -> Lowered {
    let y = rescaled(node, node.input(0)?, &trailing_axes(node)?, network)?;
    scale_and_shift(node, &y, |parameter| parameter.broadcast(&y.shape), network)
}

fn instance(node: &Node, network: &mut Network) -> Lowered {
    let x = node.input(0)?;
    let y = standardized(node, x, &Vec::from_iter(2..x.rank()), network)?;
    scale_and_shift(node, &y, |parameter| per_channel(parameter, x), network)
}

fn group(node: &Node, network: &mut Network) -> Lowered {
    let x = node.input(0)?;
    let groups = shape::size(node.int("num_groups", 0)?, 1, "num_groups")?;
    let [batch, channels, ..] = x.shape[..] else {
        return Err(invalid!("the shape {:?} has no channel axis", x.shape));
    };
    let grouped = x.reshaped([&[batch, groups, channels / groups], &x.shape[2..]].concat())?;
    let y = standardized(node, &grouped, &Vec::from_iter(2..grouped.rank()), network)?;
    // Before opset 21 there is one scale and bias a group, not a channel.
    let y = if node.opset < 21 {
        y
    } else {
        y.reshaped(x.shape.clone())?
    };
    scale_and_shift(node, &y, |parameter| per_channel(parameter, &y), network)?
        .reshaped(x.shape.clone())
}

/// The ways to measure a vector.
#[derive(Clone, Copy)]
pub enum Norm {
    L1,
    L2,
    /// The largest magnitude.
    Largest,
}

fn lp(node: &Node, network: &mut Network) -> Lowered {
    let norm = match node.int("p", 2)? {
        1 => Norm::L1,
        2 => Norm::L2,
        other => return Err(invalid!("p must be 1 or 2, not {other}")),
    };
    unit_length(node.input(0)?, node.axis(-1)?, norm, network)
}

/// `x` divided by its norm along `axis`.
pub fn unit_length(x: &Tensor, axis: usize, norm: Norm, network: &mut Network) -> Lowered {
    let sizes = match norm {
        Norm::L2 => network.activate(x, Unary::Square),
        _ if network.bounds(x).0 >= 0.0 => x.clone(),
        _ => network.activate(x, Unary::Abs),
    };
    let (total, root) = match norm {
        Norm::L1 => (sizes.sum(&[axis])?, Function::identity()),
        Norm::L2 => (sizes.sum(&[axis])?, Unary::Sqrt.into()),
        Norm::Largest => (
            network.tournament(&sizes, &[axis], Unary::Relu)?,
            Function::identity(),
        ),
    };
    let inverse = Function::from(1.0) / root.combine(Binary::Max, LEAST_NORM);
    let inverse = network.activate(&total, inverse);
    network.combine(Binary::Mul, x, &inverse)
}
