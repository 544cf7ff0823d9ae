//! Multiplies a matrix by [`LANES`] vectors at once.
//!
//! The loops are compiled once for each instruction set and chosen at run time. They
//! add in one fixed order and never fuse a multiplication, so every machine gives the same bits.

use std::array;

use pulp::{Arch, Simd, WithSimd};

use super::{Matrix, narrow};
use crate::LANES;
use crate::evaluate::Lanes;

/// Rows that read the same columns are computed this many at a time, to load each value once.
const TILE: usize = 4;

impl Matrix {
    /// `sums += self · values`, lane by lane.
    pub(crate) fn accumulate(&self, values: &[Lanes], sums: &mut [Lanes]) {
        assert_eq!((sums.len(), values.len()), (self.rows(), self.columns()));
        Arch::new().dispatch(Accumulate {
            matrix: self,
            values,
            sums,
        });
    }

    /// Equal for rows that read the same columns, such as a convolution's channels at one position.
    fn footprint(&self, index: u32) -> (u32, u32) {
        let row = self.placement(index as usize);
        (row.first_column, self.support(row))
    }

    fn schedule(&self) -> &[u32] {
        self.0.schedule.get_or_init(|| {
            let mut order: Vec<u32> = (0..narrow(self.rows())).collect();
            order.sort_by_key(|&index| self.footprint(index));
            order
        })
    }
}

struct Accumulate<'a> {
    matrix: &'a Matrix,
    values: &'a [Lanes],
    sums: &'a mut [Lanes],
}

impl WithSimd for Accumulate<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let matrix = self.matrix;
        let groups =
            (matrix.schedule()).chunk_by(|&a, &b| matrix.footprint(a) == matrix.footprint(b));
        for group in groups {
            let (tiles, rest) = group.as_chunks::<TILE>();
            for &tile in tiles {
                self.tile(simd, tile);
            }
            for &index in rest {
                self.tile(simd, [index]);
            }
        }
    }
}

impl Accumulate<'_> {
    /// Accumulates `N` rows with one footprint, keeping their sums in registers.
    #[inline(always)]
    fn tile<S: Simd, const N: usize>(&mut self, simd: S, indices: [u32; N]) {
        let matrix = self.matrix;
        let rows = indices.map(|index| matrix.placement(index as usize));
        let offsets = matrix.offsets(rows[0]);
        let values = &self.values[rows[0].first_column()..];
        let weights: [&[u32]; N] = array::from_fn(|n| &matrix.weights(rows[n])[..offsets.len()]);

        let mut sums = [[0.0; LANES]; N];
        for (entry, &offset) in offsets.iter().enumerate() {
            let value = &values[offset as usize];
            for n in 0..N {
                add_scaled(simd, &mut sums[n], f32::from_bits(weights[n][entry]), value);
            }
        }
        for n in 0..N {
            add_scaled(simd, &mut self.sums[indices[n] as usize], 1.0, &sums[n]);
        }
    }
}

/// In explicit vectors: left to itself, the compiler may vectorise along the row instead.
#[inline(always)]
fn add_scaled<S: Simd>(simd: S, sum: &mut Lanes, weight: f32, value: &Lanes) {
    let (sums, values) = (S::as_mut_simd_f32s(sum).0, S::as_simd_f32s(value).0);
    for (sum, &value) in sums.iter_mut().zip(values) {
        *sum = simd.add_f32s(*sum, simd.mul_f32s(simd.splat_f32s(weight), value));
    }
}
