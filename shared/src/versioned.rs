//! JSON documents that state the version of their own structure.

use serde::Deserialize;
use serde::de::DeserializeOwned;

/// Why a versioned document could not be parsed.
#[derive(Debug)]
pub enum Error {
    /// It is not JSON of the right structure.
    Malformed(serde_json::Error),
    /// It has this format version, which is too new.
    Newer(u32),
}

/// Parses a document whose `format` field is at most `newest`.
///
/// That field is read first, because a newer format may have changed all the others.
pub fn from_json<T: DeserializeOwned>(json: &[u8], newest: u32) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }

    let Versioned { format } = serde_json::from_slice(json).map_err(Error::Malformed)?;
    if format > newest {
        return Err(Error::Newer(format));
    }
    serde_json::from_slice(json).map_err(Error::Malformed)
}
