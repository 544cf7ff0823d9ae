//! The scheme against clear arithmetic, and its noise against the formulas from both sides.

use blindsight_tfhe::{
    Error, Evaluator, INPUT_UNIT, KeyPart, Packed, Profile, PublicKey, Sample, SecretKey,
};
use tfhe::core_crypto::commons::noise_formulas::{
    centered_mean_shifted_modulus_switch::centered_binary_shifted_modulus_switch_additive_variance,
    lwe_keyswitch::keyswitch_additive_variance_132_bits_security_tuniform,
    lwe_programmable_bootstrap::pbs_variance_132_bits_security_tuniform_fft_mul,
    secure_noise::minimal_lwe_variance_for_132_bits_security_tuniform,
};
use tfhe::core_crypto::prelude::{
    DecompositionBaseLog, DecompositionLevelCount, GlweDimension, LweDimension, PolynomialSize,
    TUniform,
};

const LARGE_MODULUS: f64 = (1u128 << 64) as f64;
const SMALL_MODULUS: f64 = (1u64 << 32) as f64;

fn keys(name: &str) -> (SecretKey, Evaluator) {
    let profile = Profile::named(name).unwrap();
    let secret = SecretKey::from_seed(profile, &[7; 32]);
    let part = |part| KeyPart::from_bytes(profile, part, &secret.key_part(part)).unwrap();
    let parts = (0..profile.key_part_count()).map(part).collect();
    let evaluator = Evaluator::new(profile, parts).unwrap();
    (secret, evaluator)
}

/// The phase of `factor · sample`. A large factor lifts its noise above that of the extract.
fn open((secret, evaluator): &(SecretKey, Evaluator), factor: i64, sample: &Sample) -> f64 {
    let mut multiple = Sample::constant(secret.profile(), 0.0);
    multiple.add_multiple(factor, sample);
    let extract = evaluator.extract(multiple, 1.0, 0.0).unwrap();
    secret.open(&extract).unwrap()
}

fn rms(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(|value| value * value).sum::<f64>() / count).sqrt()
}

#[track_caller]
fn assert_within(factor: f64, found: f64, expected: f64) {
    let ratio = found / expected;
    assert!(
        1.0 / factor < ratio && ratio < factor,
        "{found} against {expected}"
    );
}

#[test]
fn every_profile_has_the_noise_that_the_crate_demands_for_its_dimension() {
    for profile in Profile::all() {
        let small = profile.look_up.iter();
        let small = small.map(|small| (small.dimension, small.error_bound, SMALL_MODULUS));
        for (dimension, bound, modulus) in
            small.chain([(profile.degree, profile.error_bound, LARGE_MODULUS)])
        {
            let least = minimal_lwe_variance_for_132_bits_security_tuniform(
                LweDimension(dimension),
                modulus,
            );
            // The crate's floor is 2^4.44, where its own sets have 21.5 = 2^4.43.
            let variance = TUniform::<u64>::new(bound).variance(modulus);
            assert!(variance.0 > 0.98 * least.0, "{}", profile.name());
        }
    }
}

#[test]
fn the_noise_formulas_agree_with_the_crate() {
    for profile in Profile::all() {
        let Some(look_up) = &profile.look_up else {
            continue;
        };
        let small = LweDimension(look_up.dimension);
        let key_switch = keyswitch_additive_variance_132_bits_security_tuniform(
            LweDimension(profile.degree),
            small,
            DecompositionBaseLog(look_up.key_switch.bits),
            DecompositionLevelCount(look_up.key_switch.digits),
            LARGE_MODULUS,
            SMALL_MODULUS,
        );
        let entries = 2.0 * profile.degree as f64;
        let modulus_switch =
            centered_binary_shifted_modulus_switch_additive_variance(small, SMALL_MODULUS, entries);
        let argument = (key_switch.0 + modulus_switch.0).sqrt();
        assert_within(1.01, profile.argument_noise(), argument);

        let entry = pbs_variance_132_bits_security_tuniform_fft_mul(
            small,
            GlweDimension(1),
            PolynomialSize(profile.degree),
            DecompositionBaseLog(look_up.bootstrap.bits),
            DecompositionLevelCount(look_up.bootstrap.digits),
            53.0,
            LARGE_MODULUS,
        );
        // The crate's keys are not cut to 48 bits.
        assert_within(1.02, profile.entry_noise(), 1.01 * entry.0.sqrt());
    }
}

#[test]
fn sums_of_packed_inputs_are_right_under_either_key() {
    let keys = keys("tfhe-linear-v1");
    let (secret, profile) = (&keys.0, keys.0.profile());
    let public = PublicKey::from_bytes(profile, &secret.key_part(0)).unwrap();
    let values: Vec<f64> = (0..2 * profile.degree + 5)
        .map(|i| (i as f64).sin())
        .collect();
    let weight = |index: usize| (index as i64 * 7919) % 200_001 - 100_000;
    let expected: f64 = (0..values.len())
        .map(|i| weight(i) as f64 * values[i])
        .sum();

    for bytes in [secret.encrypt(&values), public.encrypt(&values)] {
        let packed = Packed::from_bytes(profile, values.len(), &bytes.unwrap()).unwrap();
        let decrypted = secret.decrypt(&packed);
        assert!(
            values
                .iter()
                .zip(decrypted.iter())
                .all(|(a, b)| (a - b).abs() < 2e-3)
        );
        let sum = packed.weighted_sum((0..values.len()).map(|index| (index, weight(index))));
        let error = open(&keys, 1, &sum) - expected * INPUT_UNIT;
        assert!(error.abs() < 1e-5, "{error}");
        for index in [0, 1, profile.degree - 1, profile.degree, values.len() - 1] {
            let value = 4.0 * open(&keys, 1, &packed.weighted_sum([(index, 1 << 28)]));
            assert!((value - values[index]).abs() < 2e-3);
        }
    }
}

