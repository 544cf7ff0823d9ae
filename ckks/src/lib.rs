//! RNS-CKKS: approximate arithmetic on encrypted vectors, at 128-bit security.
//!
//! A [`Profile`] names a ring, a chain of primes and a list of keys. A [`SecretKey`] encrypts,
//! decrypts and makes the evaluation keys, and an [`Evaluator`] computes with those alone.
//! [`circuits`] builds linear transforms, polynomials and bootstrapping on top.
//!
//! ```
//! use blindsight_ckks::{Profile, SecretKey};
//!
//! let secret = SecretKey::generate(Profile::named("ckks-n14-level-v1")?)?;
//! let evaluator = secret.evaluator();
//!
//! let x = secret.encrypt(&[0.5, -1.0, 1.5, 2.0])?.expand();
//! let next = evaluator.rotate(&x, 1)?;
//! let y = evaluator.multiply(&x, &next)?;
//!
//! for (found, expected) in secret.decrypt(&y).iter().zip([-0.5, -1.5, 3.0, 1.0]) {
//!     assert!((found.re - expected).abs() < 1e-4);
//! }
//! # Ok::<(), blindsight_ckks::Error>(())
//! ```
//!
//! A vector shorter than [`Profile::slots`] has a power of two of values and repeats to fill the
//! slots, so rotations are cyclic at its own length.
//!
//! The scheme is IND-CPA secure and no more: whoever sees both a ciphertext and its decryption
//! learns about the secret key.

mod ciphertext;
pub mod circuits;
mod encoding;
mod error;
mod evaluator;
mod extract;
mod fourier;
mod keys;
pub mod noise;
mod profile;
mod work;

pub use blindsight_ring::{Basis, shareable_time};
pub use ciphertext::{Ciphertext, Fresh};
pub use encoding::Plaintext;
pub use error::Error;
pub use evaluator::{Evaluator, Lifted};
pub use extract::Extract;
pub use keys::{KeyPart, PublicKey, SecretKey};
pub use profile::{BootstrapSettings, KeyModulus, Profile, Security};
pub use work::Work;

/// The value of a slot.
pub type Complex = num_complex::Complex64;
