//! Why the client refuses something.

use blindsight_shared::{InputError, ParamsError, envelope};

/// Why a key, an input or a result is refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file is damaged, or is not the one that belongs here.
    #[error(transparent)]
    File(#[from] envelope::Error),

    /// The key parameters are not valid.
    #[error(transparent)]
    Params(#[from] ParamsError),

    /// An input is not fit to be encrypted.
    #[error(transparent)]
    Input(#[from] InputError),

    /// The profile is unknown, a ciphertext is malformed, or the system has no randomness.
    #[error(transparent)]
    Scheme(#[from] blindsight_ckks::Error),

    /// The same under TFHE, or this build lacks it.
    #[error(transparent)]
    Tfhe(#[from] blindsight_tfhe::Error),

    /// The input's slots do not suit the profile.
    #[error(
        "invalid key parameters: the input has {slots} slots, which is neither a power of two \
         up to {capacity} nor a multiple of that"
    )]
    Slots {
        /// The slots of one input.
        slots: usize,
        /// The slots of one ciphertext.
        capacity: usize,
    },

    /// An evaluation key was given to encrypt with, and nothing says for which model.
    #[error("this evaluation key does not carry key parameters; give the model's beside it")]
    NoKeyParams,

    /// An intact encrypted input does not have the size of the model's input.
    #[error("the input does not have the size that the key parameters state; encrypt it again")]
    InputLength,

    /// An intact result does not have the size of the model's output.
    #[error(
        "the result does not have the size that the key parameters state; \
         get both again from the model's owner"
    )]
    ResultLength,
}
