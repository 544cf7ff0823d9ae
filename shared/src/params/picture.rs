//! How a picture becomes a model's input.

use serde::{Deserialize, Serialize};

use super::{ParamsError, require};

/// The preprocessing that a model was trained with: `value = (pixel * scale - mean) / std`,
/// for pixels from 0 to 255 and channels in the order red, green, blue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    /// The factor on every pixel.
    pub scale: f64,
    /// One mean for all channels, or one for each.
    pub mean: Vec<f64>,
    /// One standard deviation for all channels, or one for each.
    pub std: Vec<f64>,
}

impl Picture {
    /// The model's value for a `pixel` from 0 to 255 in this `channel`.
    pub fn value(&self, channel: usize, pixel: u8) -> f32 {
        let of_channel = |values: &[f64]| values[channel % values.len()];
        ((f64::from(pixel) * self.scale - of_channel(&self.mean)) / of_channel(&self.std)) as f32
    }

    /// Checks that the input has a `frame` and that the preprocessing suits it.
    pub fn validate(&self, frame: Option<Frame>) -> Result<Frame, ParamsError> {
        let frame = frame.ok_or_else(|| {
            ParamsError::Invalid(
                "picture preprocessing needs an input with a height, a width and 1 or 3 channels"
                    .to_owned(),
            )
        })?;
        for (name, values) in [("mean", &self.mean), ("std", &self.std)] {
            require(
                values.len() == 1 || values.len() == frame.channels,
                format_args!(
                    "the {name} has {} numbers; give one, or one for each of the model's \
                     channels ({})",
                    values.len(),
                    frame.channels
                ),
            )?;
        }
        let is_positive = |x: &f64| x.is_normal() && *x > 0.0;
        require(
            is_positive(&self.scale) && self.std.iter().all(is_positive),
            "the scale and the std must be positive",
        )?;
        require(
            self.mean.iter().all(|mean| mean.is_finite()),
            "the mean must be finite",
        )?;
        Ok(frame)
    }
}

/// The size and layout of an input that is a picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
    /// 1 for grey, 3 for colour.
    pub channels: usize,
    /// NHWC if true, NCHW if false.
    pub channels_last: bool,
}

impl Frame {
    /// Reads `shape` as one grey or colour picture.
    ///
    /// `channel_axis` decides between NCHW and NHWC where the sizes allow both.
    pub fn of(shape: &[usize], channel_axis: usize) -> Option<Self> {
        let (&[1] | &[], &[first, middle, last]) = shape.split_last_chunk()? else {
            return None;
        };
        let channels_first = Self {
            width: last,
            height: middle,
            channels: first,
            channels_last: false,
        };
        let channels_last = Self {
            width: middle,
            height: first,
            channels: last,
            channels_last: true,
        };
        let mut readings = [channels_first, channels_last];
        if channel_axis == shape.len() - 1 {
            readings.reverse();
        }
        readings
            .into_iter()
            .find(|frame| matches!(frame.channels, 1 | 3))
    }
}
