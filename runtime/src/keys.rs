//! One data owner's evaluation keys.

use blindsight_ckks as ckks;
use blindsight_tfhe as tfhe;
use rayon::prelude::*;

use crate::Error;

/// An evaluation key, expanded for use with any model of its profile.
pub struct Keys(pub(crate) Evaluator);

pub(crate) enum Evaluator {
    Ckks(Box<ckks::Evaluator>),
    #[cfg(feature = "tfhe")]
    Tfhe(Box<tfhe::Evaluator>),
}

impl Keys {
    /// Reads the parts of a key of the named profile, in order.
    pub fn read<E: From<Error> + Send>(
        profile: &str,
        parts: impl Iterator<Item = Result<Vec<u8>, E>> + Send,
    ) -> Result<Self, E> {
        if tfhe::Profile::is_tfhe(profile) {
            #[cfg(not(feature = "tfhe"))]
            return Err(Error::from(tfhe::Error::NotBuilt).into());
            #[cfg(feature = "tfhe")]
            {
                let profile = tfhe::Profile::named(profile).map_err(Error::from)?;
                let parts = expand(parts, |index, bytes| {
                    Ok(tfhe::KeyPart::from_bytes(profile, index, bytes)?)
                })?;
                let evaluator = tfhe::Evaluator::new(profile, parts).map_err(Error::from)?;
                return Ok(Self(Evaluator::Tfhe(Box::new(evaluator))));
            }
        }
        let profile = ckks::Profile::named(profile).map_err(Error::from)?;
        let parts = expand(parts, |index, bytes| {
            Ok(ckks::KeyPart::from_bytes(profile, index, bytes)?)
        })?;
        let evaluator = ckks::Evaluator::new(profile, parts).map_err(Error::from)?;
        Ok(Self(Evaluator::Ckks(Box::new(evaluator))))
    }
}

/// Expands each part while the next is fetched.
fn expand<Part: Send, E: From<Error> + Send>(
    parts: impl Iterator<Item = Result<Vec<u8>, E>> + Send,
    expand: impl Fn(usize, &[u8]) -> Result<Part, Error> + Sync,
) -> Result<Vec<Part>, E> {
    // Past its first error, a reader may only report the consequences.
    let mut failed = false;
    let parts = parts.take_while(move |part| !std::mem::replace(&mut failed, part.is_err()));
    let mut parts = (parts.enumerate().par_bridge())
        .map(|(index, bytes)| Ok((index, expand(index, &bytes?)?)))
        .collect::<Result<Vec<_>, E>>()?;
    parts.sort_by_key(|&(index, _)| index);
    Ok(parts.into_iter().map(|(_, part)| part).collect())
}
