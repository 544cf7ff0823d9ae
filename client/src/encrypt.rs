//! From a model's inputs to an encrypted input file.

use blindsight_shared::envelope::{Header, Kind};
use blindsight_shared::{Fingerprint, KeyParams, Origin};

use crate::scheme::Encrypt;
use crate::{Error, Key};

impl Key {
    /// Encrypts one input, or several stacked, as a whole file.
    pub fn encrypt(&self, values: &[f32], origin: Origin) -> Result<Vec<u8>, Error> {
        let items = self.encrypt_items(values, origin)?;
        Ok(items.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// Checks every input, and then encrypts them one at a time. The items in order are the file.
    pub fn encrypt_items(
        &self,
        values: &[f32],
        origin: Origin,
    ) -> Result<impl Iterator<Item = Result<Vec<u8>, Error>>, Error> {
        encrypt_items(
            self.params(),
            self.fingerprint(),
            values,
            origin,
            &*self.secret,
        )
    }
}

/// The items of an input file for this `key`.
pub(crate) fn encrypt_items(
    params: &KeyParams,
    key: Fingerprint,
    values: &[f32],
    origin: Origin,
    encrypt: &dyn Encrypt,
) -> Result<impl Iterator<Item = Result<Vec<u8>, Error>>, Error> {
    let spec = &params.input;
    let header = Header {
        kind: Kind::Input,
        profile: params.profile.clone(),
        key,
        model: params.model_id,
        count: spec.check_batch(origin, values)? as u32,
    };
    let inputs = (0..).zip(values.chunks(spec.value_count()));
    Ok(inputs.map(move |(index, input)| Ok(header.seal(index, &encrypt.item(spec, input)?))))
}
