//! What is let in and in which order: shares, quotas, memory and slow senders.

use std::{
    io::{Read, Write},
    net::TcpStream,
    sync::atomic::Ordering::SeqCst,
    thread,
    time::Duration,
};

use crate::{
    client::Client,
    double::{KEY_MEMORY, PART_BYTES, PROFILE, UNIT, input, result},
    harness::{Plan, Role, TestServer, eventually, fixed, models},
};

#[test]
fn no_client_fills_the_queue_and_racing_nodes_do_not_overfill_it() {
    let mut plan = Plan::new();
    plan.settings.limits.queue = 8;
    let server = plan.start(Role::Api);
    // The embedded database has one API node.
    let second = plan.site.is_cluster().then(|| plan.start(Role::Api));
    let nodes = [&server, second.as_ref().unwrap_or(&server)];
    let accepted = |name| {
        let client = server.member(name).with_key(7);
        let clients = [0, 1]
            .repeat(4)
            .into_iter()
            .map(|node| client.at(nodes[node]));
        let statuses: Vec<_> = thread::scope(|scope| {
            let submit = |client: Client| {
                scope.spawn(move || client.try_submit("one", &input(7, 1, &[0])).status)
            };
            let threads: Vec<_> = clients.map(submit).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .collect()
        });
        assert!(
            statuses.iter().all(|status| [202, 429].contains(status)),
            "{statuses:?}"
        );
        statuses.iter().filter(|&&status| status == 202).count()
    };
    assert_eq!(["a", "b", "c", "d"].map(accepted), [4, 2, 1, 1]);

    let late = server.member("e").with_key(7);
    let refusal = late.try_submit("one", &input(7, 1, &[0]));
    assert_eq!(
        refusal
            .expect_error(429, "queue is full")
            .header("retry-after"),
        "2"
    );
    assert_eq!(server.blob_count(), 5 * PART_BYTES.len() + 8);
}

#[test]
fn a_newcomer_does_not_wait_for_anothers_backlog() {
    let server = TestServer::start();
    let (greedy, modest) = (server.member("greedy"), server.member("modest").with_key(7));
    // More key sets give a client no more turns.
    let greedy = [(); 2].map(|()| greedy.with_key(7));
    server.running_job(&greedy[0]);
    let submit = |value: u8| greedy[usize::from(value % 2)].submit("one", &input(7, 1, &[value]));
    let backlog = [1, 2, 3, 4, 5, 6, 7, 8].map(submit);
    let job = modest.submit("one", &input(7, 1, &[50]));
    assert_eq!(modest.get(&job).json()["place"], 1);

    server.hold(false);
    greedy[1].wait(&backlog[6]);
    // Two jobs whose keys were ready have overtaken it, and no more may.
    assert_eq!(server.runs()[..4], [0, 2, 4, 50]);
}

#[test]
fn quotas_hold_for_a_client_whatever_it_deletes() {
    let server = TestServer::with(|settings| {
        (
            settings.limits.client_key_sets,
            settings.limits.client_daily_items,
        ) = (1, 3);
    });
    let member = server.member("clinic");
    let client = member.with_key(7).with("idempotency-key", "first");
    member
        .create_key_set(PROFILE)
        .expect_error(403, "the 1 key sets");
    let job = client.submit("one", &input(7, 1, &[0, 0]));
    assert_eq!(client.submit("one", &input(7, 1, &[0, 0])), job);
    client.delete("/v2/keys").expect(204);

    let server = server.restart(models());
    let client = member.at(&server).with_key(7);
    let refusal = client.try_submit("one", &input(7, 1, &[0, 0]));
    let refusal = refusal.expect_error(429, "quota of 3 inputs a day");
    assert!((1..=86_400).contains(&refusal.header("retry-after").parse::<u32>().unwrap()));
    client.submit("one", &input(7, 1, &[0]));
    server
        .member("other")
        .with_key(7)
        .submit("one", &input(7, 1, &[0, 0, 0]));

    server.site().execute("UPDATE accounts SET day = day - 1");
    client.submit("one", &input(7, 1, &[0, 0, 0]));
    client.try_submit("one", &input(7, 1, &[0])).expect(429);
}

