-- Tells apart the edits that share a revision id, and the pages that share a page id. Ids get reused
-- when a database restarts after its newest rows were deleted.
--
-- From here on, `rev_id` and `page_id` are keys that name one edit and one page. They equal the wiki's ids,
-- except that an archived edit with a shared id, or none, has the negative of its ar_id, and an earlier
-- page with a reused id has an `earlier_page_key`. The wiki's own revision id is `stored_id`.

CREATE VIEW archive_rows AS
SELECT
    a.*,
    coalesce(positive(ar_rev_id), -ar_id) AS stored_id,
    to_seconds_or_null(ar_timestamp) AS ts,
    w.latest_time,
    unless_hidden(coalesce(ar_deleted, 0) & w.mask, 8, nullif(ar_title, '')) AS title,
    -- A suppressed title is blank, but the row had one.
    coalesce(ar_page_id > 0 OR ar_title <> '' OR (ar_deleted & 8) <> 0, FALSE) AS has_page
FROM in_archive AS a
JOIN wikis AS w ON w.wiki = a.wiki;

CREATE TABLE live_ids_in_archive AS
SELECT r.wiki, r.rev_id, r.rev_timestamp, r.rev_len, r.rev_sha1
FROM in_revision AS r
SEMI JOIN in_archive AS a ON a.wiki = r.wiki AND a.ar_rev_id = r.rev_id;

-- Rows with one id and one time are copies of one edit, unless their texts are known to differ.
-- The live row stands for them, or else the last archive row that has a page.
CREATE TABLE archive_copies AS
WITH ranked AS (
    SELECT
        wiki, ar_id, stored_id, coalesce(ar_timestamp, '') AS saved, ar_len AS bytes, nullif(ar_sha1, '') AS sha1,
        CASE WHEN has_page THEN 1 ELSE 0 END AS preference
    FROM archive_rows
    UNION ALL
    SELECT wiki, NULL, rev_id, coalesce(rev_timestamp, ''), rev_len, nullif(rev_sha1, ''), 2 FROM live_ids_in_archive
)
SELECT DISTINCT a.wiki, a.ar_id
FROM ranked AS a
JOIN ranked AS b ON b.wiki = a.wiki AND b.stored_id = a.stored_id AND b.saved = a.saved
WHERE (b.preference > a.preference OR (b.preference = a.preference AND b.ar_id > a.ar_id))
    AND coalesce(a.bytes = b.bytes, TRUE) AND coalesce(a.sha1 = b.sha1, TRUE);

CREATE VIEW archived_edits AS
SELECT a.* FROM archive_rows AS a
ANTI JOIN archive_copies AS c ON c.wiki = a.wiki AND c.ar_id = a.ar_id;

CREATE TABLE shared_revision_ids AS
SELECT wiki, stored_id
FROM (SELECT wiki, stored_id FROM archived_edits UNION ALL SELECT DISTINCT wiki, rev_id FROM live_ids_in_archive) AS ids
GROUP BY wiki, stored_id
HAVING count(*) > 1;

CREATE VIEW logs_with_page_id AS
SELECT wiki, page_id, ts, log_id, event_type FROM logs WHERE NOT is_about_user AND page_id IS NOT NULL;

CREATE TABLE unrestored_deletes AS
WITH deleted AS (
    SELECT l.* FROM logs_with_page_id AS l
    SEMI JOIN logs_with_page_id AS d ON d.wiki = l.wiki AND d.page_id = l.page_id AND d.event_type = 'delete'
), followed AS (
    SELECT *, coalesce(lead(event_type) OVER (PARTITION BY wiki, page_id ORDER BY ts, log_id), '') AS next_event
    FROM deleted
)
SELECT wiki, page_id, ts, log_id, next_event FROM followed WHERE event_type = 'delete' AND next_event <> 'restore';

-- Each edit that claims to be a page's first, on a page id that was ever deleted and has no older live edit.
CREATE TABLE fresh_starts AS
WITH deleted_ids AS (
    SELECT wiki, page_id FROM unrestored_deletes
    UNION ALL
    SELECT wiki, ar_page_id FROM in_archive WHERE ar_page_id > 0
), live AS (
    SELECT r.wiki, r.rev_page, r.rev_id, r.rev_parent_id, to_seconds_or_null(r.rev_timestamp) AS ts
    FROM in_revision AS r
    SEMI JOIN deleted_ids AS d ON d.wiki = r.wiki AND d.page_id = r.rev_page
), edits AS (
    SELECT wiki, ar_page_id AS page_id, ts, stored_id, ar_parent_id AS parent_id, ar_namespace AS namespace, title,
        FALSE AS is_live
    FROM archived_edits
    WHERE ar_page_id > 0 AND ts <= latest_time
    UNION ALL
    SELECT r.wiki, r.rev_page, r.ts, r.rev_id, r.rev_parent_id, p.page_namespace, p.page_title, TRUE
    FROM live AS r
    JOIN wikis AS w ON w.wiki = r.wiki
    LEFT JOIN in_page AS p ON p.wiki = r.wiki AND p.page_id = r.rev_page
    WHERE r.ts <= w.latest_time
    QUALIFY row_number() OVER (PARTITION BY r.wiki, r.rev_page ORDER BY r.ts, r.rev_id) = 1
), ordered AS (
    SELECT
        *,
        lag(ts) OVER by_time AS previous_ts,
        lag(namespace) OVER by_time AS previous_namespace,
        lag(title) OVER by_time AS previous_title,
        min(CASE WHEN is_live THEN ts END) OVER (PARTITION BY wiki, page_id) AS live_since
    FROM edits
    WINDOW by_time AS (PARTITION BY wiki, page_id ORDER BY ts, is_live, stored_id)
)
SELECT
    wiki, page_id, ts, is_live, previous_ts, previous_namespace, previous_title,
    coalesce(title <> previous_title OR (title IS NOT NULL AND (
        (previous_title IS NULL AND is_live) OR namespace <> previous_namespace
    )), FALSE) AS has_other_title
