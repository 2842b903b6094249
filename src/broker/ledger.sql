-- The ledger. Once a version is released it never changes: add the next below it.

-- name: version_1
CREATE TABLE records (
    seq    INTEGER PRIMARY KEY,  -- from 1, with no gaps
    record TEXT NOT NULL,        -- a JSON object
    hash   TEXT NOT NULL         -- ledger_hash()
);

-- The end of the chain, kept apart so that removing the last records shows too.
CREATE TABLE head (seq INTEGER NOT NULL, hash TEXT NOT NULL);
INSERT INTO head VALUES (0, '');

-- Questions that are open, and answers not yet used. Using one deletes it.
CREATE TABLE approvals (
    id         TEXT PRIMARY KEY,  -- short, for a person; or the secret state of a client's form
    digest     TEXT NOT NULL,     -- of the caller, the project and the exact subject
    state      TEXT NOT NULL,     -- 'form', 'waiting', 'approved' or 'declined'
    created_ms INTEGER NOT NULL,
    expires_ms INTEGER NOT NULL,
    life_ms    INTEGER NOT NULL,  -- how long the answer will last
    caller     TEXT NOT NULL,
    project    TEXT NOT NULL,
    action     TEXT NOT NULL,
    text       TEXT NOT NULL,
    choices    TEXT NOT NULL,     -- JSON: [{name, title}]
    choice     TEXT,
    who        TEXT,
    how        TEXT
);

CREATE TABLE batches (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    project    TEXT NOT NULL,
    caller     TEXT NOT NULL,
    run        INTEGER NOT NULL,
    created_ms INTEGER NOT NULL,
    state      TEXT NOT NULL,  -- 'open', 'discarded', or 'failed' if its script did
    UNIQUE (project, caller, run)
);

CREATE TABLE steps (
    batch     INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
    position  INTEGER NOT NULL,  -- from 1
    tool      TEXT NOT NULL,
    arguments TEXT,              -- dropped when the step is claimed, so it cannot be sent again
    state     TEXT NOT NULL,     -- 'staged', 'done', 'failed', or 'unknown' from claim to answer
    error     TEXT,
    PRIMARY KEY (batch, position)
);

-- name: be_durable
PRAGMA synchronous = FULL

-- name: be_quick
PRAGMA synchronous = NORMAL

-- name: head
SELECT seq, hash FROM head

-- name: insert_record
INSERT INTO records VALUES (?, ?, ?)

-- name: move_head
UPDATE head SET seq = ?, hash = ?
