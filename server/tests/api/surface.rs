//! Metadata, the page, CORS, the OpenAPI description and starting up.

use std::{collections::BTreeSet, process::Command};

use blindsight_server::{ModelFile, Models, Settings};
use blindsight_shared::KeyParams;
use serde_json::json;

use crate::{
    double::key_params,
    harness::{Plan, Role, TestServer, fixed, models},
};

#[test]
fn anyone_may_read_what_is_served() {
    let server = TestServer::start();
    let anyone = server.stranger();
    for path in [
        "/v2/health/live",
        "/v2/health/ready",
        "/v2/models/one/ready",
    ] {
        anyone.get(path).expect(200);
    }
    assert_eq!(anyone.get("/v2").json()["extensions"][4], "jobs");

    let listed = anyone.get("/v2/models").json()["models"].take();
    assert_eq!([&listed[0]["name"], &listed[1]["name"]], ["one", "two"]);
    let two = anyone.get("/v2/models/two").json();
    assert_eq!(two, listed[1]);
    assert_eq!(
        two["inputs"],
        json!([{"name": "input", "datatype": "BYTES", "shape": [1]}])
    );
    let params = anyone.get("/v2/models/two/keyparams").body;
    assert_eq!(KeyParams::from_json(&params).unwrap(), key_params(2));
}

#[test]
fn every_refusal_is_json() {
    let server = TestServer::start();
    let anyone = server.stranger();
    anyone.get("/nothing").expect_error(404, "/openapi.json");
    anyone
        .delete("/v2/models")
        .expect_error(405, "Method Not Allowed");
    anyone
        .get("/v2/models/%3Cb%3E")
        .expect_error(404, "no model \"<b>\"");
    anyone.get("/v2/models/%ff").expect_error(400, "UTF-8");
    anyone.post_json("/v2/keys", "{").expect_error(400, "JSON");
    anyone
        .post_json("/v2/keys", "{}")
        .expect_error(422, "profile");
    anyone
        .post_json("/v2/keys", " ".repeat(1 << 20))
        .expect_error(413, "limit");
    anyone
        .send("POST", "/v2/keys", b"{}")
        .expect_error(415, "application/json");
}

#[test]
fn the_page_comes_with_its_policy() {
    let server = TestServer::start();
    for path in ["/", "/?model=one", "/index.html"] {
        let page = server.stranger().get(path).expect(200);
        assert_eq!(page.body, b"<p>");
        assert_eq!(page.header("content-type"), "text/html");
        assert_eq!(page.header("content-security-policy"), "default-src 'none'");
        assert_eq!(page.header("x-content-type-options"), "nosniff");
    }
}

#[test]
fn only_listed_origins_may_read_answers() {
    let server = TestServer::with(|settings| {
        settings.access.allowed_origins = vec!["https://Example.org:443/page/".into()];
    });
    let friend = server.stranger().with("origin", "https://example.org");
    let preflight = friend.with("access-control-request-method", "PUT");
    let preflight = preflight
        .send("OPTIONS", "/v2/keys/parts/0", &[])
        .expect(200);
    assert!(
        preflight
            .header("access-control-allow-methods")
            .contains("PUT")
    );
    assert!(
        preflight
            .header("access-control-allow-headers")
            .contains("key-set-token")
    );

    let refusal = friend.get("/v2/keys").expect(401);
    assert_eq!(
        refusal.header("access-control-allow-origin"),
        "https://example.org"
    );
    assert!(
        refusal
            .header("access-control-expose-headers")
            .contains("retry-after")
    );

    let other = server
        .stranger()
        .with("origin", "https://example.com")
        .get("/v2");
    assert!(!other.headers.contains_key("access-control-allow-origin"));
}

#[test]
fn the_openapi_description_and_the_manual_have_the_same_routes() {
    let server = TestServer::start();
    let openapi = server.stranger().get("/openapi.json").json();
    let mut described = BTreeSet::new();
    for (path, methods) in openapi["paths"].as_object().unwrap() {
        let methods = methods.as_object().unwrap().keys();
        described.extend(methods.map(|method| format!("{} {path}", method.to_uppercase())));
    }

    let manual = include_str!("../../../docs/rest.md").lines();
    let first_cells = manual.filter_map(|line| line.strip_prefix("| ")?.split(" |").next());
    let routes = first_cells
        .filter(|cell| cell.contains(" /v2"))
        .flat_map(|cell| cell.split(", "));
    assert_eq!(
        described,
        routes.map(|route| route.replace('`', "")).collect()
    );

    for reference in openapi.to_string().split("\"$ref\":\"#").skip(1) {
        let (pointer, _) = reference.split_once('"').unwrap();
        assert!(openapi.pointer(pointer).is_some(), "{pointer}");
    }
}

#[test]
fn what_prevents_a_start_is_named() {
    let plan = Plan::new();
    let broken = ModelFile {
        name: "broken".into(),
        onnx: Vec::new(),
    };
    for (models, words) in [
        (fixed(&[]), "no model"),
        (Models::Fixed(vec![broken]), "\"broken\": not a model"),
        (
            fixed(&[("a", 1), ("a", 2)]),
            "\"a\" is empty, only dots or used twice",
        ),
        (
            Models::Folder("nowhere".into()),
            "cannot read the models in nowhere",
        ),
    ] {
        assert!(plan.refusal(models).contains(words), "{words}");
    }

    let refusal = |change: &dyn Fn(&mut Settings)| {
        let mut plan = plan.clone();
        change(&mut plan.settings);
        plan.refusal(models())
    };
    let file = plan.site.folder.path().join("file");
    std::fs::write(&file, "a file").unwrap();
    assert!(refusal(&|settings| *settings = Settings::new(&file)).contains("cannot keep data in"));
    let origin = refusal(&|settings| settings.access.allowed_origins = vec!["*".into()]);
    assert!(origin.contains("\"*\" is not an origin"));
    let host =
        refusal(&|settings| settings.access.allowed_hosts = vec!["https://a.example".into()]);
    assert!(host.contains("is not a host's name"));
    if !plan.site.is_cluster() {
        let _first = plan.start(Role::Both);
        assert!(plan.refusal(models()).contains("another server"));
    }
}

#[test]
fn the_server_does_not_depend_on_the_client() {
    let tree = Command::new(env!("CARGO"))
        .args([
            "tree",
            "--offline",
            "--edges=normal",
            "--package=blindsight-server",
        ])
        .output()
        .unwrap();
    let tree = String::from_utf8(tree.stdout).unwrap();
    assert!(
        tree.contains("blindsight-shared") && !tree.contains("blindsight-client"),
        "{tree}"
    );
}
