-- Completes the walks' rows, and adds those of the accounts and pages that needed no walk.

CREATE TABLE log_sources AS
SELECT
    l.wiki, l.log_id, l.log_action, l.actor_id, l.log_comment, f.block_expiration,
    CASE
        WHEN NOT l.is_plain THEN f.params
        WHEN l.log_params LIKE 'a:1:%' THEN map(['associated_rev_id'], [regexp_extract(l.log_params, ';i:([0-9]+)', 1)])
        ELSE no_params()
    END AS params
FROM logs AS l
LEFT JOIN facts AS f ON f.wiki = l.wiki AND f.log_id = l.log_id;

CREATE TABLE user_states AS
WITH quiet_creations AS (
    SELECT e.* FROM usable_user_events AS e
    ANTI JOIN busy_nodes AS n ON n.wiki = e.wiki AND n.node = e.node
), all_rows AS (
    SELECT wiki, user_id, log_id, event_type, inferred_from, starts, ends, name, user_groups, blocks, last_blocks
    FROM user_rows
    WHERE user_id IS NOT NULL
    UNION ALL
    SELECT
        u.wiki, u.user_id, e.log_id, 'create', CASE WHEN e.log_id IS NULL THEN 'unclosed' END, e.ts, NULL,
        u.user_name, empty_list(), empty_list(), empty_list()
    FROM users AS u
    ANTI JOIN busy_nodes AS n ON n.wiki = u.wiki AND n.node = name_node(u.user_name)
    LEFT JOIN quiet_creations AS e ON e.wiki = u.wiki AND e.account_id = u.user_id
), creations AS (
    SELECT r.wiki, r.user_id, l.ts, l.log_action
    FROM all_rows AS r
    JOIN logs AS l ON l.wiki = r.wiki AND l.log_id = r.log_id
    WHERE r.event_type = 'create' AND r.inferred_from IS NULL
), groups_today AS (
    SELECT g.wiki, g.ug_user AS user_id, list_sort(array_agg(DISTINCT g.ug_group)) AS user_groups
    FROM in_user_groups AS g
    JOIN wikis AS w ON w.wiki = g.wiki
    WHERE g.ug_group IS NOT NULL AND coalesce(to_seconds_or_null(g.ug_expiry) > w.as_of, TRUE)
    GROUP BY g.wiki, g.ug_user
), dated AS (
    SELECT
        r.wiki, r.user_id, r.log_id, r.event_type, r.inferred_from, r.ends, r.name, r.user_groups, r.blocks,
        r.last_blocks, u.user_name, u.registered, u.is_temporary, c.ts AS created, f.ts AS first_edit,
        coalesce(c.log_action, '') AS created_how,
        coalesce(g.user_groups, empty_list()) AS groups_today,
        CASE
            WHEN r.event_type <> 'create' THEN r.starts
            WHEN r.inferred_from = 'conflict' THEN greatest(least(u.registered, f.ts), r.starts)
            ELSE least(u.registered, f.ts, r.starts)
        END AS unbounded_start
    FROM all_rows AS r
    JOIN users AS u ON u.wiki = r.wiki AND u.user_id = r.user_id
    LEFT JOIN creations AS c ON c.wiki = r.wiki AND c.user_id = r.user_id
    LEFT JOIN user_first_edits AS f ON f.wiki = r.wiki AND f.user_id = r.user_id
    LEFT JOIN groups_today AS g ON g.wiki = r.wiki AND g.user_id = r.user_id
)
SELECT
    r.wiki,
    no_later_than(r.unbounded_start, r.ends) AS starts,
    r.ends,
    a.actor_id,
    r.user_id,
    r.name AS user_text_historical,
    r.user_name AS user_text,
    r.user_groups AS user_groups_historical,
    r.groups_today AS user_groups,
    r.blocks AS user_blocks_historical,
    r.last_blocks AS user_blocks,
    bot_signs(r.name, r.user_groups) AS is_bot_by_historical,
    bot_signs(r.user_name, r.groups_today) AS is_bot_by,
    time_text(r.registered) AS user_registration_timestamp,
    time_text(r.created) AS user_creation_timestamp,
    time_text(r.first_edit) AS user_first_edit_timestamp,
    r.created_how IN ('create', 'newusers') AS created_by_self,
    r.created_how = 'autocreate' AS created_by_system,
    r.created_how IN ('create2', 'byemail') AS created_by_peer,
    FALSE AS is_anonymous,
    r.is_temporary,
    NOT r.is_temporary AS is_permanent,
    time_text(no_later_than(r.unbounded_start, r.ends)) AS start_timestamp,
    time_text(r.ends) AS end_timestamp,
    r.event_type AS caused_by_event_type,
    a.user_id AS caused_by_user_id,
    a.actor_name AS caused_by_user_text,
    a.is_anonymous AS caused_by_anonymous_user,
    a.is_temporary AS caused_by_temporary_user,
    a.is_permanent AS caused_by_permanent_user,
    CASE WHEN r.inferred_from IS NULL THEN s.block_expiration END AS caused_by_block_expiration,
    r.inferred_from,
    r.log_id AS source_log_id,
    s.log_comment AS source_log_comment,
    s.params AS source_log_params
FROM dated AS r
LEFT JOIN log_sources AS s ON s.wiki = r.wiki AND s.log_id = r.log_id
LEFT JOIN actors AS a ON a.wiki = r.wiki AND a.actor_id = CASE WHEN r.inferred_from IS NULL THEN s.actor_id END;

