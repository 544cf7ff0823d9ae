//! TFHE on real numbers, on top of the `tfhe` crate's `core_crypto`.
//!
//! A ciphertext holds a *phase*: a real number modulo 1, counted in turns, with a little noise.
//! Phases can be added and multiplied by integers, which multiplies their noise too. A *look-up*
//! (a key switch and a programmable bootstrap) replaces a phase by a table's entry, with fresh
//! noise. The table spans the half turn `±1/4`; the other half gives the same entries, negated.
//!
//! [`Profile`] names the parameters and predicts every size and noise. Keys and ciphertexts need
//! the feature `encryption`.

#[cfg(feature = "encryption")]
mod encryption;
mod error;
mod noise;
mod profile;

#[cfg(feature = "encryption")]
pub use encryption::{Evaluator, KeyPart, Packed, PublicKey, Sample, SecretKey};
pub use error::Error;
pub use profile::{Gadget, INPUT_UNIT, LookUp, Profile};
