//! One source's matrix, as the diagonals that rotations can multiply.
//!
//! Between periods `n_in` and `n_out`, only an entry's offset modulo the smaller one matters. If
//! the output's is the smaller, a row's products land in slots that agree modulo `n_out`, and the
//! product must still be *folded*: added to its rotations by `n_in/2`, ..., `n_out`.
//!
//! Values are real. Where only the real parts of the product count, two diagonals can be *paired*:
//! `d·x + e·y` is the real part of `(d - i·e)·(x + i·y)`.

use blindsight_ckks::Complex;
use blindsight_ckks::circuits::Place;
use blindsight_graph::{Matrix, Term};
use rayon::prelude::*;

use super::stencil::Stencil;
use crate::Layout;
use crate::guard::periodic::rung_factor;

/// Pairing by a rotation has to save a few diagonals to pay for it.
const PAIRING_SAVES: usize = 4;

/// What rides in the imaginary parts of the ciphertexts that the diagonals multiply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairing {
    /// Nothing.
    None,
    /// The source's only ciphertext, rotated by this much.
    Rotated(usize),
    /// Input `k` is the source's ciphertext `2k`, plus `i` times ciphertext `2k + 1`.
    Neighbours,
}

/// What one source adds to a map's output.
#[derive(Clone, Debug)]
pub struct Block {
    /// The source: 0 for the input, `i + 1` for layer `i`.
    pub source: usize,
    /// The period of the product, before it is folded.
    pub period: usize,
    /// How the inputs are made from the source's ciphertexts.
    pub pairing: Pairing,
    /// The diagonals of each of the output's ciphertexts, in rising order.
    pub places: Vec<Vec<Place>>,
    pub(super) matrix: Matrix,
    pub(super) stencils: Vec<Stencil>,
    input: Layout,
    output: Layout,
    /// For each offset modulo the smaller period, that of its diagonal.
    offset_of: Vec<i32>,
}

impl Block {
    /// `elements` is [`Layout::elements`] of the output.
    pub(super) fn new(
        term: &Term,
        input: &Layout,
        output: &Layout,
        elements: &[Vec<Option<u32>>],
        may_pair: bool,
    ) -> Self {
        let may_repeat = output.rung_pitch() == output.width() && input.period() <= output.period();
        let sources = may_repeat.then(|| input.elements());
        let stencil = |elements: &Vec<_>| match &sources {
            Some(sources) => Stencil::shortest(&term.matrix, input, sources, elements),
            None => Stencil::whole(elements),
        };
        let mut block = Self {
            source: term.source,
            period: input.period().max(output.period()),
            pairing: Pairing::None,
            places: Vec::new(),
            matrix: term.matrix.clone(),
            stencils: elements.par_iter().map(stencil).collect(),
            input: input.clone(),
            output: output.clone(),
            offset_of: Vec::new(),
        };

        let entries: Vec<_> = (0..elements.len())
            .into_par_iter()
            .map(|output| block.residues(output))
            .collect();
        let mut used = vec![false; block.modulus()];
        entries
            .iter()
            .flatten()
            .for_each(|&(_, residue)| used[residue] = true);
        let half = used.len() / 2;
        let pairs = (0..half).filter(|&residue| used[residue] && used[residue + half]);
        block.pairing = match input.ciphertexts() {
            2.. if may_pair => Pairing::Neighbours,
            _ if may_pair && pairs.count() >= PAIRING_SAVES => Pairing::Rotated(half),
            _ => Pairing::None,
        };
        block.offset_of = offsets(
            &used,
            if block.pairing == Pairing::Rotated(half) {
                half
            } else {
                used.len()
            },
        );
        let places = |entries: &Vec<(usize, usize)>| {
            let mut places: Vec<_> = entries
                .iter()
                .map(|&(ciphertext, residue)| block.place(ciphertext, residue))
                .collect();
            places.sort_unstable();
            places.dedup();
            places
        };
        block.places = entries.iter().map(places).collect();
        block
    }

