//! Times an NTT, a key switch and each step of a bootstrap:
//! `cargo run --release --example timings`.
//!
//! Each line holds a name, the fastest round's seconds and its NTTs, with tabs between. With
//! `--kernels` it only lists the instruction sets that this processor runs, widest first.

use std::hint::black_box;
use std::time::Instant;

use blindsight_ckks::circuits::Bootstrapper;
use blindsight_ckks::{Complex, Error, Profile, SecretKey};
use blindsight_ring::{Kernels, Ring};

const ROUNDS: usize = 5;
/// For steps of a few milliseconds.
const MANY_ROUNDS: usize = 100;
const DEGREE: usize = 60;

/// Prints the line of a step, and returns its result. A first run, not timed, warms the caches.
fn time<T>(ring: &Ring, name: &str, rounds: usize, mut step: impl FnMut() -> T) -> T {
    let before = ring.transform_count();
    let result = step();
    let transforms = ring.transform_count() - before;
    let seconds = (0..rounds)
        .map(|_| {
            let start = Instant::now();
            black_box(step());
            start.elapsed().as_secs_f64()
        })
        .fold(f64::INFINITY, f64::min);
    println!("{name}\t{seconds:.6}\t{transforms}");
    result
}

fn main() -> Result<(), Error> {
    if std::env::args().any(|argument| argument == "--kernels") {
        let sets: Vec<_> = Kernels::available().map(Kernels::name).collect();
        println!("{}", sets.join("\t"));
        return Ok(());
    }

    let profile = Profile::named("ckks-n15-boot-v1")?;
    let ring = profile.ring();
    let coefficients: Vec<_> = (0..ring.degree() as i64).collect();
    time(ring, "NTT of every prime", MANY_ROUNDS, || {
        ring.from_coefficients(&coefficients, ring.basis())
    });

    let secret = SecretKey::generate(profile)?;
    let (evaluator, bootstrapper) = (secret.evaluator(), Bootstrapper::new(profile)?);
    let fresh = secret.encrypt(&vec![0.1; profile.slots()])?.expand();
    let input = evaluator.multiply_constant(&fresh, 1.0, bootstrapper.input_scale())?;
    let raised = {
        let coefficients = bootstrapper.to_coefficients(&evaluator, &input, None)?;
        bootstrapper
            .to_slots(&evaluator, &coefficients, DEGREE)?
            .remove(0)
    };
    for x in [&fresh, &raised] {
        let name = format!("key switch, {} primes", x.basis().len());
        time(ring, &name, MANY_ROUNDS, || evaluator.conjugate(x))?;
    }

    let series = [Complex::from(0.01); DEGREE + 1];
    let x = time(ring, "slots to coefficients", ROUNDS, || {
        bootstrapper.to_coefficients(&evaluator, &input, None)
    })?;
    time(ring, "coefficients to slots", ROUNDS, || {
        bootstrapper.to_slots(&evaluator, &x, DEGREE)
    })?;
    time(ring, "exponential", ROUNDS, || {
        bootstrapper.exponentiate(&evaluator, raised.clone())
    })?;
    time(ring, "exponential and series", ROUNDS, || {
        (bootstrapper.exponentiate(&evaluator, raised.clone())?).series(&series)
    })?;
    time(ring, "bootstrap", ROUNDS, || {
        (bootstrapper.phase(&evaluator, &input, DEGREE)?).series(&series)
    })?;
    time(ring, "two bootstraps together", ROUNDS, || {
        let coefficients = bootstrapper.to_coefficients(&evaluator, &input, Some(&input))?;
        (bootstrapper
            .to_slots(&evaluator, &coefficients, DEGREE)?
            .into_iter())
        .map(|x| bootstrapper.exponentiate(&evaluator, x)?.series(&series))
        .collect::<Result<Vec<_>, _>>()
    })?;
    Ok(())
}
