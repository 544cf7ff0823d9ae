//! The vector kernels. Each is written once over [`Simd`], and the instruction set is chosen at run
//! time; for WebAssembly, which cannot ask, at compile time.

mod dot;
mod ntt;
mod sets;
mod simd;

pub(crate) use dot::{Dot, Gather, RUN, TILE, Tile};
pub(crate) use ntt::{Forward, Inverse, Twiddles};
pub use sets::Kernels;
use simd::Simd;

/// A loop that any instruction set can run.
pub(crate) trait Kernel {
    /// Must be `#[inline(always)]`, like all that it calls: only the caller has the set's features.
    fn run<S: Simd>(self, simd: S);
}
