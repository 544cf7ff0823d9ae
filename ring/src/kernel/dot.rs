//! Word by word over one tile: a sum of products with few reductions, and a permutation.

use arrayvec::ArrayVec;

use super::simd::WIDEST;
use super::{Kernel, Kernels, Simd};
use crate::prime::Modulus;

/// The words that a kernel takes at a time. A dozen tiles fit the first-level cache, and the fixed
/// length spares every bounds check.
pub(crate) const TILE: usize = 512;
pub(crate) type Tile = [u32; TILE];

/// The equal words that one word of [`Dot::runs`] stands for.
pub(crate) const RUN: usize = WIDEST;

/// The most products between two reductions.
///
/// With `a < 2^30` and `b < q`, twelve products are under `3q·2^32`. Montgomery's correction adds
/// less than `q·2^32`, so the sum fits 64 bits and its high word is under `4q`.
const MAX_PRODUCTS: usize = 12;

/// The vectors whose sums stay in registers while the products go by.
const UNROLL: usize = 4;
const CACHE_LINE_WORDS: usize = 16;

/// `out[i] = Σ a[i]·b[i] / 2^32 mod q`. The products are kept by kind, so that no loop has to ask.
pub(crate) struct Dot<'a> {
    kernels: Kernels,
    modulus: Option<Modulus>,
    out: &'a mut Tile,
    accumulate: bool,
    tiles: ArrayVec<(&'a Tile, &'a Tile), MAX_PRODUCTS>,
    runs: ArrayVec<(&'a Tile, &'a [u32; TILE / RUN]), MAX_PRODUCTS>,
    scalars: ArrayVec<(&'a Tile, u32), MAX_PRODUCTS>,
    upcoming: ArrayVec<*const u32, { 2 * MAX_PRODUCTS }>,
}

impl<'a> Dot<'a> {
    /// Starts a sum. See [`MAX_PRODUCTS`] for the bounds on its operands.
    #[inline]
    pub fn new(kernels: Kernels, modulus: Modulus, out: &'a mut Tile) -> Self {
        Self::start(kernels, Some(modulus), out)
    }

    /// Starts a sum of integers, `Σ floor(a[i]·b[i] / 2^32)` or a few more, that must fit a word.
    #[inline]
    pub fn high_word(kernels: Kernels, out: &'a mut Tile) -> Self {
        Self::start(kernels, None, out)
    }

    #[inline(always)]
    fn start(kernels: Kernels, modulus: Option<Modulus>, out: &'a mut Tile) -> Self {
        Self {
            kernels,
            modulus,
            out,
            accumulate: false,
            tiles: ArrayVec::new(),
            runs: ArrayVec::new(),
            scalars: ArrayVec::new(),
            upcoming: ArrayVec::new(),
        }
    }

    /// Adds the sum to the residues that are already in the output.
    #[inline]
    pub fn accumulating(&mut self) -> &mut Self {
        self.accumulate = true;
        self
    }

    /// Fetches a tile from `address`, which need not be valid, into the cache while the sum is
    /// computed. Tiles are too short for the processor to see the stream by itself.
    #[inline]
    pub fn prefetch(&mut self, address: *const u32) -> &mut Self {
        let _ = self.upcoming.try_push(address);
        self
    }

    /// Adds `a·b`.
    #[inline]
    pub fn tiles(&mut self, a: &'a Tile, b: &'a Tile) -> &mut Self {
        self.make_room().tiles.push((a, b));
        self
    }

    /// Adds `a[i]·b[i / RUN]`.
    #[inline]
    pub fn runs(&mut self, a: &'a Tile, b: &'a [u32; TILE / RUN]) -> &mut Self {
        self.make_room().runs.push((a, b));
        self
    }

    /// Adds `a[i]·b`.
    #[inline]
    pub fn scalar(&mut self, a: &'a Tile, b: u32) -> &mut Self {
        self.make_room().scalars.push((a, b));
        self
    }

    /// Writes the sum so far.
    pub fn finish(&mut self) {
        self.kernels.run(&mut *self);
        self.accumulate = true;
        self.tiles.clear();
        self.runs.clear();
        self.scalars.clear();
        self.upcoming.clear();
    }

