-- Identity reverts, within a page.

-- Each revision whose text the page has had before, with the first revert to that text from here on.
CREATE TABLE repeats AS
WITH shared AS (
    -- Fingerprints only narrow the search. The windows below compare the real hash.
    SELECT fingerprint
    FROM revisions
    WHERE page_id IS NOT NULL AND in_slice(page_id) AND fingerprint IS NOT NULL
    GROUP BY fingerprint
    HAVING count(*) > 1
), candidates AS (
    SELECT r.wiki, r.page_id, r.rev_id, r.stored_id, r.ts, r.sha1
    FROM revisions AS r
    SEMI JOIN shared AS s ON s.fingerprint = r.fingerprint
    WHERE in_slice(r.page_id) AND r.sha1 IS NOT NULL AND NOT r.is_future
), placed AS (
    SELECT r.*, o.parent_key, o.page_position, u.sha1 AS unordered_parent_sha1
    FROM candidates AS r
    JOIN page_positions AS o ON o.wiki = r.wiki AND o.rev_id = r.rev_id AND in_slice(coalesce(o.page_id, 0))
    LEFT JOIN unordered_revisions AS u ON u.wiki = o.wiki AND u.rev_id = o.parent_key
), linked AS (
    -- An edit that changes nothing is no revert. Where its parent is not known, the edit before it stands in.
    SELECT
        *,
        lag(page_position) OVER same_text AS previous_position,
        CASE
            WHEN parent_key IS NULL THEN lag(page_position) OVER same_text < page_position - 1
            ELSE lag(rev_id) OVER same_text <> parent_key AND unordered_parent_sha1 IS DISTINCT FROM sha1
        END AS is_revert
    FROM placed
    WINDOW same_text AS (PARTITION BY wiki, page_id, sha1 ORDER BY page_position)
)
SELECT
    wiki, page_id, stored_id, ts, page_position, previous_position, is_revert,
    min(CASE WHEN is_revert THEN page_position END) OVER (
        PARTITION BY wiki, page_id, sha1 ORDER BY page_position DESC ROWS UNBOUNDED PRECEDING
    ) AS revert_position
FROM linked
WHERE previous_position IS NOT NULL;

-- A revert undoes the positions between two revisions with its text. Spans of different texts
-- overlap, so listing their positions could take quadratic time. Each span is first cut into
-- aligned blocks of 2^level positions, as in a segment tree, and equal blocks are merged.
CREATE TABLE revert_marks AS
WITH spans AS (
    SELECT
        wiki, page_id, revert_position, previous_position + 1 AS low, page_position AS high,
        unnest(generate_series(0, CAST(floor(log2(page_position - previous_position - 0.5)) AS INTEGER))) AS level
    FROM repeats
    WHERE in_slice(page_id) AND revert_position IS NOT NULL AND page_position > previous_position + 1
), scaled AS (
    SELECT wiki, page_id, revert_position, level, ((low - 1) >> level) + 1 AS low, high >> level AS high
    FROM spans
), ends AS (
    SELECT
        wiki, page_id, revert_position, level,
        unnest([CASE WHEN low % 2 = 1 THEN low END, CASE WHEN high % 2 = 1 THEN high - 1 END]) AS block
    FROM scaled
    WHERE low < high
), blocks AS (
    SELECT wiki, page_id, level, block, min(revert_position) AS revert_position
    FROM ends
    WHERE block IS NOT NULL
    GROUP BY wiki, page_id, level, block
), marks AS (
    SELECT
        wiki, page_id, revert_position, FALSE AS is_revert,
        unnest(generate_series(block << level, ((block + 1) << level) - 1)) AS page_position
    FROM blocks
    UNION ALL
    SELECT wiki, page_id, NULL, TRUE, page_position FROM repeats WHERE in_slice(page_id) AND is_revert
), merged AS (
    SELECT wiki, page_id, page_position, min(revert_position) AS revert_position, bool_or(is_revert) AS is_revert
    FROM marks
    GROUP BY wiki, page_id, page_position
)
SELECT m.wiki, o.rev_id, m.is_revert, r.stored_id AS reverted_by, r.ts AS reverted_at
FROM merged AS m
JOIN page_positions AS o ON o.wiki = m.wiki AND o.page_id = m.page_id AND o.page_position = m.page_position
    AND in_slice(o.page_id)
LEFT JOIN repeats AS r ON r.wiki = m.wiki AND r.page_id = m.page_id AND r.page_position = m.revert_position
    AND in_slice(r.page_id)
ORDER BY o.rev_id;

DROP TABLE repeats;
