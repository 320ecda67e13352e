"""`mediawiki_wikitext_history` and `mediawiki_wikitext_current`: the tables joined to the stored text."""

from collections.abc import Callable

from dumps_assets.lake.layout import REDACTED
from dumps_assets.lake.page_texts import PageTexts, wikis_with_text
from dumps_assets.lake.scratch_database import literal, read_files
from dumps_assets.settings.model import Settings
from dumps_assets.xml.catalog import PAGE_TABLES
from dumps_assets.xml.formats import format_case

# Each view has the months for which one of these dumps is published, as only then is all its text stored.
WIKITEXT_VIEWS = {
    "mediawiki_wikitext_history": ("xml/history",),
    "mediawiki_wikitext_current": ("xml/current", "xml/history"),
}
_NO_TEXTS = "SELECT '' AS wiki_db, 0 AS content_id, '' AS content_sha1, '' AS sha1, '' AS text WHERE FALSE"

_QUERY = """
WITH {tables},
texts AS ({texts}),
months AS (SELECT unnest({wikis}::VARCHAR[]) AS wiki_db, unnest({snapshots}::VARCHAR[]) AS snapshot),
prefixes AS (
    SELECT wiki_db, snapshot, namespace, nullif(namespace_localized_name, '') || ':' AS prefix
    FROM namespace_mapping
),
titled AS (
    SELECT page.*, page_id AS rev_page, replace(concat(own.prefix, page_title), '_', ' ') AS title, target
    FROM page SEMI JOIN months USING (wiki_db, snapshot)
    LEFT JOIN (SELECT *, namespace AS page_namespace FROM prefixes) AS own
        USING (wiki_db, snapshot, page_namespace)
    LEFT JOIN (
        SELECT wiki_db, snapshot, rd_from AS page_id,
            replace(concat(nullif(rd_interwiki, '') || ':', prefix, rd_title), '_', ' ') AS target
        FROM redirect
        LEFT JOIN (SELECT *, namespace AS rd_namespace FROM prefixes) USING (wiki_db, snapshot, rd_namespace)
    ) USING (wiki_db, snapshot, page_id)
),
main_slots AS (
    SELECT wiki_db, snapshot, slot_revision_id AS rev_id, content_id, content_size, model_name,
        coalesce(content_sha1, '') AS content_sha1
    FROM (SELECT *, slot_role_id AS role_id, slot_content_id AS content_id FROM slots)
    JOIN slot_roles USING (wiki_db, snapshot, role_id)
    JOIN content USING (wiki_db, snapshot, content_id)
    LEFT JOIN (SELECT *, model_id AS content_model FROM content_models)
        USING (wiki_db, snapshot, content_model)
    WHERE role_name = 'main'
)
SELECT page_id, page_namespace, title AS page_title, target AS page_redirect_title,
    actor_user AS user_id, actor_name AS user_text,
    rev_id AS revision_id, rev_parent_id AS revision_parent_id,
    strftime(try_strptime(rev_timestamp, '%Y%m%d%H%M%S'), '%Y-%m-%dT%H:%M:%SZ') AS revision_timestamp,
    rev_minor_edit AS revision_minor_edit, comment_text AS revision_comment,
    content_size AS revision_text_bytes, coalesce(nullif(content_sha1, ''), sha1) AS revision_text_sha1,
    text AS revision_text, model_name AS revision_content_model, {formats} AS revision_content_format,
    rev_deleted & 4 = 0 AS user_is_visible, rev_deleted & 2 = 0 AS comment_is_visible,
    rev_deleted & 1 = 0 AS content_is_visible, snapshot, wiki_db
FROM texts RIGHT JOIN (
    FROM revision JOIN titled USING (wiki_db, snapshot, rev_page)
    LEFT JOIN (SELECT *, actor_id AS rev_actor FROM actor) USING (wiki_db, snapshot, rev_actor)
    LEFT JOIN (SELECT *, comment_id AS rev_comment_id FROM comment) USING (wiki_db, snapshot, rev_comment_id)
    LEFT JOIN main_slots USING (wiki_db, snapshot, rev_id)
    WHERE {condition}
) USING (wiki_db, content_id, content_sha1)
"""


def wikitext_view(settings: Settings, name: str, scan: Callable[[str], str]) -> str:
    """`scan` gives the query for a table of the lake. Hidden and unreadable text is NULL."""
    lake, months, texts = settings.lake, [], [_NO_TEXTS]
    for wiki in wikis_with_text(lake):
        for wiki_month in (each for zone in REDACTED for each in lake.committed_months(zone, wiki)):
            entries = map(wiki_month.commits().entry, WIKITEXT_VIEWS[name])
            if any(entry and entry.published for entry in entries):
                months.append((wiki, wiki_month.snapshot))
        store = PageTexts(lake, wiki)
        if files := [store.path(pack) for pack in store.packs()]:
            columns = f"{literal(wiki)}, content_id, content_sha1, sha1, text"
            texts.append(f"SELECT {columns} FROM ({read_files(files)}) WHERE cause IS NULL")
    return _QUERY.format(
        tables=", ".join(f"{table} AS ({scan(table)})" for table in (*PAGE_TABLES, "namespace_mapping")),
        texts=" UNION ALL ".join(texts),
        wikis=f"[{', '.join(literal(wiki) for wiki, _ in months)}]",
        snapshots=f"[{', '.join(literal(snapshot) for _, snapshot in months)}]",
        formats=format_case(settings.xml.formats),
        condition="rev_id = page_latest" if name.endswith("current") else "TRUE",
    )
