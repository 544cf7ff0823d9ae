//! Times key generation and each step of a bootstrap: `cargo run --release --example bootstrap`.

use std::time::Instant;

use blindsight_ckks::circuits::Bootstrapper;
use blindsight_ckks::{Complex, Error, Profile, SecretKey};

const ROUNDS: usize = 10;
const DEGREE: usize = 60;

/// Prints the fastest of several runs of `step`, and its transforms.
fn time<T>(
    profile: &Profile,
    name: &str,
    rounds: usize,
    mut step: impl FnMut() -> Result<T, Error>,
) -> Result<T, Error> {
    let mut fastest = f64::INFINITY;
    for round in 1.. {
        let (start, transforms) = (Instant::now(), profile.ring().transform_count());
        let result = step()?;
        fastest = fastest.min(start.elapsed().as_secs_f64());
        if round == rounds {
            println!(
                "{name:<24}{:>8.1} ms{:>7} NTTs",
                1e3 * fastest,
                profile.ring().transform_count() - transforms
            );
            return Ok(result);
        }
    }
    unreachable!("the last round returns")
}

fn main() -> Result<(), Error> {
    let profile = Profile::named("ckks-n15-boot-v1")?;
    let key_bytes: usize = (0..profile.key_part_count())
        .map(|part| profile.key_part_bytes(part))
        .sum();
    println!(
        "{profile:?}: {} keys, {:.1} MB",
        profile.key_part_count(),
        key_bytes as f64 / 1e6
    );

    let secret = SecretKey::generate(profile)?;
    let evaluator = time(profile, "make and load keys", 1, || Ok(secret.evaluator()))?;
    let bootstrapper = time(profile, "encode transforms", 1, || {
        Bootstrapper::new(profile)
    })?;
    let x = time(profile, "encrypt", ROUNDS, || {
        secret.encrypt(&vec![0.1; profile.slots()])
    })?
    .expand();
    let x = evaluator.multiply_constant(&x, 1.0, bootstrapper.input_scale())?;

    let x = time(profile, "slots to coefficients", ROUNDS, || {
        bootstrapper.to_coefficients(&evaluator, &x, None)
    })?;
    let x = time(profile, "coefficients to slots", ROUNDS, || {
        bootstrapper.to_slots(&evaluator, &x, DEGREE)
    })?;
    time(profile, "exponential", ROUNDS, || {
        bootstrapper.exponentiate(&evaluator, x[0].clone())
    })?;
    let series = [Complex::from(0.01); DEGREE + 1];
    time(profile, "exponential and series", ROUNDS, || {
        bootstrapper
            .exponentiate(&evaluator, x[0].clone())?
            .series(&series)
    })?;
    Ok(())
}
