//! What an operator relies on: metrics, request ids, changing models and migrations.

use std::fs;

use blindsight_server::Models;
use blindsight_shared::ModelId;

use crate::{
    client::Client,
    double::{UNIT, input, result},
    harness::{Plan, Role, TestServer, eventually, models},
};

#[test]
fn metrics_count_routes_and_runs_and_name_nobody() {
    let server = TestServer::start();
    let client = server.member("clinic").with_key(7);
    let running = server.running_job(&client);
    let queued = client.submit("one", &input(7, 1, &[1]));
    client.send("PATCH", "/invented", &[]).expect(404);
    for state in ["queued", "running"] {
        assert_eq!(
            server.metric(&format!("jobs{{state=\"{state}\"}}")),
            Some(1.0)
        );
    }
    server.hold(false);
    client.wait(&queued);

    for (series, value) in [
        (
            r#"requests_total{method="POST",route="/v2/models/{name}/jobs",status="202"}"#,
            2.0,
        ),
        (
            r#"requests_total{method="other",route="other",status="404"}"#,
            1.0,
        ),
        (r#"runs_total{model="one",outcome="succeeded"}"#, 2.0),
        (r#"run_seconds_count{model="one"}"#, 2.0),
        (r#"jobs{state="queued"}"#, 0.0),
        ("key_loads_total", 1.0),
    ] {
        assert_eq!(server.metric(series), Some(value), "{series}");
    }
    let operator = Client::new(server.metrics);
    let text = String::from_utf8(operator.get("/metrics").body).unwrap();
    assert!(
        ["clinic", "invented", &running]
            .iter()
            .all(|word| !text.contains(word))
    );
    let manual = include_str!("../../../docs/deployment.md");
    for line in text.lines().filter_map(|line| line.strip_prefix("# TYPE ")) {
        assert!(manual.contains(line.split(' ').next().unwrap()), "{line}");
    }
    operator.get("/v2/health/ready").expect(200);
    client.get("/metrics").expect(404);
}

#[test]
fn every_answer_has_a_request_id_which_a_caller_may_choose() {
    let server = TestServer::start();
    let id = |client: &Client, path| client.get(path).header("x-request-id").to_owned();
    let anyone = server.stranger();
    assert_ne!(id(&anyone, "/v2"), id(&anyone, "/nothing"));
    assert_eq!(
        id(&anyone.with("x-request-id", "trace-1"), "/v2/keys"),
        "trace-1"
    );
    for unfit in ["a\"b", &"a".repeat(65)] {
        assert_eq!(id(&anyone.with("x-request-id", unfit), "/v2").len(), 16);
    }
}

#[test]
fn models_come_and_go_without_a_restart() {
    let mut plan = Plan::new();
    let folder = plan.site.folder.path().join("models");
    let write = |name: &str, onnx: &[u8]| fs::write(folder.join(name), onnx).unwrap();
    fs::create_dir(&folder).unwrap();
    write("a.onnx", &[1]);
    write("b.onnx", &[2]);
    write("gone.onnx", &[3]);
    let server = plan.launch(Models::Folder(folder.clone())).unwrap();
    plan.settings.memory.budget =
        Some(server.metric("memory_reserved_bytes").unwrap() as usize + 10 * UNIT);
    server.stop();
    let server = plan.launch(Models::Folder(folder.clone())).unwrap();
    let client = server.owner(7);

    write("a_calibrated.onnx", &[4]);
    write("b.onnx", b"still being copied");
    write("large.onnx", &[200]);
    fs::remove_file(folder.join("gone.onnx")).unwrap();
    write("new.onnx", &[5]);
    eventually(|| {
        client.get("/v2/models/new").status == 200 && client.get("/v2/models/gone").status == 404
    });
    let id = client.get("/v2/models/a").json()["parameters"]["model_id"].take();
    assert_eq!(id, ModelId([4; 16]).to_string());
    client
        .try_submit("a", &input(7, 1, &[0]))
        .expect_error(422, "another model");
    for (name, model) in [("a", 4), ("b", 2), ("new", 5)] {
        let job = client.submit(name, &input(7, model, &[0]));
        assert_eq!(client.result(&job).body, result(7, model, &[0]));
    }
    let job = client.submit("large", &input(7, 200, &[0]));
    client.result(&job).expect_error(500, "memory");
}

#[test]
fn nodes_that_start_together_migrate_once_and_later_tables_are_left_alone() {
    let plan = Plan::new();
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| drop(plan.start(Role::Worker).stop()));
        }
    });
    plan.site.execute(
        "INSERT INTO blindsight_migrations (version, description, success, checksum, execution_time)
         SELECT 9999, description, success, checksum, 0 FROM blindsight_migrations WHERE version = 1",
    );
    assert!(
        plan.refusal(models())
            .contains("another version of Blindsight")
    );
}
