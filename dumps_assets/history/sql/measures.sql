-- What the checks need to know. It is counted in the written files (out_*) and the input tables
-- (in_*), apart from the steps between them, so that a fault in those steps shows.

CREATE VIEW user_history_metrics AS
SELECT
    h.wiki, 'userHistory' AS entity, caused_by_event_type AS event_type,
    count(*) AS count_user_event,
    count(DISTINCT user_id) AS distinct_user_id,
    count(DISTINCT user_text) AS distinct_user_text,
    count_if(list_contains(user_groups_historical, 'bot')) AS count_user_group_bot,
    count_if(is_anonymous) AS count_user_anonymous,
    count_if(is_temporary) AS count_user_temporary,
    count_if(is_permanent) AS count_user_permanent,
    count_if(created_by_self) AS count_user_self_created
FROM out_mediawiki_user_history AS h
JOIN wikis AS w ON w.wiki = h.wiki
WHERE is_through(start_timestamp, w.snapshot_month)
GROUP BY h.wiki, caused_by_event_type;

CREATE VIEW page_history_metrics AS
SELECT
    h.wiki, 'pageHistory' AS entity, caused_by_event_type AS event_type,
    count(*) AS count_page_event,
    count(DISTINCT page_id) AS distinct_page_id,
    count(DISTINCT page_artificial_id) AS distinct_page_artificial_id,
    count(DISTINCT page_title_historical) AS distinct_page_title,
    count(DISTINCT page_namespace_historical) AS distinct_page_namespace,
    count_if(page_is_redirect) AS count_page_redirect
FROM out_mediawiki_page_history AS h
JOIN wikis AS w ON w.wiki = h.wiki
WHERE is_through(start_timestamp, w.snapshot_month)
GROUP BY h.wiki, caused_by_event_type;

-- An unknown time is month ''.
CREATE TABLE history_months AS
SELECT
    wiki, event_entity AS entity, event_type, coalesce(left(event_timestamp, 7), '') AS month,
    count(*) AS events,
    count_if(list_contains(event_user_groups_historical, 'bot')) AS by_bots,
    count_if(event_user_is_anonymous) AS anonymous,
    count_if(event_user_is_temporary) AS by_temporary,
    count_if(event_user_is_permanent) AS by_permanent,
    count_if(event_user_is_created_by_self) AS by_self_created,
    count_if(page_is_redirect) AS on_redirects,
    count_if(revision_is_deleted_by_page_deletion) AS deleted,
    count_if(revision_is_identity_reverted) AS reverted,
    count_if(revision_is_identity_revert) AS reverts
FROM out_mediawiki_history
GROUP BY ALL;

CREATE VIEW history_metrics AS
SELECT
    m.wiki, entity, event_type,
    sum(events) AS count_denorm_event,
    sum(by_bots) AS count_user_group_bot,
    sum(anonymous) AS count_user_anonymous,
    sum(by_temporary) AS count_user_temporary,
    sum(by_permanent) AS count_user_permanent,
    sum(by_self_created) AS count_user_self_created,
    sum(on_redirects) AS count_page_redirect,
    sum(deleted) AS count_revision_deleted,
    sum(reverted) AS count_revision_reverted,
    sum(reverts) AS count_revision_revert
FROM history_months AS m
JOIN wikis AS w ON w.wiki = m.wiki
WHERE m.month <= w.snapshot_month
GROUP BY m.wiki, entity, event_type;

-- Distinct counts are dear, so they skip the later revisions of users and pages that kept their name.
CREATE VIEW history_distincts AS
WITH renamed AS (
    SELECT DISTINCT wiki, user_id FROM out_mediawiki_user_history WHERE caused_by_event_type = 'rename'
), moved AS (
    SELECT DISTINCT wiki, page_id FROM out_mediawiki_page_history
    WHERE page_title_historical <> page_title OR page_namespace_historical <> page_namespace
), events AS (
    SELECT
        h.*,
        coalesce(h.event_user_revision_count, 1) = 1 OR u.user_id IS NOT NULL
            OR h.event_user_is_created_by_self IS NULL AS user_may_be_new,
        coalesce(h.page_revision_count, 1) = 1 OR p.page_id IS NOT NULL OR h.page_is_deleted IS NULL AS page_may_be_new
    FROM out_mediawiki_history AS h
    LEFT JOIN renamed AS u ON u.wiki = h.wiki AND u.user_id = h.event_user_id
    LEFT JOIN moved AS p ON p.wiki = h.wiki AND p.page_id = h.page_id
)
SELECT
    h.wiki, event_entity AS entity, event_type,
    count(DISTINCT CASE WHEN user_may_be_new THEN event_user_id END) AS distinct_user_id,
    count(DISTINCT CASE WHEN user_may_be_new THEN event_user_text_historical END) AS distinct_user_text,
    count(DISTINCT CASE WHEN page_may_be_new THEN page_id END) AS distinct_page_id,
    count(DISTINCT CASE WHEN page_may_be_new THEN page_title_historical END) AS distinct_page_title,
    count(DISTINCT CASE WHEN page_may_be_new THEN page_namespace_historical END) AS distinct_page_namespace
