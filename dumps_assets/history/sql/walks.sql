-- What the two walks read: today's owners of busy names and titles, and the events on them.

CREATE TABLE walked_nodes AS
SELECT n.wiki, n.node, coalesce(c.component, n.node) AS component
FROM busy_nodes AS n
LEFT JOIN components AS c ON c.wiki = n.wiki AND c.node = n.node;

CREATE VIEW users_to_walk AS
SELECT
    e.wiki, n.component, ts, log_id, event_type, user_id, name, name_is_from_title, old_name,
    members, removed, expiries
FROM usable_user_events AS e
JOIN walked_nodes AS n ON n.wiki = e.wiki AND n.node = e.node
UNION ALL
SELECT u.wiki, n.component, NULL, NULL, NULL, user_id, user_name, NULL, NULL, NULL, NULL, NULL
FROM users AS u
JOIN walked_nodes AS n ON n.wiki = u.wiki AND n.node = name_node(u.user_name);

CREATE VIEW pages_to_walk AS
SELECT
    e.wiki, n.component, ts, log_id, event_type, page_id, namespace, title, target_namespace, target_title,
    buried_id, paired_delete
FROM busy_page_events AS e
JOIN walked_nodes AS n ON n.wiki = e.wiki AND n.node = e.node
UNION ALL
SELECT p.wiki, n.component, NULL, NULL, NULL, page_id, namespace, title, NULL, NULL, NULL, NULL
FROM live_pages AS p
JOIN walked_nodes AS n ON n.wiki = p.wiki AND n.node = p.node;
