//! A network as TFHE evaluates it: sums with integer weights, and a table for each activation.
//!
//! Every value is a phase, in turns. The sum for an activation is its argument, on a scale so small
//! that no input can make it wrap. An integer gain magnifies it until the calibrated range fills
//! the table, and that may wrap. So unless interval arithmetic shows that it cannot, [`Check`]s
//! look at the same sum under smaller gains.

mod cost;
mod simulate;
mod table;

use blindsight_graph::{Graph, Term};
use blindsight_shared::KeyParams;
use blindsight_tfhe::Profile;
pub use table::{Check, Table, Window};

/// Noise is taken to stay within this many deviations. It fails to with a chance of 2^-61.9.
pub const TAIL: f64 = 9.0;
const LOG2_TAIL_PROBABILITY: f64 = -61.9;
/// The most look-ups and outputs of one inference, which keeps all their tails under 2^-40.
pub const MAX_VALUES: usize = 1 << 20;

/// The checks that are added up in one value of the result. Each adds 0, 1 or 2.
pub const CHECKS_PER_GUARD: usize = 1024;
/// A guard's value for a whole turn, which its checks cannot reach.
pub const GUARD_PERIOD: f64 = 2.0 * (CHECKS_PER_GUARD + 1) as f64;
/// The bound of the fresh noise on a guard.
pub const GUARD_FLOODING: f64 = 0.25;

/// A compiled model.
#[derive(Clone, Debug)]
pub struct Program {
    /// What the data owner knows of it.
    pub key_params: KeyParams,
    /// The profile that the key parameters name.
    pub profile: &'static Profile,
    /// The model between phases: every weight is an integer. A closing Softmax is left out.
    pub graph: Graph,
    /// One for each layer of the graph.
    pub steps: Vec<Step>,
    /// An output is its phase times this. No output that is not flagged reaches half of it.
    pub period: f64,
    /// The deviation of the noise in each output's sum, in turns.
    pub output_noise: Vec<f64>,
}

/// How one layer is evaluated.
#[derive(Clone, Debug)]
pub struct Step {
    /// Its function.
    pub table: Table,
    /// The phase of a result is `(value - origin) · unit`.
    pub unit: f64,
    /// One for each of its values.
    pub cells: Vec<Cell>,
}

/// How one value is evaluated.
#[derive(Clone, Debug)]
pub struct Cell {
    /// The arguments that its table holds.
    pub window: Window,
    /// A typical result. The errors of rounded weights multiply only the distance from it.
    pub origin: f64,
    /// The deviation of the noise in its sum, in turns.
    pub noise: f64,
}

impl Step {
    /// The entries of a cell's table, in turns.
    pub fn entries(&self, profile: &Profile, cell: &Cell) -> Vec<f64> {
        let values = self.table.values(profile, &cell.window);
        let phase = |&value| self.phase(cell, value);
        values.iter().map(phase).collect()
    }

    /// Its look-ups: one for each value, and their checks.
    pub fn look_ups(&self) -> usize {
        self.cells
            .iter()
            .map(|cell| 1 + cell.window.checks.len())
            .sum()
    }

    fn phase(&self, cell: &Cell, value: f32) -> f64 {
        (f64::from(value) - cell.origin) * self.unit
    }
}

impl Program {
    /// The look-ups of one inference that give an activation.
    pub fn activations(&self) -> usize {
        self.cells().count()
    }

    /// The look-ups of one inference that check a range.
    pub fn checks(&self) -> usize {
        self.cells().map(|cell| cell.window.checks.len()).sum()
    }

    /// `log2` of the chance that any noise of one inference exceeds [`TAIL`] deviations. Each
    /// look-up and output has its own noise, and that of its sum.
    pub fn log2_failure_probability(&self) -> f64 {
        let values = self.activations() + self.checks() + self.output_noise.len();
        LOG2_TAIL_PROBABILITY + (2.0 * values as f64).log2()
    }

    /// The fewest steps of any table. A step is the furthest that noise moves an argument.
    pub fn least_steps(&self) -> Option<f64> {
        let steps = |cell: &Cell| {
            let own = cell.noise * cell.window.gain as f64;
            0.5 / (TAIL * own.hypot(self.profile.argument_noise()))
        };
        self.cells().map(steps).reduce(f64::min)
    }

    /// The bits of the largest weight on a look-up's result, with its sign.
    pub fn weight_bits(&self) -> Option<u32> {
        let terms = self.terms().filter(|term| term.source > 0);
        let rows = terms
            .flat_map(|Term { matrix, .. }| (0..matrix.rows()).flat_map(|row| matrix.row(row)));
        let largest = rows.map(|(_, weight)| weight.abs() as u64).max()?;
        Some(largest.max(1).ilog2() + 2)
    }

    /// The bound of the uniform noise that is added to each output before it leaves the server. An
    /// output that is a multiple of the rounding step thus stays exact.
    pub fn flooding(&self) -> f64 {
        self.key_params.output.step / 4.0
    }

    fn terms(&self) -> impl Iterator<Item = &Term> {
        let layers = self.graph.layers.iter().map(|layer| &layer.affine);
        layers
            .chain([&self.graph.readout])
            .flat_map(|affine| &affine.terms)
    }

    fn cells(&self) -> impl Iterator<Item = &Cell> {
        self.steps.iter().flat_map(|step| &step.cells)
    }
}

#[cfg(test)]
mod tests {
    use blindsight_shared::GUARD_ALARM;

    use super::*;

    #[test]
    fn the_tail_has_its_stated_probability() {
        // 2·Q(z) < 2·φ(z) / z
        let bound = 2.0 * (-TAIL * TAIL / 2.0).exp() / std::f64::consts::TAU.sqrt() / TAIL;
        assert!(bound.log2() < LOG2_TAIL_PROBABILITY);
        assert!(LOG2_TAIL_PROBABILITY + (2.0 * MAX_VALUES as f64).log2() < -40.0);
    }

    #[test]
    fn noise_neither_raises_nor_hides_an_alarm() {
        for profile in Profile::all() {
            let checks = profile.entry_noise() * (CHECKS_PER_GUARD as f64).sqrt();
            let noise = TAIL * checks.hypot(profile.extract_noise()) * GUARD_PERIOD;
            assert!(noise + GUARD_FLOODING < GUARD_ALARM.min(1.0 - GUARD_ALARM));
        }
    }
}
