//! The binary from end to end, on real ciphertexts at full security.

mod bad_files;
mod bad_inputs;
mod bad_models;
mod bundled;
mod guides;
mod he_man;
mod inspect;
mod kinds;
mod round_trip;
mod sandbox;
mod scene;
mod several;
#[cfg(feature = "tfhe")]
mod tfhe;
