//! Choosing each tensor's slots, so that the maps between them have few diagonals.
//!
//! A convolution is cheap when its output sits where its input does. After a stride the values
//! therefore stay spread out, and further channels fill the gaps (the multiplexed packing of Lee et
//! al., ePrint 2021/1688). Nothing here knows operators: each layer takes, among a few grids that
//! follow from those of its sources, the one under which sampled rows share the most offsets.

use blindsight_graph::{Graph, Layer};
use blindsight_program::Layout;
use blindsight_shared::InputSpec;
use foldhash::HashMap;

/// The slots for which [`channel_axes`] lays a graph out.
const USUAL_CAPACITY: usize = 1 << 14;
/// The rows on which a grid is judged, and the most entries that are read of each.
const SAMPLED_ROWS: usize = 96;
const SAMPLED_ENTRIES: usize = 2048;
/// A further ciphertext is a further bootstrap, which is worth about this many diagonals: it takes
/// as long as more of them, but no memory.
const DIAGONALS_PER_BOOTSTRAP: usize = 1000;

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
        let pitch = |axis: usize| {
            self.axes[axis..]
                .iter()
                .map(|axis| axis.extent)
                .product::<usize>()
        };
        // A channel's bits go to the gaps in the order in which strides open them, so that a further
        // stride leaves the earlier ones where they are.
        let widest = self.axes.iter().map(|axis| axis.gap).max().unwrap_or(1);
        let places: Vec<_> = (0..widest.ilog2())
            .flat_map(|bit| {
                let axes = (0..self.axes.len())
                    .rev()
                    .filter(move |&axis| self.axes[axis].gap > 1 << bit);
                axes.map(move |axis| pitch(axis + 1) << bit)
            })
            .collect();
        let of_channel = |channel: usize| {
            let gaps = places
                .iter()
                .enumerate()
                .map(|(bit, place)| (channel >> bit & 1) * place);
            gaps.sum::<usize>() + (channel >> places.len()) * pitch(0)
        };
        let of_position = |mut position: usize| {
            let mut slot = 0;
            for (axis, size) in sizes.iter().enumerate().rev() {
                slot += position % size * self.axes[axis].gap * pitch(axis + 1);
                position /= size;
            }
            slot
        };
        let channels: Vec<_> = (0..count).map(of_channel).collect();
        let positions: Vec<_> = (0..sizes.iter().product()).map(of_position).collect();
        let slot = |element: usize| {
            channels[element / inner % count]
                + positions[element / (inner * count) * inner + element % inner]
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

/// The layout of the input, and a grid and its layout for each layer.
pub(crate) fn choose(
    graph: &Graph,
    spec: &InputSpec,
    capacity: usize,
) -> (Layout, Vec<(Grid, Layout)>) {
    let slots = (0..spec.value_count()).map(|element| spec.slot_of(element));
    let input = Layout::new(slots, capacity).padded_to(spec.slots);
    let grid = Grid::compact(&spec.shape, spec.channel_axis);
    (input.clone(), follow(graph, (grid, input), capacity))
}

/// The axis along which each layer has its channels.
pub(crate) fn channel_axes(graph: &Graph) -> Vec<usize> {
    let shape = &graph.input.shape;
    let grid = Grid::compact(shape, crate::interface::channel_axis(shape));
    let input = grid.layout(shape, USUAL_CAPACITY);
    let grids = follow(graph, (grid, input), USUAL_CAPACITY);
    grids.iter().map(|(grid, _)| grid.channel_axis).collect()
}

fn follow(graph: &Graph, input: (Grid, Layout), capacity: usize) -> Vec<(Grid, Layout)> {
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

/// In diagonals, as estimated from a sample of the rows.
fn cost(layer: &Layer, layout: &Layout, sources: &[(Grid, Layout)]) -> usize {
    let (rows, mut sightings) = (layer.affine.len(), HashMap::<_, usize>::default());
    // Multiples of the golden ratio spread over every axis at once.
    let spread =
        |k: usize| ((k as f64 * std::f64::consts::GOLDEN_RATIO).fract() * rows as f64) as usize;
    for row in (1..=SAMPLED_ROWS).map(spread) {
        let (output, slot) = layout.locate(row);
        for term in &layer.affine.terms {
            let source = &sources[term.source].1;
            for (column, _) in term.matrix.row(row).take(SAMPLED_ENTRIES) {
                let (input, column) = source.locate(column);
                let offset = column.wrapping_sub(slot) % layout.period().min(source.period());
                *sightings
                    .entry((term.source, input.wrapping_sub(output), offset))
                    .or_default() += 1;
            }
        }
    }
    // Chao's estimate of the diagonals that the sample missed, from those that it met once and twice.
    let [once, twice] =
        [1, 2].map(|times| sightings.values().filter(|&&seen| seen == times).count());
    let missed = (once * once / (2 * twice + 1)).min(once * rows / SAMPLED_ROWS);
    layout.ciphertexts() * (sightings.len() + missed + DIAGONALS_PER_BOOTSTRAP)
}
