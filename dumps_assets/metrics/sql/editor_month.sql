by_accounts AS (
    SELECT *,
        CASE WHEN NOT event_user_is_created_by_system THEN
            epoch(try_cast(event_timestamp AS TIMESTAMP) - try_cast(event_user_creation_timestamp AS TIMESTAMP))
        END / (24 * 60 * 60) AS days_since_creation
    FROM edits WHERE event_user_id > 0
)
SELECT month, event_user_id AS user_id, max(event_user_text) AS user_name,
    count(*) AS edits,
    count(*) FILTER (is_content) AS content_edits,
    count(*) FILTER (list_contains(revision_tags, 'mobile web edit')) AS mobile_web_edits,
    count(*) FILTER (list_contains(revision_tags, 'mobile app edit')) AS mobile_app_edits,
    count(*) FILTER (list_contains(revision_tags, 'visualeditor')) AS visual_edits,
    count(*) FILTER (list_contains(revision_tags, 'visualeditor-wikitext')) AS wikitext_2017_edits,
    count(*) FILTER (days_since_creation < 30) AS first_30_days_edits,
    count(*) FILTER (days_since_creation >= 30 AND days_since_creation < 60) AS second_30_days_edits,
    bool_or(is_bot) AS is_bot,
    bool_or(event_user_is_temporary IS TRUE) AS is_temporary,
    min(event_user_creation_timestamp) AS user_registration
FROM by_accounts
GROUP BY month, event_user_id
ORDER BY month, event_user_id
