//! The maps `X -> X^g`.

use crate::Ring;

/// `X -> X^g` for an odd `g`, which permutes the values of a limb. See [`crate::Poly::permuted`].
#[derive(Clone)]
pub struct Automorphism {
    /// Where each value comes from. In bit-reversed order, every aligned block of `2^k` outputs
    /// reads one aligned block of inputs, so a vector is one load and one shuffle.
    pub(crate) sources: Vec<u32>,
}

impl Ring {
    /// The automorphism `X -> X^exponent`.
    ///
    /// # Panics
    /// If the exponent is even.
    pub fn automorphism(&self, exponent: usize) -> Automorphism {
        assert!(exponent % 2 == 1, "an automorphism's exponent is odd");
        let degree = self.degree() as u32;
        let reverse = |index: u32| index.reverse_bits() >> (32 - degree.ilog2());
        let source = |index| {
            let point = (2 * reverse(index) + 1).wrapping_mul(exponent as u32) % (2 * degree);
            reverse(point / 2)
        };
        Automorphism {
            sources: (0..degree).map(source).collect(),
        }
    }
}
