//! PNG, JPEG and WebP files.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, RgbImage};

use crate::{Crop, Error, MAX_PIXELS, Target, crop::over_white};

pub(crate) fn format_of(bytes: &[u8]) -> Option<ImageFormat> {
    use ImageFormat::{Jpeg, Png, WebP};
    let format = image::guess_format(bytes).ok()?;
    matches!(format, Png | Jpeg | WebP).then_some(format)
}

impl Crop {
    /// Decodes a PNG, JPEG or WebP file, turns it upright as its EXIF data say, and crops it.
    pub fn decode(bytes: &[u8], target: Target<'_>) -> Result<Self, Error> {
        let format = format_of(bytes).ok_or(Error::NotAPicture)?;
        // Refuse before the work of decoding.
        target.preprocessing()?;
        let image = decode(bytes, format)?;
        Self::from_rgba(image.width(), image.height(), &image.into_rgba8(), target)
    }
}

/// Decodes a PNG, JPEG or WebP file as it is displayed: upright, and over white.
pub fn decode_upright(bytes: &[u8]) -> Result<RgbImage, Error> {
    let image = decode(bytes, format_of(bytes).ok_or(Error::NotAPicture)?)?;
    if !image.has_alpha() {
        return Ok(image.into_rgb8());
    }
    let rgba = image.into_rgba8();
    Ok(RgbImage::from_fn(rgba.width(), rgba.height(), |x, y| {
        over_white(rgba[(x, y)].0)
    }))
}

fn decode(bytes: &[u8], format: ImageFormat) -> Result<DynamicImage, Error> {
    if format == ImageFormat::Jpeg && is_cut_jpeg(bytes) {
        return Err(Error::damaged("picture", "it is truncated"));
    }
    let reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut decoder = reader.into_decoder().map_err(damaged)?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_PIXELS {
        return Err(Error::TooManyPixels { width, height });
    }
    let orientation = decoder.orientation().map_err(damaged)?;
    let mut image = DynamicImage::from_decoder(decoder).map_err(damaged)?;
    image.apply_orientation(orientation);
    Ok(image)
}

/// Whether a JPEG file lacks its end marker. The decoder would paint the missing part in silence.
fn is_cut_jpeg(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
    // Step over the segments before the pixels: a thumbnail among them has an end marker too.
    let mut rest = &bytes[2..];
    while let [0xff, marker @ 0xc0..=0xfe, high, low, ..] = *rest
        && marker != START_OF_SCAN
    {
        let length = 2 + usize::from(u16::from_be_bytes([high, low]));
        rest = rest.get(length..).unwrap_or_default();
    }
    !rest.windows(2).any(|pair| pair == END_OF_IMAGE)
}

fn damaged(error: ImageError) -> Error {
    Error::damaged("picture", error)
}
