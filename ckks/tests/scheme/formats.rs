use blindsight_ckks::{Error, Extract, Fresh, KeyPart};

use crate::*;

/// Stored keys must stay readable, and a part that is made again must be the same bytes on every
/// platform. If this fails, the profile needs a new name.
#[test]
fn keys_are_pinned() {
    let hash = |profile: &'static Profile| {
        let (secret, mut hasher) = (
            SecretKey::from_seed(profile, &[1; 32]),
            blake3::Hasher::new(),
        );
        for part in 0..profile.key_part_count() {
            let bytes = secret.key_part(part);
            assert_eq!(bytes.len(), profile.key_part_bytes(part));
            hasher.update(&bytes);
        }
        format!("{profile:?} {}", &hasher.finalize().to_hex()[..16])
    };
    let expected = [
        "ckks-n15-boot-v1 022611f5061f51a6",
        "ckks-n12-level-v1 29dc7dfc94cff080",
        "ckks-n13-level-v1 815a06d36fb6787a",
        "ckks-n14-level-v1 1aa2896646b88af9",
        "ckks-n14-fine-v1 0603a6a49ce31df5",
        "ckks-n15-level-v1 88445e76f085a669",
        "ckks-n13-level-192-v1 92c0ea99bc353196",
        "ckks-n14-level-192-v1 1a84e1c5f5c767ed",
        "ckks-n15-level-192-v1 29a428c2b8b26985",
        "ckks-n14-narrow-v1 a82d4163076fa14c",
    ];
    assert_eq!(
        Profile::all().iter().map(hash).collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn ciphertexts_round_trip() {
    let party = levelled();
    let Party {
        profile,
        secret,
        evaluator,
    } = party;
    let bytes = secret.encrypt(&[0.25, -0.5]).unwrap().to_bytes();
    assert_eq!(bytes.len(), profile.fresh_bytes());
    let x = Fresh::from_bytes(profile, &bytes).unwrap().expand();

    let x = evaluator
        .multiply_constant(&x, 1.0, profile.extract_scale(1.0))
        .unwrap();
    let bytes = evaluator.extract(&x, 2, 0.0).unwrap().to_bytes();
    assert_eq!(bytes.len(), profile.extract_bytes(2));
    let values = secret.open(&Extract::from_bytes(profile, 2, &bytes).unwrap());
    assert!((values[0] - 0.25).abs() < 1e-5 && (values[1] + 0.5).abs() < 1e-5);
}

#[test]
fn damaged_bytes_are_refused() {
    let Party {
        profile, secret, ..
    } = levelled();
    let malformed = |error: Option<Error>| assert!(matches!(error, Some(Error::Malformed(_))));
    for length in [
        0,
        31,
        100,
        profile.fresh_bytes(),
        profile.extract_bytes(4),
        profile.key_part_bytes(1),
    ] {
        let bytes = vec![0xFF; length];
        malformed(Fresh::from_bytes(profile, &bytes).err());
        malformed(Extract::from_bytes(profile, 4, &bytes).err());
        malformed(Extract::from_bytes(profile, usize::MAX, &bytes).err());
        malformed(KeyPart::from_bytes(profile, 1, &bytes).err());
        malformed(KeyPart::from_bytes(profile, 9999, &bytes).err());
    }
    let only = KeyPart::from_bytes(profile, 0, &secret.key_part(0)).unwrap();
    malformed(Evaluator::new(profile, vec![only]).err());
}
