//! Operators that address values one by one: what indexing and assignment in PyTorch export as.

use super::Lowering::Linear;
use super::{Lowered, Operator, operator};
use crate::error::{Fault, ensure, invalid, unsupported};
use crate::import::{Node, Tensor, shape};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    operator("GatherElements", "", Linear(gather_elements)),
    operator("GatherND", "", Linear(gather_slices)),
    operator("ScatterND", "With no reduction.", Linear(scatter_slices)),
    operator("Trilu", "", Linear(triangle)),
];

fn gather_elements(node: &Node) -> Lowered {
    let (x, lens, axis) = (node.input(0)?, &node.input(1)?.shape, node.axis(0)?);
    let fits = |other: usize| other == axis || lens[other] <= x.shape[other];
    ensure!(
        lens.len() == x.rank() && (0..x.rank()).all(fits),
        "indices of shape {lens:?} do not suit {:?}",
        x.shape
    );
    let mut strides = shape::strides(&x.shape);
    let stride = std::mem::take(&mut strides[axis]);
    let mut offsets = shape::offsets(lens, &strides);
    for (offset, index) in offsets.iter_mut().zip(node.integers(1)?) {
        *offset += stride * shape::index(index, x.shape[axis], "index")?;
    }
    x.picked(lens.clone(), offsets)
}

/// The shape and the offsets of the slices of the first input that the rows of the second address.
/// The two have their first `batch_axes` in common.
fn slices(node: &Node, batch_axes: usize) -> Result<(Vec<usize>, Vec<usize>), Fault> {
    let (x, indices) = (node.input(0)?, node.input(1)?);
    let suits = |(depth, rows): &(&usize, &[usize])| {
        (1..=x.rank().saturating_sub(batch_axes)).contains(depth)
            && rows.starts_with(&x.shape[..batch_axes])
    };
    let (&depth, rows) = (indices.shape.split_last().filter(suits)).ok_or_else(|| {
        invalid!(
            "indices of shape {:?} do not suit {:?}",
            indices.shape,
            x.shape
        )
    })?;
    let (addressed, slice) = x.shape[batch_axes..].split_at(depth);
    let shape = [rows, slice].concat();
    let mut offsets = Vec::with_capacity(shape::checked_len(&shape)?);
    let rows_in_batch: usize = rows[batch_axes..].iter().product();
    let slice_len: usize = slice.iter().product();
    for (number, row) in node.integers(1)?.chunks(depth).enumerate() {
        let mut place = number / rows_in_batch;
        for (&index, &len) in row.iter().zip(addressed) {
            place = place * len + shape::index(index, len, "index")?;
        }
        offsets.extend(place * slice_len..(place + 1) * slice_len);
    }
    Ok((shape, offsets))
}

fn gather_slices(node: &Node) -> Lowered {
    let batch_axes = shape::size(node.int("batch_dims", 0)?, 0, "batch_dims")?;
    let (shape, offsets) = slices(node, batch_axes)?;
    node.input(0)?.picked(shape, offsets)
}

fn scatter_slices(node: &Node) -> Lowered {
    if node.text("reduction", "none")? != "none" {
        return Err(unsupported!(
            "a reduction is not supported; combine the values first, and then assign them"
        ));
    }
    let (x, updates) = (node.input(0)?, node.input(2)?);
    let (shape, targets) = slices(node, 0)?;
    ensure!(
        shape == updates.shape,
        "the updates must have the shape {shape:?}"
    );
    let mut offsets = Vec::from_iter(0..x.len());
    for (update, target) in targets.into_iter().enumerate() {
        offsets[target] = x.len() + update;
    }
    Tensor::end_to_end(&[x, updates])?.picked(x.shape.clone(), offsets)
}

fn triangle(node: &Node) -> Lowered {
    let x = node.input(0)?;
    let [.., height, width] = x.shape[..] else {
        return Err(invalid!("the input must have at least two axes"));
    };
    let (is_upper, diagonal) = (node.flag("upper", true)?, node.scalar(1)?.unwrap_or(0.0));
    let pick = |at: usize| {
        let above = (at % width) as f64 - (at / width % height) as f64;
        (above == diagonal || (above > diagonal) == is_upper).then_some(at)
    };
    Ok(x.with(x.shape.clone(), x.affine.select((0..x.len()).map(pick))?))
}
