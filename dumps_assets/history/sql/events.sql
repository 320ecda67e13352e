-- The three parts of mediawiki_history: each event joined to its actor and its page at that time.

CREATE VIEW actor_spans AS
SELECT
    a.wiki AS actor_wiki,
    a.actor_id AS actor_key,
    coalesce(valid_from(u.caused_by_event_type = 'create', u.starts), 0) AS actor_from,
    valid_to(u.ends) AS actor_to,
    a.user_id AS event_user_id,
    coalesce(u.user_text_historical, a.actor_name) AS event_user_text_historical,
    CASE WHEN a.is_anonymous THEN a.actor_name ELSE u.user_text END AS event_user_text,
    u.user_blocks_historical AS event_user_blocks_historical,
    u.user_blocks AS event_user_blocks,
    u.user_groups_historical AS event_user_groups_historical,
    u.user_groups AS event_user_groups,
    coalesce(u.is_bot_by_historical, bot_signs(a.actor_name, empty_list())) AS event_user_is_bot_by_historical,
    u.is_bot_by AS event_user_is_bot_by,
    u.created_by_self AS event_user_is_created_by_self,
    u.created_by_system AS event_user_is_created_by_system,
    u.created_by_peer AS event_user_is_created_by_peer,
    a.is_anonymous AS event_user_is_anonymous,
    a.is_temporary AS event_user_is_temporary,
    a.is_permanent AS event_user_is_permanent,
    a.is_anonymous AND a.actor_name LIKE '%>%' AS is_cross_wiki,
    u.user_registration_timestamp AS event_user_registration_timestamp,
    u.user_creation_timestamp AS event_user_creation_timestamp,
    u.user_first_edit_timestamp AS event_user_first_edit_timestamp
FROM actors AS a
LEFT JOIN user_states AS u ON u.wiki = a.wiki AND u.user_id = a.user_id;

CREATE TABLE actor_states AS
SELECT s.*, lookup_key(coalesce(c.states, 1), s.actor_from) AS actor_lookup
FROM actor_spans AS s
LEFT JOIN (SELECT wiki, user_id, count(*) AS states FROM user_states GROUP BY wiki, user_id HAVING count(*) > 1) AS c
    ON c.wiki = s.actor_wiki AND c.user_id = s.event_user_id
WHERE s.actor_from < s.actor_to;

-- A logged creation repeats its `create` row, which has no length, so it can stand in for that row.
CREATE TABLE page_ranges AS
WITH counted AS (
    SELECT wiki, page_key, count(*) AS states FROM page_rows WHERE page_key IS NOT NULL GROUP BY wiki, page_key
), spans AS (
    SELECT
        wiki, page_key, namespace, title, is_content, last_namespace, last_title, last_is_content,
        is_redirect, is_deleted, created, first_edit,
        valid_from(event_type IN ('create', 'create-page'), starts) AS page_from,
        valid_to(ends) AS page_to
    FROM page_timeline
    WHERE NOT is_before_logged_creation
)
SELECT s.*, lookup_key(coalesce(c.states, 1), s.page_from) AS page_lookup
FROM spans AS s
LEFT JOIN counted AS c ON c.wiki = s.wiki AND c.page_key = s.page_key
WHERE s.page_from < s.page_to;

-- A join on a range of time tries each of an owner's states for each of its events. So the events of an actor or
-- page with many states are sorted among those states, and each takes the key of the last one to begin.
-- A revision is found by its `rev_id`, and any other event by its actor and time.
CREATE TABLE busy_moments AS
WITH states AS (
    SELECT actor_wiki AS wiki, FALSE AS is_page, actor_key AS owner_id, actor_lookup AS lookup
    FROM actor_states
    WHERE actor_lookup >= 0
    UNION ALL
    SELECT wiki, TRUE, page_key, page_lookup FROM page_ranges WHERE page_lookup >= 0
), events AS (
    SELECT r.wiki, FALSE AS is_page, r.actor_id AS owner_id, r.ts, r.rev_id FROM revisions AS r
    SEMI JOIN states AS s ON s.wiki = r.wiki AND s.owner_id = r.actor_id AND NOT s.is_page AND s.lookup = 0
    UNION ALL
    SELECT r.wiki, TRUE, r.page_id, r.ts, r.rev_id FROM revisions AS r
    SEMI JOIN states AS s ON s.wiki = r.wiki AND s.owner_id = r.page_id AND s.is_page AND s.lookup = 0
    UNION ALL
    SELECT DISTINCT e.wiki, FALSE, e.actor_id, e.starts, CAST(NULL AS BIGINT)
    FROM (SELECT wiki, actor_id, starts FROM user_states UNION ALL SELECT wiki, actor_id, starts FROM page_timeline) AS e
    SEMI JOIN states AS s ON s.wiki = e.wiki AND s.owner_id = e.actor_id AND NOT s.is_page AND s.lookup = 0
    WHERE e.starts IS NOT NULL
), merged AS (
    SELECT *, CAST(NULL AS BIGINT) AS lookup FROM events
    UNION ALL
    SELECT wiki, is_page, owner_id, lookup, NULL, lookup FROM states
)
SELECT wiki, is_page, owner_id, ts, rev_id, state_lookup
FROM (
    SELECT *, max(lookup) OVER (PARTITION BY wiki, is_page, owner_id ORDER BY ts) AS state_lookup FROM merged
) AS keyed
WHERE lookup IS NULL
ORDER BY rev_id;

