//! NumPy's `.npy` format.

use std::io::{self, BufReader, Cursor, Read};

use npyz::{DType, Deserialize, NpyFile, Order, TypeChar, WriteOptions, WriterBuilder, half::f16};

use crate::array::Append;
use crate::{Array, Error, MAX_VALUES};

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit on the header.
const MAX_HEADER_BYTES: u64 = 10_000;
/// The header of a plain array has two opening brackets. More mean named fields.
const MAX_HEADER_BRACKETS: usize = 4;

pub(crate) fn is_npy(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// Reads the header. Values in C order are then decoded as they are asked for.
pub(crate) fn open<'a>(mut file: impl Read + 'a) -> Result<Array<'a>, Error> {
    let header = read_header(&mut file)?;
    let file = NpyFile::new(BufReader::new(Cursor::new(header).chain(file)))
        .map_err(|_| damaged("its header cannot be parsed"))?;
    let sizes = file.shape().iter();
    let shape = sizes.map(|&n| n.try_into().unwrap_or(usize::MAX)).collect();
    let order = file.order();
    let mut array = Array {
        append: decoder(file)?,
        ..Array::held(shape, Vec::new())
    };
    if order == Order::C {
        return Ok(array);
    }
    let (len, mut stored) = (array.len(), Vec::new());
    if len > MAX_VALUES {
        return Err(Error::TooManyValues);
    }
    (array.append)(&mut stored, len)?;
    let values = to_row_major(&stored, &array.shape);
    Ok(Array::held(array.shape, values))
}

/// The bytes of a `.npy` file of 64-bit floats.
///
/// # Panics
///
/// If `shape` does not describe exactly these `values`.
pub fn write_npy(shape: &[usize], values: &[f64]) -> Vec<u8> {
    let shape: Vec<u64> = shape.iter().map(|&size| size as u64).collect();
    let mut bytes = Vec::new();
    let options = WriteOptions::new().default_dtype().shape(&shape);
    let written = options.writer(&mut bytes).begin_nd().and_then(|mut file| {
        file.extend(values.iter().copied())?;
        file.finish()
    });
    written.expect("the shape describes the values");
    bytes
}

/// The bytes before the values, once their length and nesting are bounded: the parser would take
/// those on trust.
fn read_header(mut file: impl Read) -> Result<Vec<u8>, Error> {
    let mut header = vec![0; MAGIC.len() + 6];
    file.read_exact(&mut header).map_err(unreadable)?;
    let end = match header[MAGIC.len()..] {
        [1, _, a, b, ..] => 10 + u64::from(u16::from_le_bytes([a, b])),
        [_, _, a, b, c, d] => 12 + u64::from(u32::from_le_bytes([a, b, c, d])),
        _ => unreachable!("six bytes follow the magic"),
    };
    let start = header.len();
    header.resize(end.clamp(start as u64, MAX_HEADER_BYTES) as usize, 0);
    file.read_exact(&mut header[start..]).map_err(unreadable)?;
    let brackets = header[start..]
        .iter()
        .filter(|byte| b"([{".contains(byte))
        .count();
    if end > MAX_HEADER_BYTES || brackets > MAX_HEADER_BRACKETS {
        return Err(Error::NotNumeric("records".to_owned()));
    }
    Ok(header)
}

fn decoder<'a>(file: NpyFile<impl Read + 'a>) -> Result<Append<'a>, Error> {
    let DType::Plain(element) = file.dtype() else {
        return Err(Error::NotNumeric("records".to_owned()));
    };
    match (element.type_char(), element.size_field()) {
        (TypeChar::Bool, 1) => convert(file, |x: bool| x.into()),
        (TypeChar::Uint, 1) => convert(file, |x: u8| x.into()),
        (TypeChar::Uint, 2) => convert(file, |x: u16| x.into()),
        (TypeChar::Uint, 4) => convert(file, |x: u32| x as f32),
        (TypeChar::Uint, 8) => convert(file, |x: u64| x as f32),
        (TypeChar::Int, 1) => convert(file, |x: i8| x.into()),
        (TypeChar::Int, 2) => convert(file, |x: i16| x.into()),
        (TypeChar::Int, 4) => convert(file, |x: i32| x as f32),
        (TypeChar::Int, 8) => convert(file, |x: i64| x as f32),
        (TypeChar::Float, 2) => convert(file, |x: f16| x.into()),
        (TypeChar::Float, 4) => convert(file, |x: f32| x),
        (TypeChar::Float, 8) => convert(file, |x: f64| x as f32),
        _ => Err(Error::NotNumeric(format!("values of type {element}"))),
    }
}

fn convert<'a, T: Deserialize + 'a>(
    file: NpyFile<impl Read + 'a>,
    to_f32: impl Fn(T) -> f32 + 'a,
) -> Result<Append<'a>, Error> {
    let mut values = file.data::<T>().map_err(damaged)?;
    Ok(Box::new(move |buffer, count| {
        for _ in 0..count {
            let value = values.next().ok_or_else(truncated)?;
            buffer.push(to_f32(value.map_err(unreadable)?));
        }
        Ok(())
    }))
}

/// Reorders values stored with the first axis fastest so that the last axis is.
fn to_row_major(stored: &[f32], shape: &[usize]) -> Vec<f32> {
    let stored_at = |mut element: usize| {
        shape.iter().rev().fold(0, |offset, size| {
            let index = element % size;
            element /= size;
            offset * size + index
        })
    };
    (0..stored.len()).map(|at| stored[stored_at(at)]).collect()
}

fn unreadable(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => truncated(),
        _ => damaged(error),
    }
}

fn truncated() -> Error {
    damaged("it is truncated")
}

fn damaged(cause: impl ToString) -> Error {
    Error::damaged("NumPy array", cause)
}
