-- The store. Once a version is released it never changes: add the next below it.

-- name: version_1
-- Whatever can be searched. Its bytes are in the file store_path(id), unless there are none.
CREATE TABLE sources (
    id         INTEGER PRIMARY KEY,  -- 12 is shown as r12
    kind       TEXT NOT NULL,        -- 'output' of a run
    label      TEXT NOT NULL,        -- for a run, the start of its script
    created_ms INTEGER NOT NULL,
    bytes      INTEGER NOT NULL,
    is_binary  INTEGER NOT NULL DEFAULT 0,
    is_growing INTEGER NOT NULL DEFAULT 0  -- a job is still adding to the file
);

CREATE TABLE runs (
    id           INTEGER PRIMARY KEY REFERENCES sources ON DELETE CASCADE,
    caller       TEXT NOT NULL,
    tool         TEXT NOT NULL,      -- 'ctx_execute', 'ctx_query', 'ctx_call', 'hook'...
    language     TEXT,
    script       TEXT,
    duration_ms  INTEGER NOT NULL,
    ending       TEXT NOT NULL,      -- 'exit 0', 'TIMEOUT: ...', 'running'
    failed       INTEGER NOT NULL,
    output_bytes INTEGER NOT NULL,   -- as produced, before escape codes were removed
    reply        TEXT NOT NULL       -- what the model was sent
);

-- Sources that are gone from the tables, whose files are still to be deleted.
CREATE TABLE removed (id INTEGER PRIMARY KEY);
CREATE TRIGGER source_removed AFTER DELETE ON sources BEGIN
    INSERT OR IGNORE INTO removed VALUES (old.id);
END;

-- What each tool cost, by local day (stats.h). It outlives the runs.
CREATE TABLE tally (
    day            TEXT NOT NULL,
    tool           TEXT NOT NULL,
    calls          INTEGER NOT NULL,
    produced_bytes INTEGER NOT NULL,
    returned_bytes INTEGER NOT NULL,
    PRIMARY KEY (day, tool)
) WITHOUT ROWID;
