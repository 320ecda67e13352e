-- All that a dump needs but the text, in the dump's order. `weight` is about what a row adds to it, in bytes.

CREATE MACRO full_title(prefix, title) AS replace(concat(nullif(prefix, '') || ':', title), '_', ' ');

CREATE VIEW targets AS
SELECT rd_from AS page_id,
    full_title(rd_interwiki, full_title(namespace_localized_name, rd_title)) AS target
FROM (FROM redirect UNION ALL BY NAME FROM parsed_redirects)
LEFT JOIN namespace_mapping ON namespace = rd_namespace
WHERE rd_title <> '' AND NOT (
    rd_namespace = -1 AND coalesce(rd_interwiki, '') = '' AND lower(split_part(rd_title, '/', 1))
        IN ('userlogout', 'logout', 'filepath', 'mypage', 'mytalk', 'redirect', 'mylog')
);

CREATE VIEW slot_texts AS
SELECT revision_slots.*, pack, pack_row, bytes, cause, coalesce(nullif(content_sha1, ''), sha1, '') AS sha1
FROM revision_slots LEFT JOIN texts USING (content_id, content_sha1);

CREATE MACRO slot_listing(with_history, with_text) AS TABLE
WITH combined AS (
    SELECT rev_id, revision_hash(list(sha1 ORDER BY role_name)) AS combined_sha1
    FROM slot_texts SEMI JOIN (
        SELECT slot_revision_id AS rev_id FROM slots JOIN slot_roles ON role_id = slot_role_id
        WHERE role_name <> 'main'
    ) AS several USING (rev_id)
    WHERE coalesce(rev_sha1, '') = ''
    GROUP BY rev_id
)
SELECT page_id AS id, rev_id, nullif(role_name, 'main') AS role, is_current, is_article, page_namespace,
    full_title(namespace_localized_name, page_title) AS title,
    CASE WHEN page_is_redirect THEN target END AS target,
    rev_parent_id, rev_timestamp, rev_deleted, rev_minor_edit, actor_user, actor_name, comment_text,
    CASE WHEN rev_deleted & 1 = 0 THEN coalesce(nullif(rev_sha1, ''), combined_sha1, sha1) END AS rev_sha1,
    slot_origin, coalesce(model_name, page_content_model, 'wikitext') AS model,
    coalesce(format, format_of(model)) AS format,
    coalesce(content_size, 0) AS content_size, sha1, content_address, pack, pack_row,
    -- MediaWiki reads text that is marked as lost as empty.
    CASE WHEN starts_with(content_address, 'bad:') THEN 0 ELSE bytes END AS bytes,
    CASE WHEN rev_deleted & 1 = 0 AND content_id IS NULL THEN 'missing content row' ELSE cause END AS cause,
    600 + coalesce(strlen(comment_text), 0) + CASE WHEN with_text THEN coalesce(bytes, 0) ELSE 0 END AS weight
FROM slot_texts
LEFT JOIN combined USING (rev_id)
LEFT JOIN targets USING (page_id)
LEFT JOIN namespace_mapping ON namespace = page_namespace
LEFT JOIN actor ON actor_id = rev_actor
LEFT JOIN comment ON comment_id = rev_comment_id
LEFT JOIN (SELECT *, format_of(model_name) AS format FROM content_models) ON model_id = content_model
WHERE with_history OR is_current
ORDER BY id, rev_id, role NULLS FIRST;

CREATE MACRO log_listing() AS TABLE
SELECT log_id AS id, CAST(NULL AS VARCHAR) AS role, log_timestamp, log_deleted, actor_user, actor_name,
    comment_text, log_type, log_action, full_title(namespace_localized_name, log_title) AS title, log_params,
    400 + coalesce(strlen(comment_text), 0) + coalesce(strlen(log_params), 0) AS weight
FROM log_items
LEFT JOIN namespace_mapping ON namespace = log_namespace
LEFT JOIN comment ON comment_id = log_comment_id
ORDER BY id;
