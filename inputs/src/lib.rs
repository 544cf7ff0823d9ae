//! People's files as a model's inputs, for calibration and encryption alike.
//!
//! [`read`] tells a file's format from its bytes and matches its contents to a [`Target`].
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
mod collection;
#[cfg(feature = "text")]
mod columns;
mod crop;
#[cfg(feature = "pictures")]
mod decode;
mod error;
#[cfg(feature = "arrays")]
mod npy;
#[cfg(feature = "text")]
mod text;

use blindsight_shared::{Frame, InputSpec, Origin, Picture};

pub use collection::{is_clutter, read_collection};
pub use crop::Crop;
#[cfg(feature = "pictures")]
pub use decode::decode_upright;
pub use error::Error;
#[cfg(feature = "arrays")]
pub use npy::write_npy;
#[cfg(feature = "text")]
pub use text::read_labels;

use array::Array;

/// The longest file that is read, and the most that an archive may unpack to.
pub const MAX_BYTES: u64 = 2 << 30;
/// The most values in a batch.
pub const MAX_VALUES: usize = 1 << 29;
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
}

impl<'a> Target<'a> {
    /// The preprocessing and the frame, if pictures are taken.
    pub fn preprocessing(&self) -> Result<(&'a Picture, Frame), Error> {
        let picture = self.picture.ok_or(Error::NoPreprocessing)?;
        let frame = picture.validate(Frame::of(self.shape, self.channel_axis))?;
        Ok((picture, frame))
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
        }
    }
}

/// One or more inputs of a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    /// The inputs one after another, each in row-major order.
    pub values: Vec<f32>,
    /// How many inputs there are: at least 1.
    pub count: usize,
    /// Whether they were all made from pictures.
    pub origin: Origin,
    /// The name of each value of an input, if they came from a table with a header.
    pub columns: Vec<String>,
}

/// Reads a file of any enabled format as inputs of `target`.
///
/// An array may have the model's shape with or without the batch axis, or be flat, or be a stack
/// of any of those. An archive is read as by [`read_collection`].
pub fn read(bytes: &[u8], target: Target<'_>) -> Result<Batch, Error> {
    #[cfg(feature = "archives")]
    if archive::is_archive(bytes) {
        return archive::read(bytes, target);
    }
    read_array(bytes, target)?.into_batch(target)
}

/// Reads a file that is no archive.
#[cfg_attr(not(feature = "pictures"), expect(unused_variables))]
fn read_array(bytes: &[u8], target: Target<'_>) -> Result<Array, Error> {
    match bytes {
        [] => Err(Error::Empty),
        #[cfg(feature = "arrays")]
        _ if npy::is_npy(bytes) => npy::read(bytes),
        #[cfg(feature = "pictures")]
        _ if decode::format_of(bytes).is_some() => Ok(Array {
            shape: target.shape.to_vec(),
            values: Crop::decode(bytes, target)?.values,
            origin: Origin::Picture,
            columns: Vec::new(),
        }),
        #[cfg(feature = "text")]
        _ => text::read_table(bytes, target.columns),
        #[cfg(not(feature = "text"))]
        _ => Err(Error::UnknownFormat),
    }
}
