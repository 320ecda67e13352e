-- Live and archived revisions as one relation, with what their order on a page and for a user tells.
-- Sorting and spilling cost by the byte, so only numbers are sorted. Names and summaries join at the end.

CREATE TABLE stored_revisions AS
WITH stored AS (
    SELECT
        wiki, rev_id, rev_id AS stored_id, positive(rev_page) AS page_id, to_seconds_or_null(rev_timestamp) AS ts,
        coalesce(rev_page > 0, FALSE) AS has_page,
        rev_parent_id AS parent_id, rev_actor AS actor_id, rev_comment_id AS comment_id,
        rev_minor_edit AS is_minor, coalesce(rev_deleted, 0) AS bits, rev_len AS bytes,
        nullif(rev_sha1, '') AS own_sha1, FALSE AS is_archived
    FROM in_revision
    WHERE in_slice(rev_id)
    UNION ALL
    SELECT
        wiki, rev_id, stored_id, page_id, ts, has_page,
        ar_parent_id, ar_actor, NULL, ar_minor_edit, coalesce(ar_deleted, 0), ar_len, nullif(ar_sha1, ''), TRUE
    FROM archived
    WHERE in_slice(stored_id)
), main_slots AS (
    SELECT s.wiki, s.slot_revision_id AS rev_id, s.slot_content_id AS content_id
    FROM in_slots AS s
    SEMI JOIN main_roles AS m ON m.wiki = s.wiki AND m.role_id = s.slot_role_id
    WHERE in_slice(s.slot_revision_id)
), texts AS (
    SELECT c.* FROM in_content AS c
    SEMI JOIN main_slots AS s ON s.wiki = c.wiki AND s.content_id = c.content_id
), slotted AS (
    SELECT
        r.*, c.content_model,
        r.bits & w.mask AS hidden,
        coalesce(r.ts > w.latest_time, FALSE) AS is_future,
        shared.stored_id IS NOT NULL AS id_is_shared,
        CASE WHEN h.rev_id IS NULL THEN nullif(c.content_sha1, '') WHEN s.rev_id IS NOT NULL THEN h.sha1 END
            AS slots_sha1,
        -- What is missing: 1 the main slot, 2 a slot's content, 3 the model. Redaction makes a content id NULL.
        CASE
            WHEN s.rev_id IS NULL THEN 1
            WHEN s.content_id IS NULL THEN 0
            WHEN c.content_id IS NULL OR (h.rev_id IS NOT NULL AND h.sha1 IS NULL) THEN 2
            WHEN m.model_id IS NULL THEN 3
            ELSE 0
        END AS slot_flaw
    FROM stored AS r
    JOIN wikis AS w ON w.wiki = r.wiki
    LEFT JOIN shared_revision_ids AS shared ON shared.wiki = r.wiki AND shared.stored_id = r.stored_id
    LEFT JOIN main_slots AS s ON s.wiki = r.wiki AND s.rev_id = r.stored_id
    LEFT JOIN texts AS c ON c.wiki = r.wiki AND c.content_id = s.content_id
    LEFT JOIN in_content_models AS m ON m.wiki = r.wiki AND m.model_id = c.content_model
    LEFT JOIN slot_hashes AS h ON h.wiki = r.wiki AND h.rev_id = r.stored_id AND in_slice(h.rev_id)
), hashed AS (
    -- The slots of a shared id belong to the edit that has their hash, or failing a hash, to the live one.
    SELECT *, NOT id_is_shared OR coalesce(own_sha1 = slots_sha1, NOT is_archived) AS owns_slots FROM slotted
)
SELECT
    wiki, rev_id, stored_id, page_id, ts, has_page, is_future, parent_id, is_minor, is_archived, id_is_shared,
    CAST(bits & 15 AS TINYINT) AS bits,
    CAST(slot_flaw AS TINYINT) AS slot_flaw,
    unless_hidden(hidden, 1, coalesce(own_sha1, CASE WHEN owns_slots THEN slots_sha1 END)) AS sha1,
    unless_hidden(hidden, 1, CASE WHEN owns_slots THEN content_model END) AS model_id,
    unless_hidden(hidden, 1, hash(wiki, page_id, coalesce(own_sha1, slots_sha1))) AS fingerprint,
    unless_hidden(hidden, 1, bytes) AS bytes,
    unless_hidden(hidden, 2, comment_id) AS comment_id,
    unless_hidden(hidden, 4, actor_id) AS actor_id
