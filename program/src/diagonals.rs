//! An affine map between layouts, as the diagonals that rotations can multiply.
//!
//! Between periods `n_in` and `n_out`, only an entry's offset modulo the smaller one matters. If
//! the output's is the smaller, a row's products land in slots that agree modulo `n_out`, and the
//! product must still be *folded*: added to its rotations by `n_in/2`, ..., `n_out`.
//!
//! Values are real and a bootstrap ignores imaginary parts. So two diagonals half a period apart
//! can be *paired*: `d·x + e·y` is the real part of `(d - i·e)·(x + i·y)`.

use std::collections::BTreeMap;

use blindsight_ckks::Complex;
use blindsight_graph::{Affine, Term};

use crate::{Layout, guard};

/// Pairing costs one rotation, so it has to save a few diagonals.
const PAIRING_SAVES: usize = 4;

/// An affine map, with the slots of its sources and of its values.
pub struct Map<'a> {
    /// The map.
    pub affine: &'a Affine,
    /// By source.
    pub sources: Vec<&'a Layout>,
    /// Of its values.
    pub output: Layout,
}

/// What one ciphertext of a source adds to one ciphertext of the output.
pub struct Block {
    /// The source: 0 for the input, `i + 1` for layer `i`.
    pub source: usize,
    /// Which of the source's ciphertexts.
    pub input: usize,
    /// Which of the output's ciphertexts.
    pub output: usize,
    /// The period of the product, before it is folded.
    pub period: usize,
    /// If set, the diagonals multiply `x + i·rot(x)`, rotated by this much.
    pub pairing: Option<usize>,
    /// The diagonals' offsets, in rising order.
    pub offsets: Vec<isize>,
    /// For each offset modulo the smaller period, its diagonal.
    diagonal_of: Vec<u32>,
    term: usize,
}

impl Map<'_> {
    /// All blocks that have an entry.
    pub fn blocks(&self) -> Vec<Block> {
        let mut blocks = Vec::new();
        for (index, term) in self.affine.terms.iter().enumerate() {
            let periods = self.sources[term.source].periods();
            for (output, &output_period) in self.output.periods().iter().enumerate() {
                let mut used: Vec<Vec<bool>> = periods
                    .iter()
                    .map(|&period| vec![false; period.min(output_period)])
                    .collect();
                self.for_each_entry(term, output, |row, (input, column), _| {
                    let used = &mut used[input];
                    let offset = column.wrapping_sub(row) & (used.len() - 1);
                    used[offset] = true;
                });
                for (input, used) in used
                    .into_iter()
                    .enumerate()
                    .filter(|(_, used)| used.contains(&true))
                {
                    let (pairing, offsets, diagonal_of) = choose_offsets(&used);
                    let period = periods[input].max(output_period);
                    blocks.push(Block {
                        source: term.source,
                        input,
                        output,
                        period,
                        pairing,
                        offsets,
                        diagonal_of,
                        term: index,
                    });
                }
            }
        }
        blocks
    }

    /// A block's diagonals, by offset.
    pub fn diagonals(&self, block: &Block) -> BTreeMap<isize, Vec<Complex>> {
        let folds = block.period > self.output.periods()[block.output];
        let mask = block.diagonal_of.len() - 1;
        let mut diagonals = vec![vec![Complex::ZERO; block.period]; block.offsets.len()];
        self.for_each_entry(
            &self.affine.terms[block.term],
            block.output,
            |row, (input, column), weight| {
                if input != block.input {
                    return;
                }
                let residue = column.wrapping_sub(row) & mask;
                let diagonal = block.diagonal_of[residue] as usize;
                let offset = block.offsets[diagonal] as usize;
                // Either the residue is the diagonal's own, or it is half a period further.
                let further = residue.wrapping_sub(offset) & mask;
                let slot = if folds {
                    column.wrapping_sub(offset).wrapping_sub(further) & (block.period - 1)
                } else {
                    row
                };
                let entry = &mut diagonals[diagonal][slot];
                if further == 0 {
                    entry.re = weight
                } else {
                    entry.im = -weight
                }
            },
        );
        block.offsets.iter().copied().zip(diagonals).collect()
    }

    /// The constant that is added to one of the output's ciphertexts, after folding.
    pub fn bias(&self, output: usize) -> Vec<f64> {
        let mut bias = vec![0.0; self.output.periods()[output]];
        for (row, slot, factor) in self.rows(output) {
            bias[slot] = self.affine.bias[row] * factor;
        }
        bias
    }

    /// The rows that one ciphertext holds, once for each rung: row, slot and the rung's factor.
    fn rows(&self, output: usize) -> impl Iterator<Item = (usize, usize, f64)> {
        (0..self.output.rungs()).flat_map(move |rung| {
            let (shift, factor) = (rung * self.output.rung_pitch(), guard::rung_factor(rung));
            let places = (0..self.affine.len()).map(|row| (row, self.output.locate(row)));
            places
                .filter(move |(_, place)| place.0 == output)
                .map(move |(row, (_, slot))| (row, slot + shift, factor))
        })
    }

    /// Visits the entries of one output ciphertext: the row's slot, the column's place, the weight.
    fn for_each_entry(
        &self,
        term: &Term,
        output: usize,
        mut visit: impl FnMut(usize, (usize, usize), f64),
    ) {
        let source = self.sources[term.source];
        for (row, slot, factor) in self.rows(output) {
            for (column, weight) in term.matrix.row(row) {
                visit(slot, source.locate(column), f64::from(weight) * factor);
            }
        }
    }
}

