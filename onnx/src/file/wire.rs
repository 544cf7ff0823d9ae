//! Edits a protobuf message in its encoded form, so that fields unknown to us survive.

use prost::encoding::{self, DecodeContext, WireType};

use crate::Error;

/// What becomes of one field.
pub enum Edit {
    Keep,
    Remove,
    Replace(Vec<u8>),
}

/// Copies `message`, letting `edit(field number, payload)` decide on each length-delimited field.
pub fn rewrite(
    mut message: &[u8],
    mut edit: impl FnMut(u32, &[u8]) -> Result<Edit, Error>,
) -> Result<Vec<u8>, Error> {
    let mut result = Vec::with_capacity(message.len());
    while !message.is_empty() {
        let start = message;
        let (number, wire_type) = encoding::decode_key(&mut message)?;
        let key_len = start.len() - message.len();
        encoding::skip_field(wire_type, number, &mut message, DecodeContext::default())?;
        let field = &start[..start.len() - message.len()];

        let mut decision = Edit::Keep;
        if wire_type == WireType::LengthDelimited {
            let mut payload = &field[key_len..];
            prost::decode_length_delimiter(&mut payload)?;
            decision = edit(number, payload)?;
        }
        match decision {
            Edit::Keep => result.extend_from_slice(field),
            Edit::Remove => {}
            Edit::Replace(payload) => append(&mut result, number, &payload),
        }
    }
    Ok(result)
}

/// Adds a length-delimited field to `message`.
pub fn append(message: &mut Vec<u8>, number: u32, payload: &[u8]) {
    encoding::encode_key(number, WireType::LengthDelimited, message);
    encoding::encode_varint(payload.len() as u64, message);
    message.extend_from_slice(payload);
}

/// Adds an enumeration field to `message`; it overrides an earlier one of the same number.
pub fn append_enumeration(message: &mut Vec<u8>, number: u32, value: i32) {
    encoding::int32::encode(number, &value, message);
}
