-- For SQLite and PostgreSQL alike. Times are seconds since 1970.

-- One row, which exclusive transactions lock.
CREATE TABLE deployment (
    id TEXT -- also written to the store, so that the two are known to belong together
);

INSERT INTO deployment VALUES (NULL);

CREATE TABLE clients (
    name TEXT PRIMARY KEY,
    token_digest TEXT UNIQUE -- null once revoked
);

CREATE TABLE key_sets (
    id TEXT PRIMARY KEY, -- the hash of the token
    client TEXT REFERENCES clients (name), -- null if it was made without an API token
    profile TEXT NOT NULL,
    fingerprint TEXT, -- of the secret key, set by the first part
    expires_at BIGINT NOT NULL
);

-- What quotas and fairness count against: a client, or a key set that has none.
CREATE TABLE accounts (
    id TEXT PRIMARY KEY,
    served DOUBLE PRECISION NOT NULL, -- seconds of workers' time; the least served goes first
    day BIGINT NOT NULL,
    items BIGINT NOT NULL -- accepted on that day
);

-- What the API calls jobs. The table `jobs` is the queue's own and holds only tickets.
CREATE TABLE inferences (
    id TEXT PRIMARY KEY,
    turn BIGINT NOT NULL, -- rises in the order of arrival
    key_set TEXT NOT NULL REFERENCES key_sets (id) ON DELETE CASCADE,
    account TEXT NOT NULL,
    model TEXT NOT NULL,
    items BIGINT NOT NULL,
    idempotency_key TEXT,
    input_digest TEXT NOT NULL,
    request_id TEXT NOT NULL,
    overtaken BIGINT NOT NULL DEFAULT 0, -- by jobs whose keys were ready
    ticket TEXT UNIQUE, -- that a worker took it with; null while queued and once over
    run BIGINT NOT NULL DEFAULT 0, -- counts its starts; only the latest may write
    interruptions BIGINT NOT NULL DEFAULT 0, -- runs that neither ended nor were handed back
    reports BIGINT NOT NULL DEFAULT 0, -- rises for as long as a worker is on it
    progress DOUBLE PRECISION NOT NULL DEFAULT 0,
    ended_at BIGINT,
    evaluate_seconds DOUBLE PRECISION,
    result_bytes BIGINT,
    failure TEXT,
    UNIQUE (key_set, idempotency_key)
);

CREATE INDEX inferences_by_end ON inferences (ended_at);
CREATE INDEX inferences_by_turn ON inferences (turn);

-- The latest measured speed of each model, for estimates.
CREATE TABLE paces (
    model TEXT PRIMARY KEY,
    seconds_per_item DOUBLE PRECISION NOT NULL
);
