//! The negacyclic NTT, with Harvey's lazy butterflies and Shoup's multiplication (arXiv 1205.2926).
//!
//! Output `i` of the forward transform is the value at `ψ^(2·rev(i) + 1)`. Stages go two at a time,
//! and block by block once a block fits the first-level cache. The stages within a vector work on
//! a *leaf* of four vectors, which one zip after another lines up.

use super::simd::WIDEST;
use super::{Kernel, Simd};
use crate::prime::Modulus;

/// The shortest transform that every instruction set can do. Scalar code does 16 words.
pub(crate) const MIN_LENGTH: usize = 16 * WIDEST;
/// The words that go through all remaining stages together.
const CACHED: usize = 4096;

/// Entry `i` is `root^rev(i)`. Block `g` of a stage of `m` blocks uses entry `m + g`, so a shorter
/// transform uses a prefix, and its root is a power of this one.
pub(crate) struct Twiddles {
    q: u32,
    powers: Vec<u32>,
    /// `floor(power·2^32 / q)`.
    quotients: Vec<u32>,
}

impl Twiddles {
    /// For a root of order `2·length`.
    pub fn new(q: Modulus, root: u32, length: usize) -> Self {
        let mut powers = vec![1];
        while powers.len() < length {
            let step = q.power(root, (length / (2 * powers.len())) as u32);
            powers.extend_from_within(..);
            let half = powers.len() / 2;
            powers[half..]
                .iter_mut()
                .for_each(|power| *power = q.mul(*power, step));
        }
        let quotients = powers
            .iter()
            .map(|&power| ((u64::from(power) << 32) / u64::from(q.value)) as u32)
            .collect();
        Self {
            q: q.value,
            powers,
            quotients,
        }
    }
}

/// Coefficients under `4q` to values under `q`, in place.
pub(crate) struct Forward<'a>(pub &'a Twiddles, pub &'a mut [u32]);

/// Values under `2q` to the coefficients times their number, under `2q`. The twiddles are those of
/// the inverse root.
pub(crate) struct Inverse<'a> {
    pub twiddles: &'a Twiddles,
    pub values: &'a [u32],
    pub coefficients: &'a mut [u32],
}

/// Two sets of four vectors. A stage waits for the one before, and it takes four butterflies at a
/// time to keep the processor busy meanwhile.
type Eight<S> = [[<S as Simd>::Words; 4]; 2];

/// The butterflies of one prime and direction.
#[derive(Clone, Copy)]
struct Butterflies<'a, S: Simd, const FORWARD: bool> {
    simd: S,
    q: S::Words,
    two_q: S::Words,
    powers: &'a [u32],
    quotients: &'a [u32],
}

impl Kernel for Forward<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self(twiddles, words) = self;
        let butterflies = Butterflies::<S, true>::new(simd, twiddles);
        let (length, leaf) = (words.len(), 4 * S::LANES);
        let mut size = length;
        if (length / leaf).ilog2() % 2 == 1 {
            butterflies.first_stage(words);
            size /= 2;
        }
        while size > CACHED {
            butterflies.two_stages(words, size, length / size);
            size /= 4;
        }
        for (index, block) in (length / size..).zip(words.chunks_exact_mut(size)) {
            let (mut size, mut index) = (size, index);
            while size > leaf {
                butterflies.two_stages(block, size, index);
                (size, index) = (size / 4, index * 4);
            }
            for (index, pair) in (index..).step_by(2).zip(block.chunks_exact_mut(2 * leaf)) {
                butterflies.store(
                    butterflies.forward_leaves(butterflies.load(pair), index),
                    pair,
                );
            }
        }
    }
}

impl Kernel for Inverse<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self {
            twiddles,
            values,
            coefficients: words,
        } = self;
        let butterflies = Butterflies::<S, false>::new(simd, twiddles);
        let (length, leaf) = (words.len(), 4 * S::LANES);
        let mut cached = leaf;
        while 4 * cached <= CACHED.min(length) {
            cached *= 4;
        }
        let blocks = words
            .chunks_exact_mut(cached)
            .zip(values.chunks_exact(cached));
        for (index, (block, values)) in (length / cached..).zip(blocks) {
            let (mut size, mut index) = (leaf, index * (cached / leaf));
            let pairs = block
                .chunks_exact_mut(2 * leaf)
                .zip(values.chunks_exact(2 * leaf));
            for (index, (pair, values)) in (index..).step_by(2).zip(pairs) {
                butterflies.store(
                    butterflies.inverse_leaves(butterflies.load(values), index),
                    pair,
                );
            }
            while size < cached {
                (size, index) = (size * 4, index / 4);
                butterflies.two_stages(block, size, index);
            }
        }
        let mut size = cached;
        while 4 * size <= length {
            size *= 4;
            butterflies.two_stages(words, size, length / size);
        }
        if size < length {
            butterflies.first_stage(words);
        }
    }
}

