//! The fallback: vectors of one lane.

use crate::kernel::Simd;

#[derive(Clone, Copy)]
pub(super) struct Scalar;

impl Simd for Scalar {
    const LANES: usize = 1;
    type Words = u32;
    type Wide = u64;

    #[inline(always)]
    fn repeat<const PERIOD: usize>(self, words: &[u32; PERIOD]) -> u32 {
        words[0]
    }

    #[inline(always)]
    fn load(self, words: &[u32]) -> u32 {
        words[0]
    }

    #[inline(always)]
    fn store(self, value: u32, words: &mut [u32]) {
        words[0] = value;
    }

    #[inline(always)]
    fn shuffle(self, value: u32, _: u32) -> u32 {
        value
    }

    #[inline(always)]
    fn zip(self, a: u32, b: u32) -> [u32; 2] {
        [a, b]
    }

    #[inline(always)]
    fn unzip(self, low: u32, high: u32) -> [u32; 2] {
        [low, high]
    }

    #[inline(always)]
    fn add(self, a: u32, b: u32) -> u32 {
        a.wrapping_add(b)
    }

    #[inline(always)]
    fn sub(self, a: u32, b: u32) -> u32 {
        a.wrapping_sub(b)
    }

    #[inline(always)]
    fn min(self, a: u32, b: u32) -> u32 {
        a.min(b)
    }

    #[inline(always)]
    fn mul_low(self, a: u32, b: u32) -> u32 {
        a.wrapping_mul(b)
    }

    #[inline(always)]
    fn zero(self) -> u64 {
        0
    }

    /// Plain `+`, so that builds with overflow checks test the kernels' bounds.
    #[inline(always)]
    fn mul_add(self, sum: u64, a: u32, b: u32) -> u64 {
        sum + u64::from(a) * u64::from(b)
    }

    #[inline(always)]
    fn clear_low(self, sum: u64, negated_inverse: u32, q: u32) -> u64 {
        self.mul_add(sum, (sum as u32).wrapping_mul(negated_inverse), q)
    }

    #[inline(always)]
    fn high(self, sum: u64) -> u32 {
        (sum >> 32) as u32
    }
}
