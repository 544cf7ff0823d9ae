//! Resizing, which is one interpolation along each axis in turn.

use super::Lowering::Linear;
use super::{Lowered, Operator, operator};
use crate::error::{Fault, ensure, invalid};
use crate::import::{Blend, Node, Tensor, shape};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    operator("Resize", "Nearest, linear or cubic, with every option.", Linear(resize)),
    operator("Upsample", "Nearest or linear.", Linear(resize)),
];

const COORDINATE_MODE: &str = "coordinate_transformation_mode";
const CROP: &str = "tf_crop_and_resize";

/// One axis to resize.
#[derive(Clone, Copy)]
struct Stretch {
    axis: usize,
    from: usize,
    to: usize,
    /// `to / from`, before `to` was rounded.
    scale: f64,
    /// The ends of the part to take, as shares of the axis, if the mode crops.
    crop: Option<[f64; 2]>,
}

/// Where an output index lies on the input axis.
type Coordinate = fn(Stretch, f64) -> f64;

/// How the values around a coordinate are weighed.
enum Filter {
    Nearest(fn(Stretch, f64) -> f64),
    Smooth {
        /// The coefficient of the cubic kernel, or `None` for the linear one.
        cubic: Option<f64>,
        antialias: bool,
        excludes_outside: bool,
    },
}

fn resize(node: &Node) -> Lowered {
    let (coordinate, filter) = (coordinate(node)?, Filter::of(node)?);
    let mut x = node.input(0)?.clone();
    for stretch in stretches(node)?
        .into_iter()
        .filter(|stretch| stretch.scale != 1.0 || stretch.crop.is_some())
    {
        ensure!(
            stretch.from > 0 && stretch.scale > 0.0,
            "an axis is empty, or a scale is not positive"
        );
        let place = |index: usize| {
            let at = coordinate(stretch, index as f64);
            let is_inside = (0.0..=(stretch.from - 1) as f32).contains(&(at as f32));
            (is_inside || stretch.crop.is_none()).then_some(at)
        };
        let blend = |index| place(index).map_or_else(Vec::new, |at| filter.blend(stretch, at));
        x = x.mix(stretch.axis, (0..stretch.to).map(blend))?;
        if stretch.crop.is_some() {
            let outside = node.float("extrapolation_value", 0.0)?;
            let fills = (0..stretch.to).map(|index| place(index).map_or(outside, |_| 0.0));
            let mut shape = vec![1; x.rank()];
            shape[stretch.axis] = stretch.to;
            x = x.plus(&Tensor::list(x.element, fills).reshaped(shape)?)?;
        }
    }
    Ok(x)
}

/// Upsample and the Resize of opset 10 have no options beyond the mode.
fn is_legacy(node: &Node) -> bool {
    node.opset < 11 || node.proto.op_type == "Upsample"
}

fn stretches(node: &Node) -> Result<Vec<Stretch>, Fault> {
    let x = node.input(0)?;
    let axes = match node.ints("axes")? {
        Some(axes) => shape::axes(axes, x.rank())?,
        None => (0..x.rank()).collect(),
    };
    let mut crops = vec![None; x.rank()];
    if node.text(COORDINATE_MODE, "")? == CROP {
        let ends = node.constant(1)?;
        ensure!(
            ends.len() == 2 * axes.len(),
            "the region must have a start and an end for each axis"
        );
        for (index, &axis) in axes.iter().enumerate() {
            crops[axis] = Some([ends[index], ends[axes.len() + index]]);
        }
    }
    let stretch = |axis: usize, scale: f64, round: fn(f64) -> f64| Stretch {
        axis,
        from: x.shape[axis],
        to: round(x.shape[axis] as f64 * scale) as usize,
        scale,
        crop: crops[axis],
    };

    if node.optional(3).is_none_or(|sizes| sizes.len() == 0) {
        let scales = match node.floats("scales")? {
            Some(scales) => scales,
            None => node.constant(if is_legacy(node) { 1 } else { 2 })?.to_vec(),
        };
        ensure!(
            scales.len() == axes.len(),
            "there must be one scale for each axis"
        );
        // Runtimes take this product in single precision, where 10 · 0.7 is 7.
        let floor = |len: f64| f64::from(len as f32).floor();
        return Ok(axes
            .into_iter()
            .zip(scales)
            .map(|(axis, scale)| stretch(axis, scale, floor))
            .collect());
    }
    let sizes = shape::sizes(&node.integers(3)?, 1, "a size")?;
    ensure!(
        sizes.len() == axes.len(),
        "there must be one size for each axis"
    );
    let scales = (axes.iter().zip(sizes)).map(|(&axis, size)| size as f64 / x.shape[axis] as f64);
    let common = match node.text("keep_aspect_ratio_policy", "stretch")? {
        "stretch" => None,
        "not_larger" => scales.clone().reduce(f64::min),
        "not_smaller" => scales.clone().reduce(f64::max),
        other => return Err(invalid!("the policy {other:?} is unknown")),
    };
    let each = axes.iter().zip(scales);
    Ok(each
        .map(|(&axis, scale)| stretch(axis, common.unwrap_or(scale), f64::round))
        .collect())
}

