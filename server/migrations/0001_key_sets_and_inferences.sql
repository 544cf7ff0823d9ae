-- Times are seconds since 1970.

CREATE TABLE key_sets (
    id TEXT PRIMARY KEY, -- the hash of the token
    profile TEXT NOT NULL,
    fingerprint TEXT, -- of the secret key, set by the first part
    expires_at BIGINT NOT NULL
);

-- What the API calls jobs. The table `jobs` is the queue's own and holds only their ids.
CREATE TABLE inferences (
    turn INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    key_set TEXT NOT NULL REFERENCES key_sets (id) ON DELETE CASCADE,
    model TEXT NOT NULL,
    items BIGINT NOT NULL,
    idempotency_key TEXT,
    input_digest TEXT NOT NULL,
    attempts BIGINT NOT NULL DEFAULT 0,
    progress DOUBLE PRECISION, -- null while queued
    ended_at BIGINT,
    evaluate_seconds DOUBLE PRECISION,
    failure TEXT,
    UNIQUE (key_set, idempotency_key)
);

CREATE INDEX inferences_by_end ON inferences (ended_at);

-- The latest measured speed of each model, for estimates.
CREATE TABLE paces (
    model TEXT PRIMARY KEY,
    seconds_per_item DOUBLE PRECISION NOT NULL
);
