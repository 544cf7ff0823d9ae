//! What can go wrong.

/// A refused input.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No profile has this name.
    #[error("the profile {0:?} is unknown to this version of Blindsight; upgrade it")]
    UnknownProfile(String),
    /// Bytes that are not what they should be.
    #[error("the {0} is damaged or was made for another profile; make it again")]
    Malformed(&'static str),
    /// The operating system gave no randomness.
    #[error("the system's random generator failed: {0}")]
    Randomness(String),
    /// The program was built without the feature that encrypts.
    #[error("this model runs under TFHE, which this build lacks; build with the feature `tfhe`")]
    NotBuilt,
}
