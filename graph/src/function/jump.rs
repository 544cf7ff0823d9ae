//! Finding where a function is not continuous.

use super::{Binary, Function, Step, Unary};
use crate::Interval;

/// An interval is searched in so many pieces, and one jump is found in each.
const PIECES: usize = 1 << 12;

impl Function {
    /// The largest jump within `arguments`, as a share of the span of the function's values there.
    ///
    /// A formula may compare and still be continuous, as `x > 0 ? x : x / 10` is. Then this is
    /// about 0.
    pub fn largest_jump(&self, (lower, upper): Interval) -> f64 {
        if !self.can_jump() {
            return 0.0;
        }
        let point = |piece: usize| lower + (upper - lower) * piece as f64 / PIECES as f64;
        let (mut least, mut most, mut largest) = (f64::INFINITY, f64::NEG_INFINITY, 0.0);
        for piece in 0..PIECES {
            let ends = self.narrowed(point(piece), point(piece + 1));
            let [a, b] = ends.unwrap_or([point(piece); 2]).map(|x| self.apply(x));
            if a.is_finite() && b.is_finite() {
                (least, most) = (least.min(a).min(b), most.max(a).max(b));
                largest = (a - b).abs().max(largest);
            }
        }
        if largest > 0.0 {
            largest / (most - least)
        } else {
            0.0
        }
    }

    /// Whether `x` lies on a jump: the least change of it moves the function, and no more does.
    pub fn jumps_at(&self, x: f32) -> bool {
        [f32::next_down, f32::next_up].into_iter().any(|next| {
            let [here, near, far] = self.apply_each([x, next(x), next(next(x))].map(f64::from));
            (near - here).abs() > 16.0 * (far - near).abs() + f64::from(f32::MIN_POSITIVE)
        })
    }

    /// Whether its formula has an operation that jumps.
    pub fn can_jump(&self) -> bool {
        self.steps.iter().any(|step| step.jumps())
    }

    /// Two neighbouring numbers from `a` to `b` between which an operation jumps, if the results of
    /// such operations differ at `a` and `b`.
    fn narrowed(&self, mut a: f64, mut b: f64) -> Option<[f64; 2]> {
        let first = self.choices(a);
        if first == self.choices(b) {
            return None;
        }
        while let Some(middle) = Some(a.midpoint(b)).filter(|&middle| a < middle && middle < b) {
            *(if self.choices(middle) == first {
                &mut a
            } else {
                &mut b
            }) = middle;
        }
        Some([a, b])
    }

    /// The bits of the result of each operation that jumps.
    fn choices(&self, x: f64) -> Vec<u64> {
        let mut choices = Vec::new();
        self.trace(|step, values| {
            let [value] = step.apply_each([x], values);
            // Adding 0 turns -0 into 0.
            choices.extend(step.jumps().then_some((value + 0.0).to_bits()));
            [value]
        });
        choices
    }
}

impl Step {
    fn jumps(self) -> bool {
        matches!(
            self,
            Self::Unary(Unary::Ceil | Unary::Floor | Unary::Round | Unary::Sign, _)
                | Self::Binary(Binary::Greater | Binary::AtLeast, ..)
        )
    }
}
