-- Views over a month's tables and `stored`, which lists the texts in the store.

-- The revisions that no dump has. MediaWiki leaves them out too.
CREATE TABLE left_out AS
FROM (
    SELECT rev_id, CASE
        WHEN NOT EXISTS (FROM page WHERE page_id = rev_page) THEN 'their page is missing'
        WHEN rev_deleted & 4 = 0 AND NOT EXISTS (FROM actor WHERE actor_id = rev_actor)
            THEN 'their actor is missing'
        WHEN NOT EXISTS (
            FROM slots JOIN slot_roles ON role_id = slot_role_id
            WHERE slot_revision_id = rev_id AND role_name = 'main'
        ) THEN 'their main slot is missing'
    END AS cause
    FROM revision
)
WHERE cause IS NOT NULL;

-- A text can be in the store twice: if it was unreadable at first, or a run was killed as it replaced a pack.
CREATE VIEW texts AS
SELECT DISTINCT ON (content_id, content_sha1) content_id, content_sha1, pack, pack_row, sha1, bytes, cause
FROM stored WHERE cause IS NULL
UNION ALL
SELECT DISTINCT ON (content_id, content_sha1) content_id, content_sha1, NULL, NULL, NULL, NULL, cause
FROM stored ANTI JOIN (FROM stored WHERE cause IS NULL) AS readable USING (content_id, content_sha1)
WHERE cause IS NOT NULL;

-- Text that the wiki hid after the tables were read counts as hidden.
CREATE TABLE withheld_texts AS
SELECT content_id, content_sha1 FROM texts WHERE cause = getvariable('no_longer_shown');

CREATE TABLE withheld_revisions AS
SELECT DISTINCT slot_revision_id AS rev_id
FROM (SELECT content_id, coalesce(content_sha1, '') AS content_sha1 FROM content)
JOIN withheld_texts USING (content_id, content_sha1)
JOIN slots ON slot_content_id = content_id;

CREATE VIEW pages AS
SELECT *, page_namespace <> 2 AND (page_namespace < 0 OR page_namespace % 2 = 0) AS is_article FROM page;

CREATE VIEW page_revisions AS
SELECT * REPLACE (rev_deleted | CAST(rev_id IN (FROM withheld_revisions) AS INTEGER) AS rev_deleted),
    rev_id = page_latest AS is_current
FROM revision JOIN pages ON page_id = rev_page ANTI JOIN left_out USING (rev_id);

-- A revision with hidden text shows its main slot alone, and nothing of that slot's content.
CREATE VIEW revision_slots AS
SELECT page_revisions.*, role_name, slot_origin, content.* REPLACE (coalesce(content_sha1, '') AS content_sha1)
FROM page_revisions
JOIN slots ON slot_revision_id = rev_id
JOIN slot_roles ON role_id = slot_role_id
LEFT JOIN content ON content_id = CASE WHEN rev_deleted & 1 = 0 THEN slot_content_id END
WHERE rev_deleted & 1 = 0 OR role_name = 'main';

-- MediaWiki takes the target of these from their text.
CREATE VIEW redirects_without_row AS
SELECT page_id, rev_id, content_id, content_sha1, content_address, content_size
FROM revision_slots ANTI JOIN redirect ON rd_from = page_id
WHERE page_is_redirect AND is_current AND role_name = 'main' AND content_id IS NOT NULL;

CREATE VIEW log_items AS
FROM logging LEFT JOIN actor ON actor_id = log_actor
WHERE actor_id IS NOT NULL OR log_deleted & 4 <> 0;