impl<'a, S: Simd, const FORWARD: bool> Butterflies<'a, S, FORWARD> {
    #[inline(always)]
    fn new(simd: S, twiddles: &'a Twiddles) -> Self {
        let Twiddles {
            q,
            powers,
            quotients,
        } = twiddles;
        Self {
            simd,
            q: simd.splat(*q),
            two_q: simd.splat(2 * q),
            powers,
            quotients: &quotients[..powers.len()],
        }
    }

    /// The twiddles of the `COUNT` blocks that block `index` is cut into, repeated over the lanes.
    #[inline(always)]
    fn twiddles<const COUNT: usize>(self, index: usize) -> [S::Words; 2] {
        let (powers, quotients) = (
            self.powers.as_chunks::<COUNT>().0,
            self.quotients.as_chunks::<COUNT>().0,
        );
        [
            self.simd.repeat(&powers[index]),
            self.simd.repeat(&quotients[index]),
        ]
    }

    /// `x·power`, under `2q` for any word `x`.
    #[inline(always)]
    fn multiply(self, x: S::Words, [power, quotient]: [S::Words; 2]) -> S::Words {
        let simd = self.simd;
        let estimate = simd.high(simd.mul_add(simd.zero(), x, quotient));
        simd.sub(simd.mul_low(x, power), simd.mul_low(estimate, self.q))
    }

    /// Forward `(a + w·b, a - w·b)`, under `4q`; inverse `(a + b, w·(a - b))`, under `2q`.
    #[inline(always)]
    fn butterfly(self, [a, b]: [S::Words; 2], twiddle: [S::Words; 2]) -> [S::Words; 2] {
        let simd = self.simd;
        if FORWARD {
            let (a, b) = (simd.reduce_once(a, self.two_q), self.multiply(b, twiddle));
            [simd.add(a, b), simd.sub(simd.add(a, self.two_q), b)]
        } else {
            let difference = simd.sub(simd.add(a, self.two_q), b);
            [
                simd.reduce_once(simd.add(a, b), self.two_q),
                self.multiply(difference, twiddle),
            ]
        }
    }

    /// The twiddles of block `index` and of its two halves.
    #[inline(always)]
    fn family(self, index: usize) -> [[S::Words; 2]; 3] {
        [
            self.twiddles::<1>(index),
            self.twiddles::<1>(2 * index),
            self.twiddles::<1>(2 * index + 1),
        ]
    }

    /// Two stages on one vector from each quarter of a block, twice over.
    #[inline(always)]
    fn radix_four(self, [x, y]: Eight<S>, [u, v]: [[[S::Words; 2]; 3]; 2]) -> Eight<S> {
        if FORWARD {
            let [x, y] = [self.far_stage(x, u[0]), self.far_stage(y, v[0])];
            [
                self.near_stage(x, u[1], u[2]),
                self.near_stage(y, v[1], v[2]),
            ]
        } else {
            let [x, y] = [
                self.near_stage(x, u[1], u[2]),
                self.near_stage(y, v[1], v[2]),
            ];
            [self.far_stage(x, u[0]), self.far_stage(y, v[0])]
        }
    }

    #[inline(always)]
    fn far_stage(self, [a, b, c, d]: [S::Words; 4], twiddle: [S::Words; 2]) -> [S::Words; 4] {
        let ([a, c], [b, d]) = (
            self.butterfly([a, c], twiddle),
            self.butterfly([b, d], twiddle),
        );
        [a, b, c, d]
    }

    #[inline(always)]
    fn near_stage(
        self,
        [a, b, c, d]: [S::Words; 4],
        low: [S::Words; 2],
        high: [S::Words; 2],
    ) -> [S::Words; 4] {
        let ([a, b], [c, d]) = (self.butterfly([a, b], low), self.butterfly([c, d], high));
        [a, b, c, d]
    }

    /// The stage that has one block.
    #[inline(always)]
    fn first_stage(self, words: &mut [u32]) {
        let (simd, twiddle) = (self.simd, self.twiddles::<1>(1));
        let (low, high) = words.split_at_mut(words.len() / 2);
        for (low, high) in low
            .chunks_exact_mut(S::LANES)
            .zip(high.chunks_exact_mut(S::LANES))
        {
            let [a, b] = self.butterfly([simd.load(low), simd.load(high)], twiddle);
            simd.store(a, low);
            simd.store(b, high);
        }
    }

    /// Two stages on blocks of `size`, the first of which has the twiddle `index`.
    #[inline(always)]
    fn two_stages(self, words: &mut [u32], size: usize, index: usize) {
        let simd = self.simd;
        for (index, block) in (index..).zip(words.chunks_exact_mut(size)) {
            let twiddles = self.family(index);
            let (low, high) = block.split_at_mut(size / 2);
            let ((a, b), (c, d)) = (low.split_at_mut(size / 4), high.split_at_mut(size / 4));
            let width = 2 * S::LANES;
            let low = a.chunks_exact_mut(width).zip(b.chunks_exact_mut(width));
            let high = c.chunks_exact_mut(width).zip(d.chunks_exact_mut(width));
            for ((a, b), (c, d)) in low.zip(high) {
                let mut quarters = [a, b, c, d];
                let mut x = [[self.q; 4]; 2];
                for (k, quarter) in quarters.iter().enumerate() {
                    (x[0][k], x[1][k]) = (simd.load(quarter), simd.load(&quarter[S::LANES..]));
                }
                let x = self.radix_four(x, [twiddles; 2]);
                for (k, quarter) in quarters.iter_mut().enumerate() {
                    simd.store(x[0][k], quarter);
                    simd.store(x[1][k], &mut quarter[S::LANES..]);
                }
            }
        }
    }

