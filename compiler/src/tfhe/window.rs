//! Where a value's arguments go in its table, and the checks that keep them from wrapping.
//!
//! Distances here are in turns of the table, which holds `±1/4`. A check of *ratio* `r` sees them
//! `r` times smaller, so its own turn is `r` of these, and its noise counts `r` times.

use blindsight_graph::{Interval, Layer};
use blindsight_program::tfhe::{Check, TAIL, Window};
use blindsight_tfhe::Profile;

/// A table may be this much coarser than the calibrated range needs, if it then holds every
/// argument that there can be, and needs no check.
const WORTH_A_CHECK: f64 = 1.3;
/// A lone check's noise takes room from the table. Past this ratio a second check is the better.
const MAX_LONE_RATIO: i64 = 4;
/// Past this ratio the weights would have no bits left.
const MAX_RATIO: i64 = 1 << 16;
/// Where a function is over this many times its peak within the range, it is taken to near a pole.
const POLE: f64 = 4.0;
/// The share of half a range that is accepted beyond the end of a function's definition, since real
/// arguments may lie on that very end, as 0 does for a root.
const EDGE_SLACK: f64 = 0.1;

/// A window, and the largest distance from its centre that it either holds or flags.
pub(super) struct Placed {
    pub window: Window,
    pub cover: f64,
}

/// The arguments at which a layer's function can be tabulated. A table reaches a little beyond
/// the layer's range, and that may end just short of a pole.
pub(super) struct Domain {
    /// Where the function is finite, and far from any pole.
    pub tame: Interval,
    /// What is accepted beyond that, below and above.
    slack: [f64; 2],
}

impl Domain {
    pub fn new(layer: &Layer, range: Interval) -> Self {
        const POINTS: usize = 512;
        let (centre, half) = centred(range);
        let at = |share: f64| {
            (centre + share * half)
                .max(layer.bounds.0)
                .min(layer.bounds.1)
        };
        let magnitude = |share: f64| layer.function.apply(at(share)).abs();
        let share = |point: usize| 2.0 * point as f64 / POINTS as f64;
        let within = (0..=POINTS).map(|point| magnitude(share(point) - 1.0));
        let peak = within.filter(|value| value.is_finite()).fold(0.0, f64::max);

        let [lower, upper] = [-1.0, 1.0].map(|side| {
            let outwards = |point| side * (1.0 + share(point));
            let is_wild = |&point: &usize| {
                let value = magnitude(outwards(point));
                value.is_nan() || peak > 0.0 && value > POLE * peak
            };
            match (1..=POINTS).find(is_wild) {
                Some(wild) if magnitude(outwards(wild)).is_nan() => {
                    (at(outwards(wild - 1)), EDGE_SLACK * half)
                }
                Some(wild) => (at(outwards(wild - 1)), 0.0),
                None => (at(side * f64::INFINITY), 0.0),
            }
        });
        // Arguments that the model bounds are right to be clamped, wherever noise takes them.
        let slack =
            |(end, slack): (f64, f64), bound: f64| if end == bound { f64::INFINITY } else { slack };
        Self {
            tame: (lower.0, upper.0),
            slack: [slack(lower, layer.bounds.0), slack(upper, layer.bounds.1)],
        }
    }

    fn admits(&self, (lower, upper): Interval) -> bool {
        self.tame.0 - lower <= self.slack[0] && upper - self.tame.1 <= self.slack[1]
    }

    /// `range`, with room for noise at an end where arguments may lie.
    fn widen(&self, (lower, upper): Interval) -> Interval {
        let room = EDGE_SLACK * (upper - lower) / 2.0;
        let gaps = [lower - self.tame.0, self.tame.1 - upper];
        let [below, above] =
            [0, 1].map(|side| (self.slack[side].min(room) - gaps[side].max(0.0)).max(0.0));
        (lower - below, upper + above)
    }
}

