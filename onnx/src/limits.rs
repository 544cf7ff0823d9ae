//! What a model may ask for. The limits bound the time and memory of an import.

use std::ops::RangeInclusive;

/// The versions of the standard operator set whose meaning the importer knows.
pub const OPSETS: RangeInclusive<i64> = 7..=29;

/// The size of a model with its external data; protobuf can hold no more.
pub const MAX_MODEL_BYTES: u64 = (1 << 31) - 1;

/// The nodes of a model.
pub const MAX_NODES: usize = 100_000;

/// The inputs of a model, and its outputs.
pub const MAX_PORTS: usize = 256;

/// The axes of a tensor.
pub const MAX_RANK: usize = 16;

/// The values of the input or of one computed tensor. Stored weights may have more.
pub const MAX_VALUES: usize = 1 << 24;

/// The values and weights of all computed tensors together.
pub const MAX_TOTAL_VALUES: usize = 1 << 28;