#[test]
fn the_budget_decides_how_many_keys_stay_and_whether_a_model_starts() {
    let server = TestServer::start();
    let least = server.metric("memory_reserved_bytes").unwrap() as usize;
    let mut plan = server.stop();
    plan.settings.memory.budget = Some(least - 1);
    assert!(plan.refusal(models()).contains("raise --memory"));
    plan.settings.memory.budget = Some(least + KEY_MEMORY + UNIT);
    assert!(plan.refusal(fixed(&[("large", 200)])).contains("\"large\""));

    let server = plan.start(Role::Both);
    let clients = [7, 8, 9].map(|key| (key, server.owner(key)));
    // There is room for two, and the least recently used goes.
    for (key, client) in [0, 1, 0, 2, 0, 1].map(|index| &clients[index]) {
        let job = client.submit("one", &input(*key, 1, &[0]));
        assert_eq!(client.result(&job).body, result(*key, 1, &[0]));
    }
    assert_eq!(server.engine.0.key_loads.load(SeqCst), 4);
    assert_eq!(server.metric("ready_key_sets"), Some(2.0));
    assert_eq!(
        server.metric("memory_reserved_bytes"),
        Some((least + KEY_MEMORY) as f64)
    );
}

/// All that the server sends before it closes the connection.
fn last_words(mut connection: TcpStream) -> String {
    let mut text = Vec::new();
    connection
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    if let Err(error) = connection.read_to_end(&mut text) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
    }
    String::from_utf8(text).unwrap()
}

#[test]
fn stalled_and_trickling_senders_are_cut_off() {
    let server = TestServer::with(|settings| settings.limits.stall = Duration::from_secs(2));
    let client = server.newcomer();
    let mut headers_only = TcpStream::connect(server.address).unwrap();
    headers_only.write_all(b"GET /v2 HTTP/1.1\r\n").unwrap();
    let [stalled, trickling] =
        [(); 2].map(|()| client.begin("PUT", "/v2/keys/parts/2", 70_000, b"x"));
    let mut sender = trickling.try_clone().unwrap();
    thread::spawn(move || {
        while sender.write_all(b"x").is_ok() {
            thread::sleep(Duration::from_millis(100));
        }
    });
    for connection in [stalled, trickling] {
        let answer = last_words(connection);
        assert!(
            answer.contains("408") && answer.contains("too slowly"),
            "{answer}"
        );
    }
    assert_eq!(last_words(headers_only), "");
    assert_eq!(server.blob_count(), 0);
}

#[test]
fn one_clients_uploads_leave_room_for_anothers() {
    let server = TestServer::with(|settings| settings.limits.stall = Duration::from_secs(3));
    let (hog, other) = (server.owner(7), server.owner(7));
    let mut large = hog.begin("POST", "/v2/models/one/jobs", 30 << 20, &[]);
    let keep_alive = |large: &mut TcpStream| large.write_all(&[0; 64 << 10]).unwrap();
    // More than the sockets buffer, so the server has begun to read.
    (0..320).for_each(|_| keep_alive(&mut large));
    let mut second = hog.begin("POST", "/v2/models/one/jobs", 30 << 20, &[]);
    second.set_nonblocking(true).unwrap();
    let mut status = [0; 12];
    eventually(|| {
        second.read(&mut status).is_ok() || {
            keep_alive(&mut large);
            false
        }
    });
    assert_eq!(&status, b"HTTP/1.1 429");

    other
        .try_submit("one", &vec![0; 30 << 20])
        .expect_error(400, "not an encrypted input");
}

#[test]
fn orphans_are_swept_but_not_an_input_whose_job_is_on_its_way() {
    let server = TestServer::start();
    let (client, empty) = (server.owner(7), server.newcomer());
    let job = client.submit("one", &input(7, 1, &[0]));
    client.wait(&job);
    let recent = format!("{}0/input", job.trim_start_matches("/v2/"));
    for path in ["key-sets/gone/0", "jobs/0000000001abc/input", &recent] {
        server.site().put_blob(path);
    }
    let expiry = |client: &Client| client.get("/v2/keys").json()["expires_at"].as_i64();
    assert!(expiry(&empty).unwrap() + 29 * 86_400 < expiry(&client).unwrap());

    let server = server.restart(models());
    assert_eq!(server.blob_count(), PART_BYTES.len() + 3);
    assert!(server.site().holds(&recent));
    client.at(&server).result(&job).expect(200);
}
