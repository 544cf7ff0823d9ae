use blindsight_ckks::circuits::{Family, Powers};
use blindsight_ckks::{Error, Fresh, Plaintext, PublicKey, SecretKey, noise};

use crate::*;

#[test]
fn fresh_noise_matches_its_formula() {
    for party in [levelled(), bootstrapping()] {
        let x = complexes(1, party.profile.slots());
        let measured = party.noise(&party.encrypt(&x), |slot| x[slot]);
        assert_near(
            measured,
            noise::fresh(party.profile) / party.profile.scale(),
            0.04,
        );
    }
}

#[test]
fn rescale_rotation_and_public_key_noise_match_their_formulas() {
    let others = [
        "ckks-n12-level-v1",
        "ckks-n14-narrow-v1",
        "ckks-n13-level-192-v1",
    ]
    .map(Party::new);
    for party in [levelled(), fine(), bootstrapping()]
        .into_iter()
        .chain(&others)
    {
        let Party {
            profile,
            evaluator,
            secret,
        } = party;
        let x = party.encrypt(&complexes(2, profile.slots()));
        let held = secret.decrypt(&x);

        let scaled = evaluator
            .multiply_constant(
                &x,
                1.0,
                x.scale() * (profile.divisor_at(profile.levels()) - 1.0),
            )
            .unwrap();
        let rescaled = evaluator.rescale(&scaled).unwrap();
        assert_near(
            party.noise(&rescaled, |slot| held[slot]),
            noise::rescale(profile) / rescaled.scale(),
            0.06,
        );

        let rotated = evaluator.rotate(&x, 8).unwrap();
        let measured = party.noise(&rotated, |slot| held[(slot + 8) % held.len()]);
        assert_near(measured, noise::rotation(profile) / x.scale(), 0.06);

        let public = PublicKey::from_bytes(profile, &secret.key_part(0)).unwrap();
        let bytes = public.encrypt(&held).unwrap().to_bytes();
        assert_eq!(bytes.len(), profile.public_fresh_bytes());
        let x = Fresh::from_bytes(profile, &bytes).unwrap().expand();
        assert_near(
            party.noise(&x, |slot| held[slot]),
            noise::rescale(profile) / x.scale(),
            0.06,
        );
    }
}

#[test]
fn encoding_noise_falls_with_the_period() {
    let party = levelled();
    let one = party.encrypt(&[1.0]);
    for period in [512, party.profile.slots()] {
        let values = complexes(3, period);
        let plain = Plaintext::new(party.profile, &values, one.basis(), 1e4).unwrap();
        let product = party.evaluator.multiply_plain(&one, &plain).unwrap();
        assert_near(
            party.noise(&product, |slot| values[slot % period]),
            noise::encoding(period) / 1e4,
            0.12,
        );
    }
}

#[test]
fn operations_follow_clear_arithmetic() {
    let party = levelled();
    let (evaluator, slots) = (&party.evaluator, party.profile.slots());
    let (a, b) = (complexes(4, slots), complexes(5, slots));
    let (x, y) = (party.encrypt(&a), party.encrypt(&b).restrict(5).unwrap());
    let plain = Plaintext::new(party.profile, &b, x.basis(), x.scale()).unwrap();
    let check = |found: Result<Ciphertext, Error>, expected: &dyn Fn(usize) -> Complex| {
        assert!(party.worst(&found.unwrap(), expected) < 1e-4);
    };
    check(evaluator.add(&x, &y), &|p| a[p] + b[p]);
    check(evaluator.subtract(&x, &y), &|p| a[p] - b[p]);
    check(evaluator.add_multiple(&x, &y, 2, -3), &|p| {
        a[p] + Complex::new(2.0, -3.0) * b[p]
    });
    check(evaluator.add_plain(&x, &plain), &|p| a[p] + b[p]);
    check(evaluator.multiply_plain(&x, &plain), &|p| a[p] * b[p]);
    check(evaluator.multiply(&x, &y), &|p| a[p] * b[p]);
    check(evaluator.conjugate(&y), &|p| b[p].conj());
    for steps in [0, 1, -1, 1000, -2731] {
        check(evaluator.rotate(&y, steps), &|p| {
            b[(p as isize + steps).rem_euclid(slots as isize) as usize]
        });
    }
}

