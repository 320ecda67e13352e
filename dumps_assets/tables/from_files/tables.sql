-- MediaWiki's tables, as views of the records of XML files. Text is in the form that the database has.
-- XML has no ids for actors, comments and content, so they are invented, far above any real id. Each follows
-- from its own row alone, so it is the same in every part and month. All stay below 2^53, and exact as floats.

CREATE MACRO invented() AS CAST(1 AS BIGINT) << 41;
CREATE MACRO content_of(revision, role) AS invented() + revision * 256 + role;

CREATE MACRO actor_of(account, name) AS CASE
    WHEN account > 0 THEN invented() + account
    WHEN name = '' THEN NULL
    -- An IPv4 address has an id of its own, which leaves far fewer names that could share a hash.
    WHEN regexp_full_match(name, '((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\.){3}(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)')
        THEN 2 * invented() + list_reduce(CAST(string_split(name, '.') AS BIGINT[]), lambda sum, part: sum * 256 + part)
    ELSE 4 * invented() + CAST(md5_number_lower(name) % (4092 * CAST(invented() AS UBIGINT)) AS BIGINT)
END;

CREATE MACRO bits_of(text, comment, account) AS
    CAST(text AS INTEGER) + 2 * CAST(comment AS INTEGER) + 4 * CAST(account AS INTEGER);

CREATE MACRO prefix_of(title) AS CASE WHEN contains(title, ':') THEN lower(split_part(title, ':', 1)) END;
CREATE MACRO key_of(title, has_prefix) AS
    replace(CASE WHEN has_prefix THEN substr(title, strpos(title, ':') + 1) ELSE title END, ' ', '_');

CREATE VIEW all_slots AS
SELECT id, 1 AS role_id, origin, model, bytes, coalesce(text_sha1, sha1) AS sha1, address FROM xml_revisions
UNION ALL
SELECT id, role_id, origin, model, bytes, text_sha1, address FROM xml_slots JOIN slot_roles ON role_name = role;

CREATE VIEW sized_revisions AS
SELECT r.*, r.bytes + coalesce(s.bytes, 0) AS length
FROM xml_revisions AS r
LEFT JOIN (SELECT id, CAST(sum(bytes) AS BIGINT) AS bytes FROM xml_slots GROUP BY id) AS s USING (id);

CREATE VIEW revision AS
SELECT
    id AS rev_id, page AS rev_page, timestamp AS rev_timestamp, minor AS rev_minor_edit,
    bits_of(text_hidden, comment_hidden, user_hidden) AS rev_deleted,
    length AS rev_len, coalesce(parent, 0) AS rev_parent_id, sha1 AS rev_sha1,
    actor_of(user_id, user_name) AS rev_actor, invented() + 2 * id AS rev_comment_id
FROM sized_revisions;

CREATE VIEW slots AS
SELECT id AS slot_revision_id, role_id AS slot_role_id, content_of(id, role_id) AS slot_content_id, origin AS slot_origin
FROM all_slots;

CREATE VIEW content AS
SELECT
    content_of(id, role_id) AS content_id, bytes AS content_size, sha1 AS content_sha1,
    model_id AS content_model, address AS content_address
FROM all_slots
JOIN content_models ON model_name = coalesce(model, 'wikitext');

CREATE VIEW logging AS
SELECT
    id AS log_id, type AS log_type, action AS log_action, timestamp AS log_timestamp,
    coalesce(p.namespace, 0) AS log_namespace, key_of(coalesce(title, ''), p.namespace IS NOT NULL) AS log_title,
    coalesce(params, '') AS log_params, bits_of(text_hidden, comment_hidden, user_hidden) AS log_deleted,
    actor_of(user_id, user_name) AS log_actor, invented() + 2 * id + 1 AS log_comment_id
FROM xml_log_items
LEFT JOIN prefixes AS p ON p.prefix = prefix_of(title);

CREATE VIEW comment AS
SELECT invented() + 2 * id AS comment_id, comment AS comment_text FROM xml_revisions
UNION ALL
SELECT invented() + 2 * id + 1, comment FROM xml_log_items;

CREATE VIEW contributors AS
SELECT CASE WHEN user_id > 0 THEN user_id END AS user_id, user_name, max(id) AS last_id, is_logged
FROM (
    SELECT id, user_id, user_name, FALSE AS is_logged FROM xml_revisions WHERE NOT user_hidden
    UNION ALL
    SELECT id, user_id, user_name, TRUE FROM xml_log_items WHERE NOT user_hidden
)
WHERE user_id > 0 OR user_name <> ''
GROUP BY ALL;

-- An account that was renamed while the files were written has two names in them.
CREATE VIEW named_contributors AS
SELECT user_id, arg_max(user_name, (is_logged, last_id)) AS user_name
FROM contributors
GROUP BY user_id, CASE WHEN user_id IS NULL THEN contributors.user_name END;

