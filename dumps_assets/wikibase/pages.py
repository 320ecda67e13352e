"""The entity pages in a range of page ids, and their latest revisions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from dumps_assets.sources.session import Session
from dumps_assets.wikibase.mapping.ids import LETTERS, is_id
from dumps_assets.wikibase.mapping.media import File
from dumps_assets.wikibase.text import as_text


@dataclass(slots=True)
class Page:
    page_id: int
    entity_type: str
    entity_id: str  # empty where the title is not the id of such an entity
    rev_id: int
    timestamp: str
    address: str
    stamp: str  # differs whenever the page's own triples could
    file: File | None = None

    def __str__(self) -> str:
        return f"{self.entity_id or 'untitled entity'} (page {self.page_id}, revision {self.rev_id})"


def ids_by_name(session: Session, table: str, kind: str) -> dict[str, int]:
    """Slot roles or content models. Their ids differ between wikis."""
    rows = session.rows(f"SELECT {kind}_name, {kind}_id FROM {session.table(table)}")
    return {as_text(name): number for name, number in rows}


def _in_namespaces(namespaces: Mapping[int, str]) -> str:
    # The sum keeps the server on the primary key, and off the index of titles.
    return f"page_namespace + 0 IN ({', '.join(map(str, namespaces))})"


def page_ranges(session: Session, namespaces: Mapping[int, str], size: int) -> Iterator[tuple[int, int]]:
    """Ranges at multiples of `size`, so that they recur from dump to dump. Empty ones are left out."""
    end = 0
    while (
        first := session.value(
            f"SELECT page_id FROM {session.table('page')} "
            f"WHERE page_id >= {end} AND {_in_namespaces(namespaces)} ORDER BY page_id LIMIT 1"
        )
    ) is not None:
        end = (first // size + 1) * size
        yield end - size, end


def list_pages(
    session: Session, namespaces: Mapping[int, str], start: int, end: int
) -> tuple[list[Page], int]:
    """The entities of a range, and how many there should be by a separate count."""
    media = "mediainfo" in namespaces.values()
    role = ids_by_name(session, "slot_roles", "role").get("mediainfo" if media else "main", -1)
    models = ids_by_name(session, "content_models", "model")
    entity_models = {number for name, number in models.items() if name.startswith("wikibase-")}
    page, slots = session.table("page"), session.table("slots")
    slot = f"{slots} ON slot_revision_id = page_latest AND slot_role_id = {role}"
    where = f"WHERE page_id >= {start} AND page_id < {end} AND {_in_namespaces(namespaces)}"
    expected: int = session.value(f"SELECT COUNT(*) FROM {page} {f'JOIN {slot}' if media else ''} {where}")
    # Outer joins, so that a page whose rows are missing is listed as a failure.
    rows = session.stream(
        "SELECT page_id, page_namespace, page_title, page_latest, rev_timestamp, "
        f"content_address, content_sha1, content_model FROM {page} LEFT JOIN {slot} "
        f"LEFT JOIN {session.table('revision')} ON rev_id = page_latest "
        f"LEFT JOIN {session.table('content')} ON content_id = slot_content_id "
        f"{where} {'AND slot_content_id IS NOT NULL' if media else ''} ORDER BY page_id"
    )
    pages = []
    for page_id, namespace, title, rev_id, stored_time, address, sha1, model in rows:
        entity_type = namespaces[namespace]
        entity_id = f"M{page_id}" if media else as_text(title)
        if not (is_id(entity_id) and entity_id[0] == LETTERS[entity_type] and "-" not in entity_id):
            if model not in entity_models:  # an ordinary page, such as the main page
                expected -= 1
                continue
            entity_id = ""
        timestamp = as_text(stored_time)
        stamp = f"{entity_id} {rev_id} {timestamp} {as_text(sha1)}"
        pages.append(Page(page_id, entity_type, entity_id, rev_id, timestamp, as_text(address), stamp))
    return pages, expected
