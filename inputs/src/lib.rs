//! People's files as a model's inputs, for calibration and encryption alike.
//!
//! [`Data`] tells a file's format from its bytes and matches its contents to a [`Target`].
//! Nothing here touches a file system, so the crate also builds for WebAssembly.
//!
//! | feature | formats |
//! |---|---|
//! | `arrays` | NumPy's `.npy`, of any real numeric type and either order |
//! | `archives` | `.zip` and `.npz` of the other formats |
//! | `pictures` | PNG, JPEG and WebP. [`Crop::from_rgba`] needs no feature |
//! | `text` | CSV and the like, and lists of labels |

#[cfg(feature = "archives")]
mod archive;
mod array;
mod batch;
mod collection;
#[cfg(feature = "text")]
mod columns;
mod crop;
mod data;
#[cfg(feature = "pictures")]
mod decode;
mod error;
#[cfg(feature = "arrays")]
mod npy;
mod parts;
#[cfg(feature = "text")]
mod text;

use std::io::Cursor;

use blindsight_shared::{Frame, InputPart, InputSpec, Picture};

#[cfg(feature = "archives")]
pub use archive::write_npz;
pub use batch::Batch;
pub use crop::Crop;
pub use data::{Data, is_clutter};
#[cfg(feature = "pictures")]
pub use decode::decode_upright;
pub use error::{ConsumerError, Error};
#[cfg(feature = "arrays")]
pub use npy::write_npy;
#[cfg(feature = "text")]
pub use text::read_labels;

use array::Array;

/// The longest picture or table. Arrays are decoded piece by piece, and may be longer.
pub const MAX_BYTES: u64 = 2 << 30;
/// The most values that are held at once.
pub const MAX_VALUES: usize = 1 << 29;
/// An archive may unpack to this much, or to [`MAX_UNPACKING_RATIO`] times its size.
pub const FREELY_UNPACKED_BYTES: u64 = 256 << 20;
/// Far above what real data reach, and a quarter of what a run of zeros does.
pub const MAX_UNPACKING_RATIO: u64 = 250;
/// The most pixels in a picture.
pub const MAX_PIXELS: u64 = 250_000_000;

/// What a model takes. Once it is calibrated, this comes from its [`InputSpec`].
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    /// The shape of one input, with its batch axis. No axis is empty.
    pub shape: &'a [usize],
    /// Decides between NCHW and NHWC where a picture's sizes allow both.
    pub channel_axis: usize,
    /// How pixels become values. Without it, pictures are refused.
    pub picture: Option<&'a Picture>,
    /// The names by which a table's columns are put in order, or none.
    pub columns: &'a [String],
    /// The model's inputs, if it has several.
    pub parts: &'a [InputPart],
}

impl<'a> Target<'a> {
    /// The preprocessing and the frame, if pictures are taken.
    pub fn preprocessing(&self) -> Result<(&'a Picture, Frame), Error> {
        let picture = self.picture.ok_or(Error::NoPreprocessing)?;
        let frame = picture.validate(Frame::of(self.shape, self.channel_axis))?;
        Ok((picture, frame))
    }

    /// One input of this shape that takes plain numbers.
    pub fn numbers(shape: &'a [usize]) -> Self {
        Self {
            shape,
            channel_axis: 1,
            picture: None,
            columns: &[],
            parts: &[],
        }
    }

    fn value_count(&self) -> usize {
        self.shape.iter().product()
    }
}

impl<'a> From<&'a InputSpec> for Target<'a> {
    fn from(spec: &'a InputSpec) -> Self {
        Self {
            shape: &spec.shape,
            channel_axis: spec.channel_axis,
            picture: spec.picture.as_ref(),
            columns: &spec.columns,
            parts: &spec.parts,
        }
    }
}

/// Reads a file of any enabled format as inputs of `target`.
///
/// An array may have the model's shape with or without the batch axis, or be flat, or be a stack
/// of any of those.
pub fn read(bytes: &[u8], target: Target<'_>) -> Result<Batch, Error> {
    Data::file(Cursor::new(bytes))?.read(target)
}
