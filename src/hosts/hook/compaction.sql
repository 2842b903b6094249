-- name: find_source
SELECT label, is_growing FROM sources WHERE id = ?;
