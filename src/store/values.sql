-- name: save_value
INSERT OR REPLACE INTO saved_values (name, saved_ms, bytes, json) VALUES (?, ?, ?, ?);

-- name: forget_value
DELETE FROM saved_values WHERE name = ?;

-- name: load_value
SELECT json FROM saved_values WHERE name = ?;

-- name: other_values
SELECT count(*), total(bytes) FROM saved_values WHERE name != ?;
