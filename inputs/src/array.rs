//! Matches the shape of an array to a model's.

use blindsight_shared::{Frame, Origin};

use crate::{Batch, Error, Target};

/// The contents of one file, in row-major order.
pub(crate) struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
    pub origin: Origin,
    /// The names of the last axis, if it has any.
    pub columns: Vec<String>,
}

impl Array {
    /// Whether the first axis counts several inputs of the target's size, whatever their layout.
    pub fn is_stack(&self, target: Target<'_>) -> bool {
        matches!(*self.shape, [count @ (2..), ..]
            if count.checked_mul(target.value_count()) == Some(self.values.len()))
    }

    pub fn into_batch(self, target: Target<'_>) -> Result<Batch, Error> {
        if self.values.is_empty() {
            return Err(Error::Empty);
        }
        let count = count_of(&self.shape, target.shape)
            .or_else(|| count_of(&self.shape, &[target.value_count()]))
            .ok_or_else(|| mismatch(self.shape, target))?;
        Ok(Batch {
            values: self.values,
            count,
            origin: self.origin,
            columns: Some(self.columns)
                .filter(|names| names.len() == target.value_count())
                .unwrap_or_default(),
        })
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
        _ => Error::Shape { found, expected },
    }
}
