//! Models with several inputs.

use blindsight_inputs::{Target, read, write_npy, write_npz};
use blindsight_shared::InputPart;

use crate::{FILES, files, refusal, target};

fn parts() -> [InputPart; 2] {
    [("scan/x:0", &[1, 3, 2, 4][..]), ("facts", &[1, 2])].map(|(name, shape)| InputPart {
        name: name.to_owned(),
        shape: shape.to_vec(),
    })
}

fn with_parts(parts: &[InputPart]) -> Target<'_> {
    Target {
        parts,
        ..target(&[1, 26])
    }
}

#[test]
fn the_tensors_of_each_run_are_laid_end_to_end() {
    let runs = (0..24_u8).chain(100..102).chain(24..48).chain(102..104);
    let expected: Vec<f32> = runs.map(f32::from).collect();
    for (name, bytes) in files("parts/") {
        let batch = read(bytes, with_parts(&parts())).expect(name);
        assert_eq!((batch.count, &batch.values), (2, &expected), "{name}");
    }
}

#[test]
fn what_is_written_by_name_is_read_back() {
    let facts = ("facts", write_npy(&[2], &[1.0, 2.0]));
    let file = write_npz([facts, ("scan/x:0", write_npy(&[24], &[0.0; 24]))]);
    let batch = read(&file, with_parts(&parts())).unwrap();
    assert_eq!(batch.values[23..], [0.0, 1.0, 2.0]);
}

#[test]
fn a_missing_or_uneven_input_is_named() {
    for (file, cause) in [
        (
            "part-missing",
            r#"nothing for the model's input "scan/x:0""#,
        ),
        (
            "parts-uneven",
            r#"2 of the input "scan/x:0" but 1 of "facts""#,
        ),
        ("types/f4", r#""scan/x:0" [1, 3, 2, 4], "facts" [1, 2]"#),
    ] {
        let message = refusal(&FILES[file], with_parts(&parts()));
        assert!(message.contains(cause), "{message}");
    }
}
