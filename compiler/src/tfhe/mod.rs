//! The TFHE back end: the cheapest profile under which the quantised model is accurate enough.

mod lower;
mod report;
mod ties;
mod weights;
mod window;

use blindsight_graph::{Graph, LANES};
use blindsight_program::tfhe::Program;
use blindsight_shared::{INPUT_REACH, InputSpec, KeyParams};
use blindsight_tfhe::Profile;
pub use report::LookUps;
pub(crate) use report::seconds;

use self::lower::{Lowered, lower};
use crate::calibration::Calibration;
use crate::judge::ERROR_LIMIT;
use crate::plan::{LOOSE, TIGHT, TIGHTEST};
use crate::ranges::{Extremes, Tightness};
use crate::sample::Survey;
use crate::{Accuracy, Backend, Error, Method, Progress, ReluMode, Report, Security};

/// From the most tolerant of odd inputs to the most precise. Every value has a table of its own, so
/// ranges by channel cost nothing.
const RANGES: [Tightness; 3] = [
    TOLERANT,
    Tightness {
        floor: TIGHT.floor,
        ..TOLERANT
    },
    Tightness {
        floor: TIGHT.floor,
        flag_rate: TIGHTEST.flag_rate,
        ..TOLERANT
    },
];
const TOLERANT: Tightness = Tightness {
    any_function: true,
    centred: true,
    ..LOOSE
};
/// A smaller share of a function's values is no jump, but a seam such as that of PyTorch's Softplus.
const LEAST_JUMP: f64 = 1e-3;
/// Inputs that have hard limits, as pixels do, are accepted this far out. The first layer can then
/// often do without checks.
const TIGHT_REACH: f64 = 1.125;
/// They show them by a quarter of all inputs coming this near to each end of the range.
const NEAR_THE_END: f64 = 0.96;

/// Whether a model goes to TFHE: because that is asked for, or because one of its functions jumps.
pub(crate) fn is_chosen(survey: &Survey, method: &Method) -> Result<bool, Error> {
    let jump = jump(survey);
    match (method.backend, jump) {
        (Some(Backend::Ckks), Some(node)) => return Err(Error::Jumps(node.to_owned())),
        (Some(Backend::Ckks), None) | (None, None) => return Ok(false),
        (Some(Backend::Tfhe), _) | (None, Some(_)) => {}
    }
    let options = [
        ("--relu-mode", method.relu != ReluMode::Auto),
        ("--domain-mode", method.domain.is_some()),
        ("-f", method.least_scale_bits.is_some()),
        ("--security", method.security != Security::default()),
    ];
    match options.into_iter().find(|&(_, is_given)| is_given) {
        Some((option, _)) => Err(Error::CkksOption(option)),
        None => Ok(true),
    }
}

/// The first layer whose function jumps within its range.
fn jump(survey: &Survey) -> Option<&str> {
    let layers = &survey.graph.layers;
    if !layers.iter().any(|layer| layer.function.can_jump()) {
        return None;
    }
    let whole_layers = Tightness {
        floor: 1.0,
        ..TIGHT
    };
    let (ranges, _) = survey.whole.ranges(&survey.graph, whole_layers, |_| false);
    let mut ranged = layers.iter().zip(ranges);
    let jumping = ranged
        .find(|(layer, stored)| layer.function.largest_jump(stored.range.into()) > LEAST_JUMP);
    jumping.map(|(layer, _)| layer.name.as_str())
}

/// The program of a stored calibration.
pub(crate) fn load(graph: &Graph, calibration: &Calibration) -> Result<Program, Error> {
    calibration.check_graph(graph)?;
    Ok(lower(graph, calibration)?.program)
}

