//! Why a file is refused.

use super::{Kind, VERSION};
use crate::{Fingerprint, ModelId};

/// Why a file is refused. Each message reads well after the file's name and a colon.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes could not be read.
    #[error(transparent)]
    Io(#[from] std::io::Error),

    /// The file does not start with the magic.
    #[error("this is not {expected}, nor any other Blindsight key or ciphertext; {}", source_of(*expected))]
    Foreign {
        /// What belongs here.
        expected: Kind,
    },

    /// The file is one of ours, encoded as base64.
    #[error("this is base64 text where raw bytes belong; decode it first")]
    Base64,

    /// The file is in a format that this version does not know.
    #[error(
        "the file has format version {version}, and this program reads up to {VERSION}; \
         update Blindsight"
    )]
    NewerFormat {
        /// The file's version.
        version: u16,
    },

    /// The file ends early.
    #[error("the file is truncated; copy it again, in full")]
    Truncated,

    /// A checksum does not hold.
    #[error("the file was altered or damaged, as its checksum does not match; copy it again")]
    Altered,

    /// The file goes on after its last envelope.
    #[error("the file was altered: extra bytes follow its end; copy it again")]
    TrailingBytes,

    /// An intact envelope stands where another belongs.
    #[error(
        "the file was altered: part {index} is missing or comes from another file; copy it again"
    )]
    OutOfSequence {
        /// The place of the envelope that was due.
        index: u32,
    },

    /// The secret key was about to go where the public one belongs.
    #[error(
        "this is the secret key, which must stay with its owner; \
         give the evaluation key instead, whose name ends in .pub"
    )]
    SecretForEvaluationKey,

    /// The file is of another kind.
    #[error("this is {found}, where {expected} belongs; {}", source_of(*expected))]
    OtherKind {
        /// What the file is.
        found: Kind,
        /// What belongs here.
        expected: Kind,
    },

    /// The file was made under another profile.
    #[error(
        "this was made under {} ({found}, not {expected}); \
         make a key from this model's key parameters",
        other_profile(found, expected)
    )]
    OtherProfile {
        /// The file's profile.
        found: String,
        /// The profile in use.
        expected: String,
    },

    /// The file was made with another secret key.
    #[error(
        "this was made with another key (fingerprint {found:.8}, not {expected:.8}); \
         use the key that it was encrypted with"
    )]
    OtherKey {
        /// The file's key.
        found: Fingerprint,
        /// The key in use.
        expected: Fingerprint,
    },

    /// The file was made for another model.
    #[error(
        "this was made for another model (id {found:.8}, not {expected:.8}); \
         encrypt and decrypt with the key parameters of the model that runs it"
    )]
    OtherModel {
        /// The file's model.
        found: ModelId,
        /// The model in use.
        expected: ModelId,
    },
}

impl Error {
    pub(super) fn other_kind(found: Kind, expected: Kind) -> Self {
        match (found, expected) {
            (Kind::SecretKey, Kind::EvaluationKey) => Self::SecretForEvaluationKey,
            _ => Self::OtherKind { found, expected },
        }
    }
}

fn source_of(kind: Kind) -> &'static str {
    match kind {
        Kind::SecretKey => "give the file from `keygen` whose name does not end in .pub",
        Kind::EvaluationKey | Kind::Appendix => {
            "give the file from `keygen` whose name ends in .pub"
        }
        Kind::Input => "give a file that `encrypt` wrote",
        Kind::Output => "give a file that `inference` wrote",
    }
}

/// A profile's name starts with that of its scheme.
fn other_profile(found: &str, expected: &str) -> String {
    let scheme = |profile: &str| Some(profile.split_once('-')?.0.to_uppercase());
    match scheme(found).zip(scheme(expected)) {
        Some((found, expected)) if found != expected => {
            format!("{found}, where {expected} is needed")
        }
        _ => "another profile".to_owned(),
    }
}
