//! Stored formats: the files of earlier releases still open, and damaged ones do no harm.

#![cfg(feature = "tfhe")]

// Each test binary uses its own share of this.
#[allow(dead_code)]
#[path = "../verbs/sandbox.rs"]
mod sandbox;

#[path = "../../../fuzz/src/parsers.rs"]
mod parsers;

mod damaged;
mod fixtures;