    #[inline]
    fn make_room(&mut self) -> &mut Self {
        if self.tiles.len() + self.runs.len() + self.scalars.len() == MAX_PRODUCTS {
            self.finish();
        }
        self
    }
}

impl Kernel for &mut Dot<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (tiles, runs, scalars) = (&self.tiles[..], &self.runs[..], &self.scalars[..]);
        let upcoming = &self.upcoming[..];
        let (out, modulus, accumulate) = (&mut *self.out, self.modulus, self.accumulate);
        for block in 0..TILE / (UNROLL * S::LANES) {
            let at = |vector: usize| (block * UNROLL + vector) * S::LANES;
            for address in upcoming {
                for line in 0..(UNROLL * S::LANES).div_ceil(CACHE_LINE_WORDS) {
                    simd.prefetch(address.wrapping_add(at(0) + line * CACHE_LINE_WORDS));
                }
            }
            let mut sums = [simd.zero(); UNROLL];
            for (a, b) in tiles {
                for (k, sum) in sums.iter_mut().enumerate() {
                    *sum = simd.mul_add(*sum, simd.load(&a[at(k)..]), simd.load(&b[at(k)..]));
                }
            }
            for (a, b) in runs {
                for (k, sum) in sums.iter_mut().enumerate() {
                    *sum = simd.mul_add(*sum, simd.load(&a[at(k)..]), simd.splat(b[at(k) / RUN]));
                }
            }
            for (a, b) in scalars {
                for (k, sum) in sums.iter_mut().enumerate() {
                    *sum = simd.mul_add(*sum, simd.load(&a[at(k)..]), simd.splat(*b));
                }
            }
            for (k, sum) in sums.into_iter().enumerate() {
                let out = &mut out[at(k)..];
                let earlier = if accumulate {
                    Some(simd.load(out))
                } else {
                    None
                };
                simd.store(reduce(simd, sum, modulus, earlier), out);
            }
        }
    }
}

#[inline(always)]
fn reduce<S: Simd>(
    simd: S,
    sum: S::Wide,
    modulus: Option<Modulus>,
    earlier: Option<S::Words>,
) -> S::Words {
    let Some(modulus) = modulus else {
        return simd.add(simd.high(sum), earlier.unwrap_or(simd.splat(0)));
    };
    let (q, two_q) = (simd.splat(modulus.value), simd.splat(2 * modulus.value));
    let under_4q = simd.high(simd.clear_low(sum, simd.splat(modulus.negated_inverse), q));
    let reduced = simd.reduce_once(simd.reduce_once(under_4q, two_q), q);
    match earlier {
        Some(earlier) => simd.reduce_once(simd.add(reduced, earlier), q),
        None => reduced,
    }
}

/// `out[i] = words[sources[i]]`, where each aligned vector of sources lies in one aligned vector.
pub(crate) struct Gather<'a> {
    pub words: &'a [u32],
    pub sources: &'a Tile,
    pub out: &'a mut Tile,
}

impl Kernel for Gather<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        for (sources, out) in self
            .sources
            .chunks_exact(S::LANES)
            .zip(self.out.chunks_exact_mut(S::LANES))
        {
            let first = sources[0] as usize & !(S::LANES - 1);
            simd.store(
                simd.shuffle(
                    simd.load(&self.words[first..first + S::LANES]),
                    simd.load(sources),
                ),
                out,
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ntt_primes;

    #[test]
    fn the_largest_operands_do_not_overflow() {
        for (bits, count) in [(20, MAX_PRODUCTS), (27, 40), (30, MAX_PRODUCTS), (30, 40)] {
            let q = Modulus::new(ntt_primes(10, bits).next().unwrap());
            let left: Tile = std::array::from_fn(|index| (1 << 30) - 1 - index as u32);
            for kernels in Kernels::available() {
                let mut out = [q.value - 1; TILE];
                let mut dot = Dot::new(kernels, q, &mut out);
                (0..count)
                    .fold(dot.accumulating(), |dot, _| dot.scalar(&left, q.value - 1))
                    .finish();
                drop(dot);
                for (&found, &left) in out.iter().zip(&left) {
                    let expected = -(count as i128) * i128::from(left) - (1 << 32);
                    assert!(found < q.value);
                    assert_eq!(
                        q.montgomery(found),
                        q.reduce(expected),
                        "{}",
                        kernels.name()
                    );
                }
            }
        }
    }
}
