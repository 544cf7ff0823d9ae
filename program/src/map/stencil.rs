//! The shortest run of rows that, repeated, gives all of one ciphertext's.
//!
//! A pointwise convolution does the same at every position, so its diagonals have a short period,
//! and take that much less memory and rounding noise. Idle slots need not break the period: they
//! may compute anything from the source's idle slots, whose value is known, and the bias undoes it.

use blindsight_graph::Matrix;

use crate::Layout;

/// Nothing is gained below this, since no plaintext is shorter.
const LEAST_LENGTH: usize = 32;

/// A matrix row, and the slot of the output in which it lies.
#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub index: usize,
    pub slot: usize,
}

impl Row {
    /// The ciphertext and the slot that each of its weights meets, if it is moved to another slot.
    pub fn moved_to(
        self,
        slot: usize,
        matrix: &Matrix,
        input: &Layout,
    ) -> impl Iterator<Item = ((usize, usize), f32)> {
        matrix.row(self.index).map(move |(column, weight)| {
            let (ciphertext, source) = input.locate(column);
            (
                (
                    ciphertext,
                    (source + slot).wrapping_sub(self.slot) & (input.period() - 1),
                ),
                weight,
            )
        })
    }
}

/// For each slot modulo its length, a row that stands for all of those slots, if any has a value.
#[derive(Clone, Debug)]
pub(super) struct Stencil(Vec<Option<(u32, u32)>>);

impl Stencil {
    /// Each of a ciphertext's rows stands for itself.
    pub fn whole(elements: &[Option<u32>]) -> Self {
        let row = |(element, slot): (&Option<u32>, u32)| element.map(|index| (index, slot));
        Self(elements.iter().zip(0..).map(row).collect())
    }

    /// `sources` is [`Layout::elements`] of the input, whose period is at most the output's.
    pub fn shortest(
        matrix: &Matrix,
        input: &Layout,
        sources: &[Vec<Option<u32>>],
        elements: &[Option<u32>],
    ) -> Self {
        let halve = |stencil: &Self| stencil.halved(matrix, input);
        let mut stencils: Vec<_> =
            std::iter::successors(Some(Self::whole(elements)), halve).collect();
        let reads_only_idle_slots = |stencil: &Self| {
            stencil.fillers(elements).all(|(slot, row)| {
                let mut entries = row.moved_to(slot, matrix, input);
                entries.all(|((ciphertext, slot), _)| {
                    sources[ciphertext][slot & (input.rung_pitch() - 1)].is_none()
                })
            })
        };
        let shortest = stencils.iter().rposition(reads_only_idle_slots);
        stencils.swap_remove(shortest.expect("the whole stencil fills no slot"))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn rows(&self) -> impl Iterator<Item = Row> {
        (0..self.len()).filter_map(|slot| self.row(slot))
    }

    /// The idle slots in which repeating puts a row, with that row.
    pub fn fillers(&self, elements: &[Option<u32>]) -> impl Iterator<Item = (usize, Row)> {
        let idle = (0..elements.len()).filter(|&slot| elements[slot].is_none());
        idle.filter_map(|slot| Some((slot, self.row(slot)?)))
    }

    fn row(&self, slot: usize) -> Option<Row> {
        self.0[slot % self.len()].map(|(index, slot)| Row {
            index: index as usize,
            slot: slot as usize,
        })
    }

    fn halved(&self, matrix: &Matrix, input: &Layout) -> Option<Self> {
        let half = Some(self.len() / 2).filter(|&half| half >= LEAST_LENGTH)?;
        let entries = |row: Row| row.moved_to(0, matrix, input).map(|(place, _)| place);
        let pattern = |row: Row| matrix.placement(row.index).pattern();
        let repeats = (0..half)
            .filter_map(|slot| self.row(slot).zip(self.row(slot + half)))
            .all(|(a, b)| pattern(a) == pattern(b) && entries(a).eq(entries(b)));
        repeats.then(|| {
            Self(
                (0..half)
                    .map(|slot| self.0[slot].or(self.0[slot + half]))
                    .collect(),
            )
        })
    }
}
