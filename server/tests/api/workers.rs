//! Roles in separate nodes, and several workers on one queue.

use std::{sync::atomic::Ordering::SeqCst, thread};

use crate::{
    double::{input, result},
    harness::{Plan, Role, WORKER_SILENCE, eventually},
};

#[test]
fn jobs_wait_for_a_worker_and_any_api_node_has_their_results() {
    let plan = Plan::new();
    let api = plan.start(Role::Api);
    let client = api.owner(7);
    let job = client.submit("one", &input(7, 1, &[5]));
    assert_eq!(
        client.get(&format!("{job}?wait=0.3")).json()["state"],
        "queued"
    );
    assert!(api.runs().is_empty());
    api.stop();

    let worker = plan.start(Role::Worker);
    eventually(|| worker.runs() == [5]);
    let api = plan.start(Role::Api);
    assert_eq!(client.at(&api).result(&job).body, result(7, 1, &[5]));
}

#[test]
fn long_jobs_start_once_and_an_idle_worker_stays_awake() {
    let plan = Plan::new();
    let api = plan.start(Role::Api);
    let workers = [(); 3].map(|()| plan.start(Role::Worker));
    let runs = || {
        workers
            .iter()
            .map(|worker| worker.runs().len())
            .collect::<Vec<_>>()
    };
    workers.iter().for_each(|worker| worker.hold(true));
    let client = api.owner(7);
    let mut jobs: Vec<_> = (0..2)
        .map(|value| client.submit("one", &input(7, 1, &[value])))
        .collect();
    eventually(|| runs().iter().sum::<usize>() == 2);

    // Longer than the queue takes to give a worker up, and another to take its job over.
    thread::sleep(2 * WORKER_SILENCE);
    assert_eq!(runs().iter().sum::<usize>(), 2);
    jobs.push(client.submit("one", &input(7, 1, &[2])));
    eventually(|| runs() == [1, 1, 1]);

    workers.iter().for_each(|worker| worker.hold(false));
    for (value, job) in (0..).zip(jobs) {
        assert_eq!(client.result(&job).body, result(7, 1, &[value]));
    }
    assert_eq!(runs(), [1, 1, 1]);
}

#[test]
fn a_worker_prefers_the_keys_that_it_has_ready() {
    let mut plan = Plan::new();
    plan.settings.memory.key_cache = 0;
    let server = plan.start(Role::Both);
    let (ready, cold) = (server.owner(7), server.owner(8));
    server.running_job(&ready);
    let last = cold.submit("one", &input(8, 1, &[1]));
    ready.submit("one", &input(7, 1, &[2]));
    server.hold(false);
    cold.wait(&last);
    assert_eq!(server.runs(), [0, 2, 1]);
    assert_eq!(server.engine.0.key_loads.load(SeqCst), 2);
}
