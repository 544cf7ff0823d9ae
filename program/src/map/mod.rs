//! An affine map between slots.

mod block;
mod stencil;

use std::cmp::Reverse;

use blindsight_ckks::circuits::{Hoisting, Plan};
use blindsight_ckks::{Basis, Error, Profile};
use blindsight_graph::{Affine, Matrix, Term};
pub use block::{Block, Pairing};

use crate::Layout;
use crate::guard::periodic::rung_factor;

/// A tensor that a map may read.
#[derive(Clone, Debug)]
pub struct Source {
    /// Its slots.
    pub layout: Layout,
    /// For each ciphertext, what all other slots hold: a power of two of values, which repeat.
    pub idle: Vec<Vec<f64>>,
}

impl Source {
    /// The client leaves the other slots at 0.
    pub fn of_input(layout: Layout) -> Self {
        Self {
            idle: vec![vec![0.0]; layout.ciphertexts()],
            layout,
        }
    }
}

/// How a map's weights are encoded.
#[derive(Clone, Copy, Debug)]
pub struct Encoding {
    /// The primes at which it multiplies.
    pub basis: Basis,
    /// The scale of its weights.
    pub scale: f64,
    /// Whether the next step ignores imaginary parts.
    pub may_pair: bool,
}

/// An affine map, as blocks of diagonals and a bias. It leaves 0 in the idle slots.
#[derive(Clone, Debug)]
pub struct Map {
    /// The slots of its values.
    pub output: Layout,
    /// That of its weights.
    pub encoding: Encoding,
    /// By falling period. There is at least one.
    pub blocks: Vec<Block>,
    /// What is added to each of the output's ciphertexts, after folding.
    pub bias: Vec<Vec<f64>>,
}

impl Map {
    /// Lays a map out. `sources` has an entry for each source that it reads, and for the input.
    pub fn new(affine: &Affine, sources: &[Source], output: Layout, encoding: Encoding) -> Self {
        // A constant is zero times the input, plus the bias.
        let zero = affine.terms.is_empty().then(|| Term {
            source: 0,
            matrix: Matrix::selection(1, vec![None; affine.len()]).expect("zero stores no weight"),
        });
        let elements = output.elements();
        let block = |term: &Term| {
            Block::new(
                term,
                &sources[term.source].layout,
                &output,
                &elements,
                encoding.may_pair,
            )
        };
        let mut blocks: Vec<_> = affine.terms.iter().chain(&zero).map(block).collect();
        blocks.sort_by_key(|block| Reverse(block.period));

        let bias = |(ciphertext, elements): (usize, &Vec<Option<u32>>)| {
            let rung = |rung| {
                let value = move |row: u32| affine.bias[row as usize] * rung_factor(rung);
                elements
                    .iter()
                    .map(move |element| element.map_or(0.0, value))
            };
            let mut bias: Vec<_> = (0..output.rungs()).flat_map(rung).collect();
            bias.resize(output.width(), 0.0);
            for block in &blocks {
                let Source { layout, idle } = &sources[block.source];
                for (slot, row) in block.stencils[ciphertext].fillers(elements) {
                    let products = row.moved_to(slot, &block.matrix, layout).map(
                        |((ciphertext, slot), weight)| {
                            f64::from(weight)
                                * idle[ciphertext][slot & (idle[ciphertext].len() - 1)]
                        },
                    );
                    bias[slot] -= products.sum::<f64>();
                }
            }
            bias
        };
        Self {
            bias: elements.iter().enumerate().map(bias).collect(),
            blocks,
            output,
            encoding,
        }
    }

    /// The rotations of one of its blocks, if the profile's keys can make them.
    pub fn plan(&self, profile: &'static Profile, block: &Block) -> Result<Plan, Error> {
        Plan::new(
            profile,
            &block.places,
            block.period,
            self.encoding.basis,
            Hoisting::Single,
        )
    }

    /// Each block, with the rotations that then fold the sum so far to the next one's period.
    pub fn folds(&self) -> impl Iterator<Item = (&Block, Vec<isize>)> {
        let periods = self.blocks[1..].iter().map(|block| block.period);
        let next = periods.chain([self.output.period()]);
        self.blocks.iter().zip(next).map(|(block, next)| {
            let steps = (next.ilog2()..block.period.ilog2()).map(|bit| 1 << bit);
            (block, steps.collect())
        })
    }
}

#[cfg(test)]
mod tests {
    use blindsight_ckks::Complex;
    use blindsight_ring::Sampler;

    use super::*;

    const CAPACITY: usize = 256;
    const IDLE: f64 = 0.75;

