//! The secret key, and the evaluation keys that follow from it.

mod generate;
mod part;
mod public;
mod secret;

pub use part::KeyPart;
pub use public::PublicKey;
pub use secret::SecretKey;
use zeroize::Zeroizing;

use crate::Error;

/// A seed from the operating system.
pub(crate) fn system_seed() -> Result<Zeroizing<[u8; 32]>, Error> {
    let mut seed = Zeroizing::new([0; 32]);
    getrandom::fill(&mut *seed).map_err(|error| Error::Randomness(error.to_string()))?;
    Ok(seed)
}
