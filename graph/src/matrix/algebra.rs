//! Products and stacks of matrices, computed once for each distinct pattern.

use foldhash::{HashMap, HashMapExt};

use super::{Matrix, MatrixBuilder, Row};
use crate::Error;

impl Matrix {
    /// The product `self · right`.
    ///
    /// # Panics
    /// If the dimensions disagree.
    pub fn times(&self, right: &Self) -> Result<Self, Error> {
        assert_eq!(self.columns(), right.rows());
        if right.is_identity() {
            return Ok(self.clone());
        }
        if self.is_identity() {
            return Ok(right.clone());
        }

        // Up to a shift, a row of the product depends only on its signature: its own pattern, and
        // the patterns and relative places of the rows of `right` that it combines.
        let mut known = HashMap::<Box<[u64]>, Row>::new();
        let mut signature = Vec::new();
        let mut builder = MatrixBuilder::new(right.columns());
        let is_empty: Vec<bool> = (right.0.patterns.iter())
            .map(|pattern| pattern.weights.is_empty())
            .collect();
        for index in 0..self.rows() {
            let parts = self.row(index).map(|(inner, _)| right.placement(inner));
            let filled = parts.clone().filter(|part| !is_empty[part.pattern()]);
            let origin = filled.map(|part| part.first_column).min().unwrap_or(0);
            signature.clear();
            signature.push(u64::from(self.placement(index).pattern));
            // An empty row has first column 0, so its relative place saturates to 0.
            signature.extend(parts.map(|part| {
                u64::from(part.pattern) << 32 | u64::from(part.first_column.saturating_sub(origin))
            }));

            let origin = origin as usize;
            let row = match known.get(signature.as_slice()) {
                Some(&row) => row,
                None => {
                    let row = builder.intern(self.row(index).flat_map(|(inner, factor)| {
                        right.row(inner).map(move |(column, weight)| {
                            (column - origin, f64::from(factor) * f64::from(weight))
                        })
                    }))?;
                    known.insert(signature.as_slice().into(), row);
                    row
                }
            };
            builder.push(row.shifted(origin));
        }
        builder.finish()
    }

    /// Each column times its own factor.
    ///
    /// # Panics
    /// Unless there is one factor for each column.
    pub fn scaled_columns(&self, factors: &[f64]) -> Result<Self, Error> {
        assert_eq!(self.columns(), factors.len());
        // Factors come in runs, one for each channel. A row may be shifted until one of its entries
        // leaves its run, and is still scaled alike.
        let runs = factors.chunk_by(|a, b| a == b);
        let left_in_run: Vec<_> = runs.flat_map(|run| (0..run.len()).rev()).collect();
        let mut latest = vec![None::<(usize, usize, Row)>; self.pattern_count()];
        let mut builder = MatrixBuilder::new(self.columns());
        for index in 0..self.rows() {
            let (pattern, column) = (
                self.placement(index).pattern(),
                self.placement(index).first_column(),
            );
            let known = latest[pattern]
                .filter(|&(first, room, _)| column >= first && column - first <= room);
            let (first, _, row) = match known {
                Some(known) => known,
                None => {
                    let entries = self.row(index);
                    let room = entries.clone().map(|(column, _)| left_in_run[column]).min();
                    let row = builder
                        .intern(entries.map(|(column, weight)| {
                            (column, f64::from(weight) * factors[column])
                        }))?;
                    *latest[pattern].insert((column, room.unwrap_or(0), row))
                }
            };
            builder.push(row.shifted(column - first));
        }
        builder.finish()
    }

    /// The product with a vector, in double precision.
    pub fn times_vector(&self, vector: &[f64]) -> Vec<f64> {
        assert_eq!(self.columns(), vector.len());
        if vector.iter().all(|&value| value == 0.0) {
            return vec![0.0; self.rows()];
        }
        let product = |(column, weight): (usize, f32)| f64::from(weight) * vector[column];
        (0..self.rows())
            .map(|row| self.row(row).map(product).fold(0.0, |sum, term| sum + term))
            .collect()
    }

    fn is_identity(&self) -> bool {
        self.rows() == self.columns()
            && self.nonzeros() == self.rows()
            && (0..self.rows()).all(|index| self.row(index).eq([(index, 1.0)]))
    }
}

impl MatrixBuilder {
    /// Appends every row of `matrix`.
    pub(crate) fn append(&mut self, matrix: &Matrix) -> Result<(), Error> {
        let mut copies = vec![None; matrix.pattern_count()];
        for index in 0..matrix.rows() {
            let row = matrix.placement(index);
            let copy = match copies[row.pattern()] {
                Some(copy) => copy,
                None => {
                    let entries = (matrix.row(index))
                        .map(|(column, weight)| (column - row.first_column(), weight.into()));
                    *copies[row.pattern()].insert(self.intern(entries)?)
                }
            };
            self.push(copy.shifted(row.first_column()));
        }
        Ok(())
    }

    /// Appends `count` rows of zeros.
    pub(crate) fn append_zeros(&mut self, count: usize) -> Result<(), Error> {
        let zero = self.intern([])?;
        (0..count).for_each(|_| self.push(zero));
        Ok(())
    }
}
