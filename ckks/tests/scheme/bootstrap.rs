use std::f64::consts::TAU;

use blindsight_ckks::circuits::Bootstrapper;
use blindsight_ckks::{Error, noise};

use crate::*;

fn lift(party: &Party, bootstrapper: &Bootstrapper, x: &Ciphertext) -> Ciphertext {
    party
        .evaluator
        .multiply_constant(x, 1.0, bootstrapper.input_scale())
        .unwrap()
}

#[test]
fn phase_noise_matches_its_formula() {
    let party = bootstrapping();
    let (settings, bootstrapper) = (
        party.profile.bootstrap().unwrap(),
        Bootstrapper::new(party.profile).unwrap(),
    );
    for amplitude in [0.05, 0.5] {
        let m: Vec<_> = complexes(1, party.profile.slots())
            .iter()
            .map(|value| value * amplitude)
            .collect();
        let input = lift(party, &bootstrapper, &party.encrypt(&m));
        let mut phase = bootstrapper.phase(&party.evaluator, &input, 60).unwrap();
        let z = party.secret.decrypt(
            &phase
                .series_at(&[Complex::ZERO, Complex::ONE], 1, 1e17)
                .unwrap(),
        );
        let measured = rms(z
            .iter()
            .zip(&m)
            .map(|(z, m)| (z * Complex::cis(-TAU * m.re)).arg() / TAU));
        assert_near(
            measured,
            noise::phase(party.profile, settings, amplitude * amplitude * 2.0 / 3.0),
            0.15,
        );

        // Its noise is 1.4e-6. The range guard would add up any bias over all of a model's values.
        let mean_modulus = z.iter().map(|z| z.norm()).sum::<f64>() / z.len() as f64;
        assert!(
            (mean_modulus - 1.0).abs() < 7e-6,
            "the modulus is off by {:e}",
            mean_modulus - 1.0
        );
    }
}

#[test]
fn bootstraps_chain_and_evaluate_their_series() {
    let party = bootstrapping();
    let bootstrapper = Bootstrapper::new(party.profile).unwrap();
    let mut x = party.encrypt(&reals(2, party.profile.slots()));
    for degree in [63, 60, 28, 3] {
        let series: Vec<_> = complexes(3, degree + 1)
            .iter()
            .zip(1..)
            .map(|(c, k)| c / f64::from(4 * k * k))
            .collect();
        let m = party.secret.decrypt(&x);
        let input = lift(party, &bootstrapper, &x);
        x = bootstrapper
            .phase(&party.evaluator, &input, degree)
            .unwrap()
            .series(&series)
            .unwrap();

        let term =
            |slot: usize, k: usize| (series[k] * Complex::cis(TAU * k as f64 * m[slot].re)).re;
        let worst = party.worst(&x, |slot| {
            (0..=degree).map(|k| term(slot, k)).sum::<f64>().into()
        });
        assert!(worst < 2e-3, "degree {degree} is off by {worst}");
        assert_eq!(x.basis(), party.profile.fresh_basis());
        assert_near(x.scale(), party.profile.scale(), 1e-12);
    }
}

#[test]
fn two_inputs_share_the_transforms() {
    let party = bootstrapping();
    let (evaluator, bootstrapper) = (&party.evaluator, Bootstrapper::new(party.profile).unwrap());
    let m = [4, 5].map(|seed| {
        complexes(seed, party.profile.slots())
            .iter()
            .map(|value| value * 0.2)
            .collect::<Vec<_>>()
    });
    let [a, b] = m
        .each_ref()
        .map(|m| lift(party, &bootstrapper, &party.encrypt(m)));
    let coefficients = bootstrapper
        .to_coefficients(evaluator, &a, Some(&b))
        .unwrap();
    let slots = bootstrapper.to_slots(evaluator, &coefficients, 1).unwrap();
    assert_eq!(slots.len(), 2);
    for (x, m) in slots.into_iter().zip(&m) {
        let sine = bootstrapper
            .exponentiate(evaluator, x)
            .unwrap()
            .series(&[Complex::ZERO, -Complex::I])
            .unwrap();
        assert!(party.noise(&sine, |slot| (TAU * m[slot].re).sin().into()) < 1.5e-3);
    }
}

#[test]
fn what_cannot_be_bootstrapped_is_refused() {
    let party = bootstrapping();
    let bootstrapper = Bootstrapper::new(party.profile).unwrap();
    let x = party.encrypt(&[0.0]);
    let phase =
        |input: &Ciphertext, degree| bootstrapper.phase(&party.evaluator, input, degree).err();
    assert!(matches!(phase(&x, 3), Some(Error::Scale(..))));
    assert!(matches!(
        phase(&lift(party, &bootstrapper, &x), 64),
        Some(Error::NoBootstrap { .. })
    ));
    assert!(matches!(
        Bootstrapper::new(levelled().profile),
        Err(Error::NoBootstrap { .. })
    ));
}
