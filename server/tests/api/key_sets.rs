//! Uploading, resuming, refusing, expiring and deleting keys.

use std::{
    io::{BufRead, BufReader},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use blindsight_shared::envelope::{Header, Kind};
use serde_json::json;

use crate::{
    double::{PART_BYTES, PROFILE, header, input, key_file, key_part, result},
    harness::{TestServer, eventually, models},
};

#[test]
fn parts_arrive_in_any_order_and_across_a_restart() {
    let server = TestServer::start();
    let client = server.newcomer();
    assert_eq!(client.missing(), json!([0, 1, 2]));
    for part in [2, 0, 2] {
        client
            .send("PUT", &format!("/v2/keys/parts/{part}"), &key_part(7, part))
            .expect(204);
    }
    client
        .try_submit("one", &input(7, 1, &[0]))
        .expect_error(409, "lacks 1 of its parts");

    let server = server.restart(models());
    let client = client.at(&server);
    assert_eq!(client.missing(), json!([1]));
    client
        .send("PUT", "/v2/keys/parts/1", &key_part(7, 1))
        .expect(204);
    let job = client.submit("one", &input(7, 1, &[0]));
    assert_eq!(client.result(&job).body, result(7, 1, &[0]));
}

#[test]
fn a_cut_upload_keeps_its_whole_parts_only() {
    let server = TestServer::start();
    let client = server.newcomer();
    let file = key_file(7);
    let connection = client.begin("PUT", "/v2/keys/parts", file.len(), &file[..file.len() / 2]);
    eventually(|| client.missing() == json!([2]));
    drop(connection);

    client
        .send("PUT", "/v2/keys/parts", &file[..file.len() - 1])
        .expect_error(400, "truncated");
    assert_eq!((client.missing(), server.blob_count()), (json!([2]), 2));
}

#[test]
fn a_part_that_does_not_belong_is_named_and_not_stored() {
    let server = TestServer::start();
    let client = server.newcomer();
    client
        .send("PUT", "/v2/keys/parts/1", &key_part(7, 1))
        .expect(204);

    let part = key_part(7, 0);
    let mut flipped = part.clone();
    flipped[500] ^= 1;
    let own = header(Kind::EvaluationKey, 7, 0, PART_BYTES.len());
    let foreign = Header {
        profile: "other".into(),
        ..own.clone()
    };
    for (body, status, words) in [
        (b"hello".to_vec(), 400, "not an evaluation key"),
        (Vec::new(), 400, "truncated"),
        (part[..200].to_vec(), 400, "truncated"),
        (flipped, 400, "damaged"),
        ([&part[..], b"\n"].concat(), 400, "extra bytes"),
        (BASE64_STANDARD.encode(&part).into_bytes(), 400, "base64"),
        (
            header(Kind::SecretKey, 7, 0, 1).seal(0, b"seed"),
            400,
            "the secret key",
        ),
        (input(7, 1, &[0]), 400, "an encrypted input"),
        (foreign.seal(0, &[7; 10]), 422, "another profile"),
        (key_part(8, 0), 422, "another key"),
        (key_part(7, 2), 422, "part 2 of its key, not part 0"),
        (own.seal(0, &[7; 10]), 422, "size"),
        (vec![0; 20 << 20], 413, "a key part"),
    ] {
        client
            .send("PUT", "/v2/keys/parts/0", &body)
            .expect_error(status, words);
    }
    client
        .send("PUT", "/v2/keys/parts/3", &part)
        .expect_error(404, "no part 3");
    client
        .send("PUT", "/v2/keys/parts/-1", &part)
        .expect_error(400, "-1");
    assert_eq!((client.missing(), server.blob_count()), (json!([0, 2]), 1));
}

#[test]
fn a_size_is_refused_whether_or_not_it_is_declared() {
    let server = TestServer::start();
    let client = server.newcomer();
    let mut status_line = String::new();
    let connection = client.begin("PUT", "/v2/keys/parts", 1 << 40, &[]);
    BufReader::new(connection)
        .read_line(&mut status_line)
        .unwrap();
    assert!(status_line.contains("413"), "{status_line}");

    let chunked = client.with("transfer-encoding", "chunked");
    chunked
        .send("PUT", "/v2/keys/parts/0", &vec![0; 1 << 20])
        .expect_error(413, "a key part");
    let long = [key_file(7), vec![0]].concat();
    chunked
        .send("PUT", "/v2/keys/parts", &long)
        .expect_error(400, "extra bytes follow");
    let appendix = header(Kind::EvaluationKey, 7, 0, 1).seal_appendix(b"{}");
    chunked
        .send("PUT", "/v2/keys/parts", &[key_file(7), appendix].concat())
        .expect(200);
}

#[test]
fn only_the_token_reaches_a_key_set() {
    let server = TestServer::start();
    let created = server.stranger().create_key_set(PROFILE).json();
    let token = created["token"].as_str().unwrap();
    assert_eq!(token.len(), 64);
    server
        .stranger()
        .get("/v2/keys")
        .expect_error(401, "Key-Set-Token");
    let guesser = server.stranger().with("key-set-token", &token[1..]);
    guesser
        .delete("/v2/keys")
        .expect_error(401, "expired or been deleted");
    guesser
        .send("PUT", "/v2/keys/parts/0", &vec![0; 20 << 20])
        .expect(401);

    let owner = server.stranger().with("key-set-token", token);
    assert_eq!(owner.get("/v2/keys").expect(200).json().get("token"), None);
    assert!(!server.site().holds(token));
}

#[test]
fn deleting_a_key_set_takes_its_jobs_and_frees_its_place() {
    let server = TestServer::with(|settings| settings.limits.key_sets = 1);
    server
        .stranger()
        .create_key_set("other")
        .expect_error(422, "profile \"other\"");
    let client = server.owner(7);
    client.wait(&client.submit("one", &input(7, 1, &[0])));
    server
        .stranger()
        .create_key_set(PROFILE)
        .expect_error(429, "full");

    client.delete("/v2/keys").expect(204);
    client.get("/v2/keys").expect(401);
    assert_eq!(server.blob_count(), 0);
    server.stranger().create_key_set(PROFILE).expect(201);
}

#[test]
fn each_use_sets_the_expiry_and_an_expired_key_set_is_swept() {
    let mut server = TestServer::start();
    let (used, unused) = (server.owner(7), server.owner(8));
    server.plan.settings.limits.key_set_lifetime = Duration::ZERO;
    let server = server.restart(models());
    let used = used.at(&server);
    used.get("/v2/keys").expect(200);
    used.get("/v2/keys").expect_error(401, "expired");

    let server = server.restart(models());
    assert_eq!(server.blob_count(), PART_BYTES.len());
    assert_eq!(unused.at(&server).missing(), json!([]));
}
