//! What differs between CKKS and TFHE. The profile's name tells which is meant.

mod ckks;
#[cfg(feature = "tfhe")]
mod tfhe;

use blindsight_shared::{InputSpec, KeyParams, OutputSpec};
use zeroize::Zeroizing;

use crate::{Error, Output};

/// One profile of a scheme.
pub(crate) trait Scheme {
    fn generate(&'static self) -> Result<Box<dyn Secret>, Error>;
    fn secret(&'static self, seed: &[u8; 32]) -> Box<dyn Secret>;
    /// Reads the first part of an evaluation key.
    fn public(&'static self, part: &[u8]) -> Result<Box<dyn Encrypt>, Error>;
}

/// A secret or a public key.
pub(crate) trait Encrypt: Send + Sync {
    /// The item of one input that has passed its checks.
    fn item(&self, spec: &InputSpec, input: &[f32]) -> Result<Vec<u8>, Error>;
}

/// A secret key.
pub(crate) trait Secret: Encrypt {
    fn seed(&self) -> &[u8; 32];
    fn fingerprint(&self) -> [u8; 16];
    fn part_count(&self) -> usize;
    fn part_bytes(&self, part: usize) -> usize;
    fn part(&self, part: usize) -> Vec<u8>;
    /// What the item of one result holds.
    fn output(&self, spec: &OutputSpec, item: &[u8]) -> Result<Output, Error>;
    /// What the item of one input holds, as [`InputSpec::scaled`] gives it. Before rounding, these
    /// and their ciphertexts are an equation in the key.
    fn input(&self, spec: &InputSpec, item: &[u8]) -> Result<Zeroizing<Vec<f64>>, Error>;
    /// The deviation of their noise under the public key, which is the larger.
    fn input_noise(&self) -> f64;
}

/// The profile that `params` name, once they are known to be valid under it.
pub(crate) fn profile_of(params: &KeyParams) -> Result<&'static dyn Scheme, Error> {
    params.validate()?;
    if !blindsight_tfhe::Profile::is_tfhe(&params.profile) {
        return Ok(ckks::profile_of(params)?);
    }
    #[cfg(feature = "tfhe")]
    return Ok(blindsight_tfhe::Profile::named(&params.profile)?);
    #[cfg(not(feature = "tfhe"))]
    Err(blindsight_tfhe::Error::NotBuilt.into())
}