CREATE TABLE page_spans AS
WITH quiet_creations AS (
    SELECT e.* FROM usable_page_events AS e
    ANTI JOIN busy_nodes AS n ON n.wiki = e.wiki AND n.node = e.node
), all_rows AS (
    SELECT
        wiki, page_key, log_id, event_type, inferred_from, starts, ends, conflict_at,
        namespace, title, last_namespace, last_title
    FROM page_rows
    WHERE page_key IS NOT NULL
    UNION ALL
    SELECT wiki, page_id, log_id, event_type, NULL, ts, NULL, NULL, namespace, title, namespace, title
    FROM quiet_creations
    UNION ALL
    SELECT
        p.wiki, p.page_id, NULL, 'create', CASE WHEN e.ts IS NULL THEN 'unclosed' ELSE 'original-live-state' END,
        e.ts, e.ts, NULL, p.namespace, p.title, p.namespace, p.title
    FROM live_pages AS p
    ANTI JOIN busy_nodes AS n ON n.wiki = p.wiki AND n.node = p.node
    LEFT JOIN quiet_creations AS e ON e.wiki = p.wiki AND e.page_id = p.page_id
    UNION ALL
    SELECT b.wiki, b.page_id, NULL, 'create', 'unclosed', NULL, NULL, NULL, b.namespace, b.title, b.namespace, b.title
    FROM buried_pages AS b
    ANTI JOIN page_rows AS r ON r.wiki = b.wiki AND r.page_key = b.page_id
)
SELECT
    r.wiki, r.page_key, r.log_id, r.event_type, r.inferred_from, r.ends,
    r.namespace, r.title, r.last_namespace, r.last_title,
    no_later_than(CASE WHEN f.ts >= r.conflict_at THEN f.ts ELSE coalesce(r.starts, f.ts) END, r.ends) AS starts,
    r.event_type = 'create' AND r.starts IS NOT NULL AND r.conflict_at IS NULL AS is_before_logged_creation,
    f.ts AS first_edit,
    f.actor_id AS first_actor_id
FROM all_rows AS r
LEFT JOIN page_first_edits AS f ON f.wiki = r.wiki AND f.page_id = r.page_key;

CREATE TABLE page_timeline AS
SELECT
    r.*,
    c.starts AS created,
    coalesce(past.is_content, FALSE) AS is_content,
    coalesce(today.is_content, FALSE) AS last_is_content,
    p.is_redirect,
    p.page_id IS NULL AS is_deleted,
    CASE WHEN r.event_type = 'create' THEN r.first_actor_id ELSE l.actor_id END AS actor_id
FROM page_spans AS r
JOIN page_spans AS c ON c.wiki = r.wiki AND c.page_key = r.page_key AND c.event_type = 'create'
LEFT JOIN live_pages AS p ON p.wiki = r.wiki AND p.page_id = r.page_key
LEFT JOIN logs AS l ON l.wiki = r.wiki AND l.log_id = r.log_id
LEFT JOIN namespaces AS past ON past.wiki = r.wiki AND past.namespace = r.namespace
LEFT JOIN namespaces AS today ON today.wiki = r.wiki AND today.namespace = r.last_namespace;

DROP TABLE page_spans;

CREATE VIEW sliced_pages AS
SELECT * FROM page_timeline WHERE in_slice(page_key);

CREATE VIEW page_columns AS
SELECT
    r.wiki, r.log_id, r.event_type, r.inferred_from, r.starts, r.ends, r.created, r.actor_id,
    page_id_of(r.page_key) AS page_id,
    artificial_id_of(w.wiki_db, r.page_key) AS page_artificial_id,
    time_text(r.created) AS page_creation_timestamp,
    time_text(r.first_edit) AS page_first_edit_timestamp,
    r.title AS page_title_historical,
    r.last_title AS page_title,
    r.namespace AS page_namespace_historical,
    r.is_content AS page_namespace_is_content_historical,
    r.last_namespace AS page_namespace,
    r.last_is_content AS page_namespace_is_content,
    r.is_redirect AS page_is_redirect,
    r.is_deleted AS page_is_deleted
FROM sliced_pages AS r
JOIN wikis AS w ON w.wiki = r.wiki;

CREATE VIEW page_states AS
WITH sources AS (
    SELECT s.* FROM log_sources AS s
    SEMI JOIN sliced_pages AS p ON p.wiki = s.wiki AND p.log_id = s.log_id
), performers AS (
    SELECT a.* FROM actors AS a
    SEMI JOIN sliced_pages AS p ON p.wiki = a.wiki AND p.actor_id = a.actor_id
)
SELECT
    r.*,
    time_text(r.starts) AS start_timestamp,
    time_text(r.ends) AS end_timestamp,
    r.event_type AS caused_by_event_type,
    a.user_id AS caused_by_user_id,
    a.actor_name AS caused_by_user_text,
    a.is_anonymous AS caused_by_anonymous_user,
    a.is_temporary AS caused_by_temporary_user,
    a.is_permanent AS caused_by_permanent_user,
    r.log_id AS source_log_id,
    s.log_comment AS source_log_comment,
    s.params AS source_log_params
FROM page_columns AS r
LEFT JOIN sources AS s ON s.wiki = r.wiki AND s.log_id = r.log_id
LEFT JOIN performers AS a ON a.wiki = r.wiki AND a.actor_id = r.actor_id;
