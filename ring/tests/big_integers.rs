//! Every operation, on every instruction set of this processor, against big integers.

use blindsight_ring::{
    Basis, Constant, ERROR_VARIANCE, Kernels, Poly, Ring, Sampler, Term, ntt_primes,
};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive};

const LOG_DEGREE: u32 = 10;
const DEGREE: usize = 1 << LOG_DEGREE;

fn primes(log_degree: u32) -> Vec<u32> {
    let of = |bits, count| ntt_primes(log_degree, bits).take(count);
    of(30, 3)
        .chain(of(27, 3))
        .chain(of(22, 1))
        .chain(of(29, 9))
        .collect()
}

fn rings(log_degree: u32) -> impl Iterator<Item = Ring> {
    Kernels::available()
        .map(move |kernels| Ring::new(log_degree, &primes(log_degree)).with_kernels(kernels))
}

fn modulus(basis: Basis) -> BigInt {
    basis
        .iter()
        .map(|position| BigInt::from(primes(LOG_DEGREE)[position]))
        .product()
}

fn centred(x: &BigInt, modulus: &BigInt) -> BigInt {
    let half: BigInt = modulus / 2;
    (x + &half).mod_floor(modulus) - half
}

fn random(seed: u8, count: usize) -> Vec<i64> {
    let mut sampler = Sampler::new(&[seed; 32]);
    (0..count)
        .map(|_| (i64::from(sampler.word()) << 32 | i64::from(sampler.word())) >> 4)
        .collect()
}

fn big(coefficients: &[i64]) -> Vec<BigInt> {
    let mut spread = vec![BigInt::ZERO; DEGREE];
    for (index, &coefficient) in coefficients.iter().enumerate() {
        spread[index * DEGREE / coefficients.len()] = coefficient.into();
    }
    spread
}

fn schoolbook(a: &[BigInt], b: &[BigInt]) -> Vec<BigInt> {
    let mut product = vec![BigInt::ZERO; DEGREE];
    for (i, a) in a.iter().enumerate() {
        for (j, b) in b.iter().enumerate().filter(|(_, b)| **b != BigInt::ZERO) {
            product[(i + j) % DEGREE] += if i + j < DEGREE { a * b } else { -a * b };
        }
    }
    product
}

/// Compares exactly, one prime at a time.
fn assert_residues(ring: &Ring, poly: &Poly, expected: &[BigInt]) {
    for position in poly.basis().iter() {
        let single = Basis::range(position..position + 1);
        let q = modulus(single);
        let expected: Vec<_> = expected
            .iter()
            .map(|x| centred(x, &q).to_f64().unwrap())
            .collect();
        assert_eq!(
            ring.to_coefficients(&poly.restrict(single)),
            expected,
            "prime {position}"
        );
    }
}

/// A polynomial whose coefficients fill all of the ring's primes, and those coefficients.
fn wide(ring: &Ring) -> (Poly, Vec<BigInt>) {
    let first = random(0, DEGREE);
    let mut pair = (ring.from_coefficients(&first, ring.basis()), big(&first));
    for seed in 1..9 {
        let mut next = vec![0; DEGREE];
        next[..8].copy_from_slice(&random(seed, 8));
        let factor = ring.from_coefficients(&next, ring.basis());
        pair = (
            ring.sum(ring.basis(), [&pair.0 * &factor]),
            schoolbook(&pair.1, &big(&next)),
        );
    }
    pair
}

#[test]
fn products_with_full_and_compact_factors() {
    for ring in rings(LOG_DEGREE) {
        for length in [DEGREE, DEGREE / 2, DEGREE / 8, DEGREE / 16] {
            let (a, b) = (random(1, DEGREE), random(2, length));
            let [x, y] = [&a, &b].map(|c| ring.from_coefficients(c, ring.basis()));
            assert_residues(
                &ring,
                &ring.sum(ring.basis(), [&x * &y]),
                &schoolbook(&big(&a), &big(&b)),
            );
        }
    }
}

#[test]
fn long_sums_constants_and_temporaries() {
    for ring in rings(LOG_DEGREE) {
        let (low, special) = (Basis::range(0..4), Basis::range(7..9));
        let a = random(3, DEGREE);
        let x = ring.from_coefficients(&a, low);
        let mut batch = ring.batch(low | special);
        let lifted = batch.temporary([&x * Constant::product(special)]);
        batch.output(
            (1..=30)
                .map(|k| lifted * Constant::gaussian(k << 70, -k))
                .chain([Constant::integer(-5).into()]),
        );
        batch.output([]);

        let mut constant = big(&[0]);
        constant[0] = (BigInt::from(465) << 70) * modulus(special);
        constant[DEGREE / 2] = -465 * modulus(special);
        let mut expected = schoolbook(&big(&a), &constant);
        expected[0] -= 5;
        let outputs = batch.run();
        assert_residues(&ring, &outputs[0], &expected);
        assert_residues(&ring, &outputs[1], &big(&[0]));
    }
}

