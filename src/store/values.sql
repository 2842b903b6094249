-- name: save_value
INSERT OR REPLACE INTO saved_values (name, saved_ms, bytes, json, checksum) VALUES (?, ?, ?, ?, ?);

-- name: forget_value
DELETE FROM saved_values WHERE name = ?;

-- name: load_value
-- The name is in the table and in its index. If one is damaged, the other still finds the value.
SELECT json, bytes, checksum FROM saved_values WHERE name = ?1
UNION ALL SELECT json, bytes, checksum FROM saved_values NOT INDEXED WHERE name = ?1;

-- name: all_values
SELECT json, bytes, checksum, name FROM saved_values;

-- name: other_values
SELECT count(*), total(bytes) FROM saved_values WHERE name != ?;
