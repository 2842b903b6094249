-- name: runs
SELECT 'r' || id AS id, created_ms AS createdMs, tool, label, ending, failed,
       output_bytes AS producedBytes, length(CAST(reply AS BLOB)) AS returnedBytes
FROM runs JOIN sources USING (id)
WHERE runs.id < ?1 AND (failed OR NOT ?2)
ORDER BY runs.id DESC LIMIT ?3

-- name: run
SELECT 'r' || id AS id, created_ms AS createdMs, tool, label, ending, failed,
       output_bytes AS producedBytes, length(CAST(reply AS BLOB)) AS returnedBytes,
       caller, language, script, duration_ms AS durationMs, reply
FROM runs JOIN sources USING (id)
WHERE runs.id = ?

-- name: has_ended
SELECT 1 FROM runs WHERE id = ? AND ending <> 'running'
