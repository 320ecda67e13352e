-- The input rows that are damaged, by kind and id. flaws.py words each kind.
-- A value that a visibility bit hides is absent on purpose, and is no flaw.
-- All joins of one statement hold their memory together, so each large join has a statement of its own.

CREATE TABLE highest AS
SELECT wiki, max(rev_id) AS rev_id FROM in_revision GROUP BY wiki;

-- A large wiki's pages are read after its revisions, so a page can name an edit that came in between.
CREATE VIEW settled_pages AS
SELECT p.* FROM in_page AS p
JOIN wikis AS w ON w.wiki = p.wiki
LEFT JOIN highest AS h ON h.wiki = p.wiki
WHERE NOT coalesce(p.page_latest > h.rev_id AND to_seconds_or_null(p.page_touched) >= w.first_read, FALSE);

CREATE VIEW log_rows AS
SELECT l.*, coalesce(l.log_deleted, 0) & w.mask AS hidden, w.latest_time
FROM in_logging AS l
JOIN wikis AS w ON w.wiki = l.wiki;

-- A parent that could be in a withheld archive is a kind of its own.
CREATE TABLE parent_flaws AS
SELECT r.wiki, positive(r.stored_id) AS id, CASE
    WHEN r.parent_id > 0 AND r.parent_id <= h.rev_id AND r.parent_id <> r.stored_id THEN 'revision_older_parent'
    ELSE 'revision_parent'
END AS kind
FROM page_positions AS o
JOIN revisions AS r ON r.wiki = o.wiki AND r.rev_id = o.rev_id
LEFT JOIN highest AS h ON h.wiki = r.wiki
WHERE o.parent_key IS NULL AND (r.parent_id IS NOT NULL OR o.page_position > 1);

CREATE TABLE revisions_without_page AS
SELECT r.wiki, r.rev_id FROM in_revision AS r
ANTI JOIN in_page AS p ON p.wiki = r.wiki AND p.page_id = positive(r.rev_page);

CREATE TABLE pages_without_latest AS
SELECT p.wiki, p.page_id FROM settled_pages AS p
ANTI JOIN in_revision AS r ON r.wiki = p.wiki AND r.rev_id = p.page_latest AND r.rev_page = p.page_id;

CREATE TABLE pages_without_revisions AS
SELECT p.wiki, p.page_id FROM settled_pages AS p
ANTI JOIN live_pages AS l ON l.wiki = p.wiki AND l.page_id = p.page_id;

CREATE TABLE flaws AS
WITH written AS (
    SELECT
        h.wiki, revision_id,
        event_user_is_anonymous IS NULL AND (w.mask = 0 OR NOT list_contains(revision_deleted_parts, 'user'))
            AS lacks_actor,
        event_comment IS NULL AND NOT revision_is_deleted_by_page_deletion
            AND (w.mask = 0 OR NOT list_contains(revision_deleted_parts, 'comment')) AS lacks_comment
    FROM out_mediawiki_history AS h
    JOIN wikis AS w ON w.wiki = h.wiki
    WHERE event_entity = 'revision'
)
SELECT
    wiki, revision_id AS id,
    unnest(list_concat(list_if(lacks_actor, 'revision_actor'), list_if(lacks_comment, 'revision_comment'))) AS kind
FROM written
WHERE lacks_actor OR lacks_comment
UNION ALL
SELECT wiki, positive(stored_id), CASE slot_flaw
    WHEN 1 THEN 'revision_slot' WHEN 2 THEN 'revision_content' ELSE 'revision_model'
END
FROM stored_revisions
WHERE slot_flaw > 0
UNION ALL
SELECT wiki, id, kind FROM parent_flaws
UNION ALL
SELECT wiki, rev_id, 'revision_page' FROM revisions_without_page
UNION ALL
SELECT wiki, page_id, 'page_latest' FROM pages_without_latest
UNION ALL
SELECT wiki, page_id, 'page_revisions' FROM pages_without_revisions
UNION ALL
SELECT wiki, positive(stored_id), 'revision_page' FROM archived WHERE NOT has_page
UNION ALL
SELECT DISTINCT t.wiki, t.ct_rev_id, 'revision_tag' FROM in_change_tag AS t
ANTI JOIN in_change_tag_def AS d ON d.wiki = t.wiki AND d.ctd_id = t.ct_tag_id
WHERE t.ct_rev_id > 0
UNION ALL
SELECT l.wiki, l.log_id, 'log_actor' FROM log_rows AS l
ANTI JOIN actors AS a ON a.wiki = l.wiki AND a.actor_id = l.log_actor
WHERE (l.hidden & 4) = 0
UNION ALL
SELECT wiki, log_id, 'log_comment' FROM logs WHERE log_comment IS NULL AND NOT comment_is_hidden
UNION ALL
SELECT a.wiki, a.actor_id, 'actor_user' FROM actors AS a
ANTI JOIN users AS u ON u.wiki = a.wiki AND u.user_id = a.user_id
WHERE a.user_id IS NOT NULL
UNION ALL
SELECT wiki, user_id, 'user_id' FROM in_user WHERE positive(user_id) IS NULL
UNION ALL
SELECT wiki, positive(stored_id), CASE WHEN is_future THEN 'revision_future_time' ELSE 'revision_time' END
FROM stored_revisions
WHERE is_future OR ts IS NULL
UNION ALL
SELECT wiki, log_id, 'log_time' FROM log_rows WHERE possible_time(log_timestamp, latest_time) IS NULL
UNION ALL
SELECT wiki, user_id, 'user_time' FROM users WHERE has_impossible_time
UNION ALL
SELECT wiki, stored_id, 'shared_revision_id' FROM shared_revision_ids
UNION ALL
SELECT DISTINCT wiki, page_id, 'shared_page_id' FROM earlier_pages;

CREATE VIEW flaw_examples AS
SELECT wiki, kind, id
FROM (SELECT DISTINCT wiki, kind, id FROM flaws WHERE id IS NOT NULL) AS ids
QUALIFY row_number() OVER (PARTITION BY wiki, kind ORDER BY id) <= 5;

-- Without the archive, a page that was deleted with no public log row leaves only these.
CREATE TABLE log_rows_of_unknown_pages AS
SELECT e.wiki, e.event_type, count(*) AS n FROM usable_page_events AS e
SEMI JOIN page_rows AS r ON r.wiki = e.wiki AND r.log_id = e.log_id AND r.page_key IS NULL
ANTI JOIN page_timeline AS p ON p.wiki = e.wiki AND p.page_key = e.page_id
GROUP BY e.wiki, e.event_type;
