//! Keys and ciphertexts. Only this module knows the `tfhe` crate.

mod ciphertext;
mod evaluator;
mod part;
mod public;
mod secret;
mod torus;

pub use ciphertext::{Packed, Sample};
pub use evaluator::Evaluator;
pub use part::KeyPart;
pub use public::PublicKey;
pub use secret::SecretKey;
use tfhe::core_crypto::commons::math::random::{RandomGenerator, Seed};
use tfhe::core_crypto::prelude::{
    CiphertextModulus, DecompositionBaseLog, DecompositionLevelCount, DefaultRandomGenerator,
    GlweSize,
};
use zeroize::Zeroizing;

use crate::profile::SEED_BYTES;
use crate::{Error, Gadget};

/// A ring ciphertext is one mask and one body.
const RING_SIZE: GlweSize = GlweSize(2);
/// Of everything under the large secret.
const MODULUS: CiphertextModulus<u64> = CiphertextModulus::new_native();
/// Of everything under the small secret.
const SMALL_MODULUS: CiphertextModulus<u32> = CiphertextModulus::new_native();

type Generator = RandomGenerator<DefaultRandomGenerator>;

impl Gadget {
    fn base(self) -> DecompositionBaseLog {
        DecompositionBaseLog(self.bits)
    }

    fn levels(self) -> DecompositionLevelCount {
        DecompositionLevelCount(self.digits)
    }
}

fn system_bytes<const N: usize>() -> Result<Zeroizing<[u8; N]>, Error> {
    let mut bytes = Zeroizing::new([0; N]);
    getrandom::fill(&mut *bytes).map_err(|error| Error::Randomness(error.to_string()))?;
    Ok(bytes)
}

fn system_seed() -> Result<Seed, Error> {
    Ok(seed(&*system_bytes()?))
}

fn seed(bytes: &[u8; SEED_BYTES]) -> Seed {
    Seed(u128::from_le_bytes(*bytes))
}
