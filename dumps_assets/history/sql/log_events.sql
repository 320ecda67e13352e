-- Turns log rows into user and page events, and finds the names and titles that need a walk.

CREATE TABLE user_events AS
WITH named AS (
    SELECT wiki, user_name, min(user_id) AS user_id FROM users GROUP BY wiki, user_name
)
SELECT
    l.wiki, l.log_id, l.ts, l.event_type,
    f.user_id, f.name, f.name_is_from_title, f.old_name, f.members, f.removed, f.expiries,
    coalesce(f.name_may_be_no_account AND by_name.user_id IS NULL, FALSE) AS is_ignored,
    coalesce(f.usable, FALSE) AS is_read,
    CASE WHEN l.event_type = 'hidden' THEN 'the action and its target are hidden' ELSE f.error END AS error,
    CASE WHEN f.user_id IS NULL THEN by_name.user_id ELSE by_id.user_id END AS account_id,
    name_node(coalesce(by_id.user_name, f.name)) AS node
FROM logs AS l
LEFT JOIN facts AS f ON f.wiki = l.wiki AND f.log_id = l.log_id
LEFT JOIN users AS by_id ON by_id.wiki = l.wiki AND by_id.user_id = f.user_id
LEFT JOIN named AS by_name ON by_name.wiki = l.wiki AND by_name.user_name = f.name
WHERE l.is_about_user;

CREATE VIEW usable_user_events AS
SELECT * FROM user_events WHERE is_read AND NOT is_ignored;

CREATE TABLE live_pages AS
WITH edited AS (
    SELECT wiki, page_id FROM page_first_edits UNION ALL SELECT wiki, page_id FROM unordered_revisions
)
SELECT
    p.wiki, p.page_id, p.page_namespace AS namespace, p.page_title AS title, p.page_is_redirect AS is_redirect,
    title_node(p.page_namespace, p.page_title) AS node
FROM in_page AS p
SEMI JOIN edited AS f ON f.wiki = p.wiki AND f.page_id = p.page_id;

CREATE TABLE buried_pages AS
SELECT a.wiki, a.page_id, a.namespace, a.title, a.possible_ts AS last_edit
FROM archived AS a
ANTI JOIN live_pages AS p ON p.wiki = a.wiki AND p.page_id = a.page_id
WHERE a.is_sound AND a.page_id IS NOT NULL AND a.title IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY a.wiki, a.page_id ORDER BY a.possible_ts DESC, a.stored_id DESC, a.rev_id) = 1;

CREATE TABLE page_events AS
SELECT
    l.wiki, l.log_id, l.ts, l.event_type,
    coalesce(earlier.page_key, l.page_id) AS page_id, l.log_namespace AS namespace, l.log_title AS title,
    f.target_namespace, f.target_title,
    CASE
        WHEN l.event_type = 'hidden' THEN 'the action and its target are hidden'
        WHEN l.log_namespace IS NULL OR coalesce(l.log_title, '') = '' THEN 'the row names no title'
        WHEN l.page_id IS NULL THEN f.error
    END AS error,
    title_node(l.log_namespace, l.log_title) AS node,
    CASE WHEN f.target_title IS NOT NULL THEN title_node(f.target_namespace, f.target_title) END AS target_node,
    p.node AS live_node,
    coalesce(l.event_type = 'create-page' AND p.namespace = l.log_namespace AND p.title = l.log_title, FALSE)
        AS is_plain
FROM logs AS l
LEFT JOIN facts AS f ON f.wiki = l.wiki AND f.log_id = l.log_id
LEFT JOIN earlier_pages AS earlier ON earlier.wiki = l.wiki AND earlier.page_id = l.page_id
    AND is_after(l.ts, l.log_id, earlier.after_ts, earlier.after_log_id)
    AND NOT is_after(l.ts, l.log_id, earlier.last_ts, earlier.last_log_id)
LEFT JOIN live_pages AS p ON p.wiki = l.wiki AND p.page_id = coalesce(earlier.page_key, l.page_id)
WHERE NOT l.is_about_user;

CREATE VIEW usable_page_events AS
SELECT * FROM page_events WHERE error IS NULL;

-- A name or title needs no walk when the log holds nothing about it but its owner's creation.
CREATE TABLE busy_nodes AS
WITH touches AS (
    SELECT wiki, node, event_type = 'create' AND account_id IS NOT NULL AS is_plain FROM usable_user_events
    UNION ALL
    SELECT wiki, name_node(old_name), FALSE FROM usable_user_events WHERE old_name IS NOT NULL
    UNION ALL
    SELECT wiki, node, TRUE FROM usable_page_events WHERE is_plain
    UNION ALL
    SELECT wiki, unnest([node, target_node, live_node]), FALSE FROM usable_page_events WHERE NOT is_plain
)
SELECT wiki, node FROM touches
WHERE node IS NOT NULL
GROUP BY wiki, node
HAVING count(*) > 1 OR NOT bool_and(is_plain);

-- A buried page that no delete names goes to the first id-less delete of its title after its last edit.
CREATE TABLE busy_page_events AS
WITH deletes AS (
    SELECT * FROM usable_page_events WHERE event_type = 'delete'
), offers AS (
    SELECT d.wiki, d.log_id, b.page_id, b.last_edit
    FROM buried_pages AS b
    ANTI JOIN deletes AS named ON named.wiki = b.wiki AND named.page_id = b.page_id
    JOIN deletes AS d
        ON d.wiki = b.wiki AND d.namespace = b.namespace AND d.title = b.title AND d.ts >= b.last_edit
    WHERE d.page_id IS NULL
    QUALIFY row_number() OVER (PARTITION BY b.wiki, b.page_id ORDER BY d.ts, d.log_id) = 1
), claims AS (
    SELECT wiki, log_id, page_id FROM offers
    QUALIFY row_number() OVER (PARTITION BY wiki, log_id ORDER BY last_edit DESC, page_id DESC) = 1
)
SELECT
    e.*,
    coalesce(b.page_id, c.page_id) AS buried_id,
    CASE WHEN e.event_type = 'restore' AND lag(e.event_type) OVER same_id = 'delete' THEN
        lag(e.log_id) OVER same_id
    END AS paired_delete
FROM usable_page_events AS e
SEMI JOIN busy_nodes AS n ON n.wiki = e.wiki AND n.node = e.node
LEFT JOIN buried_pages AS b ON b.wiki = e.wiki AND b.page_id = e.page_id
LEFT JOIN claims AS c ON c.wiki = e.wiki AND c.log_id = e.log_id
WINDOW same_id AS (PARTITION BY e.wiki, coalesce(e.page_id, -e.log_id) ORDER BY e.ts, e.log_id);

-- Renames and moves connect their two names. A page id connects every title that it is seen with.
CREATE VIEW links AS
WITH pairs AS (
    SELECT wiki, node, name_node(old_name) AS other FROM usable_user_events WHERE old_name IS NOT NULL
    UNION ALL
    SELECT wiki, node, unnest([target_node, live_node]) FROM busy_page_events
    UNION ALL
    SELECT wiki, node, min(node) OVER (PARTITION BY wiki, coalesce(page_id, buried_id, -log_id))
    FROM busy_page_events
)
SELECT * FROM pairs WHERE other <> node;