    /// The length of each diagonal of one of the output's ciphertexts.
    pub fn diagonal_length(&self, output: usize) -> usize {
        let repeats = self.output.rung_pitch() / self.stencils[output].len();
        self.period / self.output.lanes() / repeats
    }

    /// The diagonals of one of the output's ciphertexts, in the order of their places.
    pub fn diagonals(&self, output: usize) -> Vec<Vec<Complex>> {
        let (places, length) = (&self.places[output], self.diagonal_length(output));
        let mask = self.modulus() - 1;
        let mut index_of = vec![Vec::new(); self.input.ciphertexts()];
        for (index, place) in (0u32..).zip(places) {
            index_of[place.input].resize(mask + 1, 0);
            index_of[place.input][place.offset as usize & mask] = index;
        }

        let folds = self.period > self.output.period();
        let mut diagonals = vec![vec![Complex::ZERO; length]; places.len()];
        self.for_each_entry(output, |row, (ciphertext, column), weight| {
            let residue = column.wrapping_sub(row) & mask;
            let Place { input, offset } = self.place(ciphertext, residue);
            // Either the residue is the diagonal's own, or it is half a period further.
            let further = residue.wrapping_sub(offset as usize) & mask;
            let slot = if folds {
                column.wrapping_sub(offset as usize).wrapping_sub(further)
            } else {
                row
            };
            let entry = &mut diagonals[index_of[input][offset as usize & mask] as usize]
                [slot & (length - 1)];
            if further != 0 || (self.pairing == Pairing::Neighbours && ciphertext % 2 == 1) {
                entry.im = -weight
            } else {
                entry.re = weight
            }
        });
        diagonals
    }

    fn modulus(&self) -> usize {
        self.input.period().min(self.output.period())
    }

    #[inline]
    fn place(&self, ciphertext: usize, residue: usize) -> Place {
        Place {
            input: ciphertext >> usize::from(self.pairing == Pairing::Neighbours),
            offset: self.offset_of[residue] as isize,
        }
    }

    /// Each ciphertext of the source and each offset at which one of the output's has an entry.
    fn residues(&self, output: usize) -> Vec<(usize, usize)> {
        let modulus = self.modulus();
        let (mut seen, mut residues) =
            (vec![false; self.input.ciphertexts() * modulus], Vec::new());
        self.for_each_entry(output, |row, (ciphertext, column), _| {
            let residue = column.wrapping_sub(row) & (modulus - 1);
            if !std::mem::replace(&mut seen[ciphertext * modulus + residue], true) {
                residues.push((ciphertext, residue));
            }
        });
        residues
    }

    /// Visits the entries of one stencil, once for each rung: the row's slot, the column's
    /// ciphertext and slot, and the weight.
    fn for_each_entry(&self, output: usize, mut visit: impl FnMut(usize, (usize, usize), f64)) {
        for rung in 0..self.output.rungs() {
            let (shift, factor) = (rung * self.output.rung_pitch(), rung_factor(rung));
            for row in self.stencils[output].rows() {
                for (column, weight) in self.matrix.row(row.index) {
                    visit(
                        row.slot + shift,
                        self.input.locate(column),
                        f64::from(weight) * factor,
                    );
                }
            }
        }
    }
}

/// An offset for each residue, the same for those that agree modulo `modulus`.
///
/// The circle of residues in use is cut at its widest gap, so that neighbours stay neighbours; among
/// equals at the last, so that few offsets are negative.
fn offsets(used: &[bool], modulus: usize) -> Vec<i32> {
    let is_used = |&residue: &usize| used[residue..].iter().step_by(modulus).any(|&used| used);
    let residues: Vec<_> = (0..modulus).filter(is_used).collect();
    let next = residues
        .iter()
        .copied()
        .skip(1)
        .chain(residues.first().map(|first| first + modulus));
    let gaps = residues
        .iter()
        .zip(next)
        .map(|(&residue, next)| (next - residue, residue));
    let (_, last) = gaps.max().unwrap_or_default();
    let offset = |residue: usize| residue as i32 - if residue > last { modulus as i32 } else { 0 };
    (0..used.len())
        .map(|residue| offset(residue % modulus))
        .collect()
}
