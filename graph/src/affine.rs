//! Affine maps of several sources, and their composition.

use std::collections::BTreeMap;

use crate::{Error, Interval, MAX_STORED_WEIGHTS, Matrix, MatrixBuilder};

/// The vector `bias + Σ matrix · source`. With no terms it is a constant.
#[derive(Clone, Debug)]
pub struct Affine {
    /// At most one term a source.
    pub terms: Vec<Term>,
    /// One value a row.
    pub bias: Vec<f64>,
}

/// What one source adds to an [`Affine`].
#[derive(Clone, Debug)]
pub struct Term {
    /// 0 is the graph's input, and `i + 1` is the value of `layers[i]`.
    pub source: usize,
    /// Has a column for each value of the source.
    pub matrix: Matrix,
}

impl Affine {
    /// The values `bias`, whatever the input.
    pub fn constant(bias: Vec<f64>) -> Self {
        Self {
            terms: Vec::new(),
            bias,
        }
    }

    /// The `len` values of a source, unchanged.
    pub fn source(source: usize, len: usize) -> Self {
        Self::linear(source, Matrix::identity(len))
    }

    /// `matrix · source`.
    pub fn linear(source: usize, matrix: Matrix) -> Self {
        Self {
            bias: vec![0.0; matrix.rows()],
            terms: vec![Term { source, matrix }],
        }
    }

    /// The values of all `parts`, one after another.
    pub fn stack(parts: &[&Self]) -> Result<Self, Error> {
        let columns: BTreeMap<usize, usize> = (parts.iter().flat_map(|part| &part.terms))
            .map(|term| (term.source, term.matrix.columns()))
            .collect();
        check_size(columns.len(), parts.iter().map(|part| part.len()).sum())?;
        let mut terms = Vec::new();
        for (source, columns) in columns {
            let mut builder = MatrixBuilder::new(columns);
            for part in parts {
                match part.matrix_of(source) {
                    Some(matrix) => builder.append(matrix)?,
                    None => builder.append_zeros(part.len())?,
                }
            }
            let matrix = builder.finish()?;
            terms.push(Term { source, matrix });
        }
        let bias = parts.iter().flat_map(|part| &part.bias).copied().collect();
        Ok(Self { terms, bias })
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.bias.len()
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.bias.is_empty()
    }

    /// `matrix · self`. Terms that vanish are dropped.
    pub fn mapped(&self, matrix: &Matrix) -> Result<Self, Error> {
        check_size(self.terms.len(), matrix.rows())?;
        let mut terms = Vec::new();
        for term in &self.terms {
            terms.extend(Term::nonzero(term.source, matrix.times(&term.matrix)?));
        }
        let bias = matrix.times_vector(&self.bias);
        Ok(Self { terms, bias })
    }

    /// The values at the indices `picks`, with 0 for `None`.
    pub fn select(&self, picks: impl IntoIterator<Item = Option<usize>>) -> Result<Self, Error> {
        self.mapped(&Matrix::selection(self.len(), picks)?)
    }

    /// Each value times its own factor.
    pub fn scaled(&self, factors: impl IntoIterator<Item = f64>) -> Result<Self, Error> {
        let mut builder = MatrixBuilder::new(self.len());
        // Factors come in runs, one for each channel.
        let mut run = None;
        for (index, factor) in factors.into_iter().enumerate() {
            let row = match run {
                Some((known, row)) if known == factor => row,
                _ => run.insert((factor, builder.intern([(0, factor)])?)).1,
            };
            builder.push(row.shifted(index));
        }
        self.mapped(&builder.finish()?)
    }

    /// `self + other`. Terms that cancel are dropped.
    ///
    /// # Panics
    /// If the lengths differ.
    pub fn plus(&self, other: &Self) -> Result<Self, Error> {
        assert_eq!(self.len(), other.len());
        let mut terms = Vec::new();
        for term in &self.terms {
            let matrix = match other.matrix_of(term.source) {
                Some(addend) => sum(&term.matrix, addend)?,
                None => term.matrix.clone(),
            };
            terms.extend(Term::nonzero(term.source, matrix));
        }
        let is_new = |term: &&Term| self.matrix_of(term.source).is_none();
        terms.extend(other.terms.iter().filter(is_new).cloned());
        terms.sort_by_key(|term| term.source);
        let bias = self.bias.iter().zip(&other.bias).map(|(a, b)| a + b);
        Ok(Self {
            terms,
            bias: bias.collect(),
        })
    }

    /// An interval that holds every value, if `sources[s]` holds every value of source `s`.
    pub fn bounds(&self, sources: &[Interval]) -> Interval {
        let mut rows: Vec<Interval> = self.bias.iter().map(|&bias| (bias, bias)).collect();
        for Term { source, matrix } in &self.terms {
            let (lower, upper) = sources[*source];
            let mut by_pattern = vec![None; matrix.pattern_count()];
            for (index, row) in rows.iter_mut().enumerate() {
                let part = by_pattern[matrix.placement(index).pattern()].get_or_insert_with(|| {
                    matrix.row(index).fold((0.0, 0.0), |sum, (_, weight)| {
                        let (a, b) = (f64::from(weight) * lower, f64::from(weight) * upper);
                        (sum.0 + a.min(b), sum.1 + a.max(b))
                    })
                });
                *row = (row.0 + part.0, row.1 + part.1);
            }
        }
        let hull = |a: Interval, b: Interval| (a.0.min(b.0), a.1.max(b.1));
        rows.into_iter().reduce(hull).unwrap_or((0.0, 0.0))
    }

    fn matrix_of(&self, source: usize) -> Option<&Matrix> {
        let term = self.terms.iter().find(|term| term.source == source)?;
        Some(&term.matrix)
    }
}

impl Term {
    fn nonzero(source: usize, matrix: Matrix) -> Option<Self> {
        (matrix.nonzeros() > 0).then_some(Self { source, matrix })
    }
}

/// Every term stores every row, even an empty one, so rows count as weights.
fn check_size(terms: usize, rows: usize) -> Result<(), Error> {
    let fits = terms.saturating_mul(rows) <= MAX_STORED_WEIGHTS;
    fits.then_some(()).ok_or(Error::TooManyWeights)
}

/// `a + b`, as `[I I] · [a; b]`.
fn sum(a: &Matrix, b: &Matrix) -> Result<Matrix, Error> {
    let mut stacked = MatrixBuilder::new(a.columns());
    stacked.append(a)?;
    stacked.append(b)?;
    let mut adder = MatrixBuilder::new(2 * a.rows());
    if a.rows() > 0 {
        let pair = adder.intern([(0, 1.0), (a.rows(), 1.0)])?;
        (0..a.rows()).for_each(|index| adder.push(pair.shifted(index)));
    }
    adder.finish()?.times(&stacked.finish()?)
}
