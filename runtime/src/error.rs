//! Why an inference gives no result.

/// A refused input, or a run that was stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The progress callback asked to stop.
    #[error("the inference was cancelled")]
    Cancelled,
    /// An input item of the wrong size.
    #[error(
        "the encrypted input has {found} bytes where this model takes {expected}; encrypt it with this model's key parameters"
    )]
    InputLength {
        /// Its length.
        found: usize,
        /// The length of this model's inputs.
        expected: usize,
    },
    /// TFHE refused a profile, a ciphertext or a key.
    #[error(transparent)]
    Tfhe(#[from] blindsight_tfhe::Error),
    /// CKKS refused a ciphertext, a key or a weight.
    #[error(transparent)]
    Scheme(#[from] blindsight_ckks::Error),
}
