-- name: expire
DELETE FROM approvals WHERE expires_ms <= ?

-- name: trim
-- A caller that asks without end pushes out only its own oldest questions.
DELETE FROM approvals WHERE rowid IN (
    SELECT rowid FROM approvals WHERE caller = ? AND state IN ('form', 'waiting')
    ORDER BY rowid DESC LIMIT -1 OFFSET ?)

-- name: insert
INSERT INTO approvals
    (id, digest, state, created_ms, expires_ms, life_ms, caller, project, action, text, choices)
VALUES (?1, ?2, ?3, ?4, ?4 + ?5, ?5, ?6, ?7, ?8, ?9, ?10)

-- name: take_answer
DELETE FROM approvals WHERE digest = ? AND state IN ('approved', 'declined')
RETURNING state = 'approved', who, how, choice

-- name: find_waiting
SELECT id FROM approvals WHERE digest = ? AND state = 'waiting'

-- name: close_form
DELETE FROM approvals WHERE id = ? AND digest = ? AND state = 'form'

-- name: withdraw
DELETE FROM approvals WHERE digest = ? AND state = 'waiting'

-- name: list
SELECT id, created_ms, expires_ms, caller, project, action, text, choices FROM approvals
WHERE state = 'waiting' AND expires_ms > ? ORDER BY rowid

-- name: decide
UPDATE approvals SET state = ?2, who = ?3, how = ?4, choice = ?5, expires_ms = ?6 + life_ms
WHERE id = ?1 AND state = 'waiting' AND expires_ms > ?6
RETURNING digest, caller, project, action, choices
