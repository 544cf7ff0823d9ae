//! The lengths of what a data owner sends.

use blindsight_shared::KeyParams;

use crate::Error;

/// The lengths of a model's payloads, which follow from its key parameters alone.
pub struct Sizes {
    /// Each part of the evaluation key.
    pub key_parts: Vec<usize>,
    /// One input that was encrypted with the secret key, and with the public key.
    pub items: [usize; 2],
}

impl Sizes {
    /// Those under the profile that `params` name.
    pub fn of(params: &KeyParams) -> Result<Self, Error> {
        if blindsight_tfhe::Profile::is_tfhe(&params.profile) {
            let profile = blindsight_tfhe::Profile::named(&params.profile)?;
            let (parts, count) = (0..profile.key_part_count(), params.input.value_count());
            return Ok(Self {
                key_parts: parts.map(|part| profile.key_part_bytes(part)).collect(),
                items: [
                    profile.packed_bytes(count),
                    profile.public_packed_bytes(count),
                ],
            });
        }
        let profile = blindsight_ckks::Profile::named(&params.profile)?;
        let (parts, count) = (
            0..profile.key_part_count(),
            params.input.slots.div_ceil(profile.slots()),
        );
        Ok(Self {
            key_parts: parts.map(|part| profile.key_part_bytes(part)).collect(),
            items: [profile.fresh_bytes(), profile.public_fresh_bytes()].map(|each| each * count),
        })
    }
}
