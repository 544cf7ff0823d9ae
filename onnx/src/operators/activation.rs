//! Functions of one value.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use blindsight_graph::{Binary, Function, Unary};

use super::Lowering::{Activation, General};
use super::{Lowered, Operator, operator};
use crate::error::{Fault, invalid};
use crate::import::{Network, Node};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    operator("Abs", "", Activation(|_| Ok(Unary::Abs.into()))),
    operator("Atan", "", Activation(|_| Ok(Unary::Atan.into()))),
    operator("Celu", "", Activation(celu)),
    operator("Clip", "The bounds must be constant.", Activation(clip)),
    operator("Cos", "", Activation(|_| Ok(Unary::Cos.into()))),
    operator("Elu", "", Activation(|node| Ok(elu(node.float("alpha", 1.0)?)))),
    operator("Erf", "", Activation(|_| Ok(Unary::Erf.into()))),
    operator("Exp", "", Activation(|_| Ok(Unary::Exp.into()))),
    operator("Gelu", "Exact or with `tanh`.", Activation(gelu)),
    operator("HardSigmoid", "", Activation(hard_sigmoid)),
    operator("HardSwish", "", Activation(|_| Ok(x() * clamp(x() / 6.0 + 0.5, 0.0, 1.0)))),
    operator("LeakyRelu", "", Activation(|node| Ok(leaky_relu(node.float("alpha", 0.01)?)))),
    operator("Log", POLE, Activation(|_| Ok(Unary::Log.into()))),
    operator("Mish", "", Activation(|_| Ok(x() * x().then(Unary::Softplus).then(Unary::Tanh)))),
    operator("PRelu", "With several slopes, the layer has twice as many values.", General(prelu)),
    operator("Reciprocal", POLE, Activation(|_| Ok(Function::from(1.0) / x()))),
    operator("Relu", "", Activation(|_| Ok(Unary::Relu.into()))),
    operator("Selu", "", Activation(selu)),
    operator("Sigmoid", "", Activation(|_| Ok(Unary::Sigmoid.into()))),
    operator("Sin", "", Activation(|_| Ok(Unary::Sin.into()))),
    operator("Softplus", "", Activation(|_| Ok(Unary::Softplus.into()))),
    operator("Softsign", "", Activation(|_| Ok(x() / (x().then(Unary::Abs) + 1.0)))),
    operator("Sqrt", POLE, Activation(|_| Ok(Unary::Sqrt.into()))),
    operator("Swish", "", Activation(swish)),
    operator("Tanh", "", Activation(|_| Ok(Unary::Tanh.into()))),
];

const POLE: &str = "Steep near 0, so arguments should stay well away from it.";

type Formula = Result<Function, Fault>;

fn x() -> Function {
    Function::identity()
}

fn negative_part() -> Function {
    x().combine(Binary::Min, 0.0)
}

/// A bound as far out as an `f32` goes is no bound.
fn clamp(mut function: Function, lower: f64, upper: f64) -> Function {
    if lower == 0.0 {
        function = function.then(Unary::Relu);
    } else if lower > f32::MIN.into() {
        function = function.combine(Binary::Max, lower);
    }
    if upper < f32::MAX.into() {
        function = function.combine(Binary::Min, upper);
    }
    function
}

fn clip(node: &Node) -> Formula {
    let lower = node.scalar(1)?.unwrap_or(node.float("min", f32::MIN)?);
    let upper = node.scalar(2)?.unwrap_or(node.float("max", f32::MAX)?);
    Ok(clamp(x(), lower, upper))
}

fn hard_sigmoid(node: &Node) -> Formula {
    let line = x() * node.float("alpha", 0.2)? + node.float("beta", 0.5)?;
    Ok(clamp(line, 0.0, 1.0))
}

fn leaky_relu(slope: f64) -> Function {
    x().then(Unary::Relu) + negative_part() * slope
}

fn elu(alpha: f64) -> Function {
    x().then(Unary::Relu) + (negative_part().then(Unary::Exp) - 1.0) * alpha
}

fn celu(node: &Node) -> Formula {
    let alpha = node.float("alpha", 1.0)?;
    let curve = ((x() / alpha).then(Unary::Exp) - 1.0) * alpha;
    Ok(x().then(Unary::Relu) + curve.combine(Binary::Min, 0.0))
}

fn selu(node: &Node) -> Formula {
    Ok(elu(node.float("alpha", 1.673_263_2)?) * node.float("gamma", 1.050_701)?)
}

fn swish(node: &Node) -> Formula {
    Ok(x() * (x() * node.float("alpha", 1.0)?).then(Unary::Sigmoid))
}

fn gelu(node: &Node) -> Formula {
    let step = match node.text("approximate", "none")? {
        "none" => (x() * FRAC_1_SQRT_2).then(Unary::Erf),
        "tanh" => ((x() + x() * x() * x() * 0.044_715) * FRAC_2_PI.sqrt()).then(Unary::Tanh),
        other => return Err(invalid!("the approximation {other:?} is unknown")),
    };
    Ok(x() * (step + 1.0) * 0.5)
}

/// `relu(x) − slope · relu(−x)`. With `x` in place of the second ReLU, each layer's matrix would be
/// multiplied into all later ones.
fn prelu(node: &Node, network: &mut Network) -> Lowered {
    let (input, slope) = (node.input(0)?, node.input(1)?);
    if let Some(slope) = slope.uniform_value() {
        return Ok(network.activate(input, leaky_relu(slope)));
    }
    let [above, below] = network.activate_both([input, &input.scaled(-1.0)?], Unary::Relu)?;
    above.minus(&network.combine(Binary::Mul, &below, slope)?)
}
