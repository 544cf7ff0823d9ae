//! Where a tensor's values sit in the slots of its ciphertexts.

use std::sync::Arc;

/// The slot of each value, counted through all of a tensor's ciphertexts.
#[derive(Clone, Debug)]
pub struct Layout {
    slots: Arc<[u32]>,
    /// The slots of one ciphertext.
    capacity: usize,
    /// After how many slots each ciphertext repeats: a power of two.
    periods: Vec<usize>,
    rungs: usize,
}

impl Layout {
    /// Values in these distinct slots, with `capacity` slots to a ciphertext. Each ciphertext
    /// repeats as soon as it can.
    pub fn new(slots: impl IntoIterator<Item = usize>, capacity: usize) -> Self {
        let slots: Arc<[u32]> = slots.into_iter().map(|slot| slot as u32).collect();
        let mut periods = Vec::new();
        for &slot in slots.iter() {
            let (ciphertext, within) = (slot as usize / capacity, slot as usize % capacity);
            periods.resize(periods.len().max(ciphertext + 1), 1);
            periods[ciphertext] = periods[ciphertext].max((within + 1).next_power_of_two());
        }
        Self {
            slots,
            capacity,
            periods,
            rungs: 1,
        }
    }

    /// The same slots in a vector of `length`, as the client encrypts it.
    pub fn padded_to(self, length: usize) -> Self {
        Self {
            periods: vec![length.min(self.capacity); length.div_ceil(self.capacity)],
            ..self
        }
    }

    /// Adds copies of the values for the [`crate::guard`]'s ladder, one period apart: at least
    /// `rungs` in all, or as many as fit the ciphertext.
    pub fn with_ladder(self, rungs: usize) -> Self {
        let [period] = self.periods[..] else {
            return self;
        };
        let rungs = rungs.next_power_of_two().min(self.capacity / period);
        Self {
            periods: vec![period * rungs],
            rungs,
            ..self
        }
    }

    /// The period of each ciphertext.
    pub fn periods(&self) -> &[usize] {
        &self.periods
    }

    /// The copies of each value, itself included.
    pub fn rungs(&self) -> usize {
        self.rungs
    }

    /// The ciphertext that holds a value, and its slot there.
    #[inline]
    pub fn locate(&self, element: usize) -> (usize, usize) {
        let slot = self.slots[element] as usize;
        (
            slot >> self.capacity.trailing_zeros(),
            slot & (self.capacity - 1),
        )
    }

    /// How far one rung lies from the next.
    pub(crate) fn rung_pitch(&self) -> usize {
        self.periods[0] / self.rungs
    }
}
