-- name: fts5_api
SELECT fts5(?);

-- name: find
SELECT rowid, occurrences(words) FROM words WHERE words MATCH ? ORDER BY rowid;

-- name: forget_name
DELETE FROM indexed WHERE name = ?;

-- name: forget_id
DELETE FROM indexed WHERE id = ?;

-- name: forget_all_if_wasteful
DELETE FROM indexed
WHERE (SELECT passages FROM words_wasted) > 4096 + (SELECT total(passages) FROM indexed);

-- name: add_document
-- Its source may have been removed meanwhile.
INSERT INTO indexed (source, name, stamp, passages, is_binary)
SELECT id, ?2, ?3, ?4, ?5 FROM sources WHERE id = ?1;

-- name: add_passage
INSERT INTO words (rowid, parts, compounds) VALUES (?, ?, ?);
