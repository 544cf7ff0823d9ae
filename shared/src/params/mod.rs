//! Key parameters: all that a data owner knows of a model.

mod input;
mod output;
mod picture;
mod published;

use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use input::{INPUT_REACH, InputError, InputPart, InputSpec, Origin};
pub use output::{GUARD_ALARM, OutputSpec};
pub use picture::{Frame, Picture};
pub use published::{FaceSpec, FrontSpec, PublicFile, Published, WrongFile};

use crate::{ModelId, envelope::is_profile_name, versioned};

/// The most values or slots of one input or output.
const MAX_VALUES: usize = 1 << 24;
/// The most axes of one input or output.
const MAX_RANK: usize = 16;

/// What a data owner needs to make keys, encrypt an input and read a result, and no more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyParams {
    /// The version of this structure: [`KeyParams::FORMAT`].
    pub format: u32,
    /// The name of a cryptographic parameter set that is compiled into the client.
    pub profile: String,
    /// The calibrated model that these parameters describe.
    pub model_id: ModelId,
    /// What the model takes.
    pub input: InputSpec,
    /// What the model gives.
    pub output: OutputSpec,
    /// What the data owner runs in the clear before encrypting.
    #[serde(default, skip_serializing_if = "Published::is_empty")]
    pub published: Published,
}

/// Why key parameters are refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ParamsError {
    /// The text is not JSON of the right structure.
    #[error(
        "these are not Blindsight key parameters ({0}); give the JSON file that `keyparams` wrote"
    )]
    Malformed(serde_json::Error),

    /// The text is longer than [`KeyParams::MAX_JSON_BYTES`].
    #[error(
        "this is too large to be key parameters, which have at most {} MiB; \
         give the JSON file that `keyparams` wrote",
        KeyParams::MAX_JSON_BYTES >> 20
    )]
    TooLarge,

    /// The parameters are in a format that this version does not know.
    #[error(
        "the key parameters have format version {0}, and this program reads up to {newest}; \
         update Blindsight",
        newest = KeyParams::FORMAT
    )]
    NewerFormat(u32),

    /// A field breaks its rule.
    #[error("invalid key parameters: {0}")]
    Invalid(String),
}

impl KeyParams {
    /// The format version that is written, and the newest that is read.
    pub const FORMAT: u32 = 1;
    /// The longest JSON text that is read.
    pub const MAX_JSON_BYTES: usize = 16 << 20;

    /// Parses and validates key parameters from outside.
    pub fn from_json(json: &[u8]) -> Result<Self, ParamsError> {
        if json.len() > Self::MAX_JSON_BYTES {
            return Err(ParamsError::TooLarge);
        }
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let params: Self =
            versioned::from_json(json, Self::FORMAT).map_err(|error| match error {
                versioned::Error::Malformed(error) => ParamsError::Malformed(error),
                versioned::Error::Newer(format) => ParamsError::NewerFormat(format),
            })?;
        params.validate()?;
        Ok(params)
    }

    /// The text of a `keyparams.json` file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("numbers, strings and lists always serialise")
            + "\n"
    }

    /// Checks every rule that the other methods rely on, except those that need the profile.
    pub fn validate(&self) -> Result<(), ParamsError> {
        check_format(self.format)?;
        require(
            is_profile_name(&self.profile),
            "the profile's name must be 1 to 32 visible ASCII characters",
        )?;
        self.input.validate()?;
        self.published.validate(self.given_input())?;
        self.output.validate()
    }
}

fn check_format(format: u32) -> Result<(), ParamsError> {
    if format > KeyParams::FORMAT {
        return Err(ParamsError::NewerFormat(format));
    }
    require(format > 0, "format versions start at 1")
}

fn check_shape(name: &str, shape: &[usize]) -> Result<(), ParamsError> {
    let values = shape.iter().fold(1, |n: usize, &d| n.saturating_mul(d));
    require(
        shape.len() <= MAX_RANK && (1..=MAX_VALUES).contains(&values),
        format_args!("the {name} must have 1 to {MAX_VALUES} values on at most {MAX_RANK} axes"),
    )
}

/// Checks that tensors of these names and shapes, if there are any, add up to the `whole`.
fn check_parts<'a>(
    side: &str,
    whole: &[usize],
    parts: impl ExactSizeIterator<Item = (&'a str, &'a [usize])>,
) -> Result<(), ParamsError> {
    if parts.len() == 0 {
        return Ok(());
    }
    let (mut names, mut total) = (HashSet::new(), 0_usize);
    for (name, shape) in parts {
        check_shape(side, shape)?;
        require(
            !name.is_empty() && is_printable(name) && names.insert(name),
            format_args!("each {side} needs a name of its own, without control characters"),
        )?;
        total = total.saturating_add(shape.iter().product());
    }
    require(
        names.len() > 1 && whole == [1, total],
        format_args!("an {side} with parts must have several, and the shape [1, all their values]"),
    )
}

/// Names come from a server and end up on a terminal.
fn is_printable(name: &str) -> bool {
    !name.contains(char::is_control)
}

/// The places of runs of these lengths, laid end to end.
fn places(lengths: impl Iterator<Item = usize>) -> impl Iterator<Item = Range<usize>> {
    lengths.scan(0, |end, length| {
        *end += length;
        Some(*end - length..*end)
    })
}

fn require(holds: bool, rule: impl ToString) -> Result<(), ParamsError> {
    if holds {
        Ok(())
    } else {
        Err(ParamsError::Invalid(rule.to_string()))
    }
}
