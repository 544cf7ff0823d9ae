//! Jobs from submission to result, and all that can come between.

use std::{sync::atomic::Ordering::SeqCst, thread, time::Duration};

use blindsight_shared::envelope::{Header, Kind};
use serde_json::json;

use crate::{
    double::{
        FATAL, ILL_FORMED, ITEM_BYTES, KEY_MEMORY, LARGE_ITEM_BYTES, PART_BYTES, header, input,
        key_part, result,
    },
    harness::{TestServer, eventually, fixed, models},
};

#[test]
fn one_key_set_serves_every_model_and_is_read_once() {
    let server = TestServer::start();
    let client = server.owner(7);
    for (name, model) in [("one", 1), ("two", 2)] {
        let job = client.submit(name, &input(7, model, &[10, 20, 30]));
        let ended = client.wait(&job);
        assert_eq!(
            (&ended["state"], &ended["progress"]),
            (&json!("succeeded"), &json!(1.0))
        );
        assert!(ended["evaluate_seconds"].is_f64());
        assert_eq!(client.result(&job).body, result(7, model, &[10, 20, 30]));
        client.delete(&job).expect(204);
        client.get(&job).expect_error(404, "no such job");
    }
    assert_eq!(server.engine.0.key_loads.load(SeqCst), 1);
    assert_eq!(server.blob_count(), PART_BYTES.len());
}

#[test]
fn key_sets_beyond_the_cache_are_read_again() {
    let server = TestServer::with(|settings| settings.memory.key_cache = KEY_MEMORY * 3 / 2);
    let clients = [7, 8].map(|key| (key, server.owner(key)));
    for (key, client) in [&clients[0], &clients[1], &clients[1], &clients[0]] {
        let job = client.submit("one", &input(*key, 1, &[0]));
        assert_eq!(client.result(&job).body, result(*key, 1, &[0]));
    }
    assert_eq!(server.engine.0.key_loads.load(SeqCst), 3);
}

#[test]
fn a_busy_server_shows_its_queue_and_stays_healthy() {
    let server = TestServer::with(|settings| settings.limits.queue = 6);
    let client = server.owner(7);
    let first = server.running_job(&client);
    let [second, third] = [1, 2].map(|value| client.submit("one", &input(7, 1, &[value])));
    let refusal = client
        .try_submit("one", &input(7, 1, &[3]))
        .expect_error(429, "your share");
    assert_eq!(refusal.header("retry-after"), "2");
    server.stranger().get("/v2/health/ready").expect(200);

    let running = client.get(&format!("{first}?wait=0.01")).json();
    assert_eq!(
        (&running["state"], &running["place"]),
        (&json!("running"), &json!(null))
    );
    assert!(running["estimate_seconds"].is_f64());
    client
        .get(&format!("{first}/result"))
        .expect_error(409, "not over");
    let last = client.get(&third).json();
    assert_eq!(
        (&last["state"], &last["place"]),
        (&json!("queued"), &json!(2))
    );
    assert!(last["estimate_seconds"].as_f64() > running["estimate_seconds"].as_f64());

    client.delete(&second).expect(204);
    assert_eq!(client.get(&third).json()["place"], 1);
    server.hold(false);
    assert_eq!(client.result(&third).body, result(7, 1, &[2]));
    assert_eq!(server.runs().len(), 2);
}

#[test]
fn cancelling_stops_the_engine_and_leaves_nothing() {
    let server = TestServer::start();
    let client = server.owner(7);
    let job = server.running_job(&client);
    client.delete(&job).expect(204);
    eventually(|| server.engine.0.stops.load(SeqCst) == 1);
    assert_eq!(server.blob_count(), PART_BYTES.len());

    server.running_job(&client);
    client.delete("/v2/keys").expect(204);
    eventually(|| server.engine.0.stops.load(SeqCst) == 2);
}

#[test]
fn many_clients_at_once_each_get_their_own_results() {
    let server = TestServer::start();
    let owners = [7, 8].map(|key| (key, server.owner(key)));
    thread::scope(|scope| {
        for (lane, (key, client)) in (0..8).zip(owners.iter().cycle()) {
            scope.spawn(move || {
                for value in (0..10).map(|round| 20 * lane + round) {
                    let job = client.submit("one", &input(*key, 1, &[value]));
                    if value % 3 != 0 {
                        let answer = client.result(&job).expect(200);
                        assert_eq!(answer.body, result(*key, 1, &[value]));
                    }
                    client.delete(&job).expect(204);
                }
            });
        }
    });
    eventually(|| server.blob_count() == 2 * PART_BYTES.len());
}

