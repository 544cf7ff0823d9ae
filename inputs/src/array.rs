//! The numbers in one file, and how their shape matches a model's.

use std::io::{Cursor, Read};

use blindsight_shared::{Frame, Origin};

use crate::{Error, MAX_BYTES, Target, data};

/// Appends so many further values to a buffer.
pub(crate) type Append<'a> = Box<dyn FnMut(&mut Vec<f32>, usize) -> Result<(), Error> + 'a>;

/// The contents of one file, in row-major order.
pub(crate) struct Array<'a> {
    pub shape: Vec<usize>,
    pub origin: Origin,
    /// The name of each value of an input, if they have any.
    pub columns: Vec<String>,
    /// Must not be asked for more values than the shape has.
    pub append: Append<'a>,
}

impl<'a> Array<'a> {
    /// Starts to read a file that is no archive, and is `length` bytes long.
    #[cfg_attr(
        not(any(feature = "pictures", feature = "text")),
        expect(unused_variables)
    )]
    pub fn open(mut file: impl Read + 'a, length: u64, target: Target<'_>) -> Result<Self, Error> {
        let signature = data::signature(&mut file)?;
        #[cfg(feature = "arrays")]
        if crate::npy::is_npy(&signature) {
            return crate::npy::open(Cursor::new(signature).chain(file));
        }
        if length > MAX_BYTES {
            return Err(Error::TooManyBytes);
        }
        let mut bytes = Vec::new();
        let mut whole = Cursor::new(signature).chain(file).take(MAX_BYTES);
        whole.read_to_end(&mut bytes).map_err(Error::Io)?;
        match &bytes[..] {
            [] => Err(Error::Empty),
            #[cfg(feature = "pictures")]
            _ if crate::decode::format_of(&bytes).is_some() => Ok(Self {
                origin: Origin::Picture,
                ..Self::held(
                    target.shape.to_vec(),
                    crate::Crop::decode(&bytes, target)?.values,
                )
            }),
            #[cfg(feature = "text")]
            _ => crate::text::read_table(&bytes, target),
            #[cfg(not(feature = "text"))]
            _ => Err(Error::UnknownFormat),
        }
    }

    /// Numbers that are in memory already.
    #[cfg(any(feature = "arrays", feature = "pictures", feature = "text"))]
    pub fn held(shape: Vec<usize>, values: Vec<f32>) -> Self {
        let mut values = values.into_iter();
        Self {
            shape,
            origin: Origin::Numbers,
            columns: Vec::new(),
            append: Box::new(move |buffer, count| {
                buffer.extend(values.by_ref().take(count));
                Ok(())
            }),
        }
    }

    /// The number of values, if that is below `usize::MAX`.
    pub fn len(&self) -> usize {
        (self.shape.iter()).fold(1, |len, &axis| len.saturating_mul(axis))
    }

    /// Whether the first axis counts several inputs of the target's size, whatever their layout.
    pub fn is_stack(&self, target: Target<'_>) -> bool {
        matches!(*self.shape, [count @ (2..), ..]
            if count.checked_mul(target.value_count()) == Some(self.len()))
    }

    /// How many inputs of `target` this is.
    pub fn count(&self, target: Target<'_>) -> Result<usize, Error> {
        if self.len() == 0 {
            return Err(Error::Empty);
        }
        count_of(&self.shape, target.shape)
            .or_else(|| count_of(&self.shape, &[target.value_count()]))
            .ok_or_else(|| mismatch(self.shape.clone(), target))
    }
}

/// How many tensors of shape `one` an array of shape `found` is: a single one, or a stack.
fn count_of(found: &[usize], one: &[usize]) -> Option<usize> {
    let (found, one) = (trim(found), trim(one));
    match found {
        _ if found == one => Some(1),
        [count, rest @ ..] if trim(rest) == one => Some(*count),
        _ => None,
    }
}

/// Drops leading and trailing axes of size 1: a batch axis, or the channel of a grey picture.
///
/// Those in between stay, or three grey pictures, `[3, 1, h, w]`, would pass for one in colour.
fn trim(mut shape: &[usize]) -> &[usize] {
    while let [1, rest @ ..] | [rest @ .., 1] = shape {
        shape = rest;
    }
    shape
}

fn mismatch(found: Vec<usize>, target: Target<'_>) -> Error {
    let expected = target.shape.to_vec();
    let is = |shape: [usize; 3]| count_of(&found, &shape).is_some();
    match Frame::of(target.shape, target.channel_axis) {
        Some(f) if is([f.height, f.width, f.channels]) => Error::ChannelsLast { found, expected },
        Some(f) if is([f.channels, f.height, f.width]) => Error::ChannelsFirst { found, expected },
        _ if !target.parts.is_empty() => Error::SeveralInputs {
            found,
            parts: target.parts.to_vec(),
        },
        _ => Error::Shape { found, expected },
    }
}
