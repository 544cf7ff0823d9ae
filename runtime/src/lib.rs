//! Runs a compiled model on ciphertexts. It sees evaluation keys only, and cannot decrypt.
//!
//! A [`Model`] is encoded once and serves any number of [`Keys`], from any number of threads.

mod activation;
mod error;
mod keys;
mod linear;
mod model;
mod network;
mod scheme;
mod sizes;
#[cfg(feature = "tfhe")]
mod tfhe;
mod timeline;

pub use error::Error;
pub use keys::Keys;
pub use scheme::{Model, Run};
use scheme::{Progress, Room};
pub use sizes::Sizes;
pub use timeline::{Span, Stage};
