-- Error rows and statistics. The out_* relations are the files just written.

DROP TABLE stored_revisions;
DROP TABLE page_positions;
DROP TABLE user_positions;
DROP TABLE page_ranges;
DROP TABLE page_timeline;
DROP TABLE actor_states;
DROP TABLE busy_moments;
DROP TABLE user_states;
DROP TABLE log_sources;
DROP TABLE logs;
DROP TABLE facts;

CREATE VIEW user_errors AS
SELECT wiki, 'parsing' AS error_type, log_id, error AS reason
FROM user_events
WHERE error IS NOT NULL AND NOT is_ignored
UNION ALL
SELECT wiki, 'matching', log_id, 'no account had that id or name at the time' FROM user_rows WHERE user_id IS NULL;

CREATE VIEW page_errors AS
SELECT wiki, 'parsing' AS error_type, log_id, error AS reason FROM page_events WHERE error IS NOT NULL
UNION ALL
SELECT wiki, 'matching', log_id, 'the event fits no page at that time' FROM page_rows WHERE page_key IS NULL;

CREATE VIEW zipping_errors AS
SELECT
    wiki, 'zipping' AS error_type, event_log_id AS log_id, revision_id,
    CASE
        WHEN page_id IS NULL OR page_is_deleted IS NOT NULL THEN 'the user has no history'
        WHEN event_user_id IS NULL OR event_user_is_created_by_self IS NOT NULL THEN 'the page has no history'
        ELSE 'neither the user nor the page has a history'
    END AS reason
FROM out_mediawiki_history
WHERE (event_user_id IS NOT NULL AND event_user_is_created_by_self IS NULL)
    OR (page_id IS NOT NULL AND page_is_deleted IS NULL)
UNION ALL
SELECT wiki, 'parsing', NULL, positive(stored_id), 'left out: the revision has no valid time, or no page'
FROM dropped_revisions;

CREATE TABLE statistics AS
WITH user_log AS (
    SELECT
        e.wiki, e.is_ignored, e.is_read, e.error, r.log_id IS NULL AS is_matched
    FROM user_events AS e
    LEFT JOIN user_rows AS r ON r.wiki = e.wiki AND r.log_id = e.log_id AND r.user_id IS NULL
), page_log AS (
    SELECT e.wiki, e.error, e.page_id IS NOT NULL AS by_id, r.log_id IS NULL AS is_matched
    FROM page_events AS e
    LEFT JOIN page_rows AS r ON r.wiki = e.wiki AND r.log_id = e.log_id AND r.page_key IS NULL
), counted AS (
    SELECT
        wiki,
        unnest([
            'userHistory.validLogs.' || verdict(NOT is_ignored),
            CASE WHEN NOT is_ignored THEN 'userHistory.eventsParsing.' || verdict(error IS NULL) END,
            CASE WHEN is_read AND NOT is_ignored THEN 'userHistory.eventsMatching.' || verdict(is_matched) END
        ]) AS statistic,
        n
    FROM (
        SELECT wiki, is_ignored, is_read, error, is_matched, count(*) AS n FROM user_log GROUP BY ALL
    ) AS grouped
    UNION ALL
    SELECT
        wiki,
        unnest([
            'pageHistory.eventsParsing.' || verdict(error IS NULL),
            CASE WHEN error IS NULL THEN
                'pageHistory.eventsMatching.' || verdict(is_matched) || CASE WHEN by_id THEN '.byId' ELSE '.byTitle' END
            END
        ]),
        n
    FROM (SELECT wiki, error, by_id, is_matched, count(*) AS n FROM page_log GROUP BY ALL) AS grouped
    UNION ALL
    SELECT
        wiki,
        unnest([
            'denormalize.writtenRows',
            CASE WHEN archived THEN 'denormalize.initialArchivedRevisions' END,
            CASE WHEN NOT archived THEN 'denormalize.initialLiveRevisions' END,
            CASE WHEN archived IS NOT NULL THEN 'denormalize.revision.bytesDiff.' || verdict(has_diff) END,
            'denormalize.revision.revertInfo.' || CASE
                WHEN is_revert AND is_reverted THEN 'revertAndReverted'
                WHEN is_revert THEN 'revert'
                WHEN is_reverted THEN 'reverted'
                WHEN NOT is_revert THEN 'noRevert'
            END
        ]),
        n
    FROM (
        SELECT
            wiki,
            revision_is_deleted_by_page_deletion AS archived,
            revision_text_bytes_diff IS NOT NULL AS has_diff,
            revision_is_identity_revert AS is_revert,
            revision_is_identity_reverted AS is_reverted,
            count(*) AS n
        FROM out_mediawiki_history
        GROUP BY ALL
    ) AS grouped
    UNION ALL
    SELECT wiki, 'denormalize.archivedRevision.deleteTs.' || dated_by, count(*) FROM archived_details GROUP BY ALL
    UNION ALL
    SELECT wiki, 'denormalize.droppedRevisions', count(*) FROM dropped_revisions GROUP BY wiki
    UNION ALL
    SELECT wiki, 'userHistory.initialStates', count(*) FROM users GROUP BY wiki
    UNION ALL
    SELECT wiki, 'userHistory.writtenRows', count(*) FROM out_mediawiki_user_history GROUP BY wiki
    UNION ALL
    SELECT wiki, 'pageHistory.initialStates', count(*) FROM live_pages GROUP BY wiki
    UNION ALL
    SELECT wiki, 'pageHistory.initialStates', count(*) FROM buried_pages GROUP BY wiki
    UNION ALL
    SELECT wiki, 'pageHistory.writtenRows', count(*) FROM out_mediawiki_page_history GROUP BY wiki
    UNION ALL
    -- Every statistic has a row, so that two months line up.
    SELECT
        wiki,
        unnest([
            'userHistory.validLogs.OK', 'userHistory.validLogs.KO',
            'userHistory.eventsParsing.OK', 'userHistory.eventsParsing.KO',
            'userHistory.eventsMatching.OK', 'userHistory.eventsMatching.KO',
            'userHistory.initialStates', 'userHistory.writtenRows',
            'pageHistory.eventsParsing.OK', 'pageHistory.eventsParsing.KO',
            'pageHistory.eventsMatching.OK.byId', 'pageHistory.eventsMatching.OK.byTitle',
            'pageHistory.eventsMatching.KO.byId', 'pageHistory.eventsMatching.KO.byTitle',
            'pageHistory.initialStates', 'pageHistory.writtenRows',
            'denormalize.initialLiveRevisions', 'denormalize.initialArchivedRevisions',
            'denormalize.droppedRevisions',
            'denormalize.revision.bytesDiff.OK', 'denormalize.revision.bytesDiff.KO',
            'denormalize.revision.revertInfo.noRevert', 'denormalize.revision.revertInfo.revert',
            'denormalize.revision.revertInfo.reverted', 'denormalize.revision.revertInfo.revertAndReverted',
            'denormalize.archivedRevision.deleteTs.pageDeleteTs', 'denormalize.archivedRevision.deleteTs.maxArchiveTs',
            'denormalize.archivedRevision.deleteTs.eventTs', 'denormalize.writtenRows'
        ]),
        0
    FROM wikis
)
SELECT wiki, statistic, CAST(sum(n) AS BIGINT) AS value
FROM counted
WHERE statistic IS NOT NULL
GROUP BY wiki, statistic;
