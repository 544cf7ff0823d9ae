//! Random polynomials, as deterministic functions of a seed.

use chacha20::cipher::StreamCipher;
use chacha20::{ChaCha12, KeyIvInit};
use zeroize::Zeroizing;

use crate::{Basis, Poly, Ring};

/// The coin pairs of a centred binomial error.
const ERROR_COINS: u32 = 21;
/// The variance of an error coefficient: a deviation of 3.24, above the standard's 3.2.
pub const ERROR_VARIANCE: f64 = ERROR_COINS as f64 / 2.0;

const BUFFER_WORDS: usize = 1024;

/// A ChaCha12 stream. Its key and its unused output are wiped on drop.
pub struct Sampler {
    cipher: ChaCha12,
    buffer: Zeroizing<[[u8; 4]; BUFFER_WORDS]>,
    used: usize,
}

impl Sampler {
    /// The stream of a seed. Use each seed for one purpose only.
    pub fn new(seed: &[u8; 32]) -> Self {
        Self::numbered(seed, 0)
    }

    fn numbered(seed: &[u8; 32], stream: u32) -> Self {
        let mut nonce = [0; 12];
        nonce[..4].copy_from_slice(&stream.to_le_bytes());
        Self {
            cipher: ChaCha12::new(seed.into(), &nonce.into()),
            buffer: Zeroizing::new([[0; 4]; BUFFER_WORDS]),
            used: BUFFER_WORDS,
        }
    }

    /// A uniform word.
    #[inline]
    pub fn word(&mut self) -> u32 {
        if self.used == BUFFER_WORDS {
            self.cipher.write_keystream(self.buffer.as_flattened_mut());
            self.used = 0;
        }
        self.used += 1;
        u32::from_le_bytes(self.buffer[self.used - 1])
    }

    /// Uniform in `0..bound`, by rejection.
    #[inline]
    pub fn below(&mut self, bound: u32) -> u32 {
        let mask = bound.next_power_of_two() - 1;
        loop {
            let candidate = self.word() & mask;
            if candidate < bound {
                return candidate;
            }
        }
    }

    /// Centred binomial errors of variance [`ERROR_VARIANCE`], with no branch on their values.
    pub fn errors(&mut self, count: usize) -> Zeroizing<Vec<i64>> {
        let mut heads = || i64::from((self.word() >> (32 - ERROR_COINS)).count_ones());
        Zeroizing::new((0..count).map(|_| heads() - heads()).collect())
    }

    /// `count` coefficients of which exactly `weight` are `±1` and the rest 0, uniform among such.
    pub fn ternary(&mut self, count: usize, weight: usize) -> Zeroizing<Vec<i64>> {
        // Floyd's sampling of a subset: step `last` adds one position out of `0..=last`.
        let mut coefficients = Zeroizing::new(vec![0; count]);
        for last in count - weight..count {
            let drawn = self.below(last as u32 + 1) as usize;
            let position = if coefficients[drawn] == 0 {
                drawn
            } else {
                last
            };
            coefficients[position] = 1 - 2 * i64::from(self.word() & 1);
        }
        coefficients
    }
}

impl Ring {
    /// The uniform polynomial of a seed. Each prime has its own stream, so a limb is the same
    /// whatever the rest of the basis.
    pub fn uniform(&self, seed: &[u8; 32], basis: Basis) -> Poly {
        let limbs = self.limbs(basis, self.degree(), |position, limb| {
            let q = self.modulus(position).value;
            let mut sampler = Sampler::numbered(seed, q);
            limb.fill_with(|| sampler.below(q));
        });
        Poly::new(basis, limbs)
    }
}
