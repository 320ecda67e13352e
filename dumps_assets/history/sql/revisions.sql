-- Live and archived revisions as one relation, with what their order on a page and for a user tells.

CREATE TABLE stored_revisions AS
WITH stored AS (
    SELECT
        wiki, rev_id, positive(rev_page) AS page_id,
        CASE WHEN rev_page > 0 THEN to_seconds_or_null(rev_timestamp) END AS ts,
        rev_parent_id AS parent_id, rev_actor AS actor_id, rev_comment_id AS comment_id,
        rev_minor_edit AS is_minor, coalesce(rev_deleted, 0) AS bits, rev_len AS bytes, FALSE AS is_archived
    FROM in_revision
    UNION ALL
    SELECT
        wiki, rev_id, page_id, CASE WHEN is_sound THEN ts END,
        ar_parent_id, ar_actor, NULL, ar_minor_edit, coalesce(ar_deleted, 0), ar_len, TRUE
    FROM archived
), masked AS (
    SELECT
        r.wiki, rev_id, page_id, ts, parent_id, is_minor, bits, is_archived,
        (bits & w.mask & 1) <> 0 AS text_is_hidden,
        unless_hidden(bits & w.mask, 1, bytes) AS bytes,
        unless_hidden(bits & w.mask, 2, comment_id) AS comment_id,
        unless_hidden(bits & w.mask, 4, actor_id) AS actor_id
    FROM stored AS r
    JOIN wikis AS w ON w.wiki = r.wiki
), main_slots AS (
    SELECT s.wiki, s.slot_revision_id AS rev_id, s.slot_content_id AS content_id
    FROM in_slots AS s
    SEMI JOIN main_roles AS m ON m.wiki = s.wiki AND m.role_id = s.slot_role_id
)
SELECT
    r.wiki, r.rev_id, r.page_id, r.ts, r.parent_id, r.is_minor, r.bits, r.is_archived, r.bytes,
    r.comment_id, r.actor_id, a.user_id,
    CASE WHEN r.text_is_hidden THEN NULL WHEN h.rev_id IS NULL THEN c.content_sha1 ELSE h.sha1 END AS sha1,
    CASE WHEN NOT r.text_is_hidden THEN c.content_model END AS model_id
FROM masked AS r
LEFT JOIN main_slots AS s ON s.wiki = r.wiki AND s.rev_id = r.rev_id
LEFT JOIN in_content AS c ON c.wiki = r.wiki AND c.content_id = s.content_id
LEFT JOIN slot_hashes AS h ON h.wiki = r.wiki AND h.rev_id = r.rev_id
LEFT JOIN actors AS a ON a.wiki = r.wiki AND a.actor_id = r.actor_id;

CREATE TABLE dropped_revisions AS
SELECT wiki, rev_id FROM stored_revisions WHERE ts IS NULL;

-- Rows without an id are spread over many partitions, so that no one task gets them all.
CREATE TABLE revisions AS
SELECT
    *,
    CASE WHEN user_id IS NOT NULL THEN row_number() OVER by_user END AS user_position,
    CASE WHEN user_id IS NOT NULL THEN ts - lag(ts) OVER by_user END AS user_gap,
    CASE WHEN page_id IS NOT NULL THEN row_number() OVER by_page END AS page_position,
    CASE WHEN page_id IS NOT NULL THEN ts - lag(ts) OVER by_page END AS page_gap
FROM stored_revisions
WHERE ts IS NOT NULL
WINDOW
    by_user AS (PARTITION BY wiki, coalesce(user_id, -(rev_id & 4095)) ORDER BY ts, rev_id),
    by_page AS (PARTITION BY wiki, coalesce(page_id, -(rev_id & 4095)) ORDER BY ts, rev_id);

DROP TABLE stored_revisions;

CREATE TABLE page_first_edits AS
SELECT wiki, page_id, ts, actor_id FROM revisions WHERE page_position = 1;
