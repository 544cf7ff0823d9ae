//! A model's input: its calibrated range, and where its values go in the ciphertexts.

use serde::{Deserialize, Serialize};

use super::{Frame, MAX_VALUES, ParamsError, Picture, check_parts, check_shape, places, require};

/// The usual limit on a slot's magnitude. The calibrated range maps to `-1..=1`.
pub const INPUT_REACH: f64 = 4.0;

/// An input is on a smaller scale if its peak is this many times below every calibration input's.
const SMALLER_SCALE: f64 = 8.0;
/// A small peak tells nothing where calibration inputs peak this many times below their range.
const PEAK_SPREAD: f64 = 32.0;

/// What a model takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputSpec {
    /// The ONNX shape, with a dynamic batch axis fixed to 1; `[1, total]` if there are parts.
    pub shape: Vec<usize>,
    /// The axis along which the calibrated range varies.
    pub channel_axis: usize,
    /// The calibrated `[lower, upper]` for each index of the channel axis.
    /// A slot holds `(x - middle) / half_width`.
    pub ranges: Vec<[f64; 2]>,
    /// The largest magnitude that a slot may hold: [`INPUT_REACH`], unless the plan needs less.
    pub reach: f64,
    /// The smallest, over the calibration inputs, of an input's largest magnitude.
    pub least_peak: f64,
    /// Element `(i0, i1, ..)` goes to slot `sum(i * stride)`. Other slots hold 0.
    pub strides: Vec<usize>,
    /// A power of two that one ciphertext holds, or the slots of several whole ciphertexts.
    pub slots: usize,
    /// How pixels become values, if the model's owner stated it.
    pub picture: Option<Picture>,
    /// The name of each value, if the calibration data were a table with a header.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    /// The model's input tensors, if it has several. Their values are laid end to end.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<InputPart>,
}

/// One of a model's several input tensors.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputPart {
    /// Its name in the model.
    pub name: String,
    /// Its ONNX shape, with a dynamic batch axis fixed to 1.
    pub shape: Vec<usize>,
}

/// Where the values of an input come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The user's own numbers, which may be on the wrong scale.
    Numbers,
    /// A picture under the stated preprocessing. Its scale is right, however dark or flat it is.
    Picture,
    /// The output of a split model's front, whose input was checked.
    Front,
}

/// Why an input is not fit to be encrypted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    /// One of several inputs is at fault.
    #[error("input {index}, counting from 0: {error}")]
    InBatch {
        /// Its place in the batch.
        index: usize,
        /// What is wrong with it.
        error: Box<InputError>,
    },

    /// A value of a named tensor or column is at fault.
    #[error("in {name:?}: {error}")]
    Named {
        /// The name.
        name: String,
        /// What is wrong there.
        error: Box<InputError>,
    },

    /// The number of values is not the model's.
    #[error("the input has {found} values, but the model takes {expected}")]
    Length {
        /// How many were given.
        found: usize,
        /// How many the model takes.
        expected: usize,
    },

    /// A value is NaN or infinite.
    #[error("the value at {position:?} is {value}; replace it with a finite number")]
    NotFinite {
        /// The value's index along each axis.
        position: Vec<usize>,
        /// The value.
        value: f32,
    },

    /// A value is beyond [`InputSpec::reach`].
    #[error(
        "the value {value} at {position:?} is too far outside the calibrated range, {lower} to \
         {upper}; scale the input as the calibration data were scaled"
    )]
    OutOfRange {
        /// The value's index along each axis.
        position: Vec<usize>,
        /// The value.
        value: f32,
        /// The calibrated lower bound there.
        lower: f32,
        /// The calibrated upper bound there.
        upper: f32,
    },

    /// All values are far smaller than those of any calibration input.
    #[error(
        "the input is on a smaller scale than the calibration data: it peaks at {peak}, and \
         every calibration input reaches {least_peak}; scale it as they were scaled"
    )]
    SmallerScale {
        /// The input's largest magnitude.
        peak: f32,
        /// [`InputSpec::least_peak`].
        least_peak: f32,
    },
}

impl InputSpec {
    /// The number of values in one input.
    pub fn value_count(&self) -> usize {
        self.shape.iter().product()
    }

    /// The slot of the `element`th value in row-major order.
    pub fn slot_of(&self, element: usize) -> usize {
        let strides = self.strides.iter().rev();
        let indices = indices_from_last(&self.shape, element);
        indices.zip(strides).map(|(i, stride)| i * stride).sum()
    }

    /// The index along the channel axis of the `element`th value in row-major order.
    pub fn channel_of(&self, element: usize) -> usize {
        let inner: usize = self.shape[self.channel_axis + 1..].iter().product();
        element / inner % self.shape[self.channel_axis]
    }

    /// What the slot of `element` holds when the input has `value` there.
    pub fn slot_value(&self, element: usize, value: f32) -> f64 {
        let [lower, upper] = self.ranges[self.channel_of(element)];
        (2.0 * f64::from(value) - (lower + upper)) / (upper - lower)
    }

    /// What the slot of each of one input's values holds, in the order of the values.
    pub fn scaled(&self, values: &[f32]) -> Vec<f64> {
        let scale = |(element, &value)| self.slot_value(element, value);
        values.iter().enumerate().map(scale).collect()
    }

    /// All slots of one input that has passed [`check`](Self::check).
    pub fn to_slots(&self, values: &[f32]) -> Vec<f64> {
        let mut slots = vec![0.0; self.slots];
        for (element, &value) in values.iter().enumerate() {
            slots[self.slot_of(element)] = self.slot_value(element, value);
        }
        slots
    }

