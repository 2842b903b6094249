-- name: find_origin
SELECT id FROM sources WHERE kind = ? AND origin = ? AND created_ms > ?;

-- name: remove_replaced
DELETE FROM sources
WHERE kind != 'output' AND id != ?1 AND (origin = ?2 OR label = ?3 COLLATE NOCASE)
RETURNING iif(kind != 'text' AND origin IS NOT ?2, origin, NULL);

-- name: add_source
INSERT INTO sources (id, kind, label, origin, created_ms, bytes) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
ON CONFLICT (id) DO UPDATE SET label = iif(?7, ?3, label), created_ms = ?5;
