//! The data owner's side of face verification, native and WebAssembly alike.
//!
//! A [`Finder`] turns an ordinary photo into the aligned crops that a face model takes, and a
//! [`Verdict`] compares two decrypted embeddings. Nothing here touches a file system or a network.

mod detector;
mod error;
mod finder;
mod geometry;
mod photo;
mod verdict;

pub use error::Error;
pub use finder::{Face, Finder, MIN_FACE_WIDTH};
pub use verdict::Verdict;
