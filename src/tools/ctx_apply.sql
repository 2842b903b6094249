-- name: failure
SELECT ending FROM runs WHERE id = ? AND failed