#[test]
fn an_idempotency_key_gives_one_job() {
    let server = TestServer::with(|settings| settings.limits.queue = 1);
    let client = server.owner(7).with("idempotency-key", "first try");
    server.hold(true);
    let jobs = thread::scope(|scope| {
        let submit = || client.submit("one", &input(7, 1, &[0]));
        [(); 4]
            .map(|()| scope.spawn(submit))
            .map(|thread| thread.join().unwrap())
    });
    server.hold(false);
    client.wait(&jobs[0]);
    let again = client.submit("one", &input(7, 1, &[0]));
    assert!(jobs.iter().all(|job| *job == again));
    assert_eq!(server.runs().len(), 1);
    client
        .try_submit("one", &input(7, 1, &[1]))
        .expect_error(409, "Idempotency-Key");
    assert_eq!(server.blob_count(), PART_BYTES.len() + 2);

    let other = server.owner(7);
    let long = other.with("idempotency-key", "k".repeat(129));
    long.try_submit("one", &input(7, 1, &[0]))
        .expect_error(400, "1 to 128");
    let other = other.with("idempotency-key", "first try");
    assert_ne!(other.submit("one", &input(7, 1, &[0])), again);
}

#[test]
fn jobs_and_results_survive_a_restart() {
    let server = TestServer::start();
    let client = server.owner(7);
    let done = client.submit("one", &input(7, 1, &[0]));
    client.wait(&done);
    let running = server.running_job(&client);
    let queued = client.submit("one", &input(7, 1, &[0]));

    let server = server.restart(models());
    let client = client.at(&server);
    for job in [done, running, queued] {
        assert_eq!(client.result(&job).body, result(7, 1, &[0]));
    }
    assert_eq!(server.runs().len(), 2);
}

#[test]
fn a_job_whose_model_was_replaced_says_so() {
    let server = TestServer::start();
    let client = server.owner(7);
    let job = server.running_job(&client);
    let server = server.restart(fixed(&[("one", 3)]));
    client
        .at(&server)
        .result(&job)
        .expect_error(422, "replaced");
}

#[test]
fn results_expire() {
    let server = TestServer::with(|settings| settings.limits.result_lifetime = Duration::ZERO);
    let client = server.owner(7);
    let job = client.submit("one", &input(7, 1, &[0]));
    client.wait(&job);
    let server = server.restart(models());
    client.at(&server).get(&job).expect_error(404, "expired");
    assert_eq!(server.blob_count(), PART_BYTES.len());
}

#[test]
fn a_job_is_hidden_from_other_key_sets() {
    let server = TestServer::start();
    let (owner, other) = (server.owner(7), server.owner(7));
    let job = owner.submit("one", &input(7, 1, &[0]));
    other.get(&job).expect(404);
    other.get(&format!("{job}/result")).expect(404);
    other.delete(&job).expect(404);
    owner.get(&format!("{job}%00")).expect(404);
    owner.result(&job).expect(200);
}

#[test]
fn an_input_that_does_not_belong_is_named_and_not_queued() {
    let server = TestServer::start();
    let client = server.owner(7);
    let good = input(7, 1, &[0, 0]);
    let own = header(Kind::Input, 7, 1, 1);
    let foreign = Header {
        profile: "other".into(),
        ..own.clone()
    };
    for (body, status, words) in [
        (b"\x89PNG\r\n\x1a\n".to_vec(), 400, "not an encrypted input"),
        (good[..good.len() / 2].to_vec(), 400, "truncated"),
        (key_part(7, 0), 400, "an evaluation key"),
        (result(7, 1, &[0]), 400, "an encrypted result"),
        (foreign.seal(0, &[0; ITEM_BYTES]), 422, "another profile"),
        (input(8, 1, &[0]), 422, "another key"),
        (input(7, 2, &[0]), 422, "another model"),
        (own.seal(0, &[0; ITEM_BYTES - 1]), 422, "size"),
        (input(7, 1, &[0; 9]), 413, "8 inputs at most"),
        (vec![0; 40 << 20], 413, "an input of this model"),
    ] {
        client.try_submit("one", &body).expect_error(status, words);
    }
    client
        .try_submit("three", &good)
        .expect_error(404, "no model");
    for wait in ["-1", "31", "NaN", "soon"] {
        client
            .get(&format!("/v2/jobs/any?wait={wait}"))
            .expect_error(400, "wait");
    }
    assert_eq!(server.blob_count(), PART_BYTES.len());
}

#[test]
fn an_item_may_have_any_of_its_models_sizes() {
    let server = TestServer::start();
    let client = server.owner(7);
    let item = header(Kind::Input, 7, 1, 1).seal(0, &vec![0; LARGE_ITEM_BYTES]);
    let expected = header(Kind::Output, 7, 1, 1).seal(0, &vec![8; LARGE_ITEM_BYTES]);
    assert!(client.result(&client.submit("one", &item)).body == expected);
}

#[test]
fn a_failure_names_no_layer_and_spares_the_next_job() {
    let server = TestServer::start();
    for (key, value, status, words) in [
        (7, ILL_FORMED, 422, "ciphertexts"),
        (ILL_FORMED, 0, 422, "evaluation key"),
        (7, FATAL, 500, "operator"),
    ] {
        let client = server.owner(key);
        let job = client.submit("one", &input(key, 1, &[value]));
        let ended = client.wait(&job);
        assert_eq!(ended["state"], "failed");
        assert!(!ended.to_string().contains("conv1"));
        let refusal = client.result(&job).expect_error(status, words);
        assert_eq!(refusal.json()["error"], ended["error"]);
    }
    let client = server.owner(7);
    client
        .result(&client.submit("one", &input(7, 1, &[0])))
        .expect(200);
}
