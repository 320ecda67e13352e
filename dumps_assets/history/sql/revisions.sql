-- Live and archived revisions as one relation, with what their order on a page and for a user tells.
-- Sorting and spilling cost by the byte, so only numbers are sorted. Names and summaries join at the end.

CREATE TABLE stored_revisions AS
WITH stored AS (
    SELECT
        wiki, rev_id, positive(rev_page) AS page_id,
        CASE WHEN rev_page > 0 THEN to_seconds_or_null(rev_timestamp) END AS ts,
        rev_parent_id AS parent_id, rev_actor AS actor_id, rev_comment_id AS comment_id,
        rev_minor_edit AS is_minor, coalesce(rev_deleted, 0) AS bits, rev_len AS bytes, FALSE AS is_archived
    FROM in_revision
    WHERE in_slice(rev_id)
    UNION ALL
    SELECT
        wiki, rev_id, page_id, CASE WHEN is_sound THEN ts END,
        ar_parent_id, ar_actor, NULL, ar_minor_edit, coalesce(ar_deleted, 0), ar_len, TRUE
    FROM archived
    WHERE in_slice(rev_id)
), main_slots AS (
    SELECT s.wiki, s.slot_revision_id AS rev_id, s.slot_content_id AS content_id
    FROM in_slots AS s
    SEMI JOIN main_roles AS m ON m.wiki = s.wiki AND m.role_id = s.slot_role_id
    WHERE in_slice(s.slot_revision_id)
), texts AS (
    SELECT c.* FROM in_content AS c
    SEMI JOIN main_slots AS s ON s.wiki = c.wiki AND s.content_id = c.content_id
)
SELECT
    r.wiki, r.rev_id, page_id, ts, parent_id, is_minor, is_archived,
    CAST(bits & 15 AS TINYINT) AS bits,
    (bits & w.mask & 1) <> 0 AS text_is_hidden,
    unless_hidden(bits & w.mask, 1, c.content_sha1) AS main_sha1,
    unless_hidden(bits & w.mask, 1, c.content_model) AS model_id,
    unless_hidden(bits & w.mask, 1, hash(r.wiki, page_id, c.content_sha1)) AS fingerprint,
    unless_hidden(bits & w.mask, 1, bytes) AS bytes,
    unless_hidden(bits & w.mask, 2, comment_id) AS comment_id,
    unless_hidden(bits & w.mask, 4, actor_id) AS actor_id
FROM stored AS r
JOIN wikis AS w ON w.wiki = r.wiki
LEFT JOIN main_slots AS s ON s.wiki = r.wiki AND s.rev_id = r.rev_id
LEFT JOIN texts AS c ON c.wiki = r.wiki AND c.content_id = s.content_id;

CREATE TABLE dropped_revisions AS
SELECT wiki, rev_id FROM stored_revisions WHERE ts IS NULL;

CREATE VIEW revisions AS
SELECT * FROM stored_revisions WHERE ts IS NOT NULL;

-- Rows without an id are spread over many partitions, so that no one task gets them all.
-- The final order lets a slice read only its own rows.
CREATE TABLE positions AS
WITH linked AS (
    SELECT
        r.wiki, r.rev_id, r.ts, r.page_id, a.user_id,
        r.bytes - CASE WHEN r.parent_id > 0 THEN parent.bytes ELSE 0 END AS bytes_diff
    FROM revisions AS r
    LEFT JOIN revisions AS parent ON parent.wiki = r.wiki AND parent.rev_id = r.parent_id
    LEFT JOIN actors AS a ON a.wiki = r.wiki AND a.actor_id = r.actor_id
)
SELECT
    wiki, rev_id, page_id, bytes_diff,
    CASE WHEN user_id IS NOT NULL THEN row_number() OVER by_user END AS user_position,
    CASE WHEN user_id IS NOT NULL THEN ts - lag(ts) OVER by_user END AS user_gap,
    CASE WHEN page_id IS NOT NULL THEN row_number() OVER by_page END AS page_position,
    CASE WHEN page_id IS NOT NULL THEN ts - lag(ts) OVER by_page END AS page_gap
FROM linked
WINDOW
    by_user AS (PARTITION BY wiki, coalesce(user_id, -(rev_id & 4095)) ORDER BY ts, rev_id),
    by_page AS (PARTITION BY wiki, coalesce(page_id, -(rev_id & 4095)) ORDER BY ts, rev_id)
ORDER BY rev_id;

CREATE TABLE first_edits AS
SELECT r.wiki, r.page_id, r.actor_id, r.ts, o.page_position, o.user_position
FROM revisions AS r
JOIN positions AS o ON o.wiki = r.wiki AND o.rev_id = r.rev_id
WHERE o.page_position = 1 OR o.user_position = 1;

CREATE VIEW page_first_edits AS
SELECT wiki, page_id, ts, actor_id FROM first_edits WHERE page_position = 1;

CREATE VIEW user_first_edits AS
SELECT f.wiki, a.user_id, f.ts
FROM first_edits AS f
JOIN actors AS a ON a.wiki = f.wiki AND a.actor_id = f.actor_id
WHERE f.user_position = 1;
