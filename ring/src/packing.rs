//! Polynomials as bytes: limb after limb, each stored residue in as many bits as its prime has,
//! least significant bit first.

use rayon::prelude::*;

use crate::{Basis, Poly, Ring};

impl Ring {
    /// The length of a packed polynomial modulo `basis`.
    pub fn packed_bytes(&self, basis: Basis) -> usize {
        basis
            .iter()
            .map(|position| self.modulus(position).bits() as usize)
            .sum::<usize>()
            * self.degree()
            / 8
    }

    /// Appends a polynomial that is not compact to `bytes`.
    pub fn pack(&self, poly: &Poly, bytes: &mut Vec<u8>) {
        bytes.reserve(self.packed_bytes(poly.basis()));
        for position in poly.basis().iter() {
            let (limb, bits) = (poly.limb(position), self.modulus(position).bits());
            assert_eq!(
                limb.len(),
                self.degree(),
                "a compact polynomial cannot be packed"
            );
            let (mut pending, mut count) = (0u64, 0);
            for &residue in limb.iter() {
                pending |= u64::from(residue) << count;
                count += bits;
                if count >= 32 {
                    bytes.extend_from_slice(&(pending as u32).to_le_bytes());
                    (pending, count) = (pending >> 32, count - 32);
                }
            }
        }
    }

    /// Reads a packed polynomial. `None` if the length is wrong or a residue is not below its prime.
    pub fn unpack(&self, bytes: &[u8], basis: Basis) -> Option<Poly> {
        if bytes.len() != self.packed_bytes(basis) {
            return None;
        }
        let unpack_limb = |position| {
            let q = self.modulus(position);
            let bits = q.bits() as usize;
            let bytes = &bytes[self.packed_bytes(basis & Basis::range(0..position))..]
                [..bits * self.degree() / 8];
            let mut limb = self.buffer(self.degree());
            let mut largest = 0;
            for (index, residue) in limb.iter_mut().enumerate() {
                let start = (index * bits / 8).min(bytes.len() - 8);
                let window = u64::from_le_bytes(*bytes[start..].first_chunk()?);
                *residue = (window >> (index * bits - 8 * start)) as u32 & ((1 << bits) - 1);
                largest = largest.max(*residue);
            }
            (largest < q.value).then_some(limb)
        };
        let positions: Vec<_> = basis.iter().collect();
        let limbs: Option<Vec<_>> = positions.into_par_iter().map(unpack_limb).collect();
        Some(Poly::new(basis, limbs?))
    }
}
