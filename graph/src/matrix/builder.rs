//! Assembles a [`Matrix`] row by row.

use std::sync::{Arc, OnceLock};

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::{MAX_NONZEROS, MAX_STORED_WEIGHTS, Matrix, Pattern, Row, Storage, narrow};
use crate::Error;

/// Builds a [`Matrix`] in time proportional to its distinct patterns: [`intern`](Self::intern) each
/// once, then [`push`](Self::push) it for every row, [`shifted`](Row::shifted) as needed.
pub struct MatrixBuilder {
    rows: Vec<Row>,
    patterns: IndexSet<Pattern, RandomState>,
    supports: IndexSet<Box<[u32]>, RandomState>,
    stored_weights: usize,
    entries_seen: u64,
    /// A dense accumulator for one row, zero between calls.
    sums: Vec<f64>,
    touched: Vec<u32>,
}

impl MatrixBuilder {
    /// Starts a matrix with no rows.
    pub fn new(columns: usize) -> Self {
        Self {
            rows: Vec::new(),
            patterns: IndexSet::default(),
            supports: IndexSet::default(),
            stored_weights: 0,
            entries_seen: 0,
            sums: vec![0.0; columns],
            touched: Vec::new(),
        }
    }

    /// Stores the pattern of a row without adding the row. Entries `(column, weight)` may come in
    /// any order; those in the same column add up, and zeros are dropped.
    ///
    /// # Panics
    /// If a column is outside the matrix.
    pub fn intern(
        &mut self,
        entries: impl IntoIterator<Item = (usize, f64)>,
    ) -> Result<Row, Error> {
        entries.into_iter().for_each(|(column, weight)| {
            if self.sums[column] == 0.0 {
                self.touched.push(narrow(column));
            }
            self.sums[column] += weight;
            self.entries_seen += 1;
        });
        self.touched.sort_unstable();
        // A column that was touched twice yields its sum once, and then zero.
        let (mut offsets, weights): (Vec<u32>, Vec<u32>) = (self.touched.drain(..))
            .map(|column| {
                (
                    column,
                    std::mem::take(&mut self.sums[column as usize]) as f32,
                )
            })
            .filter(|&(_, weight)| weight != 0.0)
            .map(|(column, weight)| (column, weight.to_bits()))
            .unzip();
        if !weights.iter().all(|&bits| f32::from_bits(bits).is_finite()) {
            return Err(Error::NotFinite);
        }

        let first_column = offsets.first().copied().unwrap_or(0);
        offsets
            .iter_mut()
            .for_each(|offset| *offset -= first_column);
        let length = weights.len();
        let (pattern, is_new) = self.patterns.insert_full(Pattern {
            support: narrow(self.supports.insert_full(offsets.into()).0),
            weights: weights.into(),
        });
        self.stored_weights += if is_new { length } else { 0 };
        if self.stored_weights > MAX_STORED_WEIGHTS {
            return Err(Error::TooManyWeights);
        }
        if self.entries_seen > MAX_NONZEROS {
            return Err(Error::TooMuchWork);
        }
        Ok(Row {
            pattern: narrow(pattern),
            first_column,
        })
    }

    /// Appends a row whose pattern this builder has interned.
    pub fn push(&mut self, row: Row) {
        self.rows.push(row);
    }

    /// Completes the matrix.
    ///
    /// # Panics
    /// If a row was shifted past the last column.
    pub fn finish(mut self) -> Result<Matrix, Error> {
        let columns = self.sums.len();
        let mut nonzeros = 0;
        for row in &mut self.rows {
            let offsets = &self.supports[self.patterns[row.pattern()].support as usize];
            match offsets.last() {
                Some(&last) => assert!(row.first_column() + (last as usize) < columns),
                None => row.first_column = 0,
            }
            nonzeros += offsets.len() as u64;
        }
        if nonzeros > MAX_NONZEROS {
            return Err(Error::TooMuchWork);
        }
        Ok(Matrix(Arc::new(Storage {
            columns,
            nonzeros: nonzeros as usize,
            rows: self.rows,
            patterns: self.patterns.into_iter().collect(),
            supports: self.supports.into_iter().collect(),
            schedule: OnceLock::new(),
        })))
    }
}
