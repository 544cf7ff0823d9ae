//! Convolutions, built with one pattern for each output channel and border case.

use std::collections::HashMap;

use blindsight_graph::{MAX_NONZEROS, MatrixBuilder};

use super::Lowering::Linear;
use super::window::{self, Slide};
use super::{Lowered, Operator, operator};
use crate::error::{Fault, ensure};
use crate::import::{Node, Tensor, shape};

pub const OPERATORS: &[Operator] = &[
    operator("Conv", NOTE, Linear(conv)),
    operator("ConvTranspose", NOTE, Linear(conv_transpose)),
];

const NOTE: &str =
    "Any dimension, groups, strides, dilation and padding. The kernel must be constant.";

/// The `(kernel index, input index)` pairs that one output position reads, by ascending input index.
type Window = Vec<(usize, usize)>;

/// A convolution of either direction, as the windows of its output.
struct Convolution<'a> {
    groups: usize,
    out_channels: usize,
    kernel_shape: &'a [usize],
    /// For each spatial axis, the window of each output index.
    windows: Vec<Vec<Window>>,
}

fn conv(node: &Node) -> Lowered {
    let (_, channels, lens) = window::split(&node.input(0)?.shape)?;
    let (out_channels, fan_in, kernel_shape) = window::split(&node.input(1)?.shape)?;
    let groups = groups(node, out_channels)?;
    ensure!(
        channels == groups * fan_in,
        "the kernel expects {} channels, not {channels}",
        groups * fan_in
    );
    let windows = |slide: &Slide| {
        (0..slide.positions)
            .map(|position| slide.taps(position))
            .collect()
    };
    let convolution = Convolution {
        groups,
        out_channels,
        kernel_shape,
        windows: Slide::forward(node, lens, kernel_shape)?
            .iter()
            .map(windows)
            .collect(),
    };
    convolution.apply(node, |output, input| output * fan_in + input % fan_in)
}

fn conv_transpose(node: &Node) -> Lowered {
    let (_, channels, lens) = window::split(&node.input(0)?.shape)?;
    let (in_channels, fan_out, kernel_shape) = window::split(&node.input(1)?.shape)?;
    let groups = groups(node, in_channels)?;
    ensure!(
        channels == in_channels,
        "the kernel expects {in_channels} channels, not {channels}"
    );
    let windows = |slide: &Slide| {
        let mut windows = vec![Window::new(); slide.len];
        for position in 0..slide.positions {
            for (tap, index) in slide.taps(position) {
                windows[index].push((tap, position));
            }
        }
        windows
    };
    let convolution = Convolution {
        groups,
        out_channels: groups * fan_out,
        kernel_shape,
        windows: Slide::transposed(node, lens, kernel_shape)?
            .iter()
            .map(windows)
            .collect(),
    };
    convolution.apply(node, |output, input| input * fan_out + output % fan_out)
}

fn groups(node: &Node, channels: usize) -> Result<usize, Fault> {
    let groups = shape::size(node.int("group", 1)?, 1, "group")?;
    ensure!(
        channels.is_multiple_of(groups),
        "{channels} channels do not make {groups} groups"
    );
    Ok(groups)
}

impl Convolution<'_> {
    /// `kernel_of(output channel, input channel)` is the index of their kernel among the weights.
    fn apply(&self, node: &Node, kernel_of: impl Fn(usize, usize) -> usize) -> Lowered {
        let (x, weights) = (node.input(0)?, node.constant(1)?);
        ensure!(
            x.len() > 0 && !weights.is_empty(),
            "the input or the kernel is empty"
        );
        let (batch, channels, lens) = window::split(&x.shape)?;
        let (fan_in, fan_out) = (channels / self.groups, self.out_channels / self.groups);
        let plane: usize = lens.iter().product();
        let kernel_len: usize = self.kernel_shape.iter().product();

        let spatial = self.windows.iter().map(Vec::len);
        let shape: Vec<usize> = [batch, self.out_channels]
            .into_iter()
            .chain(spatial)
            .collect();
        shape::checked_len(&shape)?;
        let taps = self
            .windows
            .iter()
            .map(|axis| axis.iter().flatten().count());
        let work = taps.fold(batch * self.out_channels * fan_in, usize::saturating_mul);
        if work as u64 > MAX_NONZEROS {
            return Err(blindsight_graph::Error::TooMuchWork.into());
        }

        let (cases, positions) = self.border_cases(lens);
        let mut builder = MatrixBuilder::new(x.len());
        let mut rows = Vec::new();
        for output in 0..self.out_channels {
            let inputs = output / fan_out * fan_in..(output / fan_out + 1) * fan_in;
            for window in &cases {
                rows.push(builder.intern(inputs.clone().flat_map(|input| {
                    let kernel = &weights[kernel_of(output, input) * kernel_len..];
                    window
                        .iter()
                        .map(move |&(tap, offset)| (input * plane + offset, kernel[tap]))
                }))?);
            }
        }
        for item in 0..batch {
            for channel in rows.chunks(cases.len()) {
                for &(case, origin) in &positions {
                    builder.push(channel[case].shifted(item * channels * plane + origin));
                }
            }
        }
        add_bias(node, x.mapped(shape, &builder.finish()?)?)
    }

    /// The distinct windows over all spatial axes, each moved to start at offset 0; and for each
    /// output position, which window it reads and from what offset.
    fn border_cases(&self, lens: &[usize]) -> (Vec<Window>, Vec<(usize, usize)>) {
        let mut cases = vec![vec![(0, 0)]];
        let mut positions = vec![(0, 0)];
        for ((windows, &len), &kernel) in self.windows.iter().zip(lens).zip(self.kernel_shape) {
            let (axis_cases, axis_positions) = classify(windows);
            let window = |outer: &Window, inner: &Window| {
                outer_product(outer, inner, |a, b| (a.0 * kernel + b.0, a.1 * len + b.1))
            };
            cases = outer_product(&cases, &axis_cases, window);
            positions = outer_product(&positions, &axis_positions, |a, b| {
                (a.0 * axis_cases.len() + b.0, a.1 * len + b.1)
            });
        }
        (cases, positions)
    }
}

/// [`Convolution::border_cases`] for one axis.
fn classify(windows: &[Window]) -> (Vec<Window>, Vec<(usize, usize)>) {
    let mut cases = Vec::new();
    let mut known = HashMap::new();
    let positions = windows.iter().map(|window| {
        let origin = window.first().map_or(0, |&(_, index)| index);
        let moved: Window = window
            .iter()
            .map(|&(tap, index)| (tap, index - origin))
            .collect();
        let case = known.entry(moved).or_insert_with_key(|moved| {
            cases.push(moved.clone());
            cases.len() - 1
        });
        (*case, origin)
    });
    let positions = positions.collect();
    (cases, positions)
}

fn outer_product<T>(outer: &[T], inner: &[T], join: impl Fn(&T, &T) -> T) -> Vec<T> {
    let pairs = outer.iter().flat_map(|a| inner.iter().map(move |b| (a, b)));
    pairs.map(|(a, b)| join(a, b)).collect()
}

fn add_bias(node: &Node, y: Tensor) -> Lowered {
    match node.optional(2) {
        Some(bias) => y.plus(&super::normalization::per_channel(bias, &y)?),
        None => Ok(y),
    }
}
