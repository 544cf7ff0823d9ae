//! Encrypting with the evaluation key, for whoever does not hold the secret.

use std::io::Read;

use blindsight_shared::envelope::{self, Kind, Reader};
use blindsight_shared::{Fingerprint, KeyParams, Origin};

use crate::Error;
use crate::encrypt::encrypt_items;
use crate::scheme::{Encrypt, profile_of};

/// The part of an evaluation key that encrypts, with the key parameters of a model.
///
/// Its ciphertexts are at least twice as long as the secret key's, and only that key can decrypt them.
pub struct PublicKey {
    key: Box<dyn Encrypt>,
    fingerprint: Fingerprint,
    params: KeyParams,
}

impl PublicKey {
    /// Reads and checks a whole evaluation key file, for the model of `params` or else for the one
    /// that it was made for.
    pub fn read(file: impl Read, params: Option<KeyParams>) -> Result<Self, Error> {
        let mut parts = Reader::new(file, Kind::EvaluationKey)?;
        let first = parts.next().ok_or(envelope::Error::Truncated)??;
        parts.try_for_each(|part| part.map(drop))?;
        let params = match params {
            Some(params) => params,
            None => KeyParams::from_json(parts.appendix().ok_or(Error::NoKeyParams)?)?,
        };
        let header = parts.header();
        header.expect_profile(&params.profile)?;
        let key = profile_of(&params)?.public(&first)?;
        Ok(Self {
            key,
            fingerprint: header.key,
            params,
        })
    }

    /// The key parameters in use.
    pub fn params(&self) -> &KeyParams {
        &self.params
    }

    /// As [`Key::encrypt_items`](crate::Key::encrypt_items).
    pub fn encrypt_items(
        &self,
        values: &[f32],
        origin: Origin,
    ) -> Result<impl Iterator<Item = Result<Vec<u8>, Error>>, Error> {
        encrypt_items(&self.params, self.fingerprint, values, origin, &*self.key)
    }
}
