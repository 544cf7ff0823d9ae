//! What a kernel needs of an instruction set.

/// The most lanes that any instruction set has.
pub(super) const WIDEST: usize = 16;

/// Vectors of 32-bit words, whose arithmetic wraps.
pub(crate) trait Simd: Copy {
    const LANES: usize;
    /// `LANES` words.
    type Words: Copy;
    /// `LANES` accumulators of 64 bits.
    type Wide: Copy;

    /// Lane `i` is `words[i % PERIOD]`, for a power of two up to `LANES`.
    fn repeat<const PERIOD: usize>(self, words: &[u32; PERIOD]) -> Self::Words;
    /// The first `LANES` words.
    fn load(self, words: &[u32]) -> Self::Words;
    fn store(self, value: Self::Words, words: &mut [u32]);
    /// Lane `i` of the result is lane `lanes[i] % LANES` of `value`.
    fn shuffle(self, value: Self::Words, lanes: Self::Words) -> Self::Words;
    /// `a0 b0 a1 b1 ...`, over two vectors.
    fn zip(self, a: Self::Words, b: Self::Words) -> [Self::Words; 2];
    /// Undoes [`Self::zip`].
    fn unzip(self, low: Self::Words, high: Self::Words) -> [Self::Words; 2];

    fn add(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn sub(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn min(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn mul_low(self, a: Self::Words, b: Self::Words) -> Self::Words;

    fn zero(self) -> Self::Wide;
    /// `sum + a·b`.
    fn mul_add(self, sum: Self::Wide, a: Self::Words, b: Self::Words) -> Self::Wide;
    /// `sum + (sum·negated_inverse mod 2^32)·q`, whose low word is zero.
    fn clear_low(self, sum: Self::Wide, negated_inverse: Self::Words, q: Self::Words)
    -> Self::Wide;
    /// `sum / 2^32`.
    fn high(self, sum: Self::Wide) -> Self::Words;

    /// Hints that the cache line at `address`, which need not be valid, will be read.
    #[inline(always)]
    fn prefetch(self, _address: *const u32) {}

    #[inline(always)]
    fn splat(self, word: u32) -> Self::Words {
        self.repeat(&[word])
    }

    /// `x - bound` if `x >= bound`, else `x`: below the bound the difference wraps to a large word.
    #[inline(always)]
    fn reduce_once(self, x: Self::Words, bound: Self::Words) -> Self::Words {
        self.min(x, self.sub(x, bound))
    }
}

/// The lanes of [`Simd::repeat`]. The compiler makes one broadcast of it.
#[inline(always)]
pub(super) fn repeated<const PERIOD: usize, const LANES: usize>(
    words: &[u32; PERIOD],
) -> [u32; LANES] {
    let mut lanes = [0; LANES];
    let mut lane = 0;
    while lane < LANES {
        lanes[lane] = words[lane % PERIOD];
        lane += 1;
    }
    lanes
}
