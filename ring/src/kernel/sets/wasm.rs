//! WebAssembly's 128-bit SIMD. A wide value is a pair of vectors: the low two lanes and the high two.

use std::arch::wasm32::{
    u8x16_swizzle, u32x4_add, u32x4_min, u32x4_mul, u32x4_shuffle, u32x4_sub, u64x2_add,
    u64x2_extmul_high_u32x4, u64x2_extmul_low_u32x4, v128, v128_and,
};

use bytemuck::cast;

use crate::kernel::Simd;
use crate::kernel::simd::repeated;

#[derive(Clone, Copy)]
pub(super) struct Simd128;

impl Simd for Simd128 {
    const LANES: usize = 4;
    type Words = v128;
    type Wide = [v128; 2];

    #[inline(always)]
    fn repeat<const PERIOD: usize>(self, words: &[u32; PERIOD]) -> v128 {
        cast(repeated::<PERIOD, 4>(words))
    }

    #[inline(always)]
    fn load(self, words: &[u32]) -> v128 {
        cast(words.as_chunks::<4>().0[0])
    }

    #[inline(always)]
    fn store(self, value: v128, words: &mut [u32]) {
        words.as_chunks_mut::<4>().0[0] = cast(value);
    }

    #[inline(always)]
    fn shuffle(self, value: v128, lanes: v128) -> v128 {
        // Lane k is the bytes 4k to 4k + 3.
        let first_bytes = u32x4_mul(v128_and(lanes, self.splat(3)), self.splat(0x0404_0404));
        u8x16_swizzle(value, u32x4_add(first_bytes, self.splat(0x0302_0100)))
    }

    #[inline(always)]
    fn zip(self, a: v128, b: v128) -> [v128; 2] {
        [
            u32x4_shuffle::<0, 4, 1, 5>(a, b),
            u32x4_shuffle::<2, 6, 3, 7>(a, b),
        ]
    }

    #[inline(always)]
    fn unzip(self, low: v128, high: v128) -> [v128; 2] {
        [
            u32x4_shuffle::<0, 2, 4, 6>(low, high),
            u32x4_shuffle::<1, 3, 5, 7>(low, high),
        ]
    }

    #[inline(always)]
    fn add(self, a: v128, b: v128) -> v128 {
        u32x4_add(a, b)
    }

    #[inline(always)]
    fn sub(self, a: v128, b: v128) -> v128 {
        u32x4_sub(a, b)
    }

    #[inline(always)]
    fn min(self, a: v128, b: v128) -> v128 {
        u32x4_min(a, b)
    }

    #[inline(always)]
    fn mul_low(self, a: v128, b: v128) -> v128 {
        u32x4_mul(a, b)
    }

    #[inline(always)]
    fn zero(self) -> Self::Wide {
        [self.splat(0); 2]
    }

    #[inline(always)]
    fn mul_add(self, [low, high]: Self::Wide, a: v128, b: v128) -> Self::Wide {
        [
            u64x2_add(low, u64x2_extmul_low_u32x4(a, b)),
            u64x2_add(high, u64x2_extmul_high_u32x4(a, b)),
        ]
    }

    #[inline(always)]
    fn clear_low(self, sum: Self::Wide, negated_inverse: v128, q: v128) -> Self::Wide {
        let [low_words, _] = self.unzip(sum[0], sum[1]);
        self.mul_add(sum, u32x4_mul(low_words, negated_inverse), q)
    }

    #[inline(always)]
    fn high(self, sum: Self::Wide) -> v128 {
        self.unzip(sum[0], sum[1])[1]
    }
}
