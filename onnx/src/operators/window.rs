//! The geometry of sliding windows, shared by convolution and pooling.

use crate::error::{Fault, ensure, invalid};
use crate::import::{Node, shape};

/// How a window slides along one spatial axis: at position `p`, tap `t` of the kernel reads the
/// index `p · stride + t · dilation − pads[0]`.
pub struct Slide {
    /// The length of the axis that the window slides over.
    pub len: usize,
    pub positions: usize,
    pub kernel: usize,
    stride: usize,
    dilation: usize,
    /// Before and after the axis.
    pads: [i64; 2],
}

impl Slide {
    /// The slides over the axes `lens` of a Conv or a pooling node.
    pub fn forward(node: &Node, lens: &[usize], kernel: &[usize]) -> Result<Vec<Self>, Fault> {
        let (auto_pad, rounds_up) = (AutoPad::of(node)?, node.flag("ceil_mode", false)?);
        let mut slides = Self::declared(node, lens, kernel)?;
        for slide in &mut slides {
            let (len, stride) = (slide.len as i64, slide.stride as i64);
            if auto_pad.is_same() {
                let last_start = (slide.len.div_ceil(slide.stride) as i64 - 1) * stride;
                slide.pads = auto_pad.share((last_start + slide.reach() - len).max(0));
            }
            let mut room = len + slide.pads[0] + slide.pads[1] - slide.reach();
            if rounds_up && auto_pad == AutoPad::NotSet {
                // A window may overhang the padding, but not start in the padding after the axis.
                room = (room + stride - 1).min(len + slide.pads[0] - 1);
            }
            ensure!(
                room >= 0,
                "the kernel {kernel:?} is larger than the padded input {lens:?}"
            );
            slide.positions = (room / stride + 1) as usize;
            shape::checked_len(&[slide.positions, slide.kernel])?;
        }
        Ok(slides)
    }

    /// The slides of the convolution that a ConvTranspose node transposes: the positions are the
    /// node's input axes `lens`, and the window slides over its output.
    pub fn transposed(node: &Node, lens: &[usize], kernel: &[usize]) -> Result<Vec<Self>, Fault> {
        let auto_pad = AutoPad::of(node)?;
        let extra = node.sizes("output_padding", lens.len(), 0)?;
        let asked = node.ints("output_shape")?.filter(|asked| !asked.is_empty());
        // Some exporters include the batch and channel axes.
        let asked = asked.map(|asked| &asked[asked.len().saturating_sub(lens.len())..]);
        ensure!(
            asked.is_none_or(|asked| asked.len() == lens.len()),
            "output_shape is too short"
        );

        let mut slides = Self::declared(node, lens, kernel)?;
        for (axis, slide) in slides.iter_mut().enumerate() {
            slide.positions = lens[axis];
            let (positions, stride) = (lens[axis] as i64, slide.stride as i64);
            let full = (positions - 1) * stride + slide.reach() + extra[axis] as i64;
            let target = asked
                .map(|asked| asked[axis])
                .or(auto_pad.is_same().then_some(positions * stride));
            let len = target.unwrap_or(full - slide.pads[0] - slide.pads[1]);
            slide.len = shape::size(len, 1, "an output length")?;
            if target.is_some() {
                slide.pads = auto_pad.share((full - len).max(0));
            }
            shape::checked_len(&[slide.positions, slide.kernel])?;
        }
        Ok(slides)
    }

    /// The strides, dilations and pads as the node states them.
    fn declared(node: &Node, lens: &[usize], kernel: &[usize]) -> Result<Vec<Self>, Fault> {
        let rank = lens.len();
        ensure!(
            kernel.len() == rank,
            "the kernel {kernel:?} does not fit the axes {lens:?}"
        );
        ensure!(
            !lens.contains(&0) && !kernel.contains(&0),
            "the input or the kernel is empty"
        );
        let (strides, dilations) = (
            node.sizes("strides", rank, 1)?,
            node.sizes("dilations", rank, 1)?,
        );
        let pads = match AutoPad::of(node)? {
            AutoPad::NotSet => node.sizes("pads", 2 * rank, 0)?,
            _ => vec![0; 2 * rank],
        };
        let slide = |axis: usize| Self {
            len: lens[axis],
            positions: 0,
            kernel: kernel[axis],
            stride: strides[axis],
            dilation: dilations[axis],
            pads: [pads[axis] as i64, pads[rank + axis] as i64],
        };
        Ok((0..rank).map(slide).collect())
    }

    /// The length that the dilated kernel covers.
    fn reach(&self) -> i64 {
        ((self.kernel - 1) * self.dilation + 1) as i64
    }

    fn indices(&self, position: usize) -> impl Iterator<Item = i64> {
        (0..self.kernel)
            .map(move |tap| (position * self.stride + tap * self.dilation) as i64 - self.pads[0])
    }

    /// The `(tap, index)` pairs of a window that fall on the axis, by ascending index.
    pub fn taps(&self, position: usize) -> Vec<(usize, usize)> {
        let inside = |&(_, index): &(usize, i64)| (0..self.len as i64).contains(&index);
        let taps = self.indices(position).enumerate().filter(inside);
        taps.map(|(tap, index)| (tap, index as usize)).collect()
    }

    /// The number of a window's taps that fall on the axis or its padding.
    pub fn padded_taps(&self, position: usize) -> usize {
        let end = self.len as i64 + self.pads[1];
        self.indices(position).filter(|&index| index < end).count()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum AutoPad {
    NotSet,
    Valid,
    SameUpper,
    SameLower,
}

impl AutoPad {
    fn of(node: &Node) -> Result<Self, Fault> {
        match node.text("auto_pad", "NOTSET")? {
            "" | "NOTSET" => Ok(Self::NotSet),
            "VALID" => Ok(Self::Valid),
            "SAME_UPPER" => Ok(Self::SameUpper),
            "SAME_LOWER" => Ok(Self::SameLower),
            other => Err(invalid!("auto_pad {other:?} is unknown")),
        }
    }

    fn is_same(self) -> bool {
        matches!(self, Self::SameUpper | Self::SameLower)
    }

    /// Splits the padding between the two ends.
    fn share(self, total: i64) -> [i64; 2] {
        let (less, more) = (total / 2, total - total / 2);
        if self == Self::SameUpper {
            [less, more]
        } else {
            [more, less]
        }
    }
}

/// The batch size, the channels and the spatial axes of a shape.
pub fn split(shape: &[usize]) -> Result<(usize, usize, &[usize]), Fault> {
    match shape {
        [batch, channels, spatial @ ..] if !spatial.is_empty() => Ok((*batch, *channels, spatial)),
        _ => Err(invalid!("the shape {shape:?} has no spatial axis")),
    }
}