CREATE VIEW new_accounts AS
SELECT
    log_id, log_timestamp, replace(log_title, '_', ' ') AS user_name,
    TRY_CAST(regexp_extract(log_params, '(?:^|userid";(?:i:|s:\d+:"))(\d{1,12})(?:$|[";])', 1) AS BIGINT) AS user_id
FROM logging WHERE log_type = 'newusers' AND log_namespace = 2 AND log_deleted = 0;

-- An account that never acted is known from the log of its creation, under the name that it had then.
CREATE VIEW silent_accounts AS
WITH RECURSIVE renames AS MATERIALIZED (
    SELECT
        log_id, replace(log_title, '_', ' ') AS old_name,
        CASE WHEN starts_with(log_params, 'a:') THEN regexp_extract(log_params, 'newuser";s:\d+:"(.*?)";', 1)
        ELSE replace(split_part(log_params, chr(10), 1), '_', ' ') END AS new_name
    FROM logging WHERE log_type = 'renameuser' AND log_deleted & 1 = 0
), names AS (
    SELECT user_id, user_name, log_id FROM new_accounts ANTI JOIN contributors USING (user_id) WHERE user_id > 0
    UNION ALL
    SELECT n.user_id, arg_min(r.new_name, r.log_id), min(r.log_id)
    FROM names AS n
    JOIN renames AS r ON r.old_name = n.user_name AND r.log_id > n.log_id AND r.new_name <> ''
    GROUP BY n.user_id
)
SELECT user_id, arg_max(user_name, log_id) AS user_name FROM names GROUP BY user_id;

CREATE VIEW everyone AS
SELECT * FROM named_contributors UNION ALL SELECT * FROM silent_accounts;

CREATE VIEW actor AS
SELECT
    actor_of(user_id, user_name) AS actor_id, user_id AS actor_user, user_name AS actor_name,
    user_id IS NOT NULL AS _has_account
FROM everyone;

CREATE VIEW "user" AS
SELECT user_id, user_name, user_registration, regexp_matches(user_name, '^~\d{4}-[\d-]+$') AS user_is_temp
FROM everyone
LEFT JOIN (SELECT user_id, min(log_timestamp) AS user_registration FROM new_accounts GROUP BY user_id) USING (user_id)
WHERE user_id > 0;

-- Only a file of current revisions says which one is current. Without one it is the newest.
CREATE VIEW latest_revisions AS
SELECT
    page, count(*) = 1 AND max(coalesce(parent, 0)) = 0 AS is_new,
    unnest(arg_max({id: id, length: length, model: model, text_redirect: text_redirect}, (c.id IS NOT NULL, timestamp, id)))
FROM sized_revisions
LEFT JOIN (SELECT DISTINCT id FROM xml_current) AS c USING (id)
GROUP BY page;

-- A file may repeat a page. Where <redirect> has no title, or the file has none at all, the text tells.
CREATE VIEW whole_pages AS
SELECT
    p.id, r.id AS latest, r.is_new, r.length, r.model,
    coalesce(p.namespace, named.namespace, 0) AS namespace,
    key_of(
        p.title,
        CASE WHEN p.namespace IS NULL THEN named.namespace IS NOT NULL
        ELSE p.namespace IN (SELECT namespace FROM prefixes) OR starts_with(p.title, ':') END
    ) AS title,
    CASE
        WHEN p.redirect <> '' THEN p.redirect
        WHEN p.redirect = '' OR (SELECT count(redirect) FROM xml_pages) = 0
            THEN coalesce(ltrim(trim(replace(r.text_redirect, '_', ' ')), ':'), p.redirect)
    END AS target
FROM (SELECT DISTINCT ON (id) * FROM xml_pages ORDER BY id, title, redirect) AS p
JOIN latest_revisions AS r ON r.page = p.id
LEFT JOIN prefixes AS named ON named.prefix = prefix_of(p.title);

CREATE VIEW page AS
SELECT
    id AS page_id, namespace AS page_namespace, title AS page_title, target IS NOT NULL AS page_is_redirect,
    is_new AS page_is_new, latest AS page_latest, length AS page_len, model AS page_content_model
FROM whole_pages;

-- Where titles start with a capital, a prefix in lower case is that of another wiki.
CREATE VIEW redirect AS
WITH targets AS (
    SELECT
        id, target, p.namespace,
        p.namespace IS NULL AND getvariable('capitalizes') AND regexp_matches(target, '^[a-z][a-z0-9_-]*:') AS is_foreign
    FROM whole_pages
    LEFT JOIN prefixes AS p ON p.prefix = prefix_of(target)
    WHERE target <> ''
)
SELECT
    id AS rd_from, coalesce(namespace, 0) AS rd_namespace,
    key_of(target, namespace IS NOT NULL OR is_foreign) AS rd_title,
    CASE WHEN is_foreign THEN split_part(target, ':', 1) ELSE '' END AS rd_interwiki
FROM targets;
