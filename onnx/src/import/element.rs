//! Element types, and the decoding of stored tensors.

use half::{bf16, f16};

use super::Tensor;
use crate::error::{Fault, ensure, invalid, unsupported};
use crate::file::proto::{DataType, TensorProto};
use crate::limits::MAX_RANK;

/// What a tensor's values are. All are held as `f64`, which is exact for any size or index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    /// Floats of 16 or 32 bits.
    Single,
    Double,
    Integer,
    Boolean,
}

impl Element {
    /// The element of an ONNX data type.
    pub fn of(data_type: i64) -> Result<Self, Fault> {
        use DataType as Type;
        let known = i32::try_from(data_type)
            .ok()
            .and_then(|code| Type::try_from(code).ok());
        match known.unwrap_or(Type::Undefined) {
            Type::Float | Type::Float16 | Type::Bfloat16 => Ok(Self::Single),
            Type::Double => Ok(Self::Double),
            Type::Int8 | Type::Int16 | Type::Int32 | Type::Int64 => Ok(Self::Integer),
            Type::Uint8 | Type::Uint16 | Type::Uint32 | Type::Uint64 => Ok(Self::Integer),
            Type::Bool => Ok(Self::Boolean),
            Type::Undefined | Type::String => Err(unsupported!(
                "ONNX data type {data_type} is not supported; export the model with 32-bit floats"
            )),
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Single | Self::Double)
    }

    /// `value` as this element holds it.
    pub fn convert(self, value: f64) -> f64 {
        match self {
            Self::Single => f64::from(value as f32),
            Self::Double => value,
            Self::Integer => value.trunc(),
            Self::Boolean => f64::from(value != 0.0),
        }
    }
}

/// The constant that an initializer or an attribute stores.
pub fn decode(stored: &TensorProto) -> Result<Tensor, Fault> {
    let element = Element::of(stored.data_type.into())?;
    let values = match stored.raw_data.is_empty() {
        true => typed_values(stored),
        false => raw_values(stored.data_type(), &stored.raw_data),
    };
    let (name, dims) = (&stored.name, &stored.dims);
    ensure!(
        dims.len() <= MAX_RANK,
        "tensor {name:?} has more than {MAX_RANK} axes"
    );
    let shape: Result<Vec<usize>, _> = dims.iter().map(|&len| len.try_into()).collect();
    let shape = shape.map_err(|_| invalid!("tensor {name:?} has the shape {dims:?}"))?;
    if values.is_empty() {
        super::shape::checked_len(&shape)?;
    }
    let len = shape
        .iter()
        .try_fold(1, |len: usize, &axis| len.checked_mul(axis));
    ensure!(
        len == Some(values.len()),
        "tensor {name:?} has the shape {dims:?} but {} values",
        values.len()
    );
    Ok(Tensor::constant(shape, element, values))
}

fn typed_values(stored: &TensorProto) -> Vec<f64> {
    let narrow = stored.int32_data.iter();
    match stored.data_type() {
        DataType::Float => stored
            .float_data
            .iter()
            .map(|&value| value.into())
            .collect(),
        DataType::Double => stored.double_data.clone(),
        DataType::Int64 => stored
            .int64_data
            .iter()
            .map(|&value| value as f64)
            .collect(),
        DataType::Uint32 | DataType::Uint64 => stored
            .uint64_data
            .iter()
            .map(|&value| value as f64)
            .collect(),
        DataType::Float16 => narrow
            .map(|&bits| f16::from_bits(bits as u16).into())
            .collect(),
        DataType::Bfloat16 => narrow
            .map(|&bits| bf16::from_bits(bits as u16).into())
            .collect(),
        _ => narrow.map(|&value| value.into()).collect(),
    }
}

fn raw_values(data_type: DataType, bytes: &[u8]) -> Vec<f64> {
    fn each<const N: usize>(bytes: &[u8], read: impl Fn([u8; N]) -> f64) -> Vec<f64> {
        bytes
            .as_chunks()
            .0
            .iter()
            .map(|&chunk| read(chunk))
            .collect()
    }
    match data_type {
        DataType::Float => each(bytes, |b| f32::from_le_bytes(b).into()),
        DataType::Double => each(bytes, f64::from_le_bytes),
        DataType::Float16 => each(bytes, |b| f16::from_le_bytes(b).into()),
        DataType::Bfloat16 => each(bytes, |b| bf16::from_le_bytes(b).into()),
        DataType::Int8 => each(bytes, |b| i8::from_le_bytes(b).into()),
        DataType::Int16 => each(bytes, |b| i16::from_le_bytes(b).into()),
        DataType::Int32 => each(bytes, |b| i32::from_le_bytes(b).into()),
        DataType::Int64 => each(bytes, |b| i64::from_le_bytes(b) as f64),
        DataType::Uint8 | DataType::Bool => each(bytes, |[byte]| byte.into()),
        DataType::Uint16 => each(bytes, |b| u16::from_le_bytes(b).into()),
        DataType::Uint32 => each(bytes, |b| u32::from_le_bytes(b).into()),
        DataType::Uint64 => each(bytes, |b| u64::from_le_bytes(b) as f64),
        DataType::Undefined | DataType::String => Vec::new(),
    }
}
