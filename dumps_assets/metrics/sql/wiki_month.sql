-- Edits whose author is hidden or unknown share a row with neither an id nor an address.
by_editor AS (
    SELECT month, nullif(event_user_id, 0) AS account,
        CASE WHEN coalesce(event_user_id, 0) = 0 THEN event_user_text_historical END AS address,
        bool_or(event_user_is_permanent) AND NOT bool_or(is_bot) AS is_person,
        count(*) FILTER (is_live) AS edits,
        count(*) FILTER (is_live AND is_content) AS content_edits,
        count(*) FILTER (is_live AND is_bot) AS bot_edits,
        count(*) FILTER (is_live AND (event_user_is_anonymous OR event_user_is_temporary)) AS anonymous_edits,
        count(*) FILTER (is_live AND revision_is_identity_revert) AS reverts,
        count(*) FILTER (is_live AND revision_is_identity_reverted) AS reverted_edits,
        count(*) FILTER (NOT is_live) AS deleted_edits
    FROM edits GROUP BY month, account, address
),
editing AS (
    SELECT month, sum(COLUMNS('edits$|^reverts$')),
        count(*) FILTER (edits > 0 AND (account IS NOT NULL OR address IS NOT NULL)) AS editors,
        count(*) FILTER (is_person AND content_edits >= 5) AS active_editors
    FROM by_editor GROUP BY month
),
-- An imported edit can date an account's `create` event before its creation.
beginnings AS (
    SELECT (CASE event_entity WHEN 'user' THEN user_creation_timestamp ELSE event_timestamp END)[:7] AS month,
        count(*) FILTER (event_entity = 'user') AS new_accounts,
        count(*) FILTER (event_entity = 'page') AS new_pages,
        count(*) FILTER (event_entity = 'page' AND page_namespace_is_content) AS new_content_pages
    FROM mediawiki_history
    WHERE event_type = 'create' AND CASE event_entity
        WHEN 'user' THEN user_is_created_by_self AND user_is_permanent
        WHEN 'page' THEN NOT page_is_deleted AND NOT page_is_redirect
    END
    GROUP BY month
),
counted AS (FROM editing FULL JOIN beginnings USING (month)),
months AS (
    SELECT strftime(unnest(generate_series(
        CAST(least(min(month), getvariable('snapshot')) || '-01' AS DATE),
        CAST(getvariable('snapshot') || '-01' AS DATE),
        INTERVAL 1 MONTH
    )), '%Y-%m') AS month
    FROM counted
)
SELECT month, coalesce(COLUMNS(* EXCLUDE (month)), 0) AS '\0'
FROM months LEFT JOIN counted USING (month)
ORDER BY month
