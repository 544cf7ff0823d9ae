//! Why a file cannot be a model's input.

use blindsight_shared::{InputPart, ParamsError};

use crate::{MAX_BYTES, MAX_PIXELS, MAX_UNPACKING_RATIO, MAX_VALUES};

/// Why the consumer of a stream of inputs stopped it.
pub type ConsumerError = Box<dyn std::error::Error + Send + Sync>;

/// Why a file cannot be a model's input. Each message reads well after the file's name and a colon.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read.
    #[error(transparent)]
    Io(std::io::Error),

    /// The consumer of a stream failed.
    #[error(transparent)]
    Consumer(ConsumerError),

    /// A member of a collection is at fault.
    #[error("in {name:?}: {error}")]
    Member {
        /// The member's name.
        name: String,
        /// What is wrong with it.
        error: Box<Error>,
    },

    /// There is nothing to read.
    #[error("this holds no data")]
    Empty,

    /// The file is of no format that is read.
    #[error(
        "this kind of file cannot be read; give a NumPy array (npy, npz), \
         a picture (PNG, JPEG, WebP), a table (CSV) or a zip of those"
    )]
    UnknownFormat,

    /// A picture was asked for, and the file is none.
    #[error("this is not a PNG, JPEG or WebP picture; save it as one of those")]
    NotAPicture,

    /// The file starts as a known format but breaks its rules.
    #[error("this {format} is damaged ({cause}); save or copy it again")]
    Damaged {
        /// What the file claims to be.
        format: &'static str,
        /// What the decoder found.
        cause: String,
    },

    /// An array holds something other than real numbers.
    #[error("the array holds {0}; save plain real numbers, as with `astype(numpy.float32)`")]
    NotNumeric(String),

    /// The shape is not the model's.
    #[error(
        "the data have shape {found:?}, but the model takes {expected:?}; \
         give one input of that shape, or several stacked on the first axis"
    )]
    Shape {
        /// The array's shape.
        found: Vec<usize>,
        /// The model's.
        expected: Vec<usize>,
    },

    /// One array was given to a model that has several inputs.
    #[error(
        "the data have shape {found:?}, but the model takes several inputs: {}; \
         give an npz file or a folder with an array of each name",
        parts.iter().map(|part| format!("{:?} {:?}", part.name, part.shape)).collect::<Vec<_>>().join(", ")
    )]
    SeveralInputs {
        /// The array's shape.
        found: Vec<usize>,
        /// The model's inputs.
        parts: Vec<InputPart>,
    },

    /// Some of a model's several inputs have files, but not this one.
    #[error("there is nothing for the model's input {name:?}; add an array of that name")]
    MissingPart {
        /// The input's name.
        name: String,
    },

    /// Two of a model's several inputs are given different numbers of times.
    #[error(
        "there are {} of the input {:?} but {} of {:?}; give as many of each",
        counts[0].1, counts[0].0, counts[1].1, counts[1].0
    )]
    UnevenParts {
        /// The name and the count of each.
        counts: [(String, usize); 2],
    },

    /// NHWC was given for NCHW.
    #[error(
        "the data have shape {found:?}, with channels last (NHWC), but the model takes \
         {expected:?}, with channels first (NCHW); convert with `numpy.moveaxis(x, -1, -3)`"
    )]
    ChannelsLast {
        /// The array's shape.
        found: Vec<usize>,
        /// The model's.
        expected: Vec<usize>,
    },

    /// NCHW was given for NHWC.
    #[error(
        "the data have shape {found:?}, with channels first (NCHW), but the model takes \
         {expected:?}, with channels last (NHWC); convert with `numpy.moveaxis(x, -3, -1)`"
    )]
    ChannelsFirst {
        /// The array's shape.
        found: Vec<usize>,
        /// The model's.
        expected: Vec<usize>,
    },

    /// A collection holds a stack of inputs among other things.
    #[error(
        "this holds several arrays, and it is not clear which are the inputs: {}; \
         save the stack that you mean in a file of its own",
        members.join(", ")
    )]
    Ambiguous {
        /// The first few members, each with its shape.
        members: Vec<String>,
    },

    /// A cell of a table is not a finite number.
    #[error("line {line}, column {column} holds {text:?}; write a plain number there, like 1234.5")]
    Cell {
        /// The line, from 1.
        line: u64,
        /// The column, from 1.
        column: usize,
        /// The start of the cell.
        text: String,
    },

    /// The rows of a table differ in length.
    #[error(
        "line {line} has {found} values, but the table has {expected} columns; \
         give every row the same columns"
    )]
    RaggedRow {
        /// The line, from 1.
        line: u64,
        /// How many values it has.
        found: usize,
        /// How many the header or the first row has.
        expected: usize,
    },

    /// The first row of a table may or may not be its header.
    #[error(
        "line {line} counts 0, 1, 2 and so on, which may be a header or data; \
         delete it if it is a header, or else write its first value as 0.0"
    )]
    NumberedHeader {
        /// The line, from 1.
        line: u64,
    },

    /// A table's header lacks one of the model's columns.
    #[error(
        "the table has no column named {name:?}; name the columns as in the calibration data, \
         or delete the header to take them by position"
    )]
    MissingColumn {
        /// The first name that is missing.
        name: String,
    },

    /// A table's header has one of the model's columns twice.
    #[error("the table has several columns named {name:?}; rename or delete all but one")]
    RepeatedColumn {
        /// The name.
        name: String,
    },

    /// A picture was given to a model that does not say how to preprocess one.
    #[error(
        "this is a picture, but the key parameters do not say how the model wants its pixels; \
         give an array, or state the preprocessing with `keyparams --scale`, `--mean` and `--std`"
    )]
    NoPreprocessing,

    /// The preprocessing does not suit the model's input.
    #[error(transparent)]
    Preprocessing(#[from] ParamsError),

    /// Raw pixels do not fill the stated size.
    #[error("{bytes} bytes are not the RGBA pixels of a {width}×{height} picture")]
    PixelCount {
        /// The stated width.
        width: u32,
        /// The stated height.
        height: u32,
        /// The number of bytes given.
        bytes: usize,
    },

    /// A picture exceeds [`MAX_PIXELS`].
    #[error(
        "the picture is {width}×{height}, over the limit of {} megapixels; scale it down",
        MAX_PIXELS / 1_000_000
    )]
    TooManyPixels {
        /// Its width.
        width: u32,
        /// Its height.
        height: u32,
    },

    /// The data exceed [`MAX_VALUES`].
    #[error("this holds more than the limit of {MAX_VALUES} values; give fewer inputs at a time")]
    TooManyValues,

    /// A large archive unpacks to more than [`MAX_UNPACKING_RATIO`] times its size.
    #[error(
        "this archive of {packed} bytes unpacks to {unpacked}, over the limit of \
         {MAX_UNPACKING_RATIO} times its size; if you trust it, unpack it and give the folder"
    )]
    Unpacking {
        /// The archive's length.
        packed: u64,
        /// The lengths that its members declare, together.
        unpacked: u64,
    },

    /// A file that must be read whole exceeds [`MAX_BYTES`].
    #[error(
        "this holds more than the limit of {} GiB; give fewer inputs at a time",
        MAX_BYTES >> 30
    )]
    TooManyBytes,
}

impl Error {
    /// Names the file at fault, if it is a member and has a name.
    pub(crate) fn in_member(self, name: &str) -> Self {
        if name.is_empty() || matches!(self, Self::Consumer(_)) {
            return self;
        }
        Self::Member {
            name: name.to_owned(),
            error: Box::new(self),
        }
    }

    /// Whether a file is sound, but not of the model's shape.
    pub(crate) fn is_misfit(&self) -> bool {
        matches!(
            self,
            Self::Shape { .. } | Self::ChannelsFirst { .. } | Self::ChannelsLast { .. }
        )
    }

    #[cfg(any(feature = "arrays", feature = "pictures", feature = "text"))]
    pub(crate) fn damaged(format: &'static str, cause: impl ToString) -> Self {
        Self::Damaged {
            format,
            cause: cause.to_string().trim().to_owned(),
        }
    }
}
