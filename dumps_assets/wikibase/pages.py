"""The entity pages in a range of page ids, and their latest revisions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from dumps_assets.sources.session import Row, Session
from dumps_assets.sources.text.store import as_text
from dumps_assets.wikibase.mapping.ids import LETTERS, is_id
from dumps_assets.wikibase.mapping.media import File


@dataclass(slots=True)
class Page:
    page_id: int
    entity_type: str
    entity_id: str  # empty where the title is not the id of such an entity
    rev_id: int
    timestamp: str
    address: str
    stamp: str  # differs whenever the page's own triples could
    namespace: int
    title: str  # without the namespace, and with spaces
    missing_row: str = ""  # "revision", "slots" or "content": the table at which the way to its text ends
    replaces_latest: bool = False  # `page_latest` names no revision, so this is the page's newest
    is_redirected_file: bool = False  # its mediainfo is in the RDF dump, but not in the JSON
    file: File | None = None
    unreadable_metadata: bool = False

    def __str__(self) -> str:
        return f"{self.entity_id or 'untitled entity'} (page {self.page_id}, revision {self.rev_id})"


class PageListing(NamedTuple):
    entities: list[Page]
    expected: int  # how many entities there should be, by a separate count
    undecided: list[Page]  # file pages that lack the rows which would say whether they have mediainfo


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


def list_pages(session: Session, namespaces: Mapping[int, str], start: int, end: int) -> PageListing:
    media = "mediainfo" in namespaces.values()
    role = ids_by_name(session, "slot_roles", "role").get("mediainfo" if media else "main", -1)
    models = ids_by_name(session, "content_models", "model")
    entity_models = {number for name, number in models.items() if name.startswith("wikibase-")}
    page, revision, slots = map(session.table, ("page", "revision", "slots"))
    in_range = f"page_id >= {start} AND page_id < {end} AND {_in_namespaces(namespaces)}"

    def select(revision_is: str, condition: str) -> list[Row]:
        # Outer joins, so that a page whose rows are missing is still listed.
        return session.rows(
            "SELECT page_id, page_namespace, page_title, page_latest, rev_id, rev_timestamp, "
            f"slot_content_id, content_id, content_address, content_sha1, content_model, "
            f"page_is_redirect FROM {page} "
            f"LEFT JOIN {revision} ON {revision_is} "
            f"LEFT JOIN {slots} ON slot_revision_id = rev_id AND slot_role_id = {role} "
            f"LEFT JOIN {session.table('content')} ON content_id = slot_content_id "
            f"WHERE {in_range} AND {condition}"
        )

    # A file page has no entity if its latest revision has slots, and none of them is mediainfo.
    slot = f"SELECT 1 FROM {slots} AS any_slot WHERE any_slot.slot_revision_id = rev_id"
    may_be_entity = (
        f"(EXISTS ({slot} AND any_slot.slot_role_id = {role}) OR NOT EXISTS ({slot}))" if media else "1 = 1"
    )
    joined = f"LEFT JOIN {revision} ON rev_id = page_latest" if media else ""
    expected: int = session.value(
        f"SELECT COUNT(*) FROM {page} {joined} WHERE {in_range} AND {may_be_entity}"
    )
    rows = {row[0]: row for row in select("rev_id = page_latest", may_be_entity)}
    if any(row[4] is None for row in rows.values()):
        # The slots of a missing revision are not used: they also outlive a revision that was deleted.
        newest = f"SELECT MAX(own.rev_id) FROM {revision} AS own WHERE own.rev_page = page_id"
        latest = f"SELECT 1 FROM {revision} AS latest WHERE latest.rev_id = page_latest"
        found = select(f"rev_id = ({newest}) AND rev_deleted & 1 = 0", f"NOT EXISTS ({latest})")
        rows |= {row[0]: row for row in found}

    entities: list[Page] = []
    undecided: list[Page] = []
    for _, row in sorted(rows.items()):
        (
            page_id,
            namespace,
            title,
            latest_id,
            rev_id,
            stored_time,
            slot_id,
            content_id,
            address,
            sha1,
            model,
            is_redirect,
        ) = row
        entity_type = namespaces[namespace]
        entity_id = f"M{page_id}" if media else as_text(title)
        if not (is_id(entity_id) and entity_id[0] == LETTERS[entity_type] and "-" not in entity_id):
            if model not in entity_models:  # an ordinary page, such as the main page
                expected -= 1
                continue
            entity_id = ""
        links = {"revision": rev_id, "slots": slot_id, "content": content_id}
        missing = next((table for table, key in links.items() if key is None), "")
        timestamp = as_text(stored_time)
        name = as_text(title).replace("_", " ")
        stamp = f"{entity_id} {rev_id} {timestamp} {as_text(sha1)} {name if media else ''}"
        rev_id = latest_id if rev_id is None else rev_id
        listed = Page(
            page_id,
            entity_type,
            entity_id,
            rev_id,
            timestamp,
            as_text(address),
            stamp,
            namespace,
            name,
            missing,
        )
        listed.is_redirected_file = media and bool(is_redirect)
        listed.replaces_latest = rev_id != latest_id
        (undecided if media and slot_id is None else entities).append(listed)
    return PageListing(entities, expected - len(undecided), undecided)
