//! Zip archives, of which NumPy's `.npz` is one kind.

use std::io::{self, Cursor, Read};

use zip::{ZipArchive, result::ZipError};

use crate::{Batch, Error, MAX_BYTES, Target, is_clutter, read_collection};

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// Whether `bytes` start with a member's signature, or with the closing one of an empty archive.
pub(crate) fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"PK\x05\x06")
}

pub(crate) fn read(bytes: &[u8], target: Target<'_>) -> Result<Batch, Error> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut members = Vec::new();
    let mut unpacked_bytes = 0_u64;
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index).map_err(damaged)?;
        let name = entry.name().map_err(damaged)?;
        if !entry.is_dir() && !is_clutter(&name) {
            unpacked_bytes = unpacked_bytes.saturating_add(entry.size());
            members.push((index, name.into_owned()));
        }
    }
    if unpacked_bytes > MAX_BYTES {
        return Err(Error::TooManyBytes);
    }
    let members = members.into_iter();
    read_collection(
        members.map(|(index, name)| (name, unpack(&mut archive, index))),
        target,
    )
}

/// Unpacks one member, and never more of it than the archive declared.
fn unpack(archive: &mut Archive<'_>, index: usize) -> io::Result<Vec<u8>> {
    let member = archive.by_index(index)?;
    let declared = member.size();
    let mut bytes = Vec::new();
    // Asking for one byte more takes the reader to the member's end, where it checks the CRC.
    if member.take(declared + 1).read_to_end(&mut bytes)? as u64 > declared {
        return Err(io::Error::other("it unpacks to more than its stated size"));
    }
    Ok(bytes)
}

fn damaged(error: ZipError) -> Error {
    Error::damaged("zip archive", error)
}
