//! Finding the cheapest plan that is accurate enough.

use blindsight_ckks::{Profile, Work};
use blindsight_program::{Cost, Program, Simulation};
use blindsight_shared::KeyParams;

use crate::calibration::Calibration;
use crate::judge::{self, ERROR_LIMIT};
use crate::lower::lower;
use crate::plan::{self, Plan};
use crate::ranges::Extremes;
use crate::sample::Survey;
use crate::{Accuracy, Error, Method, Progress, ReluMode};

const MAX_MODEL_BYTES: u64 = 16 << 30;
/// What a megabyte on the wire is worth: at 50 Mbit/s it takes as long as this much work on two
/// cores, and a key serves about this many inputs.
const WORK_PER_MEGABYTE: f64 = 8000.0;
const INPUTS_PER_KEY: f64 = 100.0;

/// The search for one model.
pub(crate) struct Search<'a> {
    pub survey: &'a Survey,
    pub method: Method,
    /// Whether the outputs are known to be embeddings, whose largest value means nothing.
    pub embeds: bool,
    /// The key parameters under a profile.
    pub key_params: &'a dyn Fn(&'static Profile) -> Result<KeyParams, Error>,
}

/// A plan, lowered.
pub(crate) struct Lowered {
    pub calibration: Calibration,
    pub margin: f64,
    pub program: Program,
    pub cost: Cost,
}

impl Lowered {
    fn price(&self) -> f64 {
        price(
            self.program.profile,
            self.program.input.ciphertexts(),
            self.cost.work(),
        )
    }
}

/// A plan, simulated on the inputs that its ranges have not seen.
struct Trial {
    plan: Plan,
    price: f64,
    simulation: Simulation,
    accuracy: Accuracy,
}

impl Trial {
    fn is_acceptable(&self) -> bool {
        self.accuracy.relative_error() <= ERROR_LIMIT
    }
}

