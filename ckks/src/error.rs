//! What can go wrong.

/// A refused input, or an operation that the ciphertext or the keys do not allow.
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
    /// A vector that does not divide the slots.
    #[error("a vector of {length} values does not fit: pad it to a power of two, at most {slots}")]
    Length {
        /// The vector's length.
        length: usize,
        /// The profile's slots.
        slots: usize,
    },
    /// A value that cannot be encoded.
    #[error("a value is not finite, or too large for the scale 2^{:.1} and its modulus; scale it down", .0.log2())]
    Value(f64),
    /// Too few primes are left.
    #[error(
        "the operation needs {needed} primes and the ciphertext has {found}; bootstrap it first"
    )]
    Exhausted {
        /// What the operation needs.
        needed: usize,
        /// What the ciphertext has.
        found: usize,
    },
    /// Two scales that must be equal are not.
    #[error("the scales 2^{:.6} and 2^{:.6} must be equal; match them with `multiply_constant`", .0.log2(), .1.log2())]
    Scale(f64, f64),
    /// Two lifted ciphertexts have different primes.
    #[error("ciphertexts of {0} and {1} primes cannot be added while lifted; lower them first")]
    Bases(usize, usize),
    /// The profile has no key for this operation at this level.
    #[error(
        "the profile has no key for this {operation} of a ciphertext of {primes} primes; restrict it to fewer, or take another profile"
    )]
    NoKey {
        /// What was asked for.
        operation: &'static str,
        /// What the ciphertext has.
        primes: usize,
    },
    /// The profile cannot bootstrap, or not so deep.
    #[error("the profile {profile} has no bootstrap for a series of degree {degree}")]
    NoBootstrap {
        /// The profile's name.
        profile: &'static str,
        /// The degree asked for.
        degree: usize,
    },
    /// Operands of different profiles.
    #[error("an operand belongs to the profile {found}, not {expected}")]
    OtherProfile {
        /// The evaluator's profile.
        expected: &'static str,
        /// The operand's.
        found: &'static str,
    },
}
