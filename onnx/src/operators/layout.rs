//! Operators that keep every value and change only its place or type.

use super::Lowering::{Linear, Several};
use super::{Lowered, Operator, Outputs, operator};
use crate::error::{Fault, ensure, invalid, unsupported};
use crate::import::{Element, Network, Node, Tensor, shape};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    operator("Cast", CAST, Linear(|node| cast(node.input(0)?, Element::of(node.int("to", 0)?)?))),
    operator("CastLike", CAST, Linear(|node| cast(node.input(0)?, node.input(1)?.element))),
    operator("DepthToSpace", "", Linear(depth_to_space)),
    operator("Dropout", "Inference only.", Several(dropout)),
    operator("Flatten", "", Linear(flatten)),
    operator("Identity", "", Linear(|node| node.input(0).cloned())),
    operator("Reshape", "", Linear(reshape)),
    operator("SpaceToDepth", "", Linear(space_to_depth)),
    operator("Squeeze", "", Linear(squeeze)),
    operator("Transpose", "", Linear(transpose)),
    operator("Unsqueeze", "", Linear(unsqueeze)),
];

const CAST: &str = "Encrypted floats can be cast only to floats, and are not rounded.";

fn cast(x: &Tensor, element: Element) -> Lowered {
    if let Some(values) = x.values() {
        let values = values.iter().map(|&value| element.convert(value));
        return Ok(Tensor::constant(x.shape.clone(), element, values.collect()));
    }
    if element.is_float() || element == x.element || x.element == Element::Boolean {
        return Ok(Tensor {
            element,
            ..x.clone()
        });
    }
    Err(unsupported!(
        "a cast to integers or booleans is not supported; keep the values as floats, and use Floor or a comparison"
    ))
}

fn dropout(node: &Node, _: &mut Network) -> Outputs {
    if node.scalar(2)?.is_some_and(|training| training != 0.0) {
        return Err(unsupported!(
            "it is in training mode; export the model in evaluation mode"
        ));
    }
    let x = node.input(0)?;
    let mask = Tensor::constant(x.shape.clone(), Element::Boolean, vec![1.0; x.len()]);
    Ok(vec![Some(x.clone()), Some(mask)])
}

fn flatten(node: &Node) -> Lowered {
    let x = node.input(0)?;
    let axis = match node.int("axis", 1)? {
        axis if axis == x.rank() as i64 => x.rank(),
        axis => x.axis(axis)?,
    };
    let (outer, inner) = x.shape.split_at(axis);
    x.reshaped(vec![outer.iter().product(), inner.iter().product()])
}

fn reshape(node: &Node) -> Lowered {
    let (x, asked) = (node.input(0)?, node.integers(1)?);
    let copies_zeros = !node.flag("allowzero", false)?;
    let mismatch = || invalid!("cannot reshape {:?} to {asked:?}", x.shape);
    let (mut shape, mut free_axis) = (Vec::new(), None);
    for (axis, &len) in asked.iter().enumerate() {
        shape.push(match len {
            -1 if free_axis.replace(axis).is_none() => 1,
            0 if copies_zeros => *x.shape.get(axis).ok_or_else(mismatch)?,
            _ => len.try_into().map_err(|_| mismatch())?,
        });
    }
    if let Some(axis) = free_axis {
        let known = shape
            .iter()
            .fold(1, |len: usize, &axis| len.saturating_mul(axis));
        shape[axis] = x.len().checked_div(known).ok_or_else(mismatch)?;
    }
    x.reshaped(shape)
}

fn squeeze(node: &Node) -> Lowered {
    let x = node.input(0)?;
    let axes = match node.list("axes", 1)? {
        Some(axes) => shape::axes(&axes, x.rank())?,
        None => (0..x.rank()).filter(|&axis| x.shape[axis] == 1).collect(),
    };
    without_axes(x, &axes)
}

/// Removes axes of length 1.
pub fn without_axes(x: &Tensor, axes: &[usize]) -> Lowered {
    let kept = (0..x.rank()).filter(|axis| !axes.contains(axis));
    x.reshaped(kept.map(|axis| x.shape[axis]).collect())
}

fn unsqueeze(node: &Node) -> Lowered {
    let (x, axes) = (node.input(0)?, node.required_list("axes", 1)?);
    let rank = x.rank() + axes.len();
    shape::checked_len(&vec![1; rank])?;
    let mut axes = shape::axes(&axes, rank)?;
    axes.sort_unstable();
    let mut shape = x.shape.clone();
    axes.into_iter().for_each(|axis| shape.insert(axis, 1));
    x.reshaped(shape)
}

fn transpose(node: &Node) -> Lowered {
    let x = node.input(0)?;
    let order = match node.ints("perm")? {
        Some(order) => shape::axes(order, x.rank())?,
        None => (0..x.rank()).rev().collect(),
    };
    ensure!(
        order.len() == x.rank(),
        "{order:?} does not permute {} axes",
        x.rank()
    );
    x.transposed(&order)
}

/// The batch, channels, height, width and block size, and whether the channels are ordered as
/// (block row, block column, channel) rather than with the channel first.
fn blocks(node: &Node) -> Result<([usize; 5], bool), Fault> {
    let [batch, channels, height, width] = node.input(0)?.shape[..] else {
        return Err(invalid!("the input must have four axes"));
    };
    let block = shape::size(node.int("blocksize", 0)?, 1, "blocksize")?;
    let block_first = match node.text("mode", "DCR")? {
        "DCR" => true,
        "CRD" => false,
        other => return Err(invalid!("the mode {other:?} is unknown")),
    };
    Ok(([batch, channels, height, width, block], block_first))
}

fn depth_to_space(node: &Node) -> Lowered {
    let ([batch, depth, height, width, block], block_first) = blocks(node)?;
    let channels = depth / block / block;
    let (split, order) = match block_first {
        true => (
            [batch, block, block, channels, height, width],
            [0, 3, 4, 1, 5, 2],
        ),
        false => (
            [batch, channels, block, block, height, width],
            [0, 1, 4, 2, 5, 3],
        ),
    };
    let moved = node.input(0)?.reshaped(split.into())?.transposed(&order)?;
    moved.reshaped(vec![batch, channels, height * block, width * block])
}

fn space_to_depth(node: &Node) -> Lowered {
    let ([batch, channels, height, width, block], block_first) = blocks(node)?;
    let (height, width) = (height / block, width / block);
    let order = if block_first {
        [0, 3, 5, 1, 2, 4]
    } else {
        [0, 1, 3, 5, 2, 4]
    };
    let split = node
        .input(0)?
        .reshaped(vec![batch, channels, height, block, width, block])?;
    (split.transposed(&order)?).reshaped(vec![batch, channels * block * block, height, width])
}