#[test]
fn automorphisms_substitute_a_power_of_x() {
    for ring in rings(LOG_DEGREE) {
        let a = random(4, DEGREE);
        let x = ring.from_coefficients(&a, ring.basis());
        for exponent in [1, 3, 5, 125, DEGREE + 1, 2 * DEGREE - 1] {
            let mut expected = big(&[0]);
            for (index, &coefficient) in a.iter().enumerate() {
                let power = index * exponent % (2 * DEGREE);
                expected[power % DEGREE] = if power < DEGREE {
                    coefficient
                } else {
                    -coefficient
                }
                .into();
            }
            let automorphism = ring.automorphism(exponent);
            assert_residues(
                &ring,
                &ring.sum(ring.basis(), [x.permuted(&automorphism).into()]),
                &expected,
            );
        }
    }
}

#[test]
fn base_conversion_is_exact() {
    for ring in rings(LOG_DEGREE) {
        let (poly, coefficients) = wide(&ring);
        let digits = [Basis::range(0..1), Basis::range(1..7), Basis::range(2..16)];
        for (digit, extension) in digits
            .into_iter()
            .zip(ring.extend(&poly, &digits, ring.basis()))
        {
            let divisor = modulus(digit);
            let remainders: Vec<_> = coefficients.iter().map(|x| centred(x, &divisor)).collect();
            assert_eq!(extension.basis(), ring.basis());
            assert_residues(&ring, &extension, &remainders);

            let quotients: Vec<_> = coefficients
                .iter()
                .zip(&remainders)
                .map(|(x, r)| (x - r) / &divisor)
                .collect();
            let [quotient] = ring.divide([&poly], digit);
            assert_eq!(quotient.basis(), ring.basis() - digit);
            assert_residues(&ring, &quotient, &quotients);
        }
    }
}

#[test]
fn coefficients_come_back_from_many_primes() {
    let ring = rings(LOG_DEGREE).next().unwrap();
    let (poly, coefficients) = wide(&ring);
    for (found, x) in ring.to_coefficients(&poly).into_iter().zip(coefficients) {
        let expected = centred(&x, &modulus(ring.basis()));
        assert!(
            (found - expected.to_f64().unwrap()).abs() < 1e-12 * expected.abs().to_f64().unwrap()
        );
    }
}

/// At full size, where work is cut into tiles and tasks, and compact limbs have long runs.
#[test]
fn instruction_sets_agree_at_full_size() {
    let results: Vec<_> = rings(15)
        .map(|ring| {
            let basis = Basis::range(0..6);
            let x = ring.uniform(&[5; 32], basis);
            let automorphism = ring.automorphism(3125);
            for length in [64, 128, 1024, 2048, 8192] {
                let short = random(6, length);
                let mut spread = vec![0; ring.degree()];
                spread
                    .chunks_mut(ring.degree() / length)
                    .zip(&short)
                    .for_each(|(run, &c)| run[0] = c);
                let [compact, full] = [&short, &spread].map(|c| ring.from_coefficients(c, basis));
                assert_eq!(
                    ring.sum(basis, [&x * &compact]),
                    ring.sum(basis, [&x * &full])
                );
            }
            let terms: [Term; 2] = [
                x.permuted(&automorphism) * &x,
                &x * Constant::gaussian(2, 3),
            ];
            let sum = ring.sum(basis, terms);
            (
                ring.divide([&sum], Basis::range(3..6)),
                ring.extend(&sum, &[basis], ring.basis()),
            )
        })
        .collect();
    assert!(results.iter().all(|result| *result == results[0]));
}

#[test]
fn packing_round_trips_and_refuses_what_is_no_polynomial() {
    let ring = rings(LOG_DEGREE).next().unwrap();
    let poly = ring.uniform(&[7; 32], Basis::range(2..8));
    let mut bytes = Vec::new();
    ring.pack(&poly, &mut bytes);
    assert_eq!(bytes.len(), (30 + 3 * 27 + 22 + 29) * DEGREE / 8);
    assert_eq!(ring.unpack(&bytes, poly.basis()).as_ref(), Some(&poly));
    assert_eq!(ring.unpack(&bytes[1..], poly.basis()), None);
    bytes.last_chunk_mut::<4>().unwrap().fill(0xFF);
    assert_eq!(ring.unpack(&bytes, poly.basis()), None);
}

#[test]
fn samplers_have_their_distributions() {
    let count = 1 << 15;
    let moments = |values: &[f64]| {
        let mean = |power| values.iter().map(|x| x.powi(power)).sum::<f64>() / values.len() as f64;
        (mean(1), mean(2))
    };
    let floats = |values: &[i64]| values.iter().map(|&x| x as f64).collect::<Vec<_>>();
    let mut sampler = Sampler::new(&[8; 32]);

    let (mean, variance) = moments(&floats(&sampler.errors(count)));
    assert!(mean.abs() < 0.08 && (variance / ERROR_VARIANCE - 1.0).abs() < 0.04);

    let secret = sampler.ternary(count, 1024);
    let (mean, variance) = moments(&floats(&secret));
    assert!(mean.abs() < 0.004 && variance == 1024.0 / count as f64);
    assert!(
        secret[..count / 2]
            .iter()
            .filter(|&&x| x != 0)
            .count()
            .abs_diff(512)
            < 64
    );

    let ring = rings(15).next().unwrap();
    let basis = Basis::range(5..8);
    let fractions: Vec<_> = ring
        .to_coefficients(&ring.uniform(&[9; 32], basis))
        .iter()
        .map(|x| x / ring.product(basis))
        .collect();
    let (mean, variance) = moments(&fractions);
    assert!(mean.abs() < 0.007 && (12.0 * variance - 1.0).abs() < 0.03);
}
