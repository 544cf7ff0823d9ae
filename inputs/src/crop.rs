//! From pixels to a model's input.

use blindsight_shared::{Frame, Picture};
use image::{Rgb, RgbImage, imageops};

use crate::{Error, Target};

/// A picture as a model sees it.
///
/// This is the largest central part that has the model's proportions, laid over white where it is
/// transparent, and resized with an antialiased bilinear filter. A picture that has the model's
/// size is used pixel for pixel.
#[derive(Clone, Debug, PartialEq)]
pub struct Crop {
    /// The model's width in pixels.
    pub width: usize,
    /// The model's height in pixels.
    pub height: usize,
    /// Opaque pixels for display, row by row. They are grey if the model takes one channel.
    pub rgba: Vec<u8>,
    /// The model's input: the same pixels, preprocessed and in its layout.
    pub values: Vec<f32>,
}

impl Crop {
    /// Crops an upright picture, given as rows of 8-bit RGBA whose alpha is not premultiplied.
    pub fn from_rgba(
        width: u32,
        height: u32,
        rgba: &[u8],
        target: Target<'_>,
    ) -> Result<Self, Error> {
        let (picture, frame) = target.preprocessing()?;
        let (source, rest) = rgba.as_chunks::<4>();
        let area = u64::from(width) * u64::from(height);
        if area == 0 || source.len() as u64 != area || !rest.is_empty() {
            return Err(Error::PixelCount {
                width,
                height,
                bytes: rgba.len(),
            });
        }

        let (frame_width, frame_height) = (frame.width as u32, frame.height as u32);
        let kept_width = proportional(height, frame_width, frame_height).min(width);
        let kept_height = proportional(width, frame_height, frame_width).min(height);
        let (left, top) = ((width - kept_width) / 2, (height - kept_height) / 2);
        let kept = RgbImage::from_fn(kept_width, kept_height, |x, y| {
            over_white(source[(top + y) as usize * width as usize + (left + x) as usize])
        });
        // `resize` copies a picture that has the size already.
        let resized = imageops::resize(&kept, frame_width, frame_height, imageops::Triangle);

        let pixels: Vec<[u8; 4]> = (resized.pixels())
            .map(|&Rgb(rgb)| if frame.channels == 1 { grey(rgb) } else { rgb })
            .map(|[red, green, blue]| [red, green, blue, u8::MAX])
            .collect();
        Ok(Self {
            width: frame.width,
            height: frame.height,
            values: to_values(&pixels, picture, frame),
            rgba: pixels.into_flattened(),
        })
    }
}

/// `length * numerator / denominator`, rounded, and at least 1.
fn proportional(length: u32, numerator: u32, denominator: u32) -> u32 {
    let exact = f64::from(length) * f64::from(numerator) / f64::from(denominator);
    (exact.round() as u32).max(1)
}

pub(crate) fn over_white([red, green, blue, alpha]: [u8; 4]) -> Rgb<u8> {
    let ink = |colour: u8| (u16::from(u8::MAX - colour) * u16::from(alpha) + 127) / 255;
    Rgb([red, green, blue].map(|colour| u8::MAX - ink(colour) as u8))
}

/// Luma by ITU-R BT.601, which Pillow and so most training code use.
fn grey(rgb: [u8; 3]) -> [u8; 3] {
    let [red, green, blue] = rgb.map(u32::from);
    [((299 * red + 587 * green + 114 * blue + 500) / 1000) as u8; 3]
}

fn to_values(pixels: &[[u8; 4]], picture: &Picture, frame: Frame) -> Vec<f32> {
    let value = |element: usize| {
        let (pixel, channel) = if frame.channels_last {
            (element / frame.channels, element % frame.channels)
        } else {
            (element % pixels.len(), element / pixels.len())
        };
        picture.value(channel, pixels[pixel][channel])
    };
    (0..pixels.len() * frame.channels).map(value).collect()
}