FROM ordered
WHERE coalesce(parent_id, 0) = 0 AND (is_live OR coalesce(ts < live_since, TRUE));

-- Each page that gave its id up to a later one, with its span of the log: after (`after_ts`, `after_log_id`),
-- through (`last_ts`, `last_log_id`). A partial restore also leaves archive rows with a live page's id,
-- but those are one page.
CREATE TABLE earlier_pages AS
WITH logged_ends AS (
    SELECT wiki, page_id, ts, log_id FROM unrestored_deletes WHERE next_event = 'create-page'
    UNION
    SELECT d.wiki, d.page_id, d.ts, d.log_id
    FROM unrestored_deletes AS d
    JOIN fresh_starts AS s ON s.wiki = d.wiki AND s.page_id = d.page_id
    WHERE (d.ts < s.ts OR (d.ts = s.ts AND s.is_live AND s.previous_ts IS NOT NULL))
        AND coalesce(s.previous_ts <= d.ts, TRUE)
), unexplained AS (
    SELECT s.* FROM fresh_starts AS s
    ANTI JOIN logged_ends AS e ON e.wiki = s.wiki AND e.page_id = s.page_id AND e.ts BETWEEN s.previous_ts AND s.ts
    ANTI JOIN logs_with_page_id AS l ON l.wiki = s.wiki AND l.page_id = s.page_id AND l.event_type = 'restore'
    WHERE s.previous_ts < s.ts
), unlogged_ends AS (
    -- No delete names the id, so the sign is another title. A live page may also show it by a logged creation, or
    -- a delete of its title. An archived one may not: a merge or an import leaves the same rows.
    SELECT wiki, page_id, ts FROM unexplained WHERE has_other_title
    UNION
    SELECT s.wiki, s.page_id, s.ts FROM unexplained AS s
    JOIN logs AS l ON l.wiki = s.wiki AND l.log_namespace = s.previous_namespace AND l.log_title = s.previous_title
    WHERE s.is_live AND (
        (l.event_type = 'create-page' AND l.page_id = s.page_id AND l.ts = s.ts)
        OR (l.event_type = 'delete' AND l.page_id IS NULL AND l.ts >= s.previous_ts AND l.ts < s.ts)
    )
), ends AS (
    SELECT * FROM logged_ends
    UNION ALL
    SELECT wiki, page_id, ts, -1 FROM unlogged_ends
)
SELECT
    wiki, page_id, ts AS last_ts, log_id AS last_log_id,
    coalesce(lag(ts) OVER by_time, 0) AS after_ts,
    coalesce(lag(log_id) OVER by_time, 0) AS after_log_id,
    earlier_page_key(page_id, row_number() OVER by_time) AS page_key
FROM ends
WINDOW by_time AS (PARTITION BY wiki, page_id ORDER BY ts, log_id);

CREATE TABLE archived AS
SELECT
    a.wiki, a.stored_id,
    CASE WHEN s.stored_id IS NULL THEN a.stored_id ELSE -a.ar_id END AS rev_id,
    coalesce(p.page_key, positive(a.ar_page_id)) AS page_id,
    a.ts, a.ar_parent_id, a.ar_actor, a.ar_minor_edit, a.ar_deleted, a.ar_len, a.ar_sha1, a.title,
    CASE WHEN a.ts <= a.latest_time THEN a.ts END AS possible_ts,
    CASE WHEN a.title IS NOT NULL THEN a.ar_namespace END AS namespace,
    a.has_page,
    a.ts IS NOT NULL AND a.has_page AS is_sound
FROM archived_edits AS a
LEFT JOIN shared_revision_ids AS s ON s.wiki = a.wiki AND s.stored_id = a.stored_id
LEFT JOIN earlier_pages AS p ON p.wiki = a.wiki AND p.page_id = a.ar_page_id
    AND is_after(a.ts, 0, p.after_ts, p.after_log_id) AND NOT is_after(a.ts, 0, p.last_ts, p.last_log_id);

DROP TABLE live_ids_in_archive;
DROP TABLE unrestored_deletes;
DROP TABLE fresh_starts;
