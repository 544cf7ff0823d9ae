//! The data owner's side of encrypted inference: keys, encryption and decryption.
//!
//! Everything goes from bytes to bytes, with no file system, thread or network, so the command
//! line and the browser run the same code and write the same files.
//!
//! ```no_run
//! use blindsight_client::Key;
//! use blindsight_shared::{KeyParams, Origin};
//! # fn upload(_: Vec<u8>) {}
//! # fn infer(_: Vec<u8>) -> Vec<u8> { Vec::new() }
//! # let (json, input) = (b"", [0.0]);
//!
//! let key = Key::generate(KeyParams::from_json(json)?)?;
//! for part in 0..key.part_count() {
//!     upload(key.evaluation_part(part));
//! }
//! let result = infer(key.encrypt(&input, Origin::Numbers)?);
//! for output in key.decrypt(result.as_slice())? {
//!     if !output.flagged {
//!         println!("{:?}", output.top(&key.params().output, 3));
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod decrypt;
mod encrypt;
mod error;
mod key;
mod public;
mod recover;
mod scheme;

pub use decrypt::{Class, Output};
pub use error::Error;
pub use key::Key;
pub use public::PublicKey;
