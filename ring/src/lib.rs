//! Polynomials modulo `X^N + 1` and a product of word-sized primes.
//!
//! A [`Poly`] is an opaque, immutable value: one *limb* of `N` residues for each prime of its
//! [`Basis`], always in evaluation (NTT) form. Every operation works on all limbs at once, over
//! rayon's threads, and there are few of them:
//!
//! - [`Batch`]: sums of products, fused so that intermediate values stay in cache. Additions,
//!   scalings, automorphisms, tensor products and key products are all such sums.
//! - [`Ring::extend`] and [`Ring::divide`]: exact base conversion, up and down.
//! - Ways in and out: integer coefficients, [`Sampler`]s and packed bytes.
//!
//! ```
//! use blindsight_ring::{Ring, ntt_primes};
//!
//! let ring = Ring::new(10, &ntt_primes(10, 30).take(2).collect::<Vec<_>>());
//! let mut coefficients = [0; 1024];
//! (coefficients[0], coefficients[512]) = (3, 1);
//! let x = ring.from_coefficients(&coefficients, ring.basis());
//!
//! // (3 + X^512)^2 = 8 + 6 X^512, because X^1024 = -1.
//! let square = ring.sum(ring.basis(), [&x * &x]);
//! let coefficients = ring.to_coefficients(&square);
//! assert_eq!((coefficients[0], coefficients[512]), (8.0, 6.0));
//! ```

mod automorphism;
mod basis;
mod batch;
mod buffer;
mod coefficients;
mod convert;
mod kernel;
mod packing;
mod poly;
mod prime;
mod ring;
mod sampler;
mod tasks;
mod term;

pub use automorphism::Automorphism;
pub use basis::Basis;
pub use batch::Batch;
pub use kernel::Kernels;
pub use poly::Poly;
pub use prime::ntt_primes;
pub use ring::{MIN_COEFFICIENTS, Ring};
pub use sampler::{ERROR_VARIANCE, Sampler};
pub use tasks::shareable_time;
pub use term::{Constant, Factor, Term};
