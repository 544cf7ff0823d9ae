//! Data that are streamed, and files of two bounds.

use std::cell::Cell;
use std::io::{self, Cursor, Read, Seek, SeekFrom};

use blindsight_inputs::{Data, read, write_npy};

use crate::{FILES, target};

const PICTURE_SHAPE: &[usize] = &[1, 3, 224, 224];
const PICTURE_BYTES: u64 = 3 * 224 * 224;

/// A file of 10,000 pictures in bytes, each filled with its number, that is made as it is read.
struct Pictures<'a> {
    header: Vec<u8>,
    position: &'a Cell<u64>,
}

impl Read for Pictures<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let at = self.position.get();
        let count = match at.checked_sub(self.header.len() as u64) {
            None => (&self.header[at as usize..]).read(buffer)?,
            Some(at) => io::repeat((at / PICTURE_BYTES) as u8)
                .take(PICTURE_BYTES - at % PICTURE_BYTES)
                .read(buffer)?,
        };
        self.position.set(at + count as u64);
        Ok(count)
    }
}

impl Seek for Pictures<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position.set(match to {
            SeekFrom::Start(at) => at,
            _ => self.header.len() as u64 + 10_000 * PICTURE_BYTES,
        });
        Ok(self.position.get())
    }
}

#[test]
fn a_huge_stack_is_handed_over_as_it_is_read() {
    let header = "{'descr': '|u1', 'fortran_order': False, 'shape': (10000, 3, 224, 224)}";
    let position = Cell::new(0);
    let file = Pictures {
        header: crate::arrays::npy_with_header(header),
        position: &position,
    };
    let mut seen = 0;
    let stopped = Data::file(file)
        .unwrap()
        .stream(target(PICTURE_SHAPE), |batch, done| {
            assert_eq!(batch.values[0], seen as f32);
            seen += batch.count;
            assert_eq!(batch.values.last(), Some(&(seen as f32 - 1.0)));
            assert_eq!(done, seen as f64 / 10_000.0);
            assert!(batch.count < 128 && position.get() < (seen as u64 + 1) * PICTURE_BYTES);
            if seen > 128 {
                Err("enough".into())
            } else {
                Ok(())
            }
        });
    assert_eq!(stopped.unwrap_err().to_string(), "enough");
}

#[test]
fn numbered_stacks_are_joined() {
    let batch = read(&FILES["numbered-stacks"], target(&[1, 3, 2, 4])).unwrap();
    let expected = (0..48_u8).chain(0..24).map(f32::from);
    assert!(batch.count == 3 && expected.eq(batch.values));
}

#[test]
fn two_numbers_are_bounds_unless_they_may_be_inputs() {
    let bounds = |bytes: &[u8], values| {
        let mut data = Data::file(Cursor::new(bytes)).unwrap();
        data.bounds(target(&[1, values]))
    };
    let lone = write_npy(&[2], &[-512.0, 0.0]);
    for file in [&FILES["bounds"][..], &lone, b"lower,upper\n-512,0"] {
        assert_eq!(bounds(file, 16), Some([-512.0, 0.0]));
    }
    assert_eq!(bounds(&FILES["bounds"], 2), Some([-512.0, 0.0]));
    assert_eq!(bounds(&lone, 2), None);
    assert_eq!(bounds(&write_npy(&[2, 2], &[0.0; 4]), 16), None);
}