    /// The input's size and layout as a picture, if its shape is a picture's.
    pub fn frame(&self) -> Option<Frame> {
        Frame::of(&self.shape, self.channel_axis)
    }

    /// Refuses one input that has NaN, is beyond its [`reach`](Self::reach) or is on a smaller scale.
    pub fn check(&self, values: &[f32]) -> Result<(), InputError> {
        self.check_from(Origin::Numbers, values)
    }

    /// Checks one input or several stacked, and counts them. A picture's scale is not doubted.
    pub fn check_batch(&self, origin: Origin, values: &[f32]) -> Result<usize, InputError> {
        if values.len() <= self.value_count() {
            return self.check_from(origin, values).map(|()| 1);
        }
        for (index, input) in values.chunks(self.value_count()).enumerate() {
            self.check_from(origin, input)
                .map_err(|error| InputError::InBatch {
                    index,
                    error: Box::new(error),
                })?;
        }
        Ok(values.len() / self.value_count())
    }

    fn check_from(&self, origin: Origin, values: &[f32]) -> Result<(), InputError> {
        if values.len() != self.value_count() {
            return Err(InputError::Length {
                found: values.len(),
                expected: self.value_count(),
            });
        }
        for (element, &value) in values.iter().enumerate() {
            self.check_value(element, value)?;
        }
        match origin {
            Origin::Numbers => self.check_scale(values),
            Origin::Picture | Origin::Front => Ok(()),
        }
    }

    fn check_value(&self, element: usize, value: f32) -> Result<(), InputError> {
        if self.slot_value(element, value).abs() <= self.reach {
            return Ok(());
        }
        let lengths = self.parts.iter().map(|part| part.shape.iter().product());
        let mut parts = self.parts.iter().zip(places(lengths));
        let (name, shape, offset) = match parts.find(|(_, place)| place.contains(&element)) {
            Some((part, place)) => (Some(&part.name), &part.shape, element - place.start),
            None => (self.columns.get(element), &self.shape, element),
        };
        let mut position: Vec<usize> = indices_from_last(shape, offset).collect();
        position.reverse();
        let [lower, upper] = self.ranges[self.channel_of(element)].map(|bound| bound as f32);
        let error = if value.is_finite() {
            InputError::OutOfRange {
                position,
                value,
                lower,
                upper,
            }
        } else {
            InputError::NotFinite { position, value }
        };
        Err(match name.cloned() {
            Some(name) => InputError::Named {
                name,
                error: Box::new(error),
            },
            None => error,
        })
    }

    fn check_scale(&self, values: &[f32]) -> Result<(), InputError> {
        let peak = values.iter().fold(0.0, |peak, x| x.abs().max(peak));
        let bounds = self.ranges.as_flattened().iter();
        let largest_bound = bounds.fold(0.0, |largest, x| x.abs().max(largest));
        // Zero, and a subnormal is as good as zero, is the same on every scale.
        if peak.is_normal()
            && f64::from(peak) * SMALLER_SCALE < self.least_peak
            && self.least_peak * PEAK_SPREAD >= largest_bound
        {
            return Err(InputError::SmallerScale {
                peak,
                least_peak: self.least_peak as f32,
            });
        }
        Ok(())
    }

    pub(super) fn validate(&self) -> Result<(), ParamsError> {
        check_shape("input", &self.shape)?;
        let parts = self.parts.iter().map(|part| (&*part.name, &*part.shape));
        check_parts("input", &self.shape, parts)?;
        require(
            self.shape.get(self.channel_axis) == Some(&self.ranges.len()),
            "the input needs one range for each index of its channel axis",
        )?;
        let is_range = |&[lower, upper]: &[f64; 2]| lower < upper && (upper - lower).is_finite();
        require(
            self.ranges.iter().all(is_range),
            "each input range must be finite, with its lower bound below its upper",
        )?;
        require(
            (1.0..=INPUT_REACH).contains(&self.reach),
            format_args!("the input's reach must be from 1 to {INPUT_REACH}"),
        )?;
        require(
            (0.0..f64::INFINITY).contains(&self.least_peak),
            "the least peak must be finite and not negative",
        )?;
        require(
            self.slots <= MAX_VALUES && self.has_a_slot_for_each_value(),
            format_args!("the strides must give each value its own slot, of at most {MAX_VALUES}"),
        )?;
        require(
            self.columns.is_empty() || self.columns.len() == self.value_count(),
            "the input needs one column name for each value, or none",
        )?;
        match &self.picture {
            Some(picture) => picture.validate(self.frame()).map(drop),
            None => Ok(()),
        }
    }

    fn has_a_slot_for_each_value(&self) -> bool {
        let axes = self.shape.iter().zip(&self.strides);
        let last_slot = axes.fold(0, |slot: usize, (size, &stride)| {
            slot.saturating_add((size - 1).saturating_mul(stride))
        });
        if self.strides.len() != self.shape.len() || last_slot >= self.slots {
            return false;
        }
        let mut taken = vec![false; self.slots];
        (0..self.value_count()).all(|at| !std::mem::replace(&mut taken[self.slot_of(at)], true))
    }
}

fn indices_from_last(shape: &[usize], mut element: usize) -> impl Iterator<Item = usize> {
    shape.iter().rev().map(move |size| {
        let index = element % size;
        element /= size;
        index
    })
}
