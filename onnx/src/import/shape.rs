//! Arithmetic on row-major shapes.

use crate::error::{Fault, ensure, invalid};
use crate::limits::{MAX_RANK, MAX_VALUES};

/// The number of values of a tensor that is about to be computed, if it is within the limits.
pub fn checked_len(shape: &[usize]) -> Result<usize, Fault> {
    ensure!(
        shape.len() <= MAX_RANK,
        "a tensor has more than {MAX_RANK} axes"
    );
    // An empty axis does not excuse the others, since loops and strides run over those alone.
    let extent = shape
        .iter()
        .fold(1, |len: usize, &axis| len.saturating_mul(axis.max(1)));
    ensure!(
        extent <= MAX_VALUES,
        "a tensor of shape {shape:?} has more than {MAX_VALUES} values; use a smaller model or input"
    );
    Ok(shape.iter().product())
}

/// A length, count or step from the model, if it is from `least` to the most that a tensor holds.
pub fn size(value: i64, least: usize, what: &str) -> Result<usize, Fault> {
    let size = usize::try_from(value)
        .ok()
        .filter(|size| (least..=MAX_VALUES).contains(size));
    size.ok_or_else(|| invalid!("{what} must be from {least} to {MAX_VALUES}, not {value}"))
}

/// [`size`] for each of `values`.
pub fn sizes(values: &[i64], least: usize, what: &str) -> Result<Vec<usize>, Fault> {
    values
        .iter()
        .map(|&value| size(value, least, what))
        .collect()
}

/// An index into `len` things, where negative indices count from the end.
pub fn index(index: i64, len: usize, what: &str) -> Result<usize, Fault> {
    let from_start = if index < 0 { index + len as i64 } else { index };
    let inside = usize::try_from(from_start)
        .ok()
        .filter(|&index| index < len);
    inside.ok_or_else(|| invalid!("{what} {index} is not among the {len} that there are"))
}

/// Distinct axes of a tensor of the given rank.
pub fn axes(axes: &[i64], rank: usize) -> Result<Vec<usize>, Fault> {
    let mut resolved = Vec::new();
    for &axis in axes {
        let axis = index(axis, rank, "axis")?;
        ensure!(!resolved.contains(&axis), "axis {axis} is named twice");
        resolved.push(axis);
    }
    Ok(resolved)
}

/// The number of values before, along and after an axis.
pub fn around(shape: &[usize], axis: usize) -> (usize, usize, usize) {
    let (before, after) = (&shape[..axis], &shape[axis + 1..]);
    (before.iter().product(), shape[axis], after.iter().product())
}

/// The shape to which both broadcast, by NumPy's rule.
pub fn common(a: &[usize], b: &[usize]) -> Result<Vec<usize>, Fault> {
    let rank = a.len().max(b.len());
    let at = |shape: &[usize], axis: usize| {
        (axis + shape.len())
            .checked_sub(rank)
            .map_or(1, |i| shape[i])
    };
    (0..rank)
        .map(|axis| match (at(a, axis), at(b, axis)) {
            (1, len) | (len, 1) => Ok(len),
            (x, y) if x == y => Ok(x),
            _ => Err(invalid!("the shapes {a:?} and {b:?} do not broadcast")),
        })
        .collect()
}

/// The distance between neighbours along each axis.
pub fn strides(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| around(shape, axis).2).collect()
}

/// `Σ index[axis] · strides[axis]` for each index of `shape`, in row-major order.
pub fn offsets(shape: &[usize], strides: &[usize]) -> Vec<usize> {
    shape
        .iter()
        .zip(strides)
        .fold(vec![0], |outer, (&len, &stride)| {
            let line = |start| (0..len).map(move |index| start + index * stride);
            outer.into_iter().flat_map(line).collect()
        })
}

/// For each value of the shape `to`, the value of the shape `from` that broadcasts to it.
pub fn broadcast_offsets(from: &[usize], to: &[usize]) -> Result<Vec<usize>, Fault> {
    ensure!(
        common(from, to)? == to,
        "the shape {from:?} does not broadcast to {to:?}"
    );
    checked_len(to)?;
    let own =
        (from.iter().zip(strides(from))).map(|(&len, stride)| if len == 1 { 0 } else { stride });
    let strides: Vec<usize> = std::iter::repeat_n(0, to.len() - from.len())
        .chain(own)
        .collect();
    Ok(offsets(to, &strides))
}
