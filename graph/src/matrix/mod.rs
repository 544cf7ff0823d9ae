//! Sparse matrices whose rows share their patterns.

mod algebra;
mod builder;
mod kernel;
mod runs;

use std::fmt;
use std::sync::{Arc, OnceLock};

pub use builder::MatrixBuilder;

use crate::Error;

/// The most non-zero entries of one matrix, and the most multiplications spent on building it.
pub const MAX_NONZEROS: u64 = 1 << 31;

/// The most weights that one matrix stores, a pattern shared by many rows counting once.
pub const MAX_STORED_WEIGHTS: usize = 1 << 27;

/// A sparse matrix of `f32`. Cloning is cheap.
///
/// A row is a pattern (weights at offsets) placed at a first column, and equal patterns are stored
/// once. A convolution thus stores one pattern for each output channel and border case.
#[derive(Clone)]
pub struct Matrix(Arc<Storage>);

struct Storage {
    columns: usize,
    nonzeros: usize,
    rows: Vec<Row>,
    patterns: Vec<Pattern>,
    /// Ascending offsets from 0, shared by patterns that differ only in their weights.
    supports: Vec<Box<[u32]>>,
    /// Row indices in the order of evaluation, made on first use.
    schedule: OnceLock<Vec<u32>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Pattern {
    support: u32,
    /// The bits of each `f32`, so that patterns can be hashed.
    weights: Box<[u32]>,
}

/// Where a row of a [`Matrix`] places which pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Row {
    pattern: u32,
    first_column: u32,
}

impl Row {
    /// Two rows of a matrix have the same pattern exactly if one is a shift of the other.
    #[inline]
    pub fn pattern(self) -> usize {
        self.pattern as usize
    }

    /// The column of the first non-zero entry.
    #[inline]
    pub fn first_column(self) -> usize {
        self.first_column as usize
    }

    /// The same pattern, `columns` further right.
    pub fn shifted(self, columns: usize) -> Self {
        Self {
            first_column: narrow(self.first_column() + columns),
            ..self
        }
    }
}

fn narrow(index: usize) -> u32 {
    u32::try_from(index).expect("a matrix has fewer than 2^32 rows and columns")
}

impl Matrix {
    /// The identity on `size` values.
    pub fn identity(size: usize) -> Self {
        Self::selection(size, (0..size).map(Some)).expect("the identity stores one weight")
    }

    /// The matrix whose row `r` copies the column `picks[r]`, or is zero for `None`.
    pub fn selection(
        columns: usize,
        picks: impl IntoIterator<Item = Option<usize>>,
    ) -> Result<Self, Error> {
        let mut builder = MatrixBuilder::new(columns);
        let zero = builder.intern([])?;
        let one = (columns > 0).then(|| builder.intern([(0, 1.0)]));
        let one = one.transpose()?.unwrap_or(zero);
        for pick in picks {
            builder.push(pick.map_or(zero, |column| one.shifted(column)));
        }
        builder.finish()
    }

    /// The matrix with the given row-major `weights`.
    pub fn dense(columns: usize, weights: &[f32]) -> Result<Self, Error> {
        let rows = weights.chunks(columns);
        Self::from_rows(columns, rows.map(|row| row.iter().copied().enumerate()))
    }

    /// The matrix with the given `(column, weight)` entries in each row, in any order. Entries in
    /// the same place add up.
    pub fn from_rows<W: Into<f64>>(
        columns: usize,
        rows: impl IntoIterator<Item = impl IntoIterator<Item = (usize, W)>>,
    ) -> Result<Self, Error> {
        let mut builder = MatrixBuilder::new(columns);
        for entries in rows {
            let entries = entries.into_iter();
            let row = builder.intern(entries.map(|(column, weight)| (column, weight.into())))?;
            builder.push(row);
        }
        builder.finish()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.0.rows.len()
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.0.columns
    }

    /// The number of non-zero entries.
    pub fn nonzeros(&self) -> usize {
        self.0.nonzeros
    }

    /// The number of weights held in memory.
    pub fn stored_weights(&self) -> usize {
        self.0.patterns.iter().map(|p| p.weights.len()).sum()
    }

    /// The non-zero entries of a row as `(column, weight)`, by ascending column.
    #[inline]
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = (usize, f32)> + Clone + '_ {
        let row = self.placement(row);
        let entries = self.offsets(row).iter().zip(self.weights(row));
        entries.map(move |(&offset, &bits)| {
            (row.first_column() + offset as usize, f32::from_bits(bits))
        })
    }

    /// The pattern and first column of a row, for callers that do their work once a pattern.
    #[inline]
    pub fn placement(&self, row: usize) -> Row {
        self.0.rows[row]
    }

    /// One more than the largest [`Row::pattern`].
    pub fn pattern_count(&self) -> usize {
        self.0.patterns.len()
    }

    #[inline]
    fn support(&self, row: Row) -> u32 {
        self.0.patterns[row.pattern()].support
    }

    #[inline]
    fn offsets(&self, row: Row) -> &[u32] {
        &self.0.supports[self.support(row) as usize]
    }

    #[inline]
    fn weights(&self, row: Row) -> &[u32] {
        &self.0.patterns[row.pattern()].weights
    }
}

impl fmt::Debug for Matrix {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Matrix")
            .field("rows", &self.rows())
            .field("columns", &self.columns())
            .field("nonzeros", &self.nonzeros())
            .finish_non_exhaustive()
    }
}
