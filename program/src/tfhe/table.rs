//! What a look-up returns: the tables of activations and of range checks.

use blindsight_graph::{Function, Interval};
use blindsight_tfhe::Profile;

use super::{GUARD_PERIOD, TAIL};

/// A layer's function, as tables hold it.
#[derive(Clone, Debug)]
pub struct Table {
    /// The model's own function.
    pub function: Function,
    /// Arguments are clamped to this, which keeps them from a pole. Checks flag those beyond.
    pub domain: Interval,
    /// Jumps of the function that real arguments hit exactly, in ascending order. Noise would throw
    /// those to either side, so each takes in the arguments within a step of it.
    pub ties: Vec<f32>,
}

/// Where an argument goes in its table. Its sum is `(argument - centre) / (span · gain)` turns.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    /// The argument in the middle of the table.
    pub centre: f64,
    /// The arguments of a whole turn. The table holds half of them.
    pub span: f64,
    /// The sum is multiplied by this before its look-up.
    pub gain: i64,
    /// All pass only if the argument is in the table. With none, it cannot leave.
    pub checks: Vec<Check>,
}

/// A look-up that tells whether a multiple of a sum is near a whole turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Check {
    /// The multiple.
    pub gain: i64,
    /// How near, in turns. It is under 1/4.
    pub tolerance: f64,
}

impl Table {
    /// The value at each entry of a window's table.
    pub fn values(&self, profile: &Profile, window: &Window) -> Vec<f32> {
        let step = TAIL * profile.argument_noise();
        let argument = |entry| self.argument(window, profile.entry_phase(entry), step);
        let mut values: Vec<f32> = (0..profile.degree).map(argument).collect();
        self.apply(&mut values);
        values
    }

    /// The entry of a window's table that is nearest to an argument.
    pub fn nearest(&self, profile: &Profile, window: &Window) -> impl Fn(f64) -> f64 + use<> {
        let (values, centre, span) = (self.values(profile, window), window.centre, window.span);
        move |argument| {
            let entry = (2.0 * (argument - centre) / span + 0.5) * values.len() as f64;
            values[(entry as usize).min(values.len() - 1)].into()
        }
    }

    /// The argument that the entry at `phase` stands for, if noise moves phases up to `step`.
    pub(super) fn argument(&self, window: &Window, phase: f64, step: f64) -> f32 {
        let argument = (window.centre + phase * window.span).clamp(self.domain.0, self.domain.1);
        let distance = |tie: &&f32| (f64::from(**tie) - argument).abs();
        let next = self.ties.partition_point(|&tie| f64::from(tie) < argument);
        let nearest = (self.ties.iter().skip(next.saturating_sub(1)).take(2))
            .filter(|tie| distance(tie) <= step * window.span)
            .min_by(|a, b| distance(a).total_cmp(&distance(b)));
        nearest.map_or(argument as f32, |&tie| tie)
    }

    /// Replaces each argument by the function's value, or by 0 where the model has none.
    pub(super) fn apply(&self, arguments: &mut [f32]) {
        self.function.apply_block(arguments);
        for value in arguments.iter_mut().filter(|value| !value.is_finite()) {
            *value = 0.0;
        }
    }
}

impl Check {
    /// What is added to the result of its look-up. The total is 0 within the tolerance, and else 1
    /// or 2 in the guard's units: never less, so that alarms cannot cancel.
    pub const OFFSET: f64 = 1.0 / GUARD_PERIOD;

    /// The entries of its table, in turns.
    pub fn entries(self, profile: &Profile) -> Vec<f64> {
        let entry = |entry| match self.passes(profile.entry_phase(entry)) {
            true => -Self::OFFSET,
            false => 0.0,
        };
        (0..profile.degree).map(entry).collect()
    }

    pub(super) fn passes(self, phase: f64) -> bool {
        phase.abs() <= self.tolerance
    }
}
