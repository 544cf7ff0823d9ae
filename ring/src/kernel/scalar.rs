//! The fallback: vectors of one lane.

use super::Simd;

#[derive(Clone, Copy)]
pub(super) struct Scalar;

impl Simd for Scalar {
    const LANES: usize = 1;
    type Words = u32;
    type Wide = u64;

    fn splat(self, word: u32) -> u32 {
        word
    }

    fn load(self, words: &[u32]) -> u32 {
        words[0]
    }

    fn store(self, value: u32, words: &mut [u32]) {
        words[0] = value;
    }

    fn shuffle(self, value: u32, _: u32) -> u32 {
        value
    }

    fn add(self, a: u32, b: u32) -> u32 {
        a.wrapping_add(b)
    }

    fn sub(self, a: u32, b: u32) -> u32 {
        a.wrapping_sub(b)
    }

    fn min(self, a: u32, b: u32) -> u32 {
        a.min(b)
    }

    fn zero(self) -> u64 {
        0
    }

    /// Plain `+`, so that builds with overflow checks test the kernels' bounds.
    fn mul_add(self, sum: u64, a: u32, b: u32) -> u64 {
        sum + u64::from(a) * u64::from(b)
    }

    fn clear_low(self, sum: u64, negated_inverse: u32, q: u32) -> u64 {
        self.mul_add(sum, (sum as u32).wrapping_mul(negated_inverse), q)
    }

    fn high(self, sum: u64) -> u32 {
        (sum >> 32) as u32
    }
}