FROM hashed;

CREATE TABLE dropped_revisions AS
SELECT wiki, stored_id FROM stored_revisions WHERE ts IS NULL OR NOT has_page;

CREATE VIEW revisions AS
SELECT * FROM stored_revisions WHERE ts IS NOT NULL AND has_page;

-- An impossible time gives a revision no place in any order.
CREATE TABLE unordered_revisions AS
SELECT wiki, rev_id, page_id, sha1 FROM stored_revisions WHERE ts IS NULL OR is_future OR NOT has_page;

-- Of the edits that share a parent id, the parent is the last one before the child on its page, if any is.
CREATE TABLE chosen_parents AS
SELECT r.wiki, r.rev_id, CASE WHEN p.page_id = r.page_id AND p.ts <= r.ts THEN p.rev_id END AS parent_key
FROM revisions AS r
JOIN stored_revisions AS p ON p.wiki = r.wiki AND p.stored_id = r.parent_id AND p.rev_id <> r.rev_id
WHERE p.id_is_shared
QUALIFY row_number() OVER (
    PARTITION BY r.wiki, r.rev_id
    ORDER BY coalesce(p.page_id = r.page_id AND p.ts <= r.ts, FALSE) DESC, p.ts DESC, p.rev_id DESC
) = 1;

-- `parent_key` is 0 for a page's first edit, and NULL where the parent is not known.
-- Rows without a page are spread over many partitions, so that no one task gets them all.
-- The final order lets a slice of revision ids skip the rows of other slices.
CREATE TABLE page_positions AS
WITH children AS (
    SELECT
        r.wiki, r.rev_id, r.stored_id, r.ts, r.parent_id, r.bytes,
        CASE WHEN NOT r.is_future THEN r.page_id END AS page_id,
        CASE WHEN c.rev_id IS NULL THEN nullif(positive(r.parent_id), r.rev_id) ELSE c.parent_key END AS sought
    FROM revisions AS r
    LEFT JOIN chosen_parents AS c ON c.wiki = r.wiki AND c.rev_id = r.rev_id
    WHERE in_slice(coalesce(r.page_id, 0))
), linked AS (
    SELECT
        r.wiki, r.rev_id, r.stored_id, r.ts, r.page_id,
        CASE WHEN r.parent_id = 0 THEN 0 ELSE parent.rev_id END AS parent_key,
        r.bytes - CASE WHEN coalesce(r.parent_id, 0) = 0 THEN 0 ELSE parent.bytes END AS bytes_diff
    FROM children AS r
    LEFT JOIN stored_revisions AS parent ON parent.wiki = r.wiki AND parent.rev_id = r.sought
)
SELECT
    wiki, rev_id, page_id, parent_key,
    CASE WHEN parent_key IS NOT NULL OR page_id IS NULL OR row_number() OVER by_page = 1 THEN bytes_diff END
        AS bytes_diff,
    CASE WHEN page_id IS NOT NULL THEN row_number() OVER by_page END AS page_position,
    CASE WHEN page_id IS NOT NULL THEN ts - lag(ts) OVER by_page END AS page_gap
FROM linked
WINDOW by_page AS (PARTITION BY wiki, coalesce(page_id, -(rev_id & 4095)) ORDER BY ts, stored_id, rev_id)
ORDER BY rev_id;

CREATE VIEW account_edits AS
SELECT r.wiki, r.rev_id, r.stored_id, r.ts, a.user_id
FROM revisions AS r
JOIN actors AS a ON a.wiki = r.wiki AND a.actor_id = r.actor_id
WHERE a.user_id IS NOT NULL AND NOT r.is_future;

CREATE TABLE user_positions AS
SELECT wiki, rev_id, row_number() OVER by_user AS user_position, ts - lag(ts) OVER by_user AS user_gap
FROM account_edits
WHERE in_slice(user_id)
WINDOW by_user AS (PARTITION BY wiki, user_id ORDER BY ts, stored_id, rev_id)
ORDER BY rev_id;

CREATE TABLE page_first_edits AS
SELECT r.wiki, r.page_id, r.ts, r.actor_id
FROM revisions AS r
SEMI JOIN page_positions AS o ON o.wiki = r.wiki AND o.rev_id = r.rev_id AND o.page_position = 1;

CREATE TABLE user_first_edits AS
SELECT wiki, user_id, min(ts) AS ts FROM account_edits GROUP BY wiki, user_id;
