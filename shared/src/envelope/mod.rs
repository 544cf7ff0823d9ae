//! The one container for keys and ciphertexts.
//!
//! A file is a run of [`Header::count`] envelopes: the parts of an evaluation key, or the items of
//! a batch. Each has its own checksum, so a file of any size is written and read a piece at a time,
//! no piece is used unchecked, and a piece can travel alone.
//!
//! ```
//! use blindsight_shared::envelope::{Header, Kind, Reader};
//! use blindsight_shared::{Fingerprint, ModelId};
//!
//! let header = Header {
//!     kind: Kind::Input,
//!     profile: "example".into(),
//!     key: Fingerprint([1; 16]),
//!     model: ModelId([2; 16]),
//!     count: 2,
//! };
//! let file = [header.seal(0, b"first"), header.seal(1, b"second")].concat();
//!
//! let reader = Reader::new(file.as_slice(), Kind::Input)?;
//! reader.header().expect_model(ModelId([2; 16]))?;
//! let items: Vec<Vec<u8>> = reader.collect::<Result<_, _>>()?;
//! assert_eq!(items[1], b"second");
//! # Ok::<(), blindsight_shared::envelope::Error>(())
//! ```
//!
//! Checksums catch accidents. They are not keyed, so they do not stop a forger.

mod error;
mod layout;
mod reader;

use std::fmt;

pub use error::Error;
pub(crate) use layout::is_profile_name;
pub use layout::{HEADER_BYTES, MAX_PAYLOAD_BYTES, OVERHEAD_BYTES, VERSION};
pub use reader::Reader;

use crate::{Fingerprint, KeyParams, ModelId};
use layout::{Preamble, verify};

/// The most bytes that follow the parts of an evaluation key.
pub const MAX_APPENDIX_BYTES: usize = OVERHEAD_BYTES + KeyParams::MAX_JSON_BYTES;

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The data owner's secret.
    SecretKey = 1,
    /// The public keys that a model is evaluated with.
    EvaluationKey = 2,
    /// Encrypted inputs.
    Input = 3,
    /// Encrypted results.
    Output = 4,
    /// The key parameters that may follow an evaluation key, so that it can encrypt.
    Appendix = 5,
}

impl Kind {
    /// The kind of the file that starts with `start`, of which [`HEADER_BYTES`] are enough.
    ///
    /// Nothing else is checked: a damaged secret key is still recognised as one.
    pub fn of(start: &[u8]) -> Option<Self> {
        layout::kind_of(start)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SecretKey => "a secret key",
            Self::EvaluationKey => "an evaluation key",
            Self::Input => "an encrypted input",
            Self::Output => "an encrypted result",
            Self::Appendix => "the end of an evaluation key",
        })
    }
}

/// What all the envelopes of one file have in common.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    /// What the payloads are.
    pub kind: Kind,
    /// The name of the cryptographic parameter set.
    pub profile: String,
    /// The secret key that the file belongs to.
    pub key: Fingerprint,
    /// The model that a ciphertext was made for. Keys serve any model, and hold the default.
    pub model: ModelId,
    /// How many envelopes the file has: key parts or batch items.
    pub count: u32,
}

impl Header {
    /// Wraps `payload` as envelope number `index` of the file.
    ///
    /// The result is allocated once, so wiping it leaves no copy of a secret payload behind.
    ///
    /// # Panics
    ///
    /// If `index` is not below the count, the payload exceeds [`MAX_PAYLOAD_BYTES`], or the
    /// profile's name is not 1 to 32 visible ASCII characters.
    pub fn seal(&self, index: u32, payload: &[u8]) -> Vec<u8> {
        layout::seal(self, index, payload)
    }

    /// The file of `results` that answers the input with this header, one for each of its items.
    pub fn seal_results(&self, results: &[Vec<u8>]) -> Vec<u8> {
        let header = Self {
            kind: Kind::Output,
            ..self.clone()
        };
        let envelopes = (0..)
            .zip(results)
            .map(|(index, result)| header.seal(index, result));
        envelopes.collect::<Vec<_>>().concat()
    }

    /// Wraps the key parameters that follow this evaluation key's parts.
    pub fn seal_appendix(&self, key_params: &[u8]) -> Vec<u8> {
        self.of_appendix().seal(0, key_params)
    }

    /// Checks all the bytes after this file's last envelope, and gives the key parameters if they
    /// are an evaluation key's appendix.
    fn open_appendix<'a>(&self, rest: &'a [u8]) -> Result<Option<&'a [u8]>, Error> {
        if rest.is_empty() {
            return Ok(None);
        }
        match (self.kind, Envelope::open(rest, Kind::Appendix)) {
            (Kind::EvaluationKey, Ok(appendix)) if appendix.header == self.of_appendix() => {
                Ok(Some(appendix.payload))
            }
            (Kind::EvaluationKey, Err(error @ (Error::Truncated | Error::Altered))) => Err(error),
            _ => Err(Error::TrailingBytes),
        }
    }

    fn of_appendix(&self) -> Self {
        Self {
            kind: Kind::Appendix,
            count: 1,
            ..self.clone()
        }
    }

    /// Refuses a file made under another profile.
    pub fn expect_profile(&self, expected: &str) -> Result<(), Error> {
        if self.profile == expected {
            return Ok(());
        }
        Err(Error::OtherProfile {
            found: self.profile.clone(),
            expected: expected.to_owned(),
        })
    }

    /// Refuses a file made with another secret key.
    pub fn expect_key(&self, expected: Fingerprint) -> Result<(), Error> {
        if self.key == expected {
            return Ok(());
        }
        Err(Error::OtherKey {
            found: self.key,
            expected,
        })
    }

    /// Refuses a file made for another model.
    pub fn expect_model(&self, expected: ModelId) -> Result<(), Error> {
        if self.model == expected {
            return Ok(());
        }
        Err(Error::OtherModel {
            found: self.model,
            expected,
        })
    }
}

/// One checked envelope, such as an uploaded key part. Not `Debug`: the payload may be a secret.
pub struct Envelope<'a> {
    /// The header of the file that this envelope is part of.
    pub header: Header,
    /// Its place in that file, from 0.
    pub index: u32,
    /// The contents.
    pub payload: &'a [u8],
}

impl<'a> Envelope<'a> {
    /// Checks that `bytes` are exactly one intact envelope of this `kind`, without copying them.
    pub fn open(bytes: &'a [u8], kind: Kind) -> Result<Self, Error> {
        let preamble = Preamble::parse(bytes, kind)?;
        let (envelope, rest) = bytes
            .split_at_checked(OVERHEAD_BYTES + preamble.length)
            .ok_or(Error::Truncated)?;
        let payload = verify(envelope)?;
        if !rest.is_empty() {
            return Err(Error::TrailingBytes);
        }
        Ok(Self {
            header: preamble.header,
            index: preamble.index,
            payload,
        })
    }
}
