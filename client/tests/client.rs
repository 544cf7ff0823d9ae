//! The client against a server that computes nothing: it returns each input as its result.

use blindsight_ckks::{Evaluator, Fresh, KeyPart, Profile};
use blindsight_client::{Error, Key, Output};
use blindsight_shared::envelope::{self, Header, Kind, Reader};
use blindsight_shared::{InputSpec, KeyParams, ModelId, Origin, OutputSpec};

const PROFILE: &str = "ckks-n14-level-v1";

fn profile() -> &'static Profile {
    Profile::named(PROFILE).unwrap()
}

/// A model whose input and output are `count` values, with inputs from 0 to 2.
fn params(count: usize) -> KeyParams {
    KeyParams {
        format: KeyParams::FORMAT,
        published: Default::default(),
        profile: PROFILE.into(),
        model_id: ModelId([1; 16]),
        input: InputSpec {
            shape: vec![1, count],
            channel_axis: 0,
            ranges: vec![[0.0, 2.0]],
            columns: Vec::new(),
            reach: blindsight_shared::INPUT_REACH,
            least_peak: 0.0,
            strides: vec![0, 1],
            slots: count.next_power_of_two(),
            picture: None,
            parts: Vec::new(),
        },
        output: OutputSpec {
            shape: vec![1, count],
            step: 0.125,
            ..OutputSpec::default()
        },
    }
}

/// Answers each input with the mean of its slots as the guard, and its slots as the output.
fn echo(key: &Key, input: &[u8]) -> Vec<u8> {
    let public = (0..key.part_count()).flat_map(|part| key.evaluation_part(part));
    let public: Vec<u8> = public.collect();
    let parts = Reader::new(public.as_slice(), Kind::EvaluationKey).unwrap();
    let parts = (parts.enumerate())
        .map(|(i, part)| KeyPart::from_bytes(profile(), i, &part.unwrap()).unwrap());
    let evaluator = Evaluator::new(profile(), parts.collect()).unwrap();
    let extract = |fresh: &[u8], count: usize| {
        let x = Fresh::from_bytes(profile(), fresh).unwrap().expand();
        let x = evaluator.multiply_constant(&x, 1.0, profile().extract_scale(4.0));
        evaluator
            .extract(&x.unwrap(), count, 0.0)
            .unwrap()
            .to_bytes()
    };

    let items = Reader::new(input, Kind::Input).unwrap();
    let header = Header {
        kind: Kind::Output,
        ..items.header().clone()
    };
    let answer = |(index, item): (u32, Result<Vec<u8>, _>)| {
        let (item, mut left) = (item.unwrap(), key.params().output.value_count());
        let mut result = extract(&item[..profile().fresh_bytes()], 1);
        for fresh in item.chunks(profile().fresh_bytes()) {
            let count = left.min(profile().slots());
            result.extend(extract(fresh, count));
            left -= count;
        }
        header.seal(index, &result)
    };
    (0..).zip(items).flat_map(answer).collect()
}

#[test]
fn a_batch_comes_back_rounded_with_a_flag_for_each_item() {
    let key = Key::generate(params(3)).unwrap();
    // The guards are the means of the slots: -1/16, then 3/4 and -3/4.
    let inputs = [[0.0, 1.26, 1.49], [2.0; 3], [0.0; 3]];
    let input = key.encrypt(inputs.as_flattened(), Origin::Numbers).unwrap();
    let outputs = key.decrypt(echo(&key, &input).as_slice()).unwrap();
    let flags: Vec<bool> = outputs.iter().map(|output| output.flagged).collect();
    assert_eq!(flags, [false, true, true]);
    assert_eq!(outputs[0].values, [-1.0, 0.25, 0.5]);
}

#[test]
fn a_tensor_may_span_several_ciphertexts() {
    let count = 2 * profile().slots() - 1;
    let key = Key::generate(params(count)).unwrap();
    let values: Vec<f32> = (0..count).map(|i| (i % 17) as f32 / 8.0).collect();
    let input = key.encrypt(&values, Origin::Numbers).unwrap();
    let outputs = key.decrypt(echo(&key, &input).as_slice()).unwrap();
    let centred = values.iter().map(|&value| f64::from(value) - 1.0);
    assert!(centred.eq(outputs[0].values.iter().copied()));
}

#[test]
fn a_stored_key_is_the_same_key() {
    let key = Key::generate(params(3)).unwrap();
    let stored = Key::from_bytes(&key.to_bytes()).unwrap();
    assert_eq!(stored.params(), key.params());
    assert_eq!(stored.fingerprint(), key.fingerprint());
    assert!(stored.evaluation_part(1) == key.evaluation_part(1));
    assert_eq!(key.evaluation_part(1).len(), key.part_bytes(1));
    let fresh = Key::generate(params(3)).unwrap();
    assert_ne!(fresh.fingerprint(), key.fingerprint());
}

#[test]
fn a_key_serves_other_models_of_its_profile_only() {
    let key = Key::generate(params(3)).unwrap();
    let part = key.evaluation_part(0);
    let mut other = params(5);
    other.model_id = ModelId([2; 16]);
    let key = key.with_params(other.clone()).unwrap();
    assert!(key.evaluation_part(0) == part);
    let input = key.encrypt(&[1.0; 5], Origin::Numbers).unwrap();
    let items = Reader::new(input.as_slice(), Kind::Input).unwrap();
    assert_eq!(items.header().model, other.model_id);

    other.profile = "ckks-n15-boot-v1".into();
    let result = key.with_params(other).map(drop);
    assert!(matches!(
        result,
        Err(Error::File(envelope::Error::OtherProfile { .. }))
    ));
}

#[test]
fn parameters_must_suit_a_known_profile() {
    let (mut unknown, mut uneven) = (params(3), params(3));
    unknown.profile = "toy".into();
    uneven.input.slots = 3;
    assert!(matches!(Key::generate(unknown), Err(Error::Scheme(_))));
    assert!(matches!(Key::generate(uneven), Err(Error::Slots { .. })));
}

#[test]
fn an_unfit_input_stops_the_batch_before_any_is_encrypted() {
    let key = Key::generate(params(1)).unwrap();
    let items = key.encrypt_items(&[1.0, f32::NAN], Origin::Numbers);
    assert!(matches!(items, Err(Error::Input(_))));
}

#[test]
fn a_result_of_the_wrong_size_gives_no_numbers() {
    let key = Key::generate(params(3)).unwrap();
    let result = echo(&key, &key.encrypt(&[1.0; 3], Origin::Numbers).unwrap());
    let envelope = envelope::Envelope::open(&result, Kind::Output).unwrap();
    let longer = [envelope.payload, &[0]].concat();
    for payload in [&envelope.payload[..envelope.payload.len() - 1], &longer] {
        let outputs = key.decrypt(envelope.header.seal(0, payload).as_slice());
        assert!(matches!(outputs, Err(Error::ResultLength)));
    }
}

#[test]
fn top_classes_are_ranked_and_named() {
    let output = Output {
        values: vec![0.25, 0.5, 0.25],
        flagged: false,
    };
    let names = |spec: &OutputSpec| {
        let classes = output.top(spec, 2).into_iter();
        classes.map(|class| class.label).collect::<Vec<_>>()
    };
    let mut spec = params(3).output;
    assert_eq!(names(&spec), ["class 1", "class 0"]);
    spec.labels = ["cat", "dog", "owl"].map(String::from).into();
    assert_eq!(names(&spec), ["dog", "cat"]);
}
