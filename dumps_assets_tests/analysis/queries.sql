-- Active editors of the farm, each counted once across its projects.
SELECT month, COUNT(*) AS active_editors, SUM(CAST(trunc(registered, 'MM') = month AS INT)) AS newcomers
FROM (
    SELECT CAST(month AS DATE) AS month, user_name, SUM(content_edits) AS edits,
        MAX(bot_by_group) AS is_bot, MIN(user_registration) AS registered
    FROM wmf_product.editor_month
    INNER JOIN canonical_data.wikis ON wiki = database_code AND database_group IN ("wikipedia", "commons")
    WHERE month >= "2024-01-01"
    GROUP BY month, user_name
) AS people
WHERE edits >= 5 AND NOT is_bot AND user_name NOT REGEXP "bot\\b"
GROUP BY month;

-- Newcomers who stay for a second month.
SELECT wiki, SUBSTR(cohort, 0, 4) AS year, COUNT(1) AS newcomers,
    SUM(CAST(2nd_month_edits >= 1 AS INT)) / SUM(CAST(1st_month_edits >= 1 AS INT)) AS `retention rate`
FROM wmf_product.new_editors
GROUP BY wiki, SUBSTR(cohort, 0, 4);

-- Edits by kind of editor and by tenure.
SELECT wiki_db, TRUNC(event_timestamp, "YEAR") AS year,
    CASE WHEN event_user_is_anonymous THEN 'anonymous' WHEN SIZE(event_user_is_bot_by_historical) <= 0 THEN 'user' ELSE 'bot' END AS kind,
    CAST((UNIX_TIMESTAMP(event_timestamp, 'yyyy-MM-dd HH:mm:ss.S') - UNIX_TIMESTAMP(event_user_creation_timestamp, "yyyy-MM-dd HH:mm:ss.0")) / 86400 / 365 AS INT) AS tenure,
    COUNT(*) AS edits, SUM(ABS(NVL(revision_text_bytes_diff, 0))) AS bytes
FROM wmf.mediawiki_history
WHERE snapshot = '${snapshot}' AND event_entity == 'revision'
GROUP BY 1, 2, 3, 4;

-- The most used templates, through link targets.
SET wanted = CONCAT('ar', 'wiki');
WITH output AS (
    SELECT lt_namespace AS `qc_namespace`, lt_title AS `qc_title`, COUNT(1) AS `qc_value`
    FROM wmf_raw.mediawiki_templatelinks tl
    JOIN ${linktarget} lt ON tl_target_id = lt_id AND lt.snapshot = tl.snapshot AND lt.wiki_db = tl.wiki_db
    WHERE tl.snapshot = '${snapshot}' AND tl.wiki_db = ${wanted}
    GROUP BY lt_namespace, lt_title
)
SELECT /*+ COALESCE(1) */ * FROM output ORDER BY qc_value DESC, qc_title LIMIT 50;

-- How soon tagged edits are reverted.
SELECT wiki_db, tag, COUNT(*) AS edits, SUM(IF(revision_is_identity_reverted, 1, 0)) AS reverted,
    PERCENTILE(revision_seconds_to_identity_revert, 0.5) AS median_seconds
FROM wmf.mediawiki_history LATERAL VIEW OUTER EXPLODE(revision_tags) tags AS tag
WHERE snapshot = '${snapshot}' AND event_entity = 'revision'
GROUP BY wiki_db, tag GROUPING SETS ((wiki_db, tag), (wiki_db));

-- Administrators in office on a day.
SELECT w.domain_name, w.visibility, w.status, COUNT(DISTINCT user_id) AS admins,
    CONCAT_WS('|', SORT_ARRAY(COLLECT_SET(user_text))) AS names
FROM wmf.mediawiki_user_history h JOIN canonical_data.wikis w ON h.wiki_db = w.database_code
WHERE snapshot = '${snapshot}' AND ARRAY_CONTAINS(user_groups_historical, 'sysop')
    AND COALESCE(start_timestamp, '2001') <= '2026-06-01' AND (end_timestamp IS NULL OR end_timestamp > '2026-06-01')
GROUP BY w.domain_name, w.visibility, w.status;

-- Content pages that nothing redirects to, with their full titles.
SELECT p.wiki_db, CONCAT(IF(ns.namespace_localized_name = '', '', CONCAT(ns.namespace_localized_name, ':')), REGEXP_REPLACE(page_title, '_', ' ')) AS title,
    SPLIT(page_title, '_')[0] AS first_word
FROM wmf_raw.mediawiki_page p
JOIN wmf_raw.mediawiki_project_namespace_map ns ON ns.dbname = p.wiki_db AND ns.namespace = page_namespace AND ns.snapshot = p.snapshot
LEFT ANTI JOIN wmf_raw.mediawiki_redirect r ON rd_title = page_title AND rd_namespace = page_namespace AND r.wiki_db = p.wiki_db AND r.snapshot = p.snapshot
WHERE p.snapshot = '${snapshot}' AND NOT page_is_redirect AND page_title LIKE '%\\_%';

-- Each quarter's three busiest authors, from the raw tables.
SELECT * FROM (
    SELECT wiki_db, quarter, actor_name, edits, ROW_NUMBER() OVER (PARTITION BY wiki_db, quarter ORDER BY edits DESC, actor_name) AS place
    FROM (
        SELECT r.wiki_db, DATE_FORMAT(DATE_TRUNC('QUARTER', TO_TIMESTAMP(rev_timestamp, 'yyyyMMddHHmmss')), 'yyyy-MM') AS quarter, actor_name, COUNT(*) AS edits
        FROM wmf_raw.mediawiki_revision r
        LEFT JOIN wmf_raw.mediawiki_private_actor a ON rev_actor = actor_id AND a.wiki_db = r.wiki_db AND a.snapshot = r.snapshot
        WHERE r.snapshot = '${snapshot}'
        GROUP BY 1, 2, 3
    ) counted
) ranked WHERE place <= 3;

-- Log entries by type, with totals.
SELECT log_type, YEAR(FROM_UNIXTIME(UNIX_TIMESTAMP(log_timestamp, 'yyyyMMddHHmmss'))) AS year, COUNT(*) AS entries,
    MAX(DATEDIFF(LAST_DAY(CONCAT('${snapshot}', '-01')), TO_DATE(SUBSTR(log_timestamp, 1, 8), 'yyyyMMdd'))) AS oldest_days
FROM wmf_raw.mediawiki_logging
WHERE snapshot = '${snapshot}' AND log_type RLIKE '^(block|delete|move|protect)$'
GROUP BY log_type, YEAR(FROM_UNIXTIME(UNIX_TIMESTAMP(log_timestamp, 'yyyyMMddHHmmss'))) WITH ROLLUP;

-- The parameters of the last two years' page moves.
SELECT wiki_db, name, COUNT(*) AS moves, MIN(value) AS least_value, COUNT(DISTINCT source_log_params['4::target']) AS targets
FROM wmf.mediawiki_page_history LATERAL VIEW EXPLODE(source_log_params) params AS name, value
WHERE snapshot = '${snapshot}' AND caused_by_event_type = 'move' AND SIZE(source_log_params) > 0
    AND TO_DATE(start_timestamp) BETWEEN ADD_MONTHS(CONCAT('${snapshot}', '-01'), -24) AND DATE_ADD(CONCAT('${snapshot}', '-01'), 29)
GROUP BY wiki_db, name;
