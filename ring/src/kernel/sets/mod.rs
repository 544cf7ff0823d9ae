//! The instruction sets, and the choice among them.

#[cfg(target_arch = "aarch64")]
mod neon;
mod scalar;
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
mod wasm;
#[cfg(target_arch = "x86_64")]
mod x86;

use pulp::NullaryFnOnce;

use super::{Kernel, Simd};

/// An instruction set that this processor runs.
#[derive(Clone, Copy, Debug)]
pub struct Kernels(Set);

#[derive(Clone, Copy, Debug)]
enum Set {
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "aarch64")]
    Neon(pulp::aarch64::Neon),
    #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
    Simd128,
    Scalar,
}

impl Kernels {
    /// All that this processor runs, from the widest to the scalar fallback.
    pub fn available() -> impl Iterator<Item = Self> {
        let sets = [
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V4::try_new().map(Set::Avx512),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(Set::Avx2),
            #[cfg(target_arch = "aarch64")]
            pulp::aarch64::Neon::try_new().map(Set::Neon),
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            Some(Set::Simd128),
            Some(Set::Scalar),
        ];
        sets.into_iter().flatten().map(Self)
    }

    /// The widest that this processor runs, unless the environment variable `BLINDSIGHT_KERNELS`
    /// holds the [`Self::name`] of another that it runs.
    pub fn best() -> Self {
        let wanted = std::env::var("BLINDSIGHT_KERNELS").unwrap_or_default();
        let named = Self::available().find(|kernels| kernels.name().eq_ignore_ascii_case(&wanted));
        named
            .or_else(|| Self::available().next())
            .unwrap_or(Self(Set::Scalar))
    }

    /// The instruction set's name.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Set::Avx512(_) => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Set::Avx2(_) => "AVX2",
            #[cfg(target_arch = "aarch64")]
            Set::Neon(_) => "NEON",
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            Set::Simd128 => "WebAssembly SIMD",
            Set::Scalar => "scalar",
        }
    }

    /// These, or scalar ones if a transform of `length` words is too short for vectors.
    pub(crate) fn for_transform(self, length: usize) -> Self {
        if length < super::ntt::MIN_LENGTH {
            Self(Set::Scalar)
        } else {
            self
        }
    }

    pub(crate) fn run(self, kernel: impl Kernel) {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Set::Avx512(simd) => simd.vectorize(Call(simd, kernel)),
            #[cfg(target_arch = "x86_64")]
            Set::Avx2(simd) => simd.vectorize(Call(simd, kernel)),
            #[cfg(target_arch = "aarch64")]
            Set::Neon(simd) => simd.vectorize(Call(simd, kernel)),
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            Set::Simd128 => Call(wasm::Simd128, kernel).call(),
            Set::Scalar => Call(scalar::Scalar, kernel).call(),
        }
    }
}

/// A kernel with its instruction set. Unlike a closure, it is sure to be inlined into the function
/// that has the set's features.
struct Call<S, K>(S, K);

impl<S: Simd, K: Kernel> NullaryFnOnce for Call<S, K> {
    type Output = ();

    #[inline(always)]
    fn call(self) {
        self.1.run(self.0);
    }
}