impl Search<'_> {
    /// Takes the cheapest plan that is ample, or else the most precise if that is acceptable. It is
    /// returned with ranges that cover all inputs, beside its simulation on those held out.
    pub fn run(&self, progress: Progress) -> Result<(Lowered, Simulation), Error> {
        let Survey {
            graph,
            held_out,
            partial,
            whole,
            ..
        } = self.survey;
        let mut profiles: Vec<_> = Profile::all()
            .iter()
            .filter(|profile| self.allows(profile))
            .collect();
        profiles.sort_by_key(|profile| profile.key_bytes());

        let (mut trials, mut refusal) = (Vec::<Trial>::new(), None);
        let mut best = f64::INFINITY;
        for profile in profiles {
            for plan in Plan::all(profile, graph) {
                let is_needless = plan.is_last_resort() && trials.iter().any(Trial::is_acceptable);
                if is_needless || price(profile, 0, Work::default()) >= best {
                    break;
                }

                // Later plans of the same profile only need more.
                let lowered = match self.lower(plan, partial) {
                    Ok(lowered) => lowered,
                    Err(Error::Outgrown(_)) => break,
                    Err(error @ Error::TooLarge { .. }) => {
                        refusal = Some(error);
                        break;
                    }
                    Err(error) => return Err(error),
                };
                if lowered.price() >= best {
                    break;
                }
                let has_atoms = (lowered.calibration.layers.iter())
                    .any(|layer| layer.atoms.len() > usize::from(plan.heeds_zero));
                let mut trial = self.simulate(plan, lowered);
                if has_atoms {
                    let mut without = plan;
                    without.heeds_atoms = false;
                    let other = self.simulate(without, self.lower(without, partial)?);
                    trial = choose(vec![trial, other]).expect("there are two");
                }
                if trial.accuracy.is_ample() {
                    best = trial.price;
                }
                trials.push(trial);
                progress(1.0 - 0.7f64.powi(trials.len() as i32));
            }
        }

        let trial = choose(trials).ok_or_else(|| refusal.unwrap_or_else(|| self.nothing_fits()))?;
        let lowered = self.lower(trial.plan, whole)?;
        // Whoever replaces ReLU has asked for what the report then shows.
        if !trial.is_acceptable() && self.method.replacement().is_none() {
            return Err(Error::Inaccurate {
                error: trial.accuracy.relative_error(),
                limit: ERROR_LIMIT,
                node: judge::least_precise_layer(graph, &lowered, held_out).to_owned(),
                remedy: match (whole.are_deduced(), trial.plan.profile.security()) {
                    (true, _) => "bounds alone give wide ranges, so calibrate on real inputs",
                    (_, crate::Security::Bits192) => {
                        "no bootstrap is known to be safe at 192 bits, so leave --security out"
                    }
                    _ => "narrow the spread of its values, or calibrate without outliers",
                },
            });
        }
        Ok((lowered, trial.simulation))
    }

    fn simulate(&self, plan: Plan, lowered: Lowered) -> Trial {
        let Survey {
            graph,
            held_out,
            clear,
            ..
        } = self.survey;
        let simulation = lowered.program.simulate(held_out, &|_| ());
        let accuracy =
            Accuracy::new(&graph.output, clear, &simulation).without_classes_if(self.embeds);
        let Accuracy {
            rms_error,
            worst_error,
            flagged,
            ..
        } = accuracy;
        let (margin, error) = (lowered.margin, accuracy.relative_error());
        tracing::debug!(
            ?plan,
            margin,
            rms_error,
            worst_error,
            error,
            flagged,
            "tried"
        );
        Trial {
            plan,
            price: lowered.price(),
            accuracy,
            simulation,
        }
    }

    fn allows(&self, profile: &Profile) -> bool {
        let is_fine_enough = |bits: u32| profile.scale().log2() >= f64::from(bits);
        profile.security() == self.method.security
            && (profile.bootstrap().is_some()
                || self.method.relu != ReluMode::Periodic
                    && self.method.least_scale_bits.is_none_or(is_fine_enough))
    }

    fn lower(&self, plan: Plan, extremes: &Extremes) -> Result<Lowered, Error> {
        let Survey {
            graph,
            rewrites,
            seen,
            ..
        } = self.survey;
        let (layers, margin) = plan.calibrate(graph, extremes, seen)?;
        let calibration = Calibration {
            format: Calibration::FORMAT,
            key_params: (self.key_params)(plan.profile)?,
            rewrites: rewrites.clone(),
            layers,
        };
        let program = lower(graph, &calibration)?;
        let cost = program
            .cost()
            .map_err(|_| Error::Outgrown(plan.profile.name()))?;
        if cost.model_bytes as u64 > MAX_MODEL_BYTES {
            let names = graph
                .layers
                .iter()
                .map(|layer| &layer.name)
                .chain([&graph.output.name]);
            let heaviest = names
                .zip(&cost.layers)
                .max_by_key(|(_, layer)| layer.weight_bytes);
            return Err(Error::TooLarge {
                bytes: cost.model_bytes as u64,
                limit: MAX_MODEL_BYTES,
                node: heaviest.map(|(name, _)| name.clone()).unwrap_or_default(),
            });
        }
        Ok(Lowered {
            calibration,
            margin,
            program,
            cost,
        })
    }

    /// At 128 bits a bootstrap always fits, so this is about 192.
    fn nothing_fits(&self) -> Error {
        let graph = &self.survey.graph;
        Error::NoProfile {
            levels: plan::least_levels(graph),
            node: graph
                .layers
                .last()
                .map_or(&graph.output.name, |layer| &layer.name)
                .clone(),
        }
    }
}

/// The work of one inference, with its traffic and its share of the key's.
fn price(profile: &Profile, input_ciphertexts: usize, work: Work) -> f64 {
    let bytes = profile.key_bytes() as f64 / INPUTS_PER_KEY
        + (input_ciphertexts * profile.fresh_bytes()) as f64;
    work.0 + WORK_PER_MEGABYTE * bytes / 1e6
}

/// The cheapest that is ample; or else the cheapest that is acceptable and about as precise as any;
/// or else the most precise. Of two at one price, the more precise counts as the cheaper.
fn choose(mut trials: Vec<Trial>) -> Option<Trial> {
    trials.sort_by(|a, b| {
        (a.price.total_cmp(&b.price)).then(a.accuracy.rms_error.total_cmp(&b.accuracy.rms_error))
    });
    let errors = || trials.iter().map(|trial| trial.accuracy.relative_error());
    let acceptable = || {
        trials
            .iter()
            .enumerate()
            .filter(|(_, trial)| trial.is_acceptable())
    };
    let least = acceptable()
        .map(|(_, trial)| trial.accuracy.rms_error)
        .fold(f64::INFINITY, f64::min);
    let ample = trials.iter().position(|trial| trial.accuracy.is_ample());
    let precise = acceptable().find(|(_, trial)| trial.accuracy.rms_error <= 1.25 * least);
    let nearest = errors().enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
    let index = ample
        .or(precise.map(|(index, _)| index))
        .or(nearest.map(|(index, _)| index))?;
    Some(trials.swap_remove(index))
}
