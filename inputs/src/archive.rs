//! Zip archives, of which NumPy's `.npz` is one kind.

use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter, result::ZipError};

use crate::data::Files;
use crate::{Data, Error, FREELY_UNPACKED_BYTES, MAX_UNPACKING_RATIO, is_clutter};

struct Members<F> {
    archive: ZipArchive<BufReader<F>>,
    /// The place in the archive of each member that is the user's.
    places: Vec<usize>,
}

/// Whether `bytes` start with a member's signature, or with the closing one of an empty archive.
pub(crate) fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"PK\x05\x06")
}

/// Lists the members. The sizes that they declare bound the work: `zip` refuses to unpack more.
pub(crate) fn open<'a>(mut file: impl Read + Seek + 'a) -> Result<Data<'a>, Error> {
    let packed = file.seek(SeekFrom::End(0)).map_err(Error::Io)?;
    let archive = ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    let (mut names, mut places, mut unpacked) = (Vec::new(), Vec::new(), 0_u64);
    for place in 0..archive.len() {
        let entry = archive.by_index_data(place).map_err(damaged)?;
        let name = entry.name().map_err(damaged)?;
        if !entry.is_dir() && !is_clutter(&name) {
            unpacked = unpacked.saturating_add(entry.size());
            names.push(name.into_owned());
            places.push(place);
        }
    }
    if unpacked > FREELY_UNPACKED_BYTES.max(packed.saturating_mul(MAX_UNPACKING_RATIO)) {
        return Err(Error::Unpacking { packed, unpacked });
    }
    let files = Box::new(Members { archive, places });
    Ok(Data { names, files })
}

/// The bytes of an `.npz` file of these `.npy` files, by name.
///
/// # Panics
///
/// If two have the same name.
pub fn write_npz<'a>(arrays: impl IntoIterator<Item = (&'a str, Vec<u8>)>) -> Vec<u8> {
    let write = || {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        for (name, npy) in arrays {
            let is_large = npy.len() >= u32::MAX as usize;
            archive.start_file(format!("{name}.npy"), options.large_file(is_large))?;
            archive.write_all(&npy)?;
        }
        archive.finish()
    };
    write().expect("the names differ").into_inner()
}

impl<F: Read + Seek> Files for Members<F> {
    fn open(&mut self, index: usize) -> io::Result<(Box<dyn Read + '_>, u64)> {
        let member = self.archive.by_index(self.places[index])?;
        let length = member.size();
        Ok((Box::new(member), length))
    }
}

fn damaged(error: ZipError) -> Error {
    Error::damaged("zip archive", error)
}
