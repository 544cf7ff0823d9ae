//! Where a tensor's values sit in the slots of its ciphertexts.

use std::sync::Arc;

/// The slot of each value, counted through all of a tensor's ciphertexts.
#[derive(Clone, Debug)]
pub struct Layout {
    slots: Arc<[u32]>,
    /// The slots of one ciphertext that one input may use.
    capacity: usize,
    ciphertexts: usize,
    /// How far one rung lies from the next: a power of two.
    pitch: usize,
    rungs: usize,
    /// How many inputs share each ciphertext. Each has a *lane* of `capacity` slots.
    lanes: usize,
    /// The slots of a whole ciphertext, if it is cut into lanes.
    whole: Option<usize>,
}

impl Layout {
    /// Values in these distinct slots, with `capacity` slots to a ciphertext. If one holds them
    /// all, it repeats as soon as it can.
    pub fn new(slots: impl IntoIterator<Item = usize>, capacity: usize) -> Self {
        let slots: Arc<[u32]> = slots.into_iter().map(|slot| slot as u32).collect();
        let length = slots.iter().max().map_or(1, |&last| last as usize + 1);
        let layout = Self {
            slots,
            capacity,
            ciphertexts: 0,
            pitch: 0,
            rungs: 1,
            lanes: 1,
            whole: None,
        };
        layout.padded_to(length)
    }

    /// The same slots in a vector of `length`.
    pub fn padded_to(self, length: usize) -> Self {
        Self {
            ciphertexts: length.div_ceil(self.capacity),
            pitch: length.next_power_of_two().min(self.capacity),
            ..self
        }
    }

    /// Adds copies of the values for the [ladder](crate::guard::periodic), one period apart: at
    /// least `rungs` in all, or as many as fit the ciphertext.
    pub fn with_ladder(self, rungs: usize) -> Self {
        Self {
            rungs: rungs.next_power_of_two().min(self.capacity / self.pitch),
            ..self
        }
    }

    /// The same tensor for so many inputs side by side, in as many more ciphertexts as that takes.
    /// `None` if its ladder does not fit a lane.
    pub(crate) fn in_lanes(&self, lanes: usize) -> Option<Self> {
        let slots = self.slots.iter().map(|&slot| slot as usize);
        let narrow = Self::new(slots, self.capacity / lanes).with_ladder(self.rungs);
        (narrow.rungs == self.rungs).then_some(Self {
            lanes,
            whole: Some(self.capacity),
            ..narrow
        })
    }

    /// A layout in lanes with only the first in use. The others are idle.
    pub(crate) fn first_lane(&self) -> Self {
        Self {
            lanes: 1,
            ..self.clone()
        }
    }

    /// How many inputs share each ciphertext.
    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// How many ciphertexts hold the values.
    pub fn ciphertexts(&self) -> usize {
        self.ciphertexts
    }

    /// After how many slots each ciphertext repeats.
    pub fn period(&self) -> usize {
        self.whole.unwrap_or(self.pitch * self.rungs)
    }

    /// After how many slots a map's plaintexts repeat.
    pub(crate) fn width(&self) -> usize {
        self.period() / self.lanes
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

    pub(crate) fn rung_pitch(&self) -> usize {
        self.pitch
    }

    /// For each ciphertext, the value in each slot of its first rung. The others are *idle*.
    pub(crate) fn elements(&self) -> Vec<Vec<Option<u32>>> {
        let mut elements = vec![vec![None; self.pitch]; self.ciphertexts];
        for element in 0..self.slots.len() {
            let (ciphertext, slot) = self.locate(element);
            elements[ciphertext][slot] = Some(element as u32);
        }
        elements
    }
}