#[test]
fn misuse_is_named() {
    let party = levelled();
    let (evaluator, x) = (&party.evaluator, party.encrypt(&[1.0]));
    let last = x.restrict(1).unwrap();
    assert!(matches!(
        evaluator.multiply(&last, &x),
        Err(Error::Exhausted { .. })
    ));
    assert!(matches!(
        evaluator.add(&x, &x.clone().with_scale(2.0)),
        Err(Error::Scale(..))
    ));
    assert!(matches!(
        evaluator.add(&x, &bootstrapping().encrypt(&[1.0])),
        Err(Error::OtherProfile { .. })
    ));
    assert!(matches!(
        party.secret.encrypt(&[1.0; 3]),
        Err(Error::Length { .. })
    ));
    for value in [f64::NAN, f64::INFINITY, 1e30] {
        assert!(matches!(
            party.secret.encrypt(&[value]),
            Err(Error::Value(_))
        ));
    }
    assert!(matches!(
        Profile::named("toy"),
        Err(Error::UnknownProfile(_))
    ));
}

#[test]
fn levels_of_two_primes_keep_eleven_digits() {
    let party = fine();
    let Party {
        profile,
        evaluator,
        secret,
    } = party;
    let (values, coefficients) = (reals(7, 64), complexes(8, 8));
    let mut powers = Powers::new(evaluator, party.encrypt(&values), Family::Monomial, 7);
    let y = powers.evaluate(&coefficients, profile.scale()).unwrap();
    assert_eq!(y.basis(), profile.basis_at(profile.levels() - 3));

    let y = evaluator
        .multiply_constant(&y, 1.0, profile.extract_scale(16.0))
        .unwrap();
    let shift = Plaintext::new(profile, &values, y.basis(), y.scale()).unwrap();
    let extract = evaluator
        .extract(&evaluator.add_plain(&y, &shift).unwrap(), 64, 0.0)
        .unwrap();
    let extract = blindsight_ckks::Extract::from_bytes(profile, 64, &extract.to_bytes()).unwrap();
    for (found, x) in secret.open(&extract).into_iter().zip(values) {
        let expected = x + coefficients.iter().rev().fold(0.0, |sum, c| sum * x + c.re);
        assert!(
            (found - expected).abs() < 1e-11,
            "{found} against {expected}"
        );
    }
}

#[test]
fn an_extract_holds_mean_real_parts_under_fresh_noise() {
    let party = levelled();
    let Party {
        profile,
        evaluator,
        secret,
    } = party;
    let values = complexes(6, profile.slots());
    let x = evaluator
        .multiply_constant(&party.encrypt(&values), 1.0, profile.extract_scale(1.0))
        .unwrap();
    for count in [1usize, 10, 2048] {
        let n = count.next_power_of_two();
        let mean = |j: usize| {
            values[j..]
                .iter()
                .step_by(n)
                .map(|value| value.re)
                .sum::<f64>()
                * n as f64
                / values.len() as f64
        };
        let errors = |flooding| {
            let opened = secret.open(&evaluator.extract(&x, count, flooding).unwrap());
            assert_eq!(opened.len(), count);
            rms(opened.iter().enumerate().map(|(j, value)| value - mean(j)))
        };
        assert!(errors(0.0) < 5e-6);
        if count > 1000 {
            assert_near(errors(1e-3), 1e-3, 0.1);
        }
    }

    let [first, second] = [(); 2].map(|()| evaluator.extract(&x, 10, 0.0).unwrap());
    let (a, b) = (first.to_bytes(), second.to_bytes());
    assert!(
        a.iter().zip(&b).filter(|(a, b)| a == b).count() < a.len() / 100,
        "the mask is not re-randomised"
    );
    let stranger = SecretKey::from_seed(profile, &[2; 32]);
    assert!(rms(stranger.open(&first).into_iter()) > 0.5);
}