fn coordinate(node: &Node) -> Result<Coordinate, Fault> {
    fn half_pixel(stretch: Stretch, index: f64) -> f64 {
        (index + 0.5) / stretch.scale - 0.5
    }
    let default = if is_legacy(node) {
        "asymmetric"
    } else {
        "half_pixel"
    };
    Ok(match node.text(COORDINATE_MODE, default)? {
        "asymmetric" => |s, index| index / s.scale,
        "half_pixel" => half_pixel,
        "half_pixel_symmetric" => {
            |s, index| half_pixel(s, index) + (s.from as f64 - s.to as f64 / s.scale) / 2.0
        }
        "pytorch_half_pixel" => |s, index| if s.to > 1 { half_pixel(s, index) } else { 0.0 },
        "tf_half_pixel_for_nn" => |s, index| (index + 0.5) / s.scale,
        "align_corners" => |s, index| index * (s.from - 1) as f64 / (s.to - 1).max(1) as f64,
        CROP => |s, index| {
            let [start, end] = s.crop.unwrap_or([0.0, 1.0]);
            let share = if s.to > 1 {
                index / (s.to - 1) as f64
            } else {
                0.5
            };
            (start + share * (end - start)) * (s.from - 1) as f64
        },
        other => return Err(invalid!("the coordinate mode {other:?} is unknown")),
    })
}

impl Filter {
    fn of(node: &Node) -> Result<Self, Fault> {
        let cubic = match node.text("mode", "nearest")? {
            "nearest" => return Self::nearest(node),
            "linear" | "bilinear" => None,
            "cubic" => Some(node.float("cubic_coeff_a", -0.75)?),
            other => return Err(invalid!("the mode {other:?} is unknown")),
        };
        Ok(Self::Smooth {
            cubic,
            antialias: node.flag("antialias", false)?,
            excludes_outside: node.flag("exclude_outside", false)?,
        })
    }

    fn nearest(node: &Node) -> Result<Self, Fault> {
        Ok(Self::Nearest(
            match node.text("nearest_mode", "round_prefer_floor")? {
                _ if is_legacy(node) => |s, at| if s.scale < 1.0 { at.ceil() } else { at.floor() },
                "round_prefer_floor" => |_, at| (at - 0.5).ceil(),
                "round_prefer_ceil" => |_, at| (at + 0.5).floor(),
                "floor" => |_, at| at.floor(),
                "ceil" => |_, at| at.ceil(),
                other => return Err(invalid!("the nearest mode {other:?} is unknown")),
            },
        ))
    }

    fn blend(&self, stretch: Stretch, at: f64) -> Blend {
        let last = stretch.from - 1;
        let (cubic, antialias, excludes_outside) = match *self {
            // Single precision restores the ties that the division blurred.
            Self::Nearest(round) => {
                return vec![((round(stretch, (at as f32).into()) as usize).min(last), 1.0)];
            }
            Self::Smooth {
                cubic,
                antialias,
                excludes_outside,
            } => (cubic, antialias, excludes_outside),
        };
        let width = if antialias {
            stretch.scale.recip().max(1.0)
        } else {
            1.0
        };
        let radius = if cubic.is_some() { 2.0 * width } else { width };
        let mut blend: Blend = ((at - radius).ceil() as i64..=(at + radius).floor() as i64)
            .filter(|index| !excludes_outside || (0..=last as i64).contains(index))
            .map(|index| {
                let weight = kernel(cubic, (index as f64 - at).abs() / width);
                (index.clamp(0, last as i64) as usize, weight)
            })
            .collect();
        let total: f64 = blend.iter().map(|(_, weight)| weight).sum();
        blend.iter_mut().for_each(|(_, weight)| *weight /= total);
        blend
    }
}

/// The weight at a distance within the radius: the triangle, or Keys's cubic with coefficient `a`.
fn kernel(cubic: Option<f64>, distance: f64) -> f64 {
    match (cubic, distance) {
        (None, d) => 1.0 - d,
        (Some(a), d @ ..=1.0) => ((a + 2.0) * d - (a + 3.0)) * d * d + 1.0,
        (Some(a), d) => a * (((d - 5.0) * d + 8.0) * d - 4.0),
    }
}