/// From the residues in use: the pairing, the offsets, and the diagonal of each residue.
fn choose_offsets(used: &[bool]) -> (Option<usize>, Vec<isize>, Vec<u32>) {
    let half = used.len() / 2;
    let pairs = (0..half)
        .filter(|&residue| used[residue] && used[residue + half])
        .count();
    let pairing = (pairs >= PAIRING_SAVES).then_some(half);
    let modulus = pairing.unwrap_or(used.len());
    let residues: Vec<usize> = (0..modulus)
        .filter(|&residue| used[residue..].iter().step_by(modulus).any(|&used| used))
        .collect();

    // The circle of residues is cut at its widest gap, so that neighbours stay neighbours; among
    // equals at the last, so that few offsets are negative.
    let gap_after = |index: usize| {
        residues
            .get(index + 1)
            .copied()
            .unwrap_or(residues[0] + modulus)
            - residues[index]
    };
    let cut = (0..residues.len())
        .max_by_key(|&index| gap_after(index))
        .map_or(0, |index| index + 1);
    let negative = residues[cut..]
        .iter()
        .map(|&residue| residue as isize - modulus as isize);
    let offsets: Vec<isize> = negative
        .chain(residues[..cut].iter().map(|&residue| residue as isize))
        .collect();

    let mut diagonal_of = vec![0; modulus];
    for (diagonal, &offset) in (0..).zip(&offsets) {
        diagonal_of[offset as usize & (modulus - 1)] = diagonal;
    }
    (pairing, offsets, diagonal_of.repeat(used.len() / modulus))
}

#[cfg(test)]
mod tests {
    use blindsight_graph::Matrix;
    use blindsight_ring::Sampler;

    use super::*;

    const CAPACITY: usize = 64;

    /// What the runtime does with the blocks, on clear slots.
    fn apply(map: &Map, input: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let mut outputs: Vec<_> = (0..map.output.periods().len())
            .map(|output| map.bias(output))
            .collect();
        for block in map.blocks() {
            let x = |slot: usize| input[block.input][slot % input[block.input].len()];
            let output = &mut outputs[block.output];
            let period = output.len();
            for (offset, diagonal) in map.diagonals(&block) {
                for (slot, entry) in diagonal.iter().enumerate() {
                    let at = slot.wrapping_add_signed(offset) % CAPACITY;
                    output[slot % period] += (entry
                        * Complex::new(x(at), block.pairing.map_or(0.0, |by| x(at + by))))
                    .re;
                }
            }
        }
        outputs
    }

    #[test]
    fn diagonals_give_the_affine_map_for_any_layouts() {
        let mut sampler = Sampler::new(&[1; 32]);
        let mut paired = 0;
        for _ in 0..200 {
            let [rows, columns] = [(); 2].map(|()| {
                let most = 1 << sampler.below(8);
                1 + sampler.below(most) as usize
            });
            let [output, source] = [rows, columns].map(|count| {
                let (pitch, start) = (1 + sampler.below(2) as usize, sampler.below(3) as usize);
                Layout::new((0..count).map(|index| start + pitch * index), CAPACITY)
                    .with_ladder(1 + sampler.below(3) as usize)
            });
            let density = 1 + sampler.below(20);
            let weights: Vec<f32> = (0..rows * columns)
                .map(|_| {
                    if sampler.below(density) == 0 {
                        sampler.below(9) as f32 - 4.5
                    } else {
                        0.0
                    }
                })
                .collect();
            let mut affine = Affine::linear(0, Matrix::dense(columns, &weights).unwrap());
            affine.bias.fill_with(|| sampler.below(5).into());

            // Slots that hold no value hold something all the same.
            let slots: Vec<Vec<f64>> = source
                .periods()
                .iter()
                .map(|&period| (0..period).map(|_| sampler.below(7).into()).collect())
                .collect();
            let x: Vec<_> = (0..columns)
                .map(|column| source.locate(column))
                .map(|(input, slot)| slots[input][slot])
                .collect();
            let map = Map {
                affine: &affine,
                sources: vec![&source],
                output,
            };
            paired += map
                .blocks()
                .iter()
                .filter(|block| block.pairing.is_some())
                .count();

            let found = apply(&map, &slots);
            for (row, weights) in weights.chunks(columns).enumerate() {
                let expected = affine.bias[row]
                    + weights
                        .iter()
                        .zip(&x)
                        .map(|(&w, x)| f64::from(w) * x)
                        .sum::<f64>();
                let (output, slot) = map.output.locate(row);
                for rung in 0..map.output.rungs() {
                    let found = found[output][slot + rung * map.output.rung_pitch()];
                    assert!((found - expected * guard::rung_factor(rung)).abs() < 1e-9);
                }
            }
        }
        assert!(paired > 20);
    }
}
