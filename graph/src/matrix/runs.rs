//! Multiplies a matrix by one vector.
//!
//! Neighbouring rows that place one pattern at evenly spaced columns, as a convolution's do along a
//! line of pixels, are computed side by side. Each row adds in the order of the kernel for many
//! vectors, so both give the same bits.

use std::array;

use pulp::{Arch, Simd, WithSimd};

use super::{Matrix, Row};

impl Matrix {
    /// `sums += self · values`.
    pub(crate) fn accumulate_one(&self, values: &[f32], sums: &mut [f32]) {
        assert_eq!((sums.len(), values.len()), (self.rows(), self.columns()));
        Arch::new().dispatch(Accumulate {
            matrix: self,
            values,
            sums,
        });
    }
}

struct Accumulate<'a> {
    matrix: &'a Matrix,
    values: &'a [f32],
    sums: &'a mut [f32],
}

impl WithSimd for Accumulate<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let mut start = 0;
        while let rows @ [first, ..] = &self.matrix.0.rows[start..] {
            let (len, step) = leading_run(rows);
            let run = Run {
                offsets: self.matrix.offsets(*first),
                weights: self.matrix.weights(*first),
                values: &self.values[first.first_column()..],
                step,
            };
            let sums = &mut self.sums[start..start + len];
            match (step, len) {
                (1, 32..) => run.accumulate::<32, true>(sums),
                (1, 8..) => run.accumulate::<8, true>(sums),
                (_, 4..) => run.accumulate::<4, false>(sums),
                _ => run.accumulate::<1, false>(sums),
            }
            start += len;
        }
    }
}

/// How many of the first `rows` are one pattern at even steps to the right, and that step.
#[inline(always)]
fn leading_run(rows: &[Row]) -> (usize, usize) {
    let step = |a: Row, b: Row| {
        (a.pattern == b.pattern)
            .then(|| b.first_column().checked_sub(a.first_column()))
            .flatten()
    };
    let Some(first) = rows.get(1).and_then(|&second| step(rows[0], second)) else {
        return (1, 0);
    };
    let continues = |pair: &&[Row]| step(pair[0], pair[1]) == Some(first);
    (1 + rows.windows(2).take_while(continues).count(), first)
}

/// Row `r` reads `values[r * step + offset]`.
struct Run<'a> {
    offsets: &'a [u32],
    weights: &'a [u32],
    values: &'a [f32],
    step: usize,
}

impl Run<'_> {
    /// Takes `N` rows at a time, of at least `N`. The last `N` may overlap those before them.
    #[inline(always)]
    fn accumulate<const N: usize, const ADJACENT: bool>(&self, sums: &mut [f32]) {
        let last = sums.len() - N;
        for (index, sums) in sums.chunks_mut(N).enumerate() {
            let first = (index * N).min(last);
            let mut products = [0.0; N];
            for (&offset, &weight) in self.offsets.iter().zip(self.weights) {
                let values = &self.values[first * self.step + offset as usize..];
                let values: [f32; N] = match ADJACENT {
                    true => *values.first_chunk().expect("rows lie within the matrix"),
                    false => array::from_fn(|row| values[row * self.step]),
                };
                for row in 0..N {
                    products[row] += f32::from_bits(weight) * values[row];
                }
            }
            let fresh = &products[N - sums.len()..];
            (sums.iter_mut().zip(fresh)).for_each(|(sum, product)| *sum += product);
        }
    }
}
