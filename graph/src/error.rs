use crate::{MAX_NONZEROS, MAX_STORED_WEIGHTS};

/// Why a matrix could not be built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Building or applying the matrix would take more than [`MAX_NONZEROS`] multiplications.
    #[error("a linear map takes more than {MAX_NONZEROS} multiplications; use a smaller model")]
    TooMuchWork,
    /// The matrix would store more than [`MAX_STORED_WEIGHTS`] weights.
    #[error("a linear map has more than {MAX_STORED_WEIGHTS} weights; use a smaller model")]
    TooManyWeights,
    /// A weight is NaN or does not fit a 32-bit float.
    #[error("a weight is NaN or infinite; check the model's constants")]
    NotFinite,
}
