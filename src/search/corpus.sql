-- name: sources
SELECT id, label, origin, created_ms, kind, is_growing, bytes, is_binary, checksum
FROM sources ORDER BY id DESC;

-- name: indexed
SELECT id, name, stamp, passages, is_binary, source, text, checksum FROM indexed;
