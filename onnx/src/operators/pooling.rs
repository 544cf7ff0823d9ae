//! Pooling.

use blindsight_graph::Unary;

use super::Lowering::{General, Linear};
use super::window::{self, Slide};
use super::{Lowered, Operator, operator};
use crate::error::{Fault, ensure, invalid};
use crate::import::{Network, Node, shape};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    operator("AveragePool", "No layer. Any dimension, strides, dilation, padding and `ceil_mode`.", Linear(average)),
    operator("GlobalAveragePool", "No layer.", Linear(|node| node.input(0)?.mean(&spatial_axes(node)?))),
    operator("GlobalMaxPool", "A maximum.", General(global_maximum)),
    operator("MaxPool", "A maximum, with the options of AveragePool. No indices.", General(maximum)),
];

fn spatial_axes(node: &Node) -> Result<Vec<usize>, Fault> {
    let (_, _, lens) = window::split(&node.input(0)?.shape)?;
    Ok((2..2 + lens.len()).collect())
}

fn slides(node: &Node) -> Result<Vec<Slide>, Fault> {
    let (_, _, lens) = window::split(&node.input(0)?.shape)?;
    let kernel = node
        .ints("kernel_shape")?
        .ok_or_else(|| invalid!("kernel_shape is missing"))?;
    Slide::forward(node, lens, &shape::sizes(kernel, 1, "kernel_shape")?)
}

/// A window is a product of ranges, so its mean is taken one axis at a time.
fn average(node: &Node) -> Lowered {
    let counts_padding = node.flag("count_include_pad", false)?;
    let mut x = node.input(0)?.clone();
    for (axis, slide) in (2..).zip(slides(node)?) {
        let blend = |position| {
            let taps = slide.taps(position);
            let count = if counts_padding {
                slide.padded_taps(position)
            } else {
                taps.len()
            };
            taps.into_iter()
                .map(|(_, index)| (index, 1.0 / count as f64))
                .collect()
        };
        x = x.mix(axis, (0..slide.positions).map(blend))?;
    }
    Ok(x)
}

fn global_maximum(node: &Node, network: &mut Network) -> Lowered {
    network.tournament(node.input(0)?, &spatial_axes(node)?, Unary::Relu)
}

fn maximum(node: &Node, network: &mut Network) -> Lowered {
    let mut x = node.input(0)?.clone();
    let slides = slides(node)?;
    let mut pooled_shape = x.shape[..2].to_vec();
    let mut split_shape = pooled_shape.clone();
    // Each spatial axis becomes (tap, position). A tap in the padding repeats another of its window.
    for (axis, slide) in (2..).zip(&slides) {
        let windows: Vec<_> = (0..slide.positions)
            .map(|position| slide.taps(position))
            .collect();
        ensure!(
            !windows.iter().any(Vec::is_empty),
            "a window holds only padding"
        );
        let pick = |at: usize| {
            let window = &windows[at % slide.positions];
            Some(window[(at / slide.positions).min(window.len() - 1)].1)
        };
        x = x.take(axis, (0..slide.kernel * slide.positions).map(pick))?;
        split_shape.extend([slide.kernel, slide.positions]);
        pooled_shape.push(slide.positions);
    }
    let tap_axes = (2..split_shape.len()).step_by(2);
    let order: Vec<usize> = tap_axes
        .clone()
        .chain([0, 1])
        .chain(tap_axes.map(|axis| axis + 1))
        .collect();
    let rows = [
        slides.iter().map(|slide| slide.kernel).product(),
        pooled_shape.iter().product(),
    ];
    let rows = x
        .reshaped(split_shape)?
        .transposed(&order)?
        .reshaped(rows.into())?;
    network.tournament_of_rows(rows, pooled_shape, Unary::Relu)
}
