-- The tables of history_wiki.py, as views. It fills in each name that follows a dollar sign.

CREATE MACRO dice(i, salt, sides) AS CAST(hash(hash(i) // 3 + salt * 7919 + $seed) % sides AS BIGINT);
CREATE MACRO skewed(i, salt, top) AS CAST(floor(pow(dice(i, salt, 1000000) / 1e6, 3) * top) AS BIGINT);
CREATE MACRO stamp(rev) AS
    strftime(make_timestamp((1136073600 + CAST(rev AS BIGINT) * 654000000 // $revisions) * 1000000), '%Y%m%d%H%M%S');
CREATE MACRO title(i) AS 'Page_' || substr(md5(CAST(i AS VARCHAR)), 1, 4 + dice(i, 1, 14)) || '_' || i;
CREATE MACRO login(i) AS CASE WHEN i = 1 THEN 'TidyBot' ELSE 'User ' || substr(md5(CAST(i AS VARCHAR)), 1, 4) || i END;
CREATE MACRO php(text) AS 's:' || strlen(text) || ':"' || text || '";';
CREATE MACRO is_deleted(page) AS page > 1 AND page % 20 = 0;
CREATE MACRO is_moved(page) AS page % 20 = 3;
CREATE MACRO is_renamed(account) AS account % 100 = 7;

CREATE TABLE edits AS
WITH placed AS (
    SELECT i AS id, CASE
        WHEN i % 10 = 1 THEN i // 10 + 1
        WHEN i % 100 IN (2, 3) AND i % 200 < 100 OR $busy_sandbox AND i % 10 IN (2, 3) THEN 1
        ELSE 2 + skewed(i, 2, i // 10) END AS page
    FROM range(1, $revisions + 1) AS t(i)
)
SELECT
    id, page, coalesce(lag(id) OVER history, 0) AS parent,
    CASE WHEN page = 1 AND id % 2 = 1 THEN 1
        WHEN dice(id, 3, 100) < 6 THEN coalesce(lag(id, 2) OVER history, id) ELSE id END AS text,
    CASE WHEN dice(id, 4, 5) = 0 THEN 1
        WHEN dice(id, 5, 6) = 0 THEN $revisions // 50 + 1 + dice(id, 6, $revisions * 3 // 100)
        ELSE 1 + skewed(id, 7, id // 50) END AS actor,
    CASE WHEN dice(id, 8, 1000) = 0 THEN 1 + dice(id, 9, 15) ELSE 0 END AS bits,
    CASE WHEN dice(id, 10, 2) = 0 THEN 2 + skewed(id, 11, 2000) * 2 ELSE id END // 2 + 1 AS comment
FROM placed WINDOW history AS (PARTITION BY page ORDER BY id)
ORDER BY id;
CREATE VIEW shown AS SELECT *,
    CASE WHEN bits & 1 = 0 THEN 200 + dice(text, 12, 9000) END AS size,
    CASE WHEN bits & 4 = 0 THEN actor END AS author
FROM edits;
CREATE TABLE pages AS
SELECT page, min(id) AS born, max(id) AS last, [0, 0, 0, 1, 2, 4][1 + dice(page, 13, 6)] AS namespace
FROM edits GROUP BY page ORDER BY page;
CREATE VIEW accounts AS SELECT i AS id FROM range(1, $revisions // 50 + 1) AS t(i);

CREATE VIEW revision AS SELECT
    id AS rev_id, page AS rev_page, parent AS rev_parent_id, stamp(id) AS rev_timestamp, author AS rev_actor,
    CASE WHEN bits & 2 = 0 THEN comment END AS rev_comment_id, dice(id, 14, 4) = 0 AS rev_minor_edit,
    bits AS rev_deleted, size AS rev_len, NULL AS rev_sha1
FROM shown WHERE NOT is_deleted(page);
CREATE VIEW archive AS SELECT
    id AS ar_id, id AS ar_rev_id, page AS ar_page_id, parent AS ar_parent_id, namespace AS ar_namespace,
    CASE WHEN bits & 8 = 0 THEN title(page) END AS ar_title, stamp(id) AS ar_timestamp,
    coalesce(author, 0) AS ar_actor, FALSE AS ar_minor_edit, bits AS ar_deleted, size AS ar_len, NULL AS ar_sha1
FROM shown JOIN pages USING (page) WHERE is_deleted(page) ORDER BY id;
CREATE VIEW page AS SELECT
    page AS page_id, namespace AS page_namespace, title(page) AS page_title, page % 7 = 0 AS page_is_redirect,
    last AS page_latest, stamp(last) AS page_touched
FROM pages WHERE NOT is_deleted(page);
CREATE VIEW "user" AS
SELECT id AS user_id, login(id) AS user_name, stamp((id - 1) * 50) AS user_registration, FALSE AS user_is_temp
FROM accounts;
CREATE VIEW user_groups AS SELECT id AS ug_user, 'bot' AS ug_group, NULL AS ug_expiry FROM accounts WHERE id % 200 = 1;
CREATE VIEW actor AS SELECT
    i AS actor_id, CASE WHEN i <= $revisions // 50 THEN i END AS actor_user,
    CASE WHEN i <= $revisions // 50 THEN login(i) ELSE concat_ws('.', 10, i >> 16, i >> 8 & 255, i & 255) END AS actor_name
FROM range(1, $revisions // 20 + 2) AS t(i);
CREATE VIEW comment AS SELECT
    i AS comment_id, '/* ' || title(dice(i, 15, 50000)) || ' */ ' || repeat('copy edit ', dice(i, 16, 5)) || i AS comment_text
FROM range(1, $revisions // 2 + 4000) AS t(i);
CREATE VIEW slots AS
SELECT id AS slot_revision_id, 1 AS slot_role_id, CASE WHEN bits & 1 = 0 THEN id END AS slot_content_id FROM edits
UNION ALL SELECT id, 2, id FROM edits WHERE page % 200 = 9 AND bits & 1 = 0;
CREATE VIEW slot_roles AS FROM (VALUES (1, 'main'), (2, 'mediainfo')) AS t(role_id, role_name);
CREATE VIEW content AS
SELECT id AS content_id, substr(md5(CAST(text AS VARCHAR)), 2) AS content_sha1, 1 AS content_model
FROM edits WHERE bits & 1 = 0;
CREATE VIEW content_models AS SELECT 1 AS model_id, 'wikitext' AS model_name;
CREATE VIEW change_tag AS
SELECT id AS ct_rev_id, 1 + dice(id, 17, 10) AS ct_tag_id FROM edits WHERE dice(id, 18, 5) = 0
UNION ALL SELECT id, 11 + dice(id, 19, 10) FROM edits WHERE dice(id, 18, 20) = 0;
CREATE VIEW change_tag_def AS SELECT i AS ctd_id, 'tag-' || i AS ctd_name FROM range(1, 21) AS t(i);
CREATE VIEW logging AS
WITH entries(log_type, log_action, rev, log_namespace, log_title, log_page, log_params) AS (
    SELECT 'create', 'create', born, namespace, title(page) || CASE WHEN is_moved(page) THEN '_draft' ELSE '' END,
        page, 'a:1:{s:17:"associated_rev_id";i:' || born || ';}' FROM pages
    UNION ALL SELECT 'move', 'move', (born + last) // 2 + 1, namespace, title(page) || '_draft', page,
        'a:2:{s:9:"4::target";' || php(['', 'Talk:', 'User:', '', 'Project:'][namespace + 1] || title(page))
        || 's:10:"5::noredir";s:1:"1";}' FROM pages WHERE is_moved(page)
    UNION ALL SELECT 'delete', 'delete', last + 1, namespace, title(page), page, 'a:0:{}'
        FROM pages WHERE is_deleted(page)
    UNION ALL SELECT 'delete', ['delete', 'restore'][step], last + step, namespace, title(page), page, 'a:0:{}'
        FROM pages, range(1, 3) AS t(step) WHERE page % 200 = 5
    UNION ALL SELECT 'patrol', 'patrol', born, namespace, title(page), page, 'a:0:{}' FROM pages WHERE page % 6 = 0
    UNION ALL SELECT 'newusers', 'create', (id - 1) * 50, 2, replace(login(id), ' ', '_'), 0,
        'a:1:{s:9:"4::userid";i:' || id || ';}' FROM accounts
    UNION ALL SELECT 'renameuser', 'renameuser', (id * 50 + $revisions) // 2, 2, 'Old_' || id, 0,
        'a:2:{s:10:"4::olduser";' || php('Old ' || id) || 's:10:"5::newuser";' || php(login(id)) || '}'
        FROM accounts WHERE is_renamed(id)
    UNION ALL SELECT 'rights', 'rights', id * 50, 2, replace(login(id), ' ', '_'), 0,
        'a:2:{s:12:"4::oldgroups";a:0:{}s:12:"5::newgroups";a:1:{i:0;s:3:"bot";}}' FROM accounts WHERE id % 200 = 1
    UNION ALL SELECT 'block', 'block', id * 50, 2, replace(login(id), ' ', '_'), 0,
        'a:2:{s:11:"5::duration";s:6:"1 week";s:8:"6::flags";s:8:"nocreate";}' FROM accounts WHERE id % 20 = 2
    $more_log_rows
)
SELECT row_number() OVER (ORDER BY rev, log_type, log_action, log_title) AS log_id, *, stamp(rev) AS log_timestamp,
    1 + skewed(rev, 7, rev // 50) AS log_actor, rev // 2 + 1 AS log_comment_id, 0 AS log_deleted
FROM entries ORDER BY log_id;
CREATE VIEW namespace_mapping AS SELECT
    namespace, name AS namespace_canonical_name, name AS namespace_localized_name,
    CAST([] AS VARCHAR[]) AS namespace_aliases, CAST(namespace = 0 AS INTEGER) AS namespace_is_content,
    'UTC' AS wiki_timezone
FROM (VALUES (0, ''), (1, 'Talk'), (2, 'User'), (4, 'Project')) AS t(namespace, name);