/// The window for arguments that usually lie in `range`, and always in `bounds`. There is none if
/// the bounds are too far out.
pub(super) fn place(
    profile: &Profile,
    range: Interval,
    bounds: Interval,
    domain: &Domain,
) -> Option<Placed> {
    let step = TAIL * profile.argument_noise();
    let (centre, half) = centred(domain.widen(range));
    // What passes a check must be in the table, in spite of the noise of both look-ups.
    let tolerance = |ratio: i64| 0.25 - step * 1f64.hypot(ratio as f64);

    let (middle, reach) = centred(bounds);
    if domain.admits(bounds) && reach <= WORTH_A_CHECK * half {
        let cover = 0.25 - step;
        let window = Window {
            centre: middle,
            // A constant still needs a width.
            span: reach.max(half / 64.0) / cover,
            gain: 1,
            checks: Vec::new(),
        };
        return Some(Placed { window, cover });
    }

    // A check passes again a turn further, less its tolerance and its noise.
    let cover = |(ratio, tolerance): (i64, f64)| ratio as f64 * (1.0 - step) - tolerance;
    let furthest = |first: i64| ((middle - centre).abs() + reach) / half * tolerance(first);
    let suffices = |&ratio: &i64| cover((ratio, tolerance(ratio))) >= furthest(ratio);
    let first = (1..=MAX_LONE_RATIO).find(suffices).unwrap_or(1);
    let mut last = (first, tolerance(first));
    let mut rungs = vec![last];
    while cover(last) < furthest(first) {
        // The next passes the whole table, and nothing that the last does not cover.
        let rung = |ratio: i64| (ratio, 0.25 + step * ratio as f64);
        let most = MAX_RATIO.min(((cover(last) - 0.25) / (2.0 * step)) as i64);
        let mut candidates = (2..=most / last.0).map(|multiple| rung(multiple * last.0));
        let widest = candidates.clone().next_back()?;
        last = candidates
            .find(|&rung| cover(rung) >= furthest(first))
            .unwrap_or(widest);
        rungs.push(last);
    }
    let check = |&(ratio, tolerance): &(i64, f64)| Check {
        gain: last.0 / ratio,
        tolerance: tolerance / ratio as f64,
    };
    let window = Window {
        centre,
        span: half / tolerance(first),
        gain: last.0,
        checks: rungs.iter().map(check).collect(),
    };
    Some(Placed {
        window,
        cover: cover(last),
    })
}

/// The middle of an interval, and half its width.
pub(super) fn centred((lower, upper): Interval) -> (f64, f64) {
    ((lower + upper) / 2.0, (upper - lower) / 2.0)
}

#[cfg(test)]
mod tests {
    use blindsight_graph::{Affine, Function, UNBOUNDED, Unary};

    use super::*;

    fn domain(function: impl Into<Function>, range: Interval) -> Domain {
        Domain::new(
            &Layer::new("", &[1], Affine::source(0, 1), function.into()),
            range,
        )
    }

    fn unit_window(profile: &Profile, bounds: Interval) -> Option<Window> {
        let range = (-1.0, 1.0);
        place(profile, range, bounds, &domain(Unary::Relu, range)).map(|placed| placed.window)
    }

    #[test]
    fn an_argument_in_bounds_is_in_its_table_or_fails_a_check() {
        for profile in Profile::all()
            .iter()
            .filter(|profile| profile.look_up.is_some())
        {
            let step = TAIL * profile.argument_noise();
            for bound in [0.5, 1.25, 2.0, 5.0, 15.0, 40.0, 300.0, 5000.0] {
                let window = unit_window(profile, (-bound / 2.0, bound)).unwrap();
                for point in -25_000..=50_000 {
                    let argument = bound * f64::from(point) / 50_000.0;
                    let phase = (argument - window.centre) / window.span;
                    let miss = |check: &Check| {
                        let seen = phase * check.gain as f64 / window.gain as f64;
                        (seen - seen.round()).abs() - check.tolerance
                    };
                    let worst = window.checks.iter().map(miss).fold(-1.0, f64::max);
                    assert!(phase.abs() < 0.25 || worst > step, "{argument} of {bound}");
                    assert!(
                        argument.abs() > 0.999 || worst <= 0.0,
                        "{argument} of {bound}"
                    );
                }
            }
        }
    }

    #[test]
    fn checks_are_few_and_have_a_limit() {
        let profile = Profile::named("tfhe-n11-v1").unwrap();
        let checks =
            |bound: f64| unit_window(profile, (-bound, bound)).map(|window| window.checks.len());
        let counts = [1.2, 2.0, 15.0, 90.0, 2000.0, 1e9].map(checks);
        assert_eq!(counts, [Some(0), Some(1), Some(1), Some(2), Some(3), None]);
    }

    #[test]
    fn a_domain_stops_short_of_a_pole() {
        let (lower, upper) = domain(Function::from(1.0) / Function::identity(), (1.0, 5.0)).tame;
        assert!((0.25..0.26).contains(&lower) && upper == f64::INFINITY);
        let root = domain(Unary::Sqrt, (0.0, 4.0));
        assert_eq!((root.tame.0, root.widen((0.0, 4.0))), (0.0, (-0.2, 4.0)));
        assert_eq!(domain(Unary::Tanh, (-1.0, 3.0)).tame, UNBOUNDED);
    }
}
