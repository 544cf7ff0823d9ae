//! Inputs in batches of bounded size.

use blindsight_shared::Origin;

use crate::{Array, Error, Target};

/// The most values in a streamed batch, unless one input has more.
const BATCH_VALUES: usize = 1 << 24;
/// A large batch is a multiple of this many inputs, which keeps an evaluator's lanes full.
const BATCH_STEP: usize = 32;

/// One or more inputs of a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    /// The inputs one after another, each in row-major order.
    pub values: Vec<f32>,
    /// How many inputs there are: at least 1.
    pub count: usize,
    /// Whether they were all made from pictures.
    pub origin: Origin,
    /// The name of each value of an input, if they came from a table with a header.
    pub columns: Vec<String>,
}

impl Batch {
    pub(crate) fn empty() -> Self {
        Self {
            values: Vec::new(),
            count: 0,
            origin: Origin::Picture,
            columns: Vec::new(),
        }
    }

    /// Accounts for `count` more inputs, whose values the caller adds.
    pub(crate) fn describe(&mut self, count: usize, origin: Origin, columns: &[String]) {
        self.count += count;
        if origin == Origin::Numbers {
            self.origin = origin;
        }
        if self.columns.is_empty() {
            self.columns = columns.to_vec();
        }
    }
}

type Consumer<'a> = &'a mut dyn FnMut(Batch, f64) -> Result<(), Error>;

/// Gathers small arrays and cuts large ones into batches.
pub(crate) struct Batcher<'a> {
    pending: Batch,
    input_len: usize,
    capacity: usize,
    consume: Consumer<'a>,
}

impl<'a> Batcher<'a> {
    pub fn new(target: Target<'_>, consume: Consumer<'a>) -> Self {
        let capacity = match BATCH_VALUES / target.value_count() {
            count @ BATCH_STEP.. => count - count % BATCH_STEP,
            count => count.max(1),
        };
        Self {
            pending: Batch::empty(),
            input_len: target.value_count(),
            capacity,
            consume,
        }
    }

    /// Takes the `count` inputs of `array`. `done` turns a share of them into a share of all data.
    pub fn add(
        &mut self,
        mut array: Array<'_>,
        count: usize,
        done: impl Fn(f64) -> f64,
    ) -> Result<(), Error> {
        let mut taken = 0;
        while taken < count {
            if self.pending.count == self.capacity {
                let full = std::mem::replace(&mut self.pending, Batch::empty());
                (self.consume)(full, done(taken as f64 / count as f64))?;
            }
            let more = (count - taken).min(self.capacity - self.pending.count);
            (array.append)(&mut self.pending.values, more * self.input_len)?;
            self.pending.describe(more, array.origin, &array.columns);
            taken += more;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<(), Error> {
        match self.pending.count {
            0 => Err(Error::Empty),
            _ => (self.consume)(self.pending, 1.0),
        }
    }
}
