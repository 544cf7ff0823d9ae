//! Batches whose inputs share slots.

use std::ops::ControlFlow;

use blindsight_program::Sharing;
use blindsight_runtime::Stage;

use crate::*;

const INPUT: usize = 2 * 16 * 16;

/// Two convolutions with a shortcut, and a dense readout.
fn network() -> Deployment {
    let mut model = ModelBuilder::new().input("x", &[0, 2, 16, 16]);
    for (name, shape, fan_in) in [
        ("c1", &[6, 2, 3, 3][..], 18),
        ("c2", &[6, 6, 3, 3], 54),
        ("d", &[6 * 16 * 16, 5], 6 * 16 * 16),
    ] {
        model = weights(model, name, shape, fan_in);
    }
    let same = [("pads", [1, 1, 1, 1].into())];
    let model = model
        .node("Conv", &["x", "c1"], "a", &same)
        .node("Relu", &["a"], "b", &[])
        .node("Conv", &["b", "c2"], "c", &same)
        .node("Add", &["c", "b"], "e", &[])
        .node("Tanh", &["e"], "f", &[])
        .node("Flatten", &["f"], "g", &[])
        .node("MatMul", &["g", "d"], "y", &[]);
    Deployment::bootstrapped(model.output("y"))
}

#[test]
fn each_lane_has_its_own_result_and_its_own_guard() {
    let deployment = network();
    assert_eq!(deployment.program.sharings(1), []);
    let sharing = Sharing {
        lanes: 8,
        inputs: 7,
    };
    assert_eq!(deployment.program.sharings(7)[0], sharing);

    let mut inputs = random(1, 7 * INPUT, 1.0);
    inputs[2 * INPUT..3 * INPUT]
        .iter_mut()
        .for_each(|x| *x *= 3.9);
    let (mut clear, (flags, mut found)) = (deployment.source.run(&inputs), deployment.run(&inputs));
    assert_eq!(flags, [false, false, true, false, false, false, false]);
    for outputs in [&mut clear, &mut found] {
        outputs.drain(2 * 5..3 * 5);
    }
    assert_close(&found, &clear);
}

#[test]
fn a_batch_shares_slots_only_if_it_is_given_room() {
    let deployment = network();
    let items = vec![deployment.encrypt(&[0.5; INPUT]); 5];
    let bootstraps = |has_room| {
        let keys = &deployment.party.keys;
        let run = (deployment.model).run_batch(keys, &items, &mut |_| has_room, &|_| {
            ControlFlow::Continue(())
        });
        let spans = run.unwrap().spans;
        spans
            .iter()
            .filter(|span| span.stage == Stage::Exponential)
            .count()
    };
    assert_eq!([bootstraps(true), bootstraps(false)], [2, 10]);
}
