//! NumPy's `.npy` format.

use blindsight_shared::Origin;
use npyz::{DType, Deserialize, NpyFile, Order, TypeChar, WriteOptions, WriterBuilder, half::f16};

use crate::{Array, Error, MAX_VALUES};

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit on the header.
const MAX_HEADER_BYTES: usize = 10_000;
/// The header of a plain array has two opening brackets. More mean named fields.
const MAX_HEADER_BRACKETS: usize = 4;

type File<'a> = NpyFile<&'a [u8]>;

pub(crate) fn is_npy(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

pub(crate) fn read(bytes: &[u8]) -> Result<Array, Error> {
    check_header_size(bytes)?;
    let file = NpyFile::new(bytes).map_err(|_| damaged("its header cannot be parsed"))?;
    let sizes = file.shape().iter();
    let shape: Vec<usize> = sizes.map(|&n| n.try_into().unwrap_or(usize::MAX)).collect();
    if shape.iter().fold(1, |n: usize, &d| n.saturating_mul(d)) > MAX_VALUES {
        return Err(Error::TooManyValues);
    }
    let order = file.order();
    let stored = read_values(file)?;
    Ok(Array {
        columns: Vec::new(),
        values: match order {
            Order::C => stored,
            Order::Fortran => to_row_major(&stored, &shape),
        },
        shape,
        origin: Origin::Numbers,
    })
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

/// Bounds the header's length and nesting, which the parser would take on trust.
fn check_header_size(bytes: &[u8]) -> Result<(), Error> {
    let (length, rest) = match bytes[MAGIC.len()..] {
        [1, _, a, b, ref rest @ ..] => (u32::from_le_bytes([a, b, 0, 0]), rest),
        [_, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]), rest),
        _ => return Err(truncated()),
    };
    let header = rest.get(..length as usize).ok_or_else(truncated)?;
    let brackets = header.iter().filter(|byte| b"([{".contains(byte)).count();
    if header.len() > MAX_HEADER_BYTES || brackets > MAX_HEADER_BRACKETS {
        return Err(Error::NotNumeric("records".to_owned()));
    }
    Ok(())
}

fn read_values(file: File<'_>) -> Result<Vec<f32>, Error> {
    let DType::Plain(element) = file.dtype() else {
        return Err(Error::NotNumeric("records".to_owned()));
    };
    match (element.type_char(), element.size_field()) {
        (TypeChar::Bool, 1) => convert::<bool>(file, f32::from),
        (TypeChar::Uint, 1) => convert::<u8>(file, f32::from),
        (TypeChar::Uint, 2) => convert::<u16>(file, f32::from),
        (TypeChar::Uint, 4) => convert(file, |x: u32| x as f32),
        (TypeChar::Uint, 8) => convert(file, |x: u64| x as f32),
        (TypeChar::Int, 1) => convert::<i8>(file, f32::from),
        (TypeChar::Int, 2) => convert::<i16>(file, f32::from),
        (TypeChar::Int, 4) => convert(file, |x: i32| x as f32),
        (TypeChar::Int, 8) => convert(file, |x: i64| x as f32),
        (TypeChar::Float, 2) => convert::<f16>(file, f32::from),
        (TypeChar::Float, 4) => convert(file, |x: f32| x),
        (TypeChar::Float, 8) => convert(file, |x: f64| x as f32),
        _ => Err(Error::NotNumeric(format!("values of type {element}"))),
    }
}

fn convert<T: Deserialize>(file: File<'_>, to_f32: impl Fn(T) -> f32) -> Result<Vec<f32>, Error> {
    let values = file.data::<T>().map_err(damaged)?;
    values
        .map(|value| value.map(&to_f32).map_err(|_| truncated()))
        .collect()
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

fn truncated() -> Error {
    damaged("it is truncated")
}

fn damaged(cause: impl ToString) -> Error {
    Error::damaged("NumPy array", cause)
}
