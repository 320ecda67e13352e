-- Cleans and masks the input tables (in_*). Everything later derives from masked values.
-- Every relation has `wiki`, a row of `wikis`, so that small wikis can share a run.

CREATE VIEW namespaces AS
SELECT wiki, namespace, namespace_is_content <> 0 AS is_content FROM in_namespace_mapping;

CREATE TABLE users AS
SELECT
    u.wiki, user_id, user_name,
    possible_time(user_registration, w.latest_time) AS registered,
    user_registration <> '' AND possible_time(user_registration, w.latest_time) IS NULL AS has_impossible_time,
    coalesce(user_is_temp, FALSE) AS is_temporary
FROM in_user AS u
JOIN wikis AS w ON w.wiki = u.wiki
WHERE user_id > 0;

CREATE TABLE actors AS
SELECT
    a.wiki, a.actor_id, a.actor_name,
    positive(a.actor_user) AS user_id,
    positive(a.actor_user) IS NULL AS is_anonymous,
    coalesce(u.is_temporary, FALSE) AS is_temporary,
    positive(a.actor_user) IS NOT NULL AND NOT coalesce(u.is_temporary, FALSE) AS is_permanent
FROM in_actor AS a
LEFT JOIN users AS u ON u.wiki = a.wiki AND u.user_id = a.actor_user
WHERE a.actor_id > 0 AND (a.actor_user > 0 OR a.actor_name <> '');

CREATE VIEW typed_logs AS
WITH masked AS (
    SELECT
        l.wiki, log_id, log_type,
        to_seconds_or_null(log_timestamp) AS ts,
        coalesce(log_deleted, 0) & w.mask AS hidden,
        log_action, log_namespace, log_title, log_page, log_comment_id, log_actor, log_params,
        w.move_ids_since, w.latest_time
    FROM in_logging AS l
    JOIN wikis AS w ON w.wiki = l.wiki
    WHERE log_type IN ('renameuser', 'newusers', 'rights', 'block', 'move', 'delete', 'create', 'merge')
), typed AS (
    SELECT
        wiki, log_id, ts, log_type,
        log_type IN ('renameuser', 'newusers', 'rights', 'block') AS is_about_user,
        CASE
            WHEN (hidden & 1) <> 0 OR log_action IS NULL THEN 'hidden'
            WHEN log_type = 'renameuser' THEN 'rename'
            WHEN log_type = 'newusers' THEN 'create'
            WHEN log_type = 'rights' AND log_action IN ('rights', 'autopromote') THEN 'altergroups'
            WHEN log_type = 'block' AND log_action IN ('block', 'reblock', 'unblock') THEN 'alterblocks'
            WHEN log_type = 'move' AND log_action IN ('move', 'move_redir') THEN 'move'
            WHEN log_type = 'delete' AND log_action IN ('delete', 'delete_redir', 'delete_redir2') THEN 'delete'
            WHEN log_type = 'delete' AND log_action = 'restore' THEN 'restore'
            WHEN log_type = 'create' AND log_action = 'create' THEN 'create-page'
            WHEN log_type = 'merge' AND log_action = 'merge' THEN 'merge'
        END AS event_type,
        unless_hidden(hidden, 1, log_action) AS log_action,
        unless_hidden(hidden, 1, log_namespace) AS log_namespace,
        unless_hidden(hidden, 1, log_title) AS log_title,
        CASE WHEN log_type <> 'move' OR ts >= move_ids_since THEN
            unless_hidden(hidden, 1, positive(log_page))
        END AS page_id,
        unless_hidden(hidden, 2, positive(log_comment_id)) AS comment_id,
        unless_hidden(hidden, 4, positive(log_actor)) AS actor_id,
        unless_hidden(hidden, 15, log_params) AS log_params,
        (hidden & 2) <> 0 AS comment_is_hidden,
        hidden <> 0 AS params_are_hidden
    FROM masked
    WHERE ts <= latest_time
)
SELECT *, hash(wiki, ts, log_type, log_title, actor_id, comment_id) AS fingerprint
FROM typed
WHERE event_type IS NOT NULL;

-- Rows that are equal but for their ids are one event. Fingerprints narrow the search, so that few texts are sorted.
CREATE TABLE repeated_logs AS
WITH shared AS (
    SELECT fingerprint FROM typed_logs GROUP BY fingerprint HAVING count(*) > 1
), candidates AS (
    SELECT l.* FROM typed_logs AS l
    SEMI JOIN shared AS s ON s.fingerprint = l.fingerprint
)
SELECT wiki, log_id FROM candidates
QUALIFY row_number() OVER (
    PARTITION BY wiki, ts, log_type, log_action, log_namespace, log_title, log_params, actor_id, comment_id
    ORDER BY log_id
) > 1;

CREATE TABLE logs AS
WITH events AS (
    SELECT l.* FROM typed_logs AS l
    ANTI JOIN repeated_logs AS r ON r.wiki = l.wiki AND r.log_id = l.log_id
    WHERE in_slice(l.log_id)
), comments AS (
    SELECT c.* FROM in_comment AS c
    SEMI JOIN in_logging AS l ON l.wiki = c.wiki AND l.log_comment_id = c.comment_id AND in_slice(l.log_id)
)
SELECT
    e.*,
    c.comment_text AS log_comment,
    -- Nearly all creations and deletes have one of two fixed forms, which need no parser.
    e.event_type = 'hidden' OR (
        e.event_type IN ('create-page', 'delete') AND regexp_matches(
            coalesce(e.log_params, 'a:0:{}'), '\Aa:(0:\{|1:\{s:17:"associated_rev_id";i:[1-9][0-9]{0,17};)\}\z'
        )
    ) AS is_plain
FROM events AS e
LEFT JOIN comments AS c ON c.wiki = e.wiki AND c.comment_id = e.comment_id;

CREATE VIEW logs_to_read AS
SELECT * FROM logs WHERE NOT is_plain;

CREATE VIEW main_roles AS
SELECT wiki, role_id FROM in_slot_roles WHERE role_name = 'main';

CREATE VIEW slots_to_hash AS
WITH others AS (
    SELECT s.wiki, s.slot_revision_id
    FROM in_slots AS s
    ANTI JOIN main_roles AS m ON m.wiki = s.wiki AND m.role_id = s.slot_role_id
), chosen AS (
    SELECT s.* FROM in_slots AS s
    SEMI JOIN others AS o ON o.wiki = s.wiki AND o.slot_revision_id = s.slot_revision_id
)
SELECT s.wiki, s.slot_revision_id AS rev_id, r.role_name, c.content_sha1 AS sha1
FROM chosen AS s
LEFT JOIN in_slot_roles AS r ON r.wiki = s.wiki AND r.role_id = s.slot_role_id
LEFT JOIN in_content AS c ON c.wiki = s.wiki AND c.content_id = s.slot_content_id;