    /// The stage within vectors that cuts each half of leaves `index` and `index + 1` into `COUNT`
    /// blocks. After `log2(COUNT)` zips, partners share a lane, and lane `i` is of block `i % COUNT`.
    #[inline(always)]
    fn lane_stage<const COUNT: usize>(self, leaves: Eight<S>, index: usize) -> Eight<S> {
        if COUNT > S::LANES {
            return leaves;
        }
        let [x, y] = if FORWARD { self.zip(leaves) } else { leaves };
        let leaves = [
            self.near_stage(
                x,
                self.twiddles::<COUNT>(2 * index),
                self.twiddles::<COUNT>(2 * index + 1),
            ),
            self.near_stage(
                y,
                self.twiddles::<COUNT>(2 * index + 2),
                self.twiddles::<COUNT>(2 * index + 3),
            ),
        ];
        if FORWARD { leaves } else { self.zip(leaves) }
    }

    /// Zips each pair of vectors, or for the inverse unzips it.
    #[inline(always)]
    fn zip(self, mut leaves: Eight<S>) -> Eight<S> {
        for pair in leaves.as_flattened_mut().as_chunks_mut::<2>().0 {
            *pair = if FORWARD {
                self.simd.zip(pair[0], pair[1])
            } else {
                self.simd.unzip(pair[0], pair[1])
            };
        }
        leaves
    }

    #[inline(always)]
    fn forward_leaves(self, leaves: Eight<S>, index: usize) -> Eight<S> {
        let leaves = self.radix_four(leaves, [self.family(index), self.family(index + 1)]);
        let leaves = self.lane_stage::<4>(self.lane_stage::<2>(leaves, index), index);
        let mut leaves =
            self.zip(self.lane_stage::<16>(self.lane_stage::<8>(leaves, index), index));
        for x in leaves.as_flattened_mut() {
            *x = self
                .simd
                .reduce_once(self.simd.reduce_once(*x, self.two_q), self.q);
        }
        leaves
    }

    #[inline(always)]
    fn inverse_leaves(self, leaves: Eight<S>, index: usize) -> Eight<S> {
        let leaves = self.lane_stage::<8>(self.lane_stage::<16>(self.zip(leaves), index), index);
        let leaves = self.lane_stage::<2>(self.lane_stage::<4>(leaves, index), index);
        self.radix_four(leaves, [self.family(index), self.family(index + 1)])
    }

    #[inline(always)]
    fn load(self, words: &[u32]) -> Eight<S> {
        let mut leaves = [[self.q; 4]; 2];
        for (index, x) in leaves.as_flattened_mut().iter_mut().enumerate() {
            *x = self.simd.load(&words[index * S::LANES..]);
        }
        leaves
    }

    #[inline(always)]
    fn store(self, leaves: Eight<S>, words: &mut [u32]) {
        for (index, &x) in leaves.as_flattened().iter().enumerate() {
            self.simd.store(x, &mut words[index * S::LANES..]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prime::Prime;
    use crate::{Kernels, Sampler, ntt_primes};

    #[test]
    fn transforms_evaluate_at_the_odd_powers_of_the_root() {
        let prime = Prime::new(ntt_primes(15, 30).next().unwrap(), 15);
        let q = prime.modulus;
        for bits in 6..=15 {
            let length = 1usize << bits;
            let mut sampler = Sampler::new(&[bits as u8; 32]);
            let coefficients: Vec<u32> = (0..length).map(|_| sampler.below(q.value)).collect();
            let root = prime.forward().powers[length / 2];
            assert_eq!(q.power(root, length as u32), q.value - 1);

            for kernels in Kernels::available().map(|kernels| kernels.for_transform(length)) {
                let mut values = coefficients.clone();
                kernels.run(Forward(prime.forward(), &mut values));
                for index in (0..64).map(|_| sampler.below(length as u32)) {
                    let point = q.power(root, 2 * (index.reverse_bits() >> (32 - bits)) + 1);
                    let horner = coefficients
                        .iter()
                        .rev()
                        .fold(0, |sum, &c| q.add(q.mul(sum, point), c));
                    assert_eq!(
                        values[index as usize],
                        horner,
                        "{} at {length}",
                        kernels.name()
                    );
                }

                let mut back = vec![0; length];
                kernels.run(Inverse {
                    twiddles: prime.inverse(),
                    values: &values,
                    coefficients: &mut back,
                });
                assert!(
                    back.iter()
                        .zip(&coefficients)
                        .all(|(&found, &c)| found < 2 * q.value
                            && found % q.value == q.mul(c, length as u32))
                );
            }
        }
    }
}
