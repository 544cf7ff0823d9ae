//! API tokens, what clients can see of each other, and other sites' pages.

use blindsight_server::TokenError;

use crate::{
    client::Client,
    double::{PROFILE, input, key_file, key_part, result},
    harness::{Plan, Role, TestServer, models},
};

#[test]
fn once_a_token_exists_only_health_and_descriptions_are_open() {
    let server = TestServer::start();
    let before = server.owner(7);
    let member = server.member("clinic");
    member.get("/v2/models").expect(200);

    let forger = before.with("authorization", "Bearer blindsight_0123");
    let openapi = server.stranger().get("/openapi.json").expect(200).json();
    let mut open = Vec::new();
    for (route, methods) in openapi["paths"].as_object().unwrap() {
        let path = route
            .replace("{name}", "one")
            .replace("{part}", "0")
            .replace("{id}", "0");
        for method in methods
            .as_object()
            .unwrap()
            .keys()
            .map(|method| method.to_uppercase())
        {
            let answer = before.send(&method, &path, &[]);
            if answer.status == 200 {
                open.push(route.as_str());
                continue;
            }
            let refusal = answer.expect_error(401, "needs an API token");
            assert_eq!(refusal.header("www-authenticate"), "Bearer");
            forger
                .send(&method, &path, &[])
                .expect_error(401, "wrong or has been revoked");
        }
    }
    assert_eq!(open, ["/v2", "/v2/health/live", "/v2/health/ready"]);
}

#[test]
fn one_client_cannot_read_use_cancel_or_delete_anothers_keys_or_jobs() {
    let server = TestServer::with(|settings| settings.access.public = true);
    let (victim, other) = (server.member("victim"), server.member("other"));
    let created = victim.create_key_set(PROFILE).expect(201).json();
    let key_set = created["token"].as_str().unwrap();
    let victim = victim
        .with("key-set-token", key_set)
        .with("idempotency-key", "same");
    victim
        .send("PUT", "/v2/keys/parts", &key_file(7))
        .expect(200);
    let done = victim.submit("one", &input(7, 1, &[1]));
    victim.wait(&done);
    let running = server.running_job(&victim.with("idempotency-key", "another"));

    let expect_jobs_hidden = |client: &Client, status| {
        for job in [&done, &running] {
            client.get(job).expect(status);
            client.get(&format!("{job}/result")).expect(status);
            client.delete(job).expect(status);
        }
    };
    // Even with the key set's token, as another client and as none.
    for thief in [&other, &server.stranger()].map(|thief| thief.with("key-set-token", key_set)) {
        thief.get("/v2/keys").expect(401);
        thief
            .send("PUT", "/v2/keys/parts/0", &key_part(7, 0))
            .expect(401);
        thief
            .send("PUT", "/v2/keys/parts", &key_file(7))
            .expect(401);
        thief.try_submit("one", &input(7, 1, &[1])).expect(401);
        thief.post_json("/v2/models/one/infer", "{}").expect(401);
        thief.delete("/v2/keys").expect(401);
        expect_jobs_hidden(&thief, 401);
    }
    // With a key set of its own that claims the victim's key, and the victim's idempotency key.
    let other = other.with_key_set().with("idempotency-key", "same");
    other
        .send("PUT", "/v2/keys/parts/0", &key_part(7, 0))
        .expect(204);
    other
        .try_submit("one", &input(7, 1, &[1]))
        .expect_error(409, "lacks 2");
    expect_jobs_hidden(&other, 404);
    other.delete("/v2/keys").expect(204);

    server.hold(false);
    assert_eq!(victim.result(&done).body, result(7, 1, &[1]));
    assert_eq!(victim.result(&running).body, result(7, 1, &[0]));
    assert_eq!(server.runs(), [1, 0]);
}

#[test]
fn revoking_takes_effect_at_once_and_opens_nothing() {
    let server = TestServer::start();
    let (site, anyone) = (server.site(), server.stranger());
    let create = |name| site.with_clients(async |clients| clients.create(name).await);
    let revoke = |name| site.with_clients(async |clients| clients.revoke(name).await);
    let token = create("clinic").unwrap();
    let client = anyone
        .with("authorization", format!("bearer {token}"))
        .with_key(7);
    assert!(!site.holds(&token[token.len() - 32..]));
    assert!(matches!(create("clinic"), Err(TokenError::Taken(_))));
    assert!(matches!(create("two\nlines"), Err(TokenError::Name)));
    assert!(matches!(revoke("other"), Err(TokenError::Unknown(_))));

    revoke("clinic").unwrap();
    client.get("/v2/keys").expect_error(401, "revoked");
    anyone
        .get("/v2/models")
        .expect_error(401, "needs an API token");
    let listed = site.with_clients(async |clients| clients.list().await.unwrap());
    assert!(listed[0].revoked && listed[0].key_sets == 1);

    let renewed = client.with(
        "authorization",
        format!("Bearer {}", create("clinic").unwrap()),
    );
    renewed.get("/v2/keys").expect(200);
}

#[test]
fn other_sites_pages_cannot_use_a_server_on_loopback() {
    let server = TestServer::start();
    let (anyone, port) = (server.stranger(), server.address.port());
    for origin in [
        "https://example.org",
        "null",
        "http://127.0.0.1:1",
        "http://localhost",
    ] {
        let page = anyone.with("origin", origin);
        page.create_key_set(PROFILE)
            .expect_error(403, "--allow-origin");
    }
    // A site whose name now resolves to 127.0.0.1.
    for host in [
        "example.org",
        "localhost.example.org",
        "127.0.0.1.example.org",
    ] {
        let host = format!("{host}:{port}");
        let page = anyone
            .with("host", &host)
            .with("origin", format!("http://{host}"));
        page.create_key_set(PROFILE)
            .expect_error(403, "--allow-host");
        Client::new(server.metrics)
            .with("host", host)
            .get("/metrics")
            .expect(403);
    }
    for host in ["127.0.0.1", "localhost", "app.localhost", "[::1]"] {
        let host = format!("{host}:{port}");
        let page = anyone
            .with("host", &host)
            .with("origin", format!("http://{host}"));
        page.create_key_set(PROFILE).expect(201);
    }
}

#[test]
fn a_server_behind_a_proxy_needs_tokens_or_to_be_public() {
    let mut plan = Plan::new();
    plan.settings.access.allowed_hosts = vec!["Inference.example.org".into()];
    assert!(plan.refusal(models()).contains("blindsight token create"));

    plan.settings.access.public = true;
    let server = plan.start(Role::Api);
    let through_proxy = |client: Client| {
        let client = client.with("host", "inference.example.org");
        client
            .with("origin", "https://inference.example.org")
            .get("/v2/models")
    };
    let member = server.member("clinic");
    through_proxy(server.stranger()).expect(200);

    server.stop();
    plan.settings.access.public = false;
    let server = plan.start(Role::Api);
    through_proxy(server.stranger()).expect(401);
    through_proxy(member.at(&server)).expect(200);
}
