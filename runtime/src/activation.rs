//! A layer's activation, and what it adds to the range guard.

use blindsight_ckks::circuits::{Bootstrapper, Family, Powers};
use blindsight_ckks::{Ciphertext, Complex, Error, Evaluator};
use blindsight_program::{Activation, Program, Step, guard};

use crate::Stage;

use crate::timeline::Timeline;

/// How a program's activations are evaluated.
pub(crate) enum Activator {
    Periodic {
        bootstrapper: Box<Bootstrapper>,
        bump: Vec<Complex>,
    },
    Levelled {
        share: f64,
    },
}

/// One layer's activation.
pub(crate) struct Function {
    /// Of each of its series, or of its polynomial. A square has none.
    coefficients: Vec<Vec<Complex>>,
    /// For each ciphertext, the series of each slot of a run that repeats.
    choices: Vec<Vec<u8>>,
    degree: usize,
    depth: usize,
    period: usize,
    guard_level: usize,
}

/// One ciphertext of a layer's arguments.
pub(crate) struct Argument {
    /// Which of the layer's it is.
    pub index: usize,
    pub ciphertext: Ciphertext,
}

/// One ciphertext of values, and its term of the guard's sum.
pub(crate) struct Activated {
    pub values: Ciphertext,
    pub guard: Ciphertext,
}

impl Activator {
    pub fn new(program: &Program) -> Result<Self, Error> {
        Ok(match program.profile.bootstrap() {
            Some(_) => Self::Periodic {
                bootstrapper: Box::new(Bootstrapper::new(program.profile)?),
                bump: guard::periodic::bump().0,
            },
            None => Self::Levelled {
                share: guard::levelled::share(program.ciphertexts()),
            },
        })
    }

    pub fn memory_bytes(&self) -> usize {
        match self {
            Self::Periodic { bootstrapper, .. } => bootstrapper.memory_bytes(),
            Self::Levelled { .. } => 0,
        }
    }

    /// Activates one or two ciphertexts of arguments.
    pub fn apply(
        &self,
        evaluator: &Evaluator,
        function: &Function,
        arguments: &[Argument],
        timeline: &mut Timeline,
    ) -> Result<Vec<Activated>, Error> {
        match self {
            Self::Periodic { bootstrapper, bump } => {
                function.bootstrap(evaluator, bootstrapper, bump, arguments, timeline)
            }
            Self::Levelled { share } => (arguments.iter())
                .map(|argument| {
                    function.polynomial(evaluator, *share, &argument.ciphertext, timeline)
                })
                .collect(),
        }
    }
}

impl Function {
    pub fn new(
        Step {
            map, activation, ..
        }: &Step,
        guard_level: usize,
    ) -> Self {
        let (series, choices) = match activation {
            Activation::Periodic(periodic) => (
                periodic
                    .series
                    .iter()
                    .map(|series| series.0.clone())
                    .collect(),
                periodic.choices_by_slot(&map.output),
            ),
            Activation::Polynomial(polynomial) => (
                vec![polynomial.0.iter().map(Complex::from).collect()],
                Vec::new(),
            ),
            Activation::Square => Default::default(),
        };
        Self {
            coefficients: series,
            choices,
            degree: activation.degree(),
            depth: activation.depth(),
            period: map.output.period(),
            guard_level,
        }
    }

    fn bootstrap(
        &self,
        evaluator: &Evaluator,
        bootstrapper: &Bootstrapper,
        bump: &[Complex],
        arguments: &[Argument],
        timeline: &mut Timeline,
    ) -> Result<Vec<Activated>, Error> {
        let (first, second) = (
            &arguments[0].ciphertext,
            arguments.get(1).map(|second| &second.ciphertext),
        );
        let x = timeline.record(Stage::ToCoefficients, || {
            bootstrapper.to_coefficients(evaluator, first, second)
        })?;
        let x = timeline.record(Stage::ToSlots, || {
            bootstrapper.to_slots(evaluator, &x, self.degree)
        })?;
        // An extract gives the mean over all slots: times the period, each value counts once.
        let bump: Vec<_> = bump.iter().map(|c| c * self.period as f64).collect();
        let activate = |(x, argument): (_, &Argument)| {
            let choices = self.choices[argument.index].iter();
            let coefficient = |k: usize| {
                choices
                    .clone()
                    .map(|&choice| self.coefficients[usize::from(choice)][k])
                    .collect()
            };
            let series: Vec<_> = (0..=self.degree).map(coefficient).collect();
            let mut phase = timeline.record(Stage::Exponential, || {
                bootstrapper.exponentiate(evaluator, x)
            })?;
            Ok(Activated {
                values: timeline.record(Stage::Activation, || phase.series_by_slot(&series))?,
                guard: timeline.record(Stage::Guard, || {
                    phase.series_at(&bump, self.guard_level, guard::scale(evaluator.profile()))
                })?,
            })
        };
        x.into_iter().zip(arguments).map(activate).collect()
    }

    fn polynomial(
        &self,
        evaluator: &Evaluator,
        share: f64,
        arguments: &Ciphertext,
        timeline: &mut Timeline,
    ) -> Result<Activated, Error> {
        let profile = evaluator.profile();
        let (values, powers) = timeline.record(Stage::Activation, || {
            let u = evaluator.rescale(arguments)?;
            let Some(coefficients) = self.coefficients.first() else {
                return Ok((evaluator.multiply(&u, &u)?, None));
            };
            let mut powers = Powers::new(evaluator, u, Family::Chebyshev, self.degree);
            Ok::<_, Error>((
                powers.evaluate(coefficients, profile.scale())?,
                Some(powers),
            ))
        })?;
        let guard = timeline.record(Stage::Guard, || {
            let square = match powers {
                None => values.clone(),
                Some(mut powers) => {
                    let power = powers.power(guard::levelled::power(self.depth))?;
                    let power = power.restrict(profile.basis_at(2).len())?;
                    evaluator.multiply(&power, &power)?
                }
            };
            let square = square.restrict(profile.basis_at(1).len())?;
            evaluator.multiply_constant(&square, share, guard::scale(profile))
        })?;
        Ok(Activated { values, guard })
    }
}