    /// What the runtime does with the blocks, on clear slots.
    fn apply(map: &Map, source: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let mut outputs = map.bias.clone();
        let x = |ciphertext: usize, slot: usize| {
            source
                .get(ciphertext)
                .map_or(0.0, |slots| slots[slot % slots.len()])
        };
        for block in &map.blocks {
            for (index, output) in outputs.iter_mut().enumerate() {
                for (place, diagonal) in block.places[index].iter().zip(block.diagonals(index)) {
                    for (slot, entry) in diagonal.iter().cycle().take(block.period).enumerate() {
                        let (input, at) = (
                            place.input,
                            slot.wrapping_add_signed(place.offset) % CAPACITY,
                        );
                        let value = match block.pairing {
                            Pairing::None => x(input, at).into(),
                            Pairing::Rotated(by) => Complex::new(x(input, at), x(input, at + by)),
                            Pairing::Neighbours => {
                                Complex::new(x(2 * input, at), x(2 * input + 1, at))
                            }
                        };
                        output[slot % map.output.period()] += (entry * value).re;
                    }
                }
            }
        }
        outputs
    }

    /// Lays out the map of a matrix, and checks every slot of its output on random values.
    fn check(sampler: &mut Sampler, matrix: Matrix, input: Layout, output: Layout) -> Block {
        let x: Vec<f64> = (0..matrix.columns())
            .map(|_| sampler.below(7).into())
            .collect();
        let in_slots =
            |layout: &Layout, idle, value: &dyn Fn(usize, usize) -> f64| -> Vec<Vec<f64>> {
                let slot = |elements: &[Option<u32>], slot: usize| {
                    elements[slot % elements.len()].map_or(idle, |element| {
                        value(element as usize, slot / elements.len())
                    })
                };
                let ciphertext =
                    |elements: &Vec<_>| (0..layout.period()).map(|at| slot(elements, at)).collect();
                layout.elements().iter().map(ciphertext).collect()
            };
        let slots = in_slots(&input, IDLE, &|column, rung| x[column] + rung as f64);
        let y = matrix.times_vector(&x);
        let mut affine = Affine::linear(0, matrix);
        affine.bias.fill_with(|| sampler.below(5).into());
        let expected = in_slots(&output, 0.0, &|row, rung| {
            (y[row] + affine.bias[row]) * rung_factor(rung)
        });

        let encoding = Encoding {
            basis: Basis::EMPTY,
            scale: 1.0,
            may_pair: sampler.below(4) > 0,
        };
        let mut map = Map::new(
            &affine,
            &[Source {
                idle: vec![vec![IDLE]; input.ciphertexts()],
                layout: input,
            }],
            output,
            encoding,
        );
        for (found, expected) in apply(&map, &slots).concat().iter().zip(expected.concat()) {
            assert!((found - expected).abs() < 1e-9);
        }
        map.blocks.remove(0)
    }

    #[test]
    fn diagonals_give_the_affine_map_for_any_layouts() {
        let mut sampler = Sampler::new(&[1; 32]);
        let mut pairings = Vec::new();
        for _ in 0..300 {
            let [rows, columns] = [(); 2].map(|()| {
                let most = 1 << sampler.below(11);
                1 + sampler.below(most) as usize
            });
            let [output, input] = [rows, columns].map(|count| {
                let (pitch, start) = (1 + sampler.below(2) as usize, sampler.below(3) as usize);
                Layout::new((0..count).map(|index| start + pitch * index), CAPACITY)
                    .with_ladder(1 + sampler.below(3) as usize)
            });
            let density = 1 + sampler.below(20);
            let mut weight = |_| match sampler.below(density) {
                0 => sampler.below(9) as f32 - 4.5,
                _ => 0.0,
            };
            let weights: Vec<f32> = (0..rows * columns).map(&mut weight).collect();
            let matrix = Matrix::dense(columns, &weights).unwrap();
            pairings.push(check(&mut sampler, matrix, input, output).pairing);
        }
        let count = |is: fn(&&Pairing) -> bool| pairings.iter().filter(is).count();
        assert!(count(|pairing| matches!(pairing, Pairing::Rotated(_))) > 20);
        assert!(count(|pairing| matches!(pairing, Pairing::Neighbours)) > 20);
    }

    #[test]
    fn a_pointwise_map_repeats_unless_idle_slots_would_read_values() {
        let mut sampler = Sampler::new(&[2; 32]);
        // Eight channels at each position, four of them in each of two ciphertexts.
        let layout = |positions: usize| {
            let slot = |element: usize| element % 4 + element / 8 * 4 + element % 8 / 4 * CAPACITY;
            Layout::new((0..8 * positions).map(slot), CAPACITY)
        };
        for (input_positions, length) in [(50, 32), (64, CAPACITY)] {
            let row = |row: usize| {
                (0..8).map(move |channel| (row / 8 * 8 + channel, (row % 8 * channel) as f64 - 0.5))
            };
            let matrix = Matrix::from_rows(8 * input_positions, (0..8 * 50).map(row)).unwrap();
            let block = check(&mut sampler, matrix, layout(input_positions), layout(50));
            assert_eq!(block.diagonal_length(0), length);
        }
    }
}
