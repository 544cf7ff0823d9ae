//! Crashes and outages. `benchmarks/drills` kills real processes.

use std::{sync::atomic::Ordering::SeqCst, thread};

use crate::{
    double::{PROFILE, input, key_part, result},
    harness::{Plan, Role, TestServer, WORKER_SILENCE, eventually, models},
};

#[test]
fn a_running_job_survives_a_crash() {
    let server = TestServer::start();
    let client = server.owner(7);
    let job = server.running_job(&client);
    let server = server.crash().start(Role::Both);
    assert_eq!(client.at(&server).result(&job).body, result(7, 1, &[0]));
    assert_eq!(server.runs(), [0]);
}

#[test]
fn a_job_that_kills_its_workers_is_failed_and_the_next_one_runs() {
    let plan = Plan::new();
    let api = plan.start(Role::Api);
    let client = api.owner(7);
    let mut worker = plan.start(Role::Worker);
    let job = worker.running_job(&client);
    for _ in 0..2 {
        worker = worker.crash().start(Role::Worker);
        worker.hold(true);
        eventually(|| worker.runs() == [0]);
    }
    let worker = worker.crash().start(Role::Worker);
    client.result(&job).expect_error(500, "worker died");
    client
        .result(&client.submit("one", &input(7, 1, &[1])))
        .expect(200);
    assert_eq!(worker.runs(), [1]);
}

#[test]
fn a_run_that_was_taken_over_stops_and_writes_nothing() {
    let server = TestServer::start();
    let client = server.owner(7);
    let job = server.running_job(&client);
    // What another worker does when it takes the job over.
    server.site().execute("UPDATE inferences SET run = run + 1");
    eventually(|| server.engine.0.stops.load(SeqCst) == 1);
    assert_eq!(client.get(&job).json()["state"], "running");
    assert!(!server.site().holds("result"));

    // That worker has died too, and the job's ticket is used up.
    let server = server.restart(models());
    assert_eq!(client.at(&server).result(&job).body, result(7, 1, &[0]));
}

#[test]
fn queued_jobs_whose_tickets_are_lost_get_new_ones() {
    let plan = Plan::new();
    let api = plan.start(Role::Api);
    let client = api.owner(7);
    let jobs = [0, 1].map(|value| client.submit("one", &input(7, 1, &[value])));
    let table = if plan.site.is_cluster() {
        "apalis.jobs"
    } else {
        "Jobs"
    };
    assert_eq!(plan.site.execute(&format!("DELETE FROM {table}")), 2);

    let server = api.stop().start(Role::Both);
    for job in jobs {
        client.at(&server).result(&job).expect(200);
    }
}

#[test]
fn while_the_store_is_away_requests_get_503_and_jobs_wait() {
    let server = TestServer::start();
    let (client, other) = (server.owner(7), server.owner(8));
    let running = server.running_job(&client);
    let queued = other.submit("one", &input(8, 1, &[1]));

    server.site().set_store_away(true);
    for answer in [
        client.get("/v2/health/ready"),
        client.send("PUT", "/v2/keys/parts/0", &key_part(7, 0)),
        client.try_submit("one", &input(7, 1, &[2])),
    ] {
        assert_eq!(answer.expect_error(503, "store").header("retry-after"), "2");
    }
    client.get("/v2/health/live").expect(200);
    server.hold(false);
    assert_eq!(
        client.get(&format!("{running}?wait=1.5")).json()["state"],
        "running"
    );

    server.site().set_store_away(false);
    assert_eq!(client.result(&running).body, result(7, 1, &[0]));
    assert_eq!(other.result(&queued).body, result(8, 1, &[1]));
    assert_eq!(server.runs(), [0, 1]);
}

#[test]
fn an_outage_is_not_held_against_a_job_but_a_lost_file_ends_it() {
    let server = TestServer::start();
    let (client, other) = (server.owner(7), server.owner(8));
    let cancelled = server.running_job(&client);
    let waiting = other.submit("one", &input(8, 1, &[1]));
    let lost = other.submit("one", &input(8, 1, &[2]));
    server
        .site()
        .delete_blob(&format!("{}/input", lost.trim_start_matches("/v2/")).into());

    server.site().set_store_away(true);
    client.delete(&cancelled).expect(204);
    eventually(|| server.metric(r#"runs_total{model="one",outcome="unread"}"#) >= Some(4.0));
    server.hold(false);
    server.site().set_store_away(false);
    assert_eq!(other.result(&waiting).body, result(8, 1, &[1]));
    other.result(&lost).expect_error(500, "lost");
}

#[test]
fn while_the_database_is_away_requests_get_503_and_a_run_goes_on() {
    let plan = Plan::new();
    if !plan.site.is_cluster() {
        return eprintln!("skipped: `cargo xtask cluster` has a database that can go away");
    }
    let server = plan.start(Role::Both);
    let client = server.owner(7);
    let job = server.running_job(&client);
    let idle = plan.start(Role::Worker);

    plan.site.set_database_away(true);
    for answer in [
        client.get("/v2/health/ready"),
        client.get(&job),
        client.create_key_set(PROFILE),
    ] {
        answer.expect_error(503, "database");
    }
    thread::sleep(WORKER_SILENCE);
    plan.site.set_database_away(false);
    eventually(|| client.get(&job).status == 200);
    thread::sleep(2 * WORKER_SILENCE);

    server.hold(false);
    assert_eq!(client.result(&job).body, result(7, 1, &[0]));
    assert_eq!((server.runs(), idle.runs()), (vec![0], vec![]));
    client
        .result(&client.submit("one", &input(7, 1, &[1])))
        .expect(200);
}

#[test]
fn a_database_and_a_store_that_do_not_belong_together_are_refused() {
    let (first, second) = (TestServer::start(), TestServer::start());
    first.owner(7);
    let (mut plan, other) = (first.stop(), second.stop());
    plan.settings.store = other.settings.store.clone();
    assert!(
        plan.refusal(models())
            .contains("belongs to another database")
    );

    let unused = Plan::new();
    plan.settings.store = unused.settings.store.clone();
    assert!(
        plan.refusal(models())
            .contains("key sets are in another store")
    );
}
