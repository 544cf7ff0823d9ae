//! Reads a file one envelope at a time.

use std::io::Read;

use super::layout::{HEADER_BYTES, OVERHEAD_BYTES, Preamble, verify};
use super::{Error, Header, Kind, MAX_APPENDIX_BYTES};

/// The most memory that is set aside on a header's word alone, before the bytes have arrived.
const RESERVE_LIMIT: usize = 16 << 20;

/// Yields the checked payloads of a file in order, holding one at a time. It ends at an error.
///
/// The last payload is yielded only if the file ends with it, or with an intact appendix.
pub struct Reader<R> {
    source: R,
    header: Header,
    /// The index of the next envelope.
    index: u32,
    /// The bytes of the next envelope that have been read already.
    pending: Vec<u8>,
    appendix: Option<Vec<u8>>,
}

impl<R: Read> Reader<R> {
    /// Reads the first header, and no more, and checks that the file is of this `kind`.
    pub fn new(mut source: R, kind: Kind) -> Result<Self, Error> {
        let mut pending = Vec::new();
        fill(&mut source, &mut pending, HEADER_BYTES)?;
        let header = Preamble::parse(&pending, kind)?.header;
        Ok(Self {
            source,
            header,
            index: 0,
            pending,
            appendix: None,
        })
    }

    /// What the file says of itself.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The key parameters at the end of an evaluation key, once all of its parts have been read.
    pub fn appendix(&self) -> Option<&[u8]> {
        self.appendix.as_deref()
    }

    fn read_payload(&mut self) -> Result<Vec<u8>, Error> {
        let mut bytes = std::mem::take(&mut self.pending);
        fill(&mut self.source, &mut bytes, HEADER_BYTES)?;
        let Preamble {
            header,
            index,
            length,
        } = Preamble::parse(&bytes, self.header.kind).map_err(|error| match error {
            Error::Truncated => Error::Truncated,
            // The file began well, so whatever else stands here is damage.
            _ => Error::Altered,
        })?;
        if header != self.header || index != self.index {
            return Err(Error::OutOfSequence { index: self.index });
        }
        if !fill(&mut self.source, &mut bytes, OVERHEAD_BYTES + length)? {
            return Err(Error::Truncated);
        }
        verify(&bytes)?;
        if index + 1 == header.count {
            let mut rest = self.source.by_ref().take(MAX_APPENDIX_BYTES as u64 + 1);
            rest.read_to_end(&mut self.pending)?;
            self.appendix = header.open_appendix(&self.pending)?.map(Vec::from);
        }
        bytes.truncate(HEADER_BYTES + length);
        bytes.drain(..HEADER_BYTES);
        Ok(bytes)
    }
}

impl<R: Read> Iterator for Reader<R> {
    type Item = Result<Vec<u8>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.index == self.header.count {
            return None;
        }
        let payload = self.read_payload();
        self.index = match payload {
            Ok(_) => self.index + 1,
            Err(_) => self.header.count,
        };
        Some(payload)
    }
}

/// Reads until `bytes` is `length` long or the source ends, and tells whether it is that long.
fn fill(source: impl Read, bytes: &mut Vec<u8>, length: usize) -> Result<bool, Error> {
    let missing = length - bytes.len();
    bytes.reserve_exact(missing.min(RESERVE_LIMIT));
    Ok(source.take(missing as u64).read_to_end(bytes)? == missing)
}
