//! The ring: its degree, its primes and their transforms.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::buffer::Buffer;
use crate::kernel::{Forward, Inverse, TILE};
use crate::prime::{Modulus, Prime};
use crate::{Basis, Kernels};

/// The fewest coefficients that a compact polynomial is made from.
pub const MIN_COEFFICIENTS: usize = 64;

/// `Z[X] / (X^N + 1)` with a list of primes, any subset of which can be a polynomial's modulus.
pub struct Ring {
    log_degree: u32,
    primes: Vec<Prime>,
    pub(crate) kernels: Kernels,
    wipe: bool,
    /// For each `k`, the indices `i >> k` that spread a compact limb to its full length.
    spreads: Vec<OnceLock<Vec<u32>>>,
    transformed_words: AtomicU64,
}

impl Ring {
    /// The ring of degree `2^log_degree`, with the widest kernels that this processor runs.
    ///
    /// # Panics
    /// Unless the degree is at least 1024, and there are at most [`Basis::CAPACITY`]
    /// primes, all distinct, under `2^30` and 1 modulo `2N`. See [`crate::ntt_primes`].
    pub fn new(log_degree: u32, primes: &[u32]) -> Self {
        assert!(1 << log_degree >= 2 * TILE && primes.len() <= Basis::CAPACITY);
        assert!(
            (1..primes.len()).all(|end| !primes[..end].contains(&primes[end])),
            "a prime is repeated"
        );
        Self {
            log_degree,
            primes: primes
                .iter()
                .map(|&prime| Prime::new(prime, log_degree))
                .collect(),
            kernels: Kernels::best(),
            wipe: false,
            spreads: (0..log_degree).map(|_| OnceLock::new()).collect(),
            transformed_words: AtomicU64::new(0),
        }
    }

    /// Makes the ring fit for secrets: every result and temporary is zeroed when it is dropped.
    pub fn wiping(self) -> Self {
        Self { wipe: true, ..self }
    }

    /// Uses other kernels, to compare them. All give the same bits.
    pub fn with_kernels(self, kernels: Kernels) -> Self {
        Self { kernels, ..self }
    }

    /// `N`.
    pub fn degree(&self) -> usize {
        1 << self.log_degree
    }

    /// All of the ring's primes.
    pub fn basis(&self) -> Basis {
        Basis::range(0..self.primes.len())
    }

    /// The product of the primes of `basis`.
    pub fn product(&self, basis: Basis) -> f64 {
        basis
            .iter()
            .map(|position| f64::from(self.modulus(position).value))
            .product()
    }

    /// The transforms done so far, in units of one limb of full length.
    pub fn transform_count(&self) -> u64 {
        self.transformed_words.load(Ordering::Relaxed) >> self.log_degree
    }

    pub(crate) fn prime(&self, position: usize) -> &Prime {
        &self.primes[position]
    }

    pub(crate) fn modulus(&self, position: usize) -> Modulus {
        self.primes[position].modulus
    }

    /// The product of the primes of `basis`, modulo `modulus`.
    pub(crate) fn product_modulo(&self, basis: Basis, modulus: Modulus) -> u32 {
        basis.iter().fold(1, |product, position| {
            modulus.mul(product, self.modulus(position).value)
        })
    }

    pub(crate) fn buffer(&self, length: usize) -> Buffer {
        Buffer::new(length, self.wipe)
    }

    /// Makes one limb for each prime of `basis`, in parallel.
    pub(crate) fn limbs(
        &self,
        basis: Basis,
        length: usize,
        fill: impl Fn(usize, &mut [u32]) + Sync,
    ) -> Vec<Buffer> {
        let make = |position| {
            let mut limb = self.buffer(length);
            fill(position, &mut limb);
            limb
        };
        crate::tasks::map(basis.iter().collect(), make)
    }

    pub(crate) fn spread(&self, shift: u32) -> &[u32] {
        self.spreads[shift as usize].get_or_init(|| {
            (0..self.degree() as u32)
                .map(|index| index >> shift)
                .collect()
        })
    }

    /// Coefficients to values. Those of a polynomial in `X^k` come in runs of `k`, so the short
    /// transform of its coefficients gives one of each run.
    pub(crate) fn forward(&self, position: usize, limb: &mut [u32]) {
        self.transformed_words
            .fetch_add(limb.len() as u64, Ordering::Relaxed);
        self.kernels
            .for_transform(limb.len())
            .run(Forward(self.primes[position].forward(), limb));
    }

    /// Values to coefficients times their number, each under `2q`.
    pub(crate) fn inverse(&self, position: usize, values: &[u32], coefficients: &mut [u32]) {
        self.transformed_words
            .fetch_add(values.len() as u64, Ordering::Relaxed);
        self.kernels.run(Inverse {
            twiddles: self.primes[position].inverse(),
            values,
            coefficients,
        });
    }
}