CREATE TABLE archived_details AS
WITH moments AS (
    SELECT wiki, rev_id, page_id, ts, possible_ts, namespace, title, CAST(NULL AS BIGINT) AS deletion
    FROM archived
    WHERE is_sound
    UNION ALL
    SELECT wiki, NULL, page_key, starts, NULL, NULL, NULL, starts
    FROM page_timeline
    WHERE event_type = 'delete' AND page_key > 0
), dated AS (
    SELECT
        *,
        max(possible_ts) OVER (PARTITION BY wiki, coalesce(page_id, -abs(rev_id))) AS last_archived,
        min(deletion) OVER (PARTITION BY wiki, coalesce(page_id, -abs(rev_id)) ORDER BY ts DESC) AS next_deletion
    FROM moments
)
SELECT
    a.wiki, a.rev_id, a.namespace, a.title,
    CASE WHEN a.namespace IS NOT NULL THEN coalesce(n.is_content, FALSE) END AS is_content,
    CASE WHEN a.page_id IS NULL THEN a.ts ELSE coalesce(a.next_deletion, a.last_archived) END AS deleted_at,
    CASE
        WHEN a.next_deletion IS NOT NULL THEN 'pageDeleteTs' WHEN a.page_id IS NULL THEN 'eventTs' ELSE 'maxArchiveTs'
    END AS dated_by
FROM dated AS a
LEFT JOIN namespaces AS n ON n.wiki = a.wiki AND n.namespace = a.namespace
WHERE a.rev_id IS NOT NULL
ORDER BY a.rev_id;

-- Each relation is first cut down to what the slice refers to, so that no wide row is ever spilled.
CREATE VIEW revision_events AS
WITH slice AS (
    SELECT * FROM revisions WHERE in_slice(rev_id)
), summaries AS (
    SELECT c.* FROM in_comment AS c
    SEMI JOIN slice AS r ON r.wiki = c.wiki AND r.comment_id = c.comment_id
), tags AS (
    SELECT t.wiki, t.ct_rev_id AS rev_id, list_sort(list_distinct(array_agg(d.ctd_name))) AS names
    FROM in_change_tag AS t
    JOIN in_change_tag_def AS d ON d.wiki = t.wiki AND d.ctd_id = t.ct_tag_id
    WHERE t.ct_rev_id > 0 AND in_slice(t.ct_rev_id) AND d.ctd_name IS NOT NULL
    GROUP BY t.wiki, t.ct_rev_id
), pages AS (
    SELECT p.* FROM page_ranges AS p
    SEMI JOIN slice AS r ON r.wiki = p.wiki AND r.page_id = p.page_key
), authors AS (
    SELECT a.* FROM actor_states AS a
    SEMI JOIN slice AS r ON r.wiki = a.actor_wiki AND r.actor_id = a.actor_key
)
SELECT
    r.wiki,
    'revision' AS event_entity,
    'create' AS event_type,
    time_text(r.ts) AS event_timestamp,
    c.comment_text AS event_comment,
    a.*,
    coalesce(a.is_cross_wiki, FALSE) AS event_user_is_cross_wiki,
    u.user_position AS event_user_revision_count,
    u.user_gap AS event_user_seconds_since_previous_revision,
    page_id_of(r.page_id) AS page_id,
    artificial_id_of(w.wiki_db, r.page_id) AS page_artificial_id,
    coalesce(p.title, d.title) AS page_title_historical,
    p.last_title AS page_title,
    coalesce(p.namespace, d.namespace) AS page_namespace_historical,
    coalesce(p.is_content, d.is_content) AS page_namespace_is_content_historical,
    p.last_namespace AS page_namespace,
    p.last_is_content AS page_namespace_is_content,
    p.is_redirect AS page_is_redirect,
    p.is_deleted AS page_is_deleted,
    time_text(p.created) AS page_creation_timestamp,
    time_text(p.first_edit) AS page_first_edit_timestamp,
    o.page_position AS page_revision_count,
    o.page_gap AS page_seconds_since_previous_revision,
    positive(r.stored_id) AS revision_id,
    r.parent_id AS revision_parent_id,
    r.is_minor AS revision_minor_edit,
    CASE WHEN (r.bits & 7) = 0 THEN empty_list() ELSE list_concat(
        list_concat(list_if((r.bits & 1) <> 0, 'text'), list_if((r.bits & 2) <> 0, 'comment')),
        list_if((r.bits & 4) <> 0, 'user')
    ) END AS revision_deleted_parts,
    (r.bits & 8) <> 0 AS revision_deleted_parts_are_suppressed,
    r.bytes AS revision_text_bytes,
    o.bytes_diff AS revision_text_bytes_diff,
    r.sha1 AS revision_text_sha1,
    m.model_name AS revision_content_model,
    r.is_archived AS revision_is_deleted_by_page_deletion,
    time_text(d.deleted_at) AS revision_deleted_by_page_deletion_timestamp,
    v.reverted_at IS NOT NULL AS revision_is_identity_reverted,
    positive(v.reverted_by) AS revision_first_identity_reverting_revision_id,
    v.reverted_at - r.ts AS revision_seconds_to_identity_revert,
    coalesce(v.is_revert, FALSE) AS revision_is_identity_revert,
    coalesce(r.ts < p.created, FALSE) AS revision_is_from_before_page_creation,
    t.names AS revision_tags
