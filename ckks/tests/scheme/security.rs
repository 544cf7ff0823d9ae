use crate::*;

/// The largest `log2(QP)` at σ = 3.2, by classical bits of security, `log2 N` and the secret's
/// weight. SECURITY.md gives the sources.
const BOUNDS: [(u32, u32, usize, f64); 8] = [
    (128, 12, 1024, 105.0),
    (128, 13, 1024, 211.0),
    (128, 14, 1024, 424.0),
    (128, 15, 32, 162.0),
    (128, 15, 1024, 851.0),
    (192, 13, 5461, 147.0),
    (192, 14, 10922, 297.0),
    (192, 15, 21845, 597.0),
];
/// Published bounds have been falling, and have no margin of their own.
const MARGIN: f64 = 0.97;

#[test]
fn every_secret_of_every_profile_is_within_its_bound() {
    assert!(blindsight_ring::ERROR_VARIANCE.sqrt() >= 3.2);
    for profile in Profile::all() {
        let moduli = profile.key_moduli();
        assert_eq!(moduli.len(), 1 + usize::from(profile.bootstrap().is_some()));
        for modulus in moduli {
            let row = BOUNDS.iter().find(|row| {
                (row.0, row.1, row.2)
                    == (
                        profile.security() as u32,
                        profile.degree().ilog2(),
                        modulus.weight,
                    )
            });
            let bound = row.expect("the table has no bound for this secret").3;
            assert!(
                modulus.bits > 50.0 && modulus.bits <= MARGIN * bound,
                "{profile:?}: {modulus:?}"
            );
        }
    }
}

#[test]
fn a_thousand_bootstraps_fail_with_a_chance_under_two_to_the_minus_forty() {
    let profile = bootstrapping().profile;
    let slot = profile.bootstrap().unwrap().log2_failure_probability();
    // 2·2.5^32/32! is the leading term.
    assert!((slot + 74.4).abs() < 0.1, "{slot}");
    assert!(slot + (1000.0 * profile.slots() as f64).log2() < -40.0);
}

#[test]
fn no_mask_is_used_twice() {
    let Party {
        profile, secret, ..
    } = levelled();
    let seed = |bytes: Vec<u8>| bytes[..32].to_vec();
    let mut seeds: Vec<_> = (0..profile.key_part_count())
        .map(|part| seed(secret.key_part(part)))
        .collect();
    seeds.extend((0..2).map(|_| seed(secret.encrypt(&[0.0]).unwrap().to_bytes())));
    seeds.push(seed(
        SecretKey::from_seed(bootstrapping().profile, secret.seed()).key_part(0),
    ));
    seeds.push(secret.seed().to_vec());
    assert_eq!(
        seeds
            .iter()
            .collect::<std::collections::BTreeSet<_>>()
            .len(),
        seeds.len()
    );
}
