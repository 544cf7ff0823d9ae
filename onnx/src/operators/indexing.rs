//! Operators that pick, repeat or join values.

use super::Lowering::{Linear, Several};
use super::{Lowered, Operator, Outputs, operator};
use crate::error::{ensure, invalid};
use crate::import::{Network, Node, Tensor, shape};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    operator("Concat", "", Linear(|node| Tensor::concat(&node.all_inputs()?, node.axis(0)?))),
    operator("Expand", "", Linear(expand)),
    operator("Gather", "", Linear(|node| gather(node, node.axis(0)?))),
    operator("Pad", "Constant, edge, reflect or wrap. Negative pads crop.", Linear(pad)),
    operator("Slice", "", Linear(slice)),
    operator("Split", "", Several(split)),
    operator("Tile", "", Linear(tile)),
];

/// The formula is kept, so that a norm that is expanded and then inverted takes one layer.
fn expand(node: &Node) -> Lowered {
    let x = node.input(0)?;
    let asked = shape::sizes(&node.integers(1)?, 0, "a length")?;
    let shape = shape::common(&x.shape, &asked)?;
    let offsets = shape::broadcast_offsets(&x.shape, &shape)?;
    if offsets.len() == x.len() {
        return x.reshaped(shape);
    }
    let formula = x.formula.as_ref().map(|formula| formula.picked(&offsets));
    Ok(Tensor {
        formula: formula.transpose()?,
        ..x.picked(shape, offsets)?
    })
}

/// Replaces `axis` of the first input by the axes of the second, which indexes it.
pub fn gather(node: &Node, axis: usize) -> Lowered {
    let x = node.input(0)?;
    let resolve = |index| shape::index(index, x.shape[axis], "index").map(Some);
    let picks: Vec<_> = node
        .integers(1)?
        .into_iter()
        .map(resolve)
        .collect::<Result<_, _>>()?;
    let shape = [
        &x.shape[..axis],
        &node.input(1)?.shape,
        &x.shape[axis + 1..],
    ]
    .concat();
    x.take(axis, picks.into_iter())?.reshaped(shape)
}

fn tile(node: &Node) -> Lowered {
    let mut x = node.input(0)?.clone();
    let repeats = shape::sizes(&node.integers(1)?, 0, "a repeat")?;
    ensure!(
        repeats.len() == x.rank(),
        "there must be one repeat for each axis"
    );
    for (axis, count) in repeats
        .into_iter()
        .enumerate()
        .filter(|&(_, count)| count != 1)
    {
        let len = x.shape[axis];
        x = x.take(axis, (0..len * count).map(|index| Some(index % len)))?;
    }
    Ok(x)
}

fn split(node: &Node, _: &mut Network) -> Outputs {
    let (x, axis) = (node.input(0)?, node.axis(0)?);
    let (len, count) = (x.shape[axis], node.proto.output.len());
    let lens = match node.list("split", 1)? {
        Some(lens) => shape::sizes(&lens, 0, "a part's length")?,
        None => {
            let each = len.div_ceil(count);
            (0..count)
                .map(|part| each.min(len.saturating_sub(part * each)))
                .collect()
        }
    };
    ensure!(
        lens.len() == count && lens.iter().sum::<usize>() == len,
        "cannot split {len} values into {count} parts of {lens:?}"
    );
    let mut end = 0;
    let part = |len| {
        end += len;
        x.slice(axis, end - len..end).map(Some)
    };
    lens.into_iter().map(part).collect()
}

fn slice(node: &Node) -> Lowered {
    let mut x = node.input(0)?.clone();
    let (starts, ends) = (
        node.required_list("starts", 1)?,
        node.required_list("ends", 2)?,
    );
    let axes = node
        .list("axes", 3)?
        .unwrap_or_else(|| (0..starts.len() as i64).collect());
    let steps = node
        .list("steps", 4)?
        .unwrap_or_else(|| vec![1; starts.len()]);
    ensure!(
        [ends.len(), axes.len(), steps.len()] == [starts.len(); 3],
        "starts, ends, axes and steps differ in length"
    );
    for (i, axis) in shape::axes(&axes, x.rank())?.into_iter().enumerate() {
        let (len, step) = (x.shape[axis] as i64, steps[i]);
        ensure!(step != 0, "a step is zero");
        if len == 0 {
            continue;
        }
        let [start, end] = [starts[i], ends[i]].map(|at| if at < 0 { at + len } else { at });
        let (start, span) = match step > 0 {
            true => (start.clamp(0, len), end.clamp(0, len) - start.clamp(0, len)),
            false => (
                start.clamp(0, len - 1),
                start.clamp(0, len - 1) - end.clamp(-1, len - 1),
            ),
        };
        let count = (span.max(0) as u64).div_ceil(step.unsigned_abs()) as usize;
        x = x.take(
            axis,
            (0..count).map(|n| Some((start + n as i64 * step) as usize)),
        )?;
    }
    Ok(x)
}

fn pad(node: &Node) -> Lowered {
    let x = node.input(0)?;
    let (pads, mode) = (
        node.required_list("pads", 1)?,
        node.text("mode", "constant")?,
    );
    let axes = match node.list("axes", 3)? {
        Some(axes) => shape::axes(&axes, x.rank())?,
        None => (0..x.rank()).collect(),
    };
    ensure!(
        pads.len() == 2 * axes.len(),
        "there must be two pads for each axis"
    );
    let (befores, afters) = pads.split_at(axes.len());
    let filler = Tensor::scalar(node.scalar(2)?.unwrap_or(node.float("value", 0.0)?));

    let mut padded = x.clone();
    for ((&axis, &before), &after) in axes.iter().zip(befores).zip(afters) {
        if (before, after) != (0, 0) {
            padded = pad_axis(&padded, axis, [before, after], mode, &filler)?;
        }
    }
    Ok(padded)
}

fn pad_axis(x: &Tensor, axis: usize, pads: [i64; 2], mode: &str, filler: &Tensor) -> Lowered {
    let [before, after] = pads.map(|pad| shape::size(pad.max(0), 0, "a pad"));
    let (before, after) = (before?, after?);
    let [crop_before, crop_after] = pads.map(|pad| pad.min(0).unsigned_abs() as usize);
    let cropped = |len: usize| {
        let kept = len.checked_sub(crop_before.saturating_add(crop_after));
        kept.ok_or_else(|| invalid!("the pads {pads:?} remove more values than there are"))
    };

    if mode == "constant" {
        let fill = |len| -> Lowered {
            let mut shape = x.shape.clone();
            shape[axis] = len;
            let element = x.element;
            Ok(Tensor {
                element,
                ..filler.broadcast(&shape)?
            })
        };
        let padded = Tensor::concat(&[&fill(before)?, x, &fill(after)?], axis)?;
        let kept = cropped(padded.shape[axis])?;
        return padded.slice(axis, crop_before..crop_before + kept);
    }
    let kept = cropped(x.shape[axis])?;
    ensure!(kept > 0, "there are no values to pad with");
    let source: fn(i64, i64) -> i64 = match mode {
        "edge" => |at, len| at.clamp(0, len - 1),
        "wrap" => i64::rem_euclid,
        "reflect" => |at, len| len - 1 - (at.rem_euclid((2 * len - 2).max(1)) - (len - 1)).abs(),
        other => return Err(invalid!("the mode {other:?} is unknown")),
    };
    let pick =
        |at: usize| Some(crop_before + source(at as i64 - before as i64, kept as i64) as usize);
    x.take(axis, (0..before + kept + after).map(pick))
}
