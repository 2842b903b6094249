-- name: drop_old
DELETE FROM batches WHERE created_ms < ? OR (project = ? AND caller = ? AND run = ?)

-- name: insert_batch
INSERT INTO batches (project, caller, run, created_ms, state) VALUES (?, ?, ?, ?, ?)

-- name: insert_step
INSERT INTO steps (batch, position, tool, arguments, state) VALUES (?, ?, ?, ?, 'staged')

-- name: load
SELECT id, batches.state, created_ms, tool, arguments, steps.state, error
FROM batches JOIN steps ON batch = id
WHERE project = ? AND caller = ? AND run = ? ORDER BY position

-- name: discard
UPDATE batches SET state = 'discarded' WHERE id = ?

-- name: drop_arguments
UPDATE steps SET arguments = NULL WHERE batch = ?

-- name: claim
UPDATE steps SET state = 'unknown', arguments = NULL
WHERE batch = ?1 AND position = ?2 AND state = 'staged'
  AND (SELECT state FROM batches WHERE id = ?1) = 'open'
  AND (?2 = 1 OR (SELECT state FROM steps WHERE batch = ?1 AND position = ?2 - 1) = 'done')

-- name: settle
UPDATE steps SET state = ?3, error = ?4 WHERE batch = ?1 AND position = ?2
