-- name: sources
SELECT id, label, origin, created_ms, kind, is_growing, bytes, is_binary
FROM sources ORDER BY id DESC;

-- name: indexed
SELECT id, name, stamp, passages, is_binary, source FROM indexed;
