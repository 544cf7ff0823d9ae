//! NEON. A wide value is a pair of registers: the low two lanes and the high two.

use std::arch::aarch64::{uint32x4_t, uint64x2_t};

use pulp::aarch64::Neon;
use pulp::cast;

use crate::kernel::Simd;
use crate::kernel::simd::repeated;

impl Simd for Neon {
    const LANES: usize = 4;
    type Words = uint32x4_t;
    type Wide = [uint64x2_t; 2];

    #[inline(always)]
    fn repeat<const PERIOD: usize>(self, words: &[u32; PERIOD]) -> uint32x4_t {
        cast(repeated::<PERIOD, 4>(words))
    }

    #[inline(always)]
    fn load(self, words: &[u32]) -> uint32x4_t {
        cast(words.as_chunks::<4>().0[0])
    }

    #[inline(always)]
    fn store(self, value: uint32x4_t, words: &mut [u32]) {
        words.as_chunks_mut::<4>().0[0] = cast(value);
    }

    #[inline(always)]
    fn shuffle(self, value: uint32x4_t, lanes: uint32x4_t) -> uint32x4_t {
        // Lane k is the bytes 4k to 4k + 3.
        let first_bytes = self.mul_low(
            self.neon.vandq_u32(lanes, self.splat(3)),
            self.splat(0x0404_0404),
        );
        cast(self.neon.vqtbl1q_u8(
            cast(value),
            cast(self.add(first_bytes, self.splat(0x0302_0100))),
        ))
    }

    #[inline(always)]
    fn zip(self, a: uint32x4_t, b: uint32x4_t) -> [uint32x4_t; 2] {
        [self.neon.vzip1q_u32(a, b), self.neon.vzip2q_u32(a, b)]
    }

    #[inline(always)]
    fn unzip(self, low: uint32x4_t, high: uint32x4_t) -> [uint32x4_t; 2] {
        [
            self.neon.vuzp1q_u32(low, high),
            self.neon.vuzp2q_u32(low, high),
        ]
    }

    #[inline(always)]
    fn add(self, a: uint32x4_t, b: uint32x4_t) -> uint32x4_t {
        self.neon.vaddq_u32(a, b)
    }

    #[inline(always)]
    fn sub(self, a: uint32x4_t, b: uint32x4_t) -> uint32x4_t {
        self.neon.vsubq_u32(a, b)
    }

    #[inline(always)]
    fn min(self, a: uint32x4_t, b: uint32x4_t) -> uint32x4_t {
        self.neon.vminq_u32(a, b)
    }

    #[inline(always)]
    fn mul_low(self, a: uint32x4_t, b: uint32x4_t) -> uint32x4_t {
        self.neon.vmulq_u32(a, b)
    }

    #[inline(always)]
    fn zero(self) -> Self::Wide {
        cast([0u64; 4])
    }

    #[inline(always)]
    fn mul_add(self, [low, high]: Self::Wide, a: uint32x4_t, b: uint32x4_t) -> Self::Wide {
        let neon = self.neon;
        [
            neon.vmlal_u32(low, neon.vget_low_u32(a), neon.vget_low_u32(b)),
            neon.vmlal_high_u32(high, a, b),
        ]
    }

    #[inline(always)]
    fn clear_low(self, sum: Self::Wide, negated_inverse: uint32x4_t, q: uint32x4_t) -> Self::Wide {
        let [low_words, _] = self.unzip(cast(sum[0]), cast(sum[1]));
        self.mul_add(sum, self.mul_low(low_words, negated_inverse), q)
    }

    #[inline(always)]
    fn high(self, sum: Self::Wide) -> uint32x4_t {
        self.unzip(cast(sum[0]), cast(sum[1]))[1]
    }
}
