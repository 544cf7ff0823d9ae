//! Choosing each tensor's slots, so that the maps between them have few diagonals.
//!
//! A convolution is cheap when its output sits where its input does. After a stride the values
//! therefore stay spread out, and further channels fill the gaps (the multiplexed packing of Lee et
//! al., ePrint 2021/1688). Nothing here knows operators: each layer takes, among a few grids that
//! follow from those of its sources, the one under which sampled rows share the most offsets.

use std::collections::HashSet;

use blindsight_graph::{Graph, Layer};
use blindsight_program::Layout;

/// The rows on which a grid is judged.
const SAMPLED_ROWS: usize = 48;
/// A further ciphertext is a further bootstrap, which takes as long as about this many diagonals.
const DIAGONALS_PER_BOOTSTRAP: usize = 5000;

/// The index along `axis` of each value of a tensor, in row-major order. A missing axis gives 0.
pub(crate) fn channels(shape: &[usize], axis: usize) -> impl Iterator<Item = usize> + use<> {
    let count = shape.get(axis).copied().unwrap_or(1);
    let inner: usize = shape.iter().skip(axis + 1).product();
    (0..shape.iter().product()).map(move |element: usize| element / inner % count)
}

/// Channels on planes, each a box of powers of two.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Grid {
    pub channel_axis: usize,
    /// For each other axis.
    axes: Vec<Axis>,
}

/// Position `p` is at `p·gap` of `extent` places. The `gap` places from there hold as many channels.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Axis {
    extent: usize,
    gap: usize,
}

impl Grid {
    /// The grid without gaps.
    pub fn compact(shape: &[usize], channel_axis: usize) -> Self {
        let axes = positions(shape, channel_axis).map(|size| Axis {
            extent: size.next_power_of_two(),
            gap: 1,
        });
        Self {
            channel_axis,
            axes: axes.collect(),
        }
    }

    /// The stride of each of the tensor's axes, for a grid without gaps.
    pub fn strides(&self, rank: usize) -> Vec<usize> {
        let pitch = |axis: usize| self.axes[axis..].iter().map(|axis| axis.extent).product();
        let mut strides: Vec<_> = (1..rank).map(pitch).collect();
        strides.insert(self.channel_axis, pitch(0));
        strides
    }

    /// This grid for a tensor of another shape, with its gaps widened by at most `stride` where the
    /// tensor leaves room. `None` if it does not fit.
    fn inherited(&self, shape: &[usize], channel_axis: usize, stride: usize) -> Option<Self> {
        let sizes: Vec<_> = positions(shape, channel_axis).collect();
        let widen = |(axis, size): (&Axis, &usize)| {
            let room = axis.extent / size.next_power_of_two();
            (room >= axis.gap).then(|| Axis {
                gap: room.min(axis.gap * stride),
                ..*axis
            })
        };
        let axes: Vec<_> = self
            .axes
            .iter()
            .zip(&sizes)
            .map(widen)
            .collect::<Option<_>>()?;
        (self.axes.len() == sizes.len()).then_some(Self { channel_axis, axes })
    }

    fn layout(&self, shape: &[usize], capacity: usize) -> Layout {
        let inner: usize = shape.iter().skip(self.channel_axis + 1).product();
        let count = shape.get(self.channel_axis).copied().unwrap_or(1);
        let sizes: Vec<_> = positions(shape, self.channel_axis).collect();
        let slot = |element: usize| {
            let (mut channel, mut position) = (
                element / inner % count,
                element / (inner * count) * inner + element % inner,
            );
            let (mut slot, mut pitch) = (0, 1);
            for (axis, size) in self.axes.iter().zip(&sizes).rev() {
                slot += (position % size * axis.gap + channel % axis.gap) * pitch;
                (position, channel, pitch) =
                    (position / size, channel / axis.gap, pitch * axis.extent);
            }
            slot + channel * pitch
        };
        Layout::new((0..shape.iter().product()).map(slot), capacity)
    }
}

fn positions(shape: &[usize], channel_axis: usize) -> impl Iterator<Item = usize> {
    shape
        .iter()
        .enumerate()
        .filter(move |&(axis, _)| axis != channel_axis)
        .map(|(_, &size)| size)
}

/// A grid and its layout for each layer, given those of the input.
pub(crate) fn choose(graph: &Graph, input: (Grid, Layout), capacity: usize) -> Vec<(Grid, Layout)> {
    let mut chosen = vec![input];
    for layer in &graph.layers {
        let shape = &layer.shape;
        let last = shape.len().saturating_sub(1);
        let mut grids = Vec::new();
        for channel_axis in [last.min(1), last] {
            for term in &layer.affine.terms {
                grids.extend([1, 2, 4, 8].iter().filter_map(|&stride| {
                    chosen[term.source].0.inherited(shape, channel_axis, stride)
                }));
            }
            grids.push(Grid::compact(shape, channel_axis));
        }
        let distinct = (0..grids.len()).filter(|&index| !grids[..index].contains(&grids[index]));
        let candidates =
            distinct.map(|index| (grids[index].clone(), grids[index].layout(shape, capacity)));
        let best = candidates.min_by_key(|(_, layout)| cost(layer, layout, &chosen));
        chosen.push(best.expect("the compact grid is always a candidate"));
    }
    chosen.split_off(1)
}

fn cost(layer: &Layer, layout: &Layout, sources: &[(Grid, Layout)]) -> usize {
    let mut diagonals = HashSet::new();
    // Multiples of the golden ratio spread over every axis at once.
    let rows = (1..=SAMPLED_ROWS).map(|k| {
        ((k as f64 * std::f64::consts::GOLDEN_RATIO).fract() * layer.affine.len() as f64) as usize
    });
    for row in rows {
        let (output, slot) = layout.locate(row);
        for term in &layer.affine.terms {
            let source = &sources[term.source].1;
            diagonals.extend(term.matrix.row(row).map(|(column, _)| {
                let (input, column) = source.locate(column);
                let period = layout.periods()[output].min(source.periods()[input]);
                (
                    term.source,
                    input.wrapping_sub(output),
                    column.wrapping_sub(slot) % period,
                )
            }));
        }
    }
    layout.periods().len() * (diagonals.len() + DIAGONALS_PER_BOOTSTRAP)
}
