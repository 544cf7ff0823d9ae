//! The vector kernels, written once over [`Simd`] and chosen at run time.

mod dot;
mod scalar;
#[cfg(target_arch = "x86_64")]
mod x86;

use dot::MAX_PRODUCTS;
pub(crate) use dot::{BLOCK, Dot, Operand};

use pulp::NullaryFnOnce;

use crate::prime::Modulus;

/// The most lanes that any instruction set has.
pub(crate) const WIDEST_VECTOR: usize = 16;

/// What a kernel needs of an instruction set. Word arithmetic wraps.
trait Simd: Copy {
    const LANES: usize;
    /// `LANES` words of 32 bits.
    type Words: Copy;
    /// `LANES` accumulators of 64 bits.
    type Wide: Copy;

    fn splat(self, word: u32) -> Self::Words;
    /// The first `LANES` words.
    fn load(self, words: &[u32]) -> Self::Words;
    fn store(self, value: Self::Words, words: &mut [u32]);
    /// Lane `i` of the result is lane `lanes[i] mod LANES` of `value`.
    fn shuffle(self, value: Self::Words, lanes: Self::Words) -> Self::Words;
    fn add(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn sub(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn min(self, a: Self::Words, b: Self::Words) -> Self::Words;

    fn zero(self) -> Self::Wide;
    /// `sum + a·b`.
    fn mul_add(self, sum: Self::Wide, a: Self::Words, b: Self::Words) -> Self::Wide;
    /// `sum + (sum·negated_inverse mod 2^32)·q`, whose low word is zero.
    fn clear_low(self, sum: Self::Wide, negated_inverse: Self::Words, q: Self::Words)
    -> Self::Wide;
    /// `sum / 2^32`.
    fn high(self, sum: Self::Wide) -> Self::Words;

    /// `x - bound` if `x >= bound`, else `x`: below the bound the difference wraps to a large word.
    #[inline(always)]
    fn reduce_once(self, x: Self::Words, bound: Self::Words) -> Self::Words {
        self.min(x, self.sub(x, bound))
    }
}

/// An instruction set that this processor runs.
#[derive(Clone, Copy, Debug)]
pub struct Kernels(InstructionSet);

#[derive(Clone, Copy, Debug)]
enum InstructionSet {
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    Scalar,
}

impl Kernels {
    /// All that this processor runs, from the widest to the scalar fallback.
    pub fn available() -> impl Iterator<Item = Self> {
        let sets = [
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V4::try_new().map(InstructionSet::Avx512),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(InstructionSet::Avx2),
            Some(InstructionSet::Scalar),
        ];
        sets.into_iter().flatten().map(Self)
    }

    /// The widest that this processor runs.
    pub fn best() -> Self {
        Self::available()
            .next()
            .unwrap_or(Self(InstructionSet::Scalar))
    }

    /// The instruction set's name.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512(_) => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2(_) => "AVX2",
            InstructionSet::Scalar => "scalar",
        }
    }

    /// [`Dot::modular`] for any number of products.
    pub(crate) fn dot(self, products: &[[Operand; 2]], modulus: Modulus, out: &mut [u32]) {
        if products.is_empty() {
            out.fill(0);
        }
        for (pass, products) in products.chunks(MAX_PRODUCTS).enumerate() {
            let dot = Dot::modular(products, modulus);
            self.run(if pass == 0 { dot } else { dot.accumulating() }, out);
        }
    }

    pub(crate) fn run(self, dot: Dot, out: &mut [u32]) {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512(simd) => simd.vectorize(Call(simd, dot, out)),
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2(simd) => simd.vectorize(Call(simd, dot, out)),
            InstructionSet::Scalar => Call(scalar::Scalar, dot, out).call(),
        }
    }
}

/// A kernel with its arguments. Unlike a closure, it is sure to be inlined into the function that
/// has the instruction set's features.
struct Call<'a, S>(S, Dot<'a>, &'a mut [u32]);

impl<S: Simd> NullaryFnOnce for Call<'_, S> {
    type Output = ();

    #[inline(always)]
    fn call(self) {
        self.1.run(self.0, self.2);
    }
}