FROM events AS h
JOIN wikis AS w ON w.wiki = h.wiki
WHERE (user_may_be_new OR page_may_be_new) AND is_through(event_timestamp, w.snapshot_month)
GROUP BY h.wiki, event_entity, event_type;

-- With these a later check can count any snapshot through any month.
CREATE VIEW rows_by_month AS
WITH dated AS (
    SELECT wiki, 'userHistory' AS entity, caused_by_event_type AS event_type, start_timestamp
    FROM out_mediawiki_user_history
    UNION ALL
    SELECT wiki, 'pageHistory', caused_by_event_type, start_timestamp FROM out_mediawiki_page_history
)
SELECT wiki, entity, event_type, coalesce(left(start_timestamp, 7), '') AS month, count(*) AS n
FROM dated
GROUP BY ALL
UNION ALL
SELECT wiki, entity, event_type, month, events FROM history_months
UNION ALL
SELECT wiki, entity, 'archived', month, deleted FROM history_months WHERE deleted > 0;

CREATE VIEW flaw_counts AS
SELECT wiki, kind, count(*) AS n FROM flaws GROUP BY wiki, kind;

CREATE VIEW totals AS
WITH states AS (
    SELECT
        wiki, 'user' AS entity, user_id AS id, CAST(NULL AS VARCHAR) AS artificial_id,
        start_timestamp, end_timestamp, caused_by_event_type = 'create' AS is_create
    FROM out_mediawiki_user_history
    UNION ALL
    SELECT wiki, 'page', page_id, page_artificial_id, start_timestamp, end_timestamp, caused_by_event_type = 'create'
    FROM out_mediawiki_page_history
), chained AS (
    SELECT
        wiki, entity,
        end_timestamp IS DISTINCT FROM lead(start_timestamp) OVER chain
            OR start_timestamp > end_timestamp
            OR is_create <> (row_number() OVER chain = 1)
            OR (start_timestamp IS NULL AND NOT is_create) AS is_broken
    FROM states
    WINDOW chain AS (
        PARTITION BY wiki, entity, id, artificial_id
        ORDER BY start_timestamp NULLS FIRST, end_timestamp NULLS LAST, is_create DESC
    )
), id_blocks AS (
    -- One bit for each id is far cheaper than a distinct count. An archived edit may share its id.
    SELECT
        wiki, count(*) AS written, count_if(event_user_is_anonymous) AS anonymous,
        count(live_id) - bit_count(bit_or(CAST(1 AS BIGINT) << CAST(live_id & 31 AS INTEGER))) AS repeated
    FROM (
        SELECT *, CASE WHEN NOT revision_is_deleted_by_page_deletion THEN revision_id END AS live_id
        FROM out_mediawiki_history
        WHERE event_entity = 'revision'
    ) AS events
    GROUP BY wiki, live_id >> 5
), edits AS (
    SELECT wiki, sum(written) AS written, sum(repeated) AS repeated, sum(anonymous) AS anonymous
    FROM id_blocks
    GROUP BY wiki
), anonymous AS (
    SELECT wiki, actor_id FROM in_actor WHERE coalesce(actor_user, 0) <= 0 AND actor_name <> ''
), authors AS (
    SELECT wiki, rev_actor AS actor_id FROM in_revision WHERE (coalesce(rev_deleted, 0) & 4) = 0
    UNION ALL
    SELECT wiki, ar_actor FROM archived_edits WHERE (coalesce(ar_deleted, 0) & 4) = 0
)
SELECT wiki, 'broken_' || entity || '_states' AS total, count_if(is_broken) AS n FROM chained GROUP BY wiki, entity
UNION ALL
SELECT wiki, 'snapshot_revisions', count(*) FROM in_revision GROUP BY wiki
UNION ALL
SELECT wiki, 'snapshot_revisions', count(*) FROM archived_edits GROUP BY wiki
UNION ALL
SELECT e.wiki, 'snapshot_anonymous_edits', count(*)
FROM authors AS e
SEMI JOIN anonymous AS a ON a.wiki = e.wiki AND a.actor_id = e.actor_id
GROUP BY e.wiki
UNION ALL
SELECT wiki, 'log_rows_of_unknown_pages.' || event_type, n FROM log_rows_of_unknown_pages
UNION ALL
SELECT wiki, 'revisions', written FROM edits
UNION ALL
SELECT wiki, 'repeated_revisions', repeated FROM edits
UNION ALL
SELECT wiki, 'anonymous_edits', anonymous FROM edits
UNION ALL
SELECT wiki, 'live_pages', count(*) FROM out_mediawiki_page_history
WHERE caused_by_event_type = 'create' AND NOT page_is_deleted
GROUP BY wiki
UNION ALL
SELECT wiki, 'accounts', count(*) FROM out_mediawiki_user_history WHERE caused_by_event_type = 'create' GROUP BY wiki;