/// Takes the cheapest plan that is acceptable, with ranges that cover all inputs.
pub(crate) fn search(
    survey: &Survey,
    key_params: &dyn Fn(&Profile) -> Result<KeyParams, Error>,
    progress: Progress,
) -> Result<(Calibration, Report), Error> {
    let (graph, held_out) = (&survey.graph, &survey.held_out);
    let ties = ties::find(graph, [&survey.seen, held_out]);
    let calibrate = |profile: &Profile, tightness, extremes: &Extremes| {
        let (mut layers, margin) = extremes.ranges(graph, tightness, |_| false);
        (layers.iter_mut().zip(&ties)).for_each(|(layer, ties)| layer.ties.clone_from(ties));
        let mut key_params = key_params(profile)?;
        key_params.input.reach = reach(&key_params.input, held_out);
        let calibration = Calibration {
            format: Calibration::FORMAT,
            key_params,
            rewrites: survey.rewrites.clone(),
            layers,
        };
        Ok::<_, Error>((lower(graph, &calibration)?, calibration, margin))
    };

    // Beside a jump the worst error is a whole step under any profile, so the mean must judge.
    let (jumps, is_linear) = (
        jump(survey).is_some(),
        lower::without_softmax(graph).layers.is_empty(),
    );
    let error_of = |accuracy: &Accuracy| match jumps {
        true => accuracy.relative_mean_error(),
        false => accuracy.relative_error(),
    };
    let ample = if jumps {
        ERROR_LIMIT / 3.0
    } else {
        ERROR_LIMIT
    };
    let profiles = Profile::all()
        .iter()
        .filter(|profile| profile.look_up.is_none() == is_linear);
    let plans: Vec<_> = profiles
        .flat_map(|profile| RANGES.map(|tightness| (profile, tightness)))
        .collect();
    let (mut trials, mut refusal) = (Vec::new(), None);
    for (index, &(profile, tightness)) in plans.iter().enumerate() {
        match calibrate(profile, tightness, &survey.partial) {
            Ok((lowered, _, margin)) => {
                let simulation = lowered.program.simulate(held_out, &|_| ());
                let accuracy = Accuracy::new(&graph.output, &survey.clear, &simulation);
                let error = error_of(&accuracy);
                let (
                    name,
                    Accuracy {
                        rms_error, flagged, ..
                    },
                ) = (profile.name(), &accuracy);
                tracing::debug!(name, ?tightness, margin, rms_error, error, flagged, "tried");
                trials.push((error, profile, tightness, accuracy));
                if error <= ample {
                    break;
                }
            }
            Err(error @ Error::TooWide { .. }) => refusal = Some(error),
            Err(error) => return Err(error),
        }
        progress((index + 1) as f64 / plans.len() as f64);
    }

    let best = trials.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
    let (error, profile, tightness, accuracy) =
        best.ok_or_else(|| refusal.expect("a plan was tried"))?;
    let (lowered, calibration, margin) = calibrate(profile, tightness, &survey.whole)?;
    if error > ERROR_LIMIT {
        return Err(blame(graph, &lowered, held_out, error, accuracy.largest));
    }
    Ok((calibration, report::new(&lowered.program, margin, accuracy)))
}

/// How far out an input is accepted, with the ends of the calibrated range at `±1`.
fn reach(spec: &InputSpec, inputs: &[f32]) -> f64 {
    let inputs: Vec<_> = inputs
        .chunks(spec.value_count())
        .map(|input| spec.scaled(input))
        .collect();
    let is_limit = |side: f64| {
        let reaches = |input: &&Vec<f64>| input.iter().any(|value| side * value > NEAR_THE_END);
        4 * inputs.iter().filter(reaches).count() >= inputs.len()
    };
    // Where each channel has a range of its own, some input reaches the end of one.
    let is_shared = spec.ranges.iter().all(|range| *range == spec.ranges[0]);
    if is_shared && is_limit(-1.0) && is_limit(1.0) {
        TIGHT_REACH
    } else {
        INPUT_REACH
    }
}

/// The error for the layer at fault: one whose sums are noisier than a look-up, or else the one
/// whose function that noise moves the most, in proportion to its values.
fn blame(graph: &Graph, lowered: &Lowered, inputs: &[f32], error: f64, largest: f64) -> Error {
    let (program, noise) = (&lowered.program, lowered.program.profile.argument_noise());
    let mut errors = lowered.errors.clone();
    // As if the outputs filled a table.
    errors[program.steps.len()] /= 4.0 * largest;
    let widest = (0..errors.len()).max_by(|&a, &b| errors[a].total_cmp(&errors[b]));
    if let Some(widest) = widest.filter(|&widest| errors[widest] >= noise) {
        return lower::too_wide(&program.graph, widest);
    }

    let mut worst = (0.0, &graph.output.name);
    graph.run_with(
        &inputs[..inputs.len().min(LANES * graph.input.len())],
        |index, block| {
            let (layer, mut moved) = (&graph.layers[index], block.to_vec());
            let cells = program
                .steps
                .get(index)
                .into_iter()
                .flat_map(|step| &step.cells);
            for (lanes, cell) in moved.chunks_mut(LANES).zip(cells) {
                lanes
                    .iter_mut()
                    .for_each(|x| *x += (noise * cell.window.span) as f32);
            }
            layer.function.apply_block(&mut moved);
            layer.function.apply_block(block);
            let errors: f32 = moved
                .iter()
                .zip(&*block)
                .map(|(a, b)| (a - b).powi(2))
                .sum();
            let share = errors / block.iter().map(|value| value * value).sum::<f32>();
            if share > worst.0 {
                worst = (share, &layer.name);
            }
        },
    );
    Error::Inaccurate {
        error,
        limit: ERROR_LIMIT,
        node: worst.1.clone(),
        remedy: "narrow the spread of its values, or use CKKS if no function of the model jumps",
    }
}
