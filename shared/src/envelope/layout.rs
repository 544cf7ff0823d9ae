//! The bytes of one envelope. Integers are little-endian.
//!
//! | offset | bytes | field |
//! |---|---|---|
//! | 0 | 8 | magic |
//! | 8 | 2 | format version |
//! | 10 | 2 | kind |
//! | 12 | 32 | profile, padded with zeros |
//! | 44 | 16 | key fingerprint |
//! | 60 | 16 | model id |
//! | 76 | 4 | index |
//! | 80 | 4 | count |
//! | 84 | 4 | payload length |
//! | 88 | 8 | start of the BLAKE3 hash of the above |
//! | 96 | length | payload |
//! | 96 + length | 32 | BLAKE3 hash of all the above |
//!
//! The header has a checksum of its own so that it can be trusted before the payload is read:
//! a flipped bit is then reported as damage, and never as another key or a truncation.

use super::{Error, Header, Kind};
use crate::{Fingerprint, ModelId};

/// The format version that is written, and the newest that is read.
pub const VERSION: u16 = 1;
/// The bytes before the payload.
pub const HEADER_BYTES: usize = 96;
/// How much longer an envelope is than its payload.
pub const OVERHEAD_BYTES: usize = HEADER_BYTES + blake3::OUT_LEN;
/// The longest payload of one envelope. A file may hold any number of them.
pub const MAX_PAYLOAD_BYTES: usize = 1 << 30;

const MAGIC: &[u8; 8] = b"\x89BLIND\r\n";
/// The first six bytes of the magic in base64.
const MAGIC_IN_BASE64: &[u8; 8] = b"iUJMSU5E";
const PROFILE_BYTES: usize = 32;
const HEADER_CHECKSUM_BYTES: usize = 8;

/// Whether `name` fits the profile field and is safe to print.
pub(crate) fn is_profile_name(name: &str) -> bool {
    (1..=PROFILE_BYTES).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_graphic())
}

pub(super) fn seal(header: &Header, index: u32, payload: &[u8]) -> Vec<u8> {
    assert!(index < header.count && payload.len() <= MAX_PAYLOAD_BYTES);
    assert!(is_profile_name(&header.profile));
    let mut profile = [0; PROFILE_BYTES];
    profile[..header.profile.len()].copy_from_slice(header.profile.as_bytes());

    let mut bytes = Vec::with_capacity(OVERHEAD_BYTES + payload.len());
    bytes.extend(MAGIC);
    bytes.extend(VERSION.to_le_bytes());
    bytes.extend((header.kind as u16).to_le_bytes());
    bytes.extend(profile);
    bytes.extend(header.key.0);
    bytes.extend(header.model.0);
    bytes.extend(index.to_le_bytes());
    bytes.extend(header.count.to_le_bytes());
    bytes.extend((payload.len() as u32).to_le_bytes());
    bytes.extend(header_checksum(&bytes));
    bytes.extend(payload);
    bytes.extend(*blake3::hash(&bytes).as_bytes());
    bytes
}

/// Everything before a payload.
pub(super) struct Preamble {
    pub header: Header,
    pub index: u32,
    pub length: usize,
}

impl Preamble {
    /// Reads the first [`HEADER_BYTES`] of `bytes`, which should start a file of kind `expected`.
    pub fn parse(bytes: &[u8], expected: Kind) -> Result<Self, Error> {
        let bytes = &bytes[..bytes.len().min(HEADER_BYTES)];
        check_magic(bytes, expected)?;

        let mut fields = Fields(bytes);
        let _magic: [u8; MAGIC.len()] = fields.take()?;
        let version = u16::from_le_bytes(fields.take()?);
        if version > VERSION {
            return Err(Error::NewerFormat { version });
        }
        let kind = u16::from_le_bytes(fields.take()?);
        let profile: [u8; PROFILE_BYTES] = fields.take()?;
        let key = Fingerprint(fields.take()?);
        let model = ModelId(fields.take()?);
        let index = u32::from_le_bytes(fields.take()?);
        let count = u32::from_le_bytes(fields.take()?);
        let length = u32::from_le_bytes(fields.take()?) as usize;
        let checksum: [u8; HEADER_CHECKSUM_BYTES] = fields.take()?;

        let profile = String::from_utf8_lossy(&profile);
        let profile = profile.trim_end_matches('\0');
        let intact = checksum == header_checksum(&bytes[..HEADER_BYTES - HEADER_CHECKSUM_BYTES])
            && is_profile_name(profile)
            && index < count
            && length <= MAX_PAYLOAD_BYTES;
        let kind = kind_from_code(kind)
            .filter(|_| intact)
            .ok_or(Error::Altered)?;
        if kind != expected {
            return Err(Error::other_kind(kind, expected));
        }
        let header = Header {
            kind,
            profile: profile.to_owned(),
            key,
            model,
            count,
        };
        Ok(Self {
            header,
            index,
            length,
        })
    }
}

/// The payload of a whole envelope whose preamble has been parsed, if its checksum holds.
pub(super) fn verify(envelope: &[u8]) -> Result<&[u8], Error> {
    match envelope.split_last_chunk::<{ blake3::OUT_LEN }>() {
        Some((covered, checksum)) if blake3::hash(covered) == *checksum => {
            Ok(&covered[HEADER_BYTES..])
        }
        _ => Err(Error::Altered),
    }
}

pub(super) fn kind_of(start: &[u8]) -> Option<Kind> {
    let mut fields = Fields(start.strip_prefix(MAGIC)?);
    let _version: [u8; 2] = fields.take().ok()?;
    kind_from_code(u16::from_le_bytes(fields.take().ok()?))
}

fn kind_from_code(code: u16) -> Option<Kind> {
    use Kind::{Appendix, EvaluationKey, Input, Output, SecretKey};
    [SecretKey, EvaluationKey, Input, Output, Appendix]
        .into_iter()
        .find(|&kind| kind as u16 == code)
}

fn check_magic(start: &[u8], expected: Kind) -> Result<(), Error> {
    if start.starts_with(MAGIC) || MAGIC.starts_with(start) {
        return Ok(());
    }
    // Base64 may come after a quotation mark or the prefix of a data URL.
    let mut windows = start.windows(MAGIC_IN_BASE64.len());
    if windows.any(|window| window == MAGIC_IN_BASE64) {
        return Err(Error::Base64);
    }
    Err(Error::Foreign { expected })
}

fn header_checksum(fields: &[u8]) -> [u8; HEADER_CHECKSUM_BYTES] {
    let hash = blake3::hash(fields);
    std::array::from_fn(|i| hash.as_bytes()[i])
}

/// A cursor over the fields of a header.
struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    fn take<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let (field, rest) = self.0.split_first_chunk().ok_or(Error::Truncated)?;
        self.0 = rest;
        Ok(*field)
    }
}