FROM slice AS r
JOIN wikis AS w ON w.wiki = r.wiki
LEFT JOIN user_positions AS u ON u.wiki = r.wiki AND u.rev_id = r.rev_id AND in_slice(u.rev_id)
LEFT JOIN page_positions AS o ON o.wiki = r.wiki AND o.rev_id = r.rev_id AND in_slice(o.rev_id)
LEFT JOIN revert_marks AS v ON v.wiki = r.wiki AND v.rev_id = r.rev_id AND in_slice(v.rev_id)
LEFT JOIN archived_details AS d ON d.wiki = r.wiki AND d.rev_id = r.rev_id AND in_slice(d.rev_id)
LEFT JOIN in_content_models AS m ON m.wiki = r.wiki AND m.model_id = r.model_id
LEFT JOIN summaries AS c ON c.wiki = r.wiki AND c.comment_id = r.comment_id
LEFT JOIN tags AS t ON t.wiki = r.wiki AND t.rev_id = r.rev_id
LEFT JOIN busy_moments AS pm ON pm.wiki = r.wiki AND pm.rev_id = r.rev_id AND pm.is_page AND in_slice(pm.rev_id)
LEFT JOIN busy_moments AS am ON am.wiki = r.wiki AND am.rev_id = r.rev_id AND NOT am.is_page AND in_slice(am.rev_id)
LEFT JOIN pages AS p ON p.wiki = r.wiki AND p.page_key = r.page_id AND p.page_lookup = coalesce(pm.state_lookup, -1)
    AND r.ts >= p.page_from AND r.ts < p.page_to
LEFT JOIN authors AS a
    ON a.actor_wiki = r.wiki AND a.actor_key = r.actor_id AND a.actor_lookup = coalesce(am.state_lookup, -1)
    AND r.ts >= a.actor_from AND r.ts < a.actor_to;

CREATE VIEW user_state_events AS
WITH slice AS (
    SELECT * FROM user_states WHERE in_slice(user_id)
), performers AS (
    SELECT a.* FROM actor_states AS a
    SEMI JOIN slice AS u ON u.wiki = a.actor_wiki AND u.actor_id = a.actor_key
)
SELECT
    u.*,
    a.*,
    u.source_log_id AS event_log_id,
    'user' AS event_entity,
    u.caused_by_event_type AS event_type,
    u.start_timestamp AS event_timestamp,
    coalesce(a.is_cross_wiki, FALSE) AS event_user_is_cross_wiki,
    u.is_bot_by_historical AS user_is_bot_by_historical,
    u.is_bot_by AS user_is_bot_by,
    u.created_by_self AS user_is_created_by_self,
    u.created_by_system AS user_is_created_by_system,
    u.created_by_peer AS user_is_created_by_peer,
    u.is_anonymous AS user_is_anonymous,
    u.is_temporary AS user_is_temporary,
    u.is_permanent AS user_is_permanent
FROM slice AS u
LEFT JOIN busy_moments AS m ON m.wiki = u.wiki AND m.owner_id = u.actor_id AND m.ts = u.starts AND m.rev_id IS NULL
LEFT JOIN performers AS a
    ON a.actor_wiki = u.wiki AND a.actor_key = u.actor_id AND a.actor_lookup = coalesce(m.state_lookup, -1)
    AND u.starts >= a.actor_from AND u.starts < a.actor_to;

CREATE VIEW page_state_events AS
WITH performers AS (
    SELECT a.* FROM actor_states AS a
    SEMI JOIN sliced_pages AS p ON p.wiki = a.actor_wiki AND p.actor_id = a.actor_key
)
SELECT
    p.*,
    a.*,
    p.log_id AS event_log_id,
    'page' AS event_entity,
    time_text(p.starts) AS event_timestamp,
    coalesce(a.is_cross_wiki, FALSE) AS event_user_is_cross_wiki
FROM page_columns AS p
LEFT JOIN busy_moments AS m ON m.wiki = p.wiki AND m.owner_id = p.actor_id AND m.ts = p.starts AND m.rev_id IS NULL
LEFT JOIN performers AS a
    ON a.actor_wiki = p.wiki AND a.actor_key = p.actor_id AND a.actor_lookup = coalesce(m.state_lookup, -1)
    AND p.starts >= a.actor_from AND p.starts < a.actor_to;
