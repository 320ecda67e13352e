-- What both datasets count. A snapshot also holds the first hours of the next month, which are left out.
edits AS NOT MATERIALIZED (
    SELECT *, event_timestamp[:7] AS month,
        NOT revision_is_deleted_by_page_deletion AS is_live,
        page_namespace_is_content_historical AS is_content,
        coalesce(len(event_user_is_bot_by) > 0 OR len(event_user_is_bot_by_historical) > 0, FALSE) AS is_bot
    FROM mediawiki_history
    WHERE event_entity = 'revision' AND event_timestamp[:7] <= getvariable('snapshot')
)