#[test]
fn fresh_ciphertexts_and_extracts_have_their_noise() {
    let keys = keys("tfhe-linear-v1");
    let (secret, profile) = (&keys.0, keys.0.profile());
    let noise = |encrypt: &dyn Fn() -> Vec<u8>| {
        let fresh = || Packed::from_bytes(profile, 1, &encrypt()).unwrap();
        rms((0..100).map(|_| open(&keys, 1, &fresh().weighted_sum([(0, 1 << 36)])))) / 2f64.powi(36)
    };
    let public = PublicKey::from_bytes(profile, &secret.key_part(0)).unwrap();
    let uniform_error = 2f64.powi(profile.error_bound as i32 - 64) / 3f64.sqrt();
    assert_within(
        1.5,
        noise(&|| secret.encrypt(&[0.0]).unwrap()),
        uniform_error,
    );
    assert_within(
        2.0,
        noise(&|| public.encrypt(&[0.0]).unwrap()),
        profile.input_noise(),
    );

    let zero = Sample::constant(profile, 0.0);
    let extracts = (0..100).map(|_| open(&keys, 1, &zero));
    assert_within(1.5, rms(extracts), profile.extract_noise());
    let flooded = |_| {
        secret
            .open(&keys.1.extract(zero.clone(), 8.0, 0.5).unwrap())
            .unwrap()
    };
    assert_within(1.5, rms((0..100).map(flooded)), 0.5 / 3f64.sqrt());
}

#[test]
fn a_look_up_gives_the_nearest_entry_with_the_predicted_noise() {
    const COUNT: usize = 100;
    let keys = keys("tfhe-n11-v1");
    let (secret, evaluator, profile) = (&keys.0, &keys.1, keys.0.profile());
    // The odd ones lie in the other half of the turn.
    let phase = |index: usize| 0.2 * (index as f64).sin();
    let values: Vec<_> = (0..COUNT)
        .map(|i| phase(i) + (i % 2) as f64 / 2.0)
        .collect();
    let packed = Packed::from_bytes(profile, COUNT, &secret.encrypt(&values).unwrap()).unwrap();
    let identity: Vec<_> = (0..profile.degree)
        .map(|entry| profile.entry_phase(entry))
        .collect();
    let task = |index| (packed.weighted_sum([(index, 1 << 30)]), identity.clone());
    let entries = evaluator.look_up((0..COUNT).map(task).collect());

    let sign = |index: usize| 1 - 2 * (index % 2) as i64;
    let moves = (0..COUNT).map(|index| open(&keys, sign(index), &entries[index]) - phase(index));
    assert_within(1.5, rms(moves), profile.argument_noise());
    // Every entry is a multiple of 1/4N, so that multiple of a result is its noise alone.
    let factor = 4 * profile.degree as i64;
    let noise = rms(entries.iter().map(|entry| open(&keys, factor, entry))) / factor as f64;
    assert_within(1.5, noise, profile.entry_noise());
}

#[test]
fn parts_repeat_but_encryptions_do_not() {
    let profile = Profile::named("tfhe-n11-v1").unwrap();
    let [secret, again, other] = [1, 1, 2].map(|byte| SecretKey::from_seed(profile, &[byte; 32]));
    let last = profile.key_part_count() - 1;
    for part in [0, last] {
        let bytes = secret.key_part(part);
        assert_eq!(bytes.len(), profile.key_part_bytes(part));
        assert!(bytes == again.key_part(part) && bytes != other.key_part(part));
    }
    assert_ne!(secret.key_part(0)[..16], secret.key_part(last)[..16]);
    assert_ne!(secret.fingerprint(), other.fingerprint());
    assert_ne!(
        secret.encrypt(&[1.0]).unwrap(),
        secret.encrypt(&[1.0]).unwrap()
    );
}

#[test]
fn bytes_of_the_wrong_length_are_refused() {
    let profile = Profile::named("tfhe-n11-v1").unwrap();
    let secret = SecretKey::from_seed(profile, &[1; 32]);
    let (input, public) = (secret.encrypt(&[1.0, 2.0]).unwrap(), secret.key_part(0));
    let first_part = KeyPart::from_bytes(profile, 0, &public).unwrap();
    let refusals = [
        Packed::from_bytes(profile, 3, &input).err(),
        KeyPart::from_bytes(profile, 1, &public).err(),
        KeyPart::from_bytes(profile, profile.key_part_count(), &public).err(),
        PublicKey::from_bytes(profile, &input).err(),
        Evaluator::new(profile, vec![first_part]).err(),
        secret.open(&public).err(),
        secret.open(&vec![0xff; profile.extract_bytes()]).err(),
    ];
    for refusal in refusals {
        assert!(matches!(refusal, Some(Error::Malformed(_))), "{refusal:?}");
    }
}
