"""Asks a wiki's database what it hides, in queries of bounded size."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import numpy as np

from dumps_assets.errors import Unsafe
from dumps_assets.lake.id_sets import Ids, among, distinct
from dumps_assets.privacy.hiding import Hiding, joined
from dumps_assets.privacy.record import HighestIds
from dumps_assets.privacy.rules import ALL_BITS, COMMENT, SUPPRESSED, TEXT, USER
from dumps_assets.sources.php import unserialize
from dumps_assets.sources.schema import Schema
from dumps_assets.sources.session import Row, in_lists

OBSERVED_TABLES = (
    "archive", "block", "block_target", "change_tag_def", "file", "filearchive", "filerevision", "image",
    "ipblocks", "logging", "oldimage", "page", "pagelinks", "revision", "user",
)  # fmt: skip
FILE_NAMESPACE = 6
PRIVATE_TAG_PREFIX = b"mw-private-"
_HIDES_USER = 1  # in `bl_deleted`; any other value hides the block alone
_IDS_IN_A_SCAN = 5_000_000
_IDS_IN_A_LIST = 20_000


def everything_hidden(schema: Schema, with_deletions: bool) -> Hiding:
    """It scans `revision`, `archive` and `logging`. Deletion counts as hiding under the policy "stock"."""
    hiding = hidden_users(schema) | private_tags(schema) | _hidden_revisions(schema, with_deletions)
    return (
        hiding
        | _hidden_log(schema)
        | _suppressed_titles(schema, hiding)
        | _hidden_files(schema, with_deletions)
    )


def highest_ids(schema: Schema) -> HighestIds:
    def highest(table: str, key: str) -> int:
        if not schema.has(table, key):
            return 0
        return int(schema.session.value(f"SELECT MAX({key}) FROM {schema.session.table(table)}") or 0)

    return max(highest("revision", "rev_id"), highest("archive", "ar_rev_id")), highest("logging", "log_id")


def hidden_users(schema: Schema) -> Hiding:
    """Looks in both shapes of the block tables, as a wiki in mid-migration has both."""
    session, table = schema.session, schema.session.table
    # The release that dropped `ipblocks` dropped the titles of page links too.
    has_left_ipblocks = schema.has("pagelinks", "pl_target_id") and not schema.has("pagelinks", "pl_title")
    found = Hiding()
    if schema.exists("block") or schema.exists("block_target") or schema.uses_new_blocks:
        if not schema.exists("ipblocks") and not schema.exists("block") and schema.is_denied("ipblocks"):
            raise schema.denied("block" if has_left_ipblocks else "ipblocks")
        schema.require("block", "bl_id", "bl_target", "bl_deleted", kind=Unsafe)
        schema.require("block_target", "bt_id", "bt_user", kind=Unsafe)
        rows = session.rows(
            f"SELECT hiding.bl_deleted, bt_user, hiding.bl_target, other.bl_id, other.bl_deleted "
            f"FROM {table('block')} AS hiding JOIN {table('block')} AS other ON other.bl_target = "
            "hiding.bl_target "
            f"LEFT JOIN {table('block_target')} ON bt_id = hiding.bl_target WHERE hiding.bl_deleted <> 0"
        )
        hiding_user = {target for deleted, _, target, _, _ in rows if deleted == _HIDES_USER}
        shown = {target for _, _, target, _, deleted in rows if not deleted} - hiding_user
        found |= Hiding.of_ids(
            users=(user for _, user, target, _, _ in rows if target in hiding_user),
            blocks=(block for _, _, target, block, deleted in rows if deleted or target in hiding_user),
            targets=(target for _, _, target, _, _ in rows if target not in shown),
        )
    if schema.exists("ipblocks") or (schema.is_denied("ipblocks") and not has_left_ipblocks):
        schema.require("ipblocks", "ipb_id", "ipb_user", "ipb_address", "ipb_deleted", kind=Unsafe)
        rows = session.rows(
            f"SELECT hiding.ipb_user, other.ipb_id FROM {table('ipblocks')} AS hiding "
            f"LEFT JOIN {table('ipblocks')} AS other ON other.ipb_address = hiding.ipb_address "
            "WHERE hiding.ipb_deleted <> 0"
        )
        found |= Hiding.of_ids(users=(user for user, _ in rows), blocks=(block for _, block in rows))
    return found


def private_tags(schema: Schema) -> Hiding:
    schema.require("change_tag_def", "ctd_id", "ctd_name")
    rows = schema.session.rows(f"SELECT ctd_id, ctd_name FROM {schema.session.table('change_tag_def')}")
    return Hiding.of_ids(tags=(tag for tag, name in rows if _text(name).startswith(PRIVATE_TAG_PREFIX)))


def deleted_pages(schema: Schema) -> Hiding:
    """MediaWiki removes a deleted page's links some time after the page."""
    schema.require("archive", "ar_page_id")
    joins = f"LEFT JOIN {schema.session.table('page')} ON page_id = ar_page_id"
    [pages] = _numbers(
        _scan(schema, "archive", "ar_rev_id", "DISTINCT ar_page_id", "page_id IS NULL", joins), 1
    )
    return Hiding.of_ids(deleted_pages=pages) | _hidden_files(schema, with_deletions=True).only(
        ["deleted_files"]
    )


def _scan(
    schema: Schema, table: str, key: str, columns: str, condition: str, joins: str = ""
) -> Iterator[Row]:
    session, start = schema.session, 0
    name = session.table(table)
    while (first := session.value(f"SELECT MIN({key}) FROM {name} WHERE {key} >= {start}")) is not None:
        if first < start:  # MariaDB takes a bound past the column's range for its highest value
            return
        start = first + _IDS_IN_A_SCAN
        yield from session.stream(
            f"SELECT {columns} FROM {name} {joins} WHERE {key} >= {first} AND {key} < {start} AND {condition}"
        )


def _numbers(rows: Iterator[Row], columns: int) -> list[Ids]:
    values = np.fromiter((value or 0 for value in chain.from_iterable(rows)), np.int64)
    return list(values.reshape(-1, columns).T)


def _text(value: object) -> bytes:
    """SQLite may hold a name of digits as a number."""
    return value if isinstance(value, bytes) else b"" if value is None else str(value).encode()


def _known(bits: Ids) -> Ids:
    """A bit that we do not know could hide anything."""
    return np.where(bits & ~ALL_BITS, ALL_BITS, bits)


def bit_set(ids: Ids, bits: Ids) -> Ids:
    return distinct(ids[_known(bits) & bit != 0] * 16 + bit for bit in (TEXT, COMMENT, USER, SUPPRESSED))


def _hidden_revisions(schema: Schema, with_deletions: bool) -> Hiding:
    schema.require("revision", "rev_id", "rev_page", "rev_deleted", kind=Unsafe)
    schema.require("archive", "ar_rev_id", "ar_page_id", "ar_deleted", kind=Unsafe)
    page, revision = schema.session.table("page"), schema.session.table("revision")
    live = _scan(
        schema, "revision", "rev_id", "rev_id, rev_deleted, page_latest", "rev_deleted <> 0",
        f"LEFT JOIN {page} ON page_id = rev_page",
    )  # fmt: skip
    ids, bits, latest = _numbers(live, 3)
    archived = _scan(
        schema, "archive", "ar_rev_id", "ar_rev_id, ar_deleted, ar_page_id, rev_id, page_id",
        "1 = 1" if with_deletions else "ar_deleted <> 0",
        f"LEFT JOIN {revision} ON rev_id = ar_rev_id LEFT JOIN {page} ON page_id = ar_page_id",
    )  # fmt: skip
    old_ids, old_bits, old_pages, live_revisions, live_pages = _numbers(archived, 5)
    # An old wiki may have given an archived id to another edit or page since.
    gone, page_gone = live_revisions == 0, live_pages == 0
    marked = _known(old_bits) & SUPPRESSED != 0
    pages = _suppressed_pages(schema, distinct([old_pages[page_gone & marked]]))
    texts = ids[(_known(bits) & TEXT != 0) & (ids != latest)], old_ids[gone & (_known(old_bits) & TEXT != 0)]
    return Hiding.of_ids(
        revision_bits=distinct([bit_set(ids, bits), bit_set(old_ids[gone], old_bits[gone])]),
        archive_bits=distinct([bit_set(ids, bits), bit_set(old_ids, old_bits)]),
        hidden_texts=distinct(texts),
        suppressed_pages=pages,
        suppressed_revisions=old_ids[gone & marked & among(old_pages, [pages])],
        deleted_pages=old_pages[page_gone] if with_deletions else (),
        deleted_revisions=old_ids[gone] if with_deletions else (),
    )


def _suppressed_pages(schema: Schema, candidates: Ids) -> Ids:
    """Of deleted pages with a suppressed revision: those with no other, or that the suppression log names."""
    if not len(candidates):
        return candidates
    session = schema.session
    shown = {
        page
        for pages in in_lists("ar_page_id", map(str, candidates), _IDS_IN_A_LIST)
        for (page,) in _scan(
            schema,
            "archive",
            "ar_rev_id",
            "DISTINCT ar_page_id",
            f"{pages} AND ar_deleted & {SUPPRESSED} = 0",
        )
    }
    if shown and schema.has("logging", "log_page"):
        logged = (
            f"SELECT log_page FROM {session.table('logging')} WHERE log_type = 'suppress' AND "
            "log_action = 'delete'"
        )
        shown -= {page for (page,) in session.rows(logged)}
    return np.setdiff1d(candidates, np.array([*shown], np.int64))


def _suppressed_titles(schema: Schema, hiding: Hiding) -> Hiding:
    if not (pages := set(hiding.ids("suppressed_pages").tolist())):
        return Hiding()
    rows = _scan(
        schema, "archive", "ar_rev_id", "DISTINCT ar_page_id, ar_namespace, ar_title",
        f"ar_deleted & {SUPPRESSED} <> 0 AND page_id IS NULL",
        f"LEFT JOIN {schema.session.table('page')} ON page_namespace = ar_namespace AND page_title "
        "= ar_title",
    )  # fmt: skip
    return Hiding.of_names(
        titles=(joined(namespace, title) for page, namespace, title in rows if page in pages)
    )


def _hidden_log(schema: Schema) -> Hiding:
    schema.require("logging", "log_id", "log_type", "log_deleted", kind=Unsafe)
    rows = list(_scan(schema, "logging", "log_id", "log_id, log_deleted, log_type", "log_deleted <> 0"))
    hiding = Hiding.of_ids(logging_bits=bit_set(*_numbers((row[:2] for row in rows), 2)))
    types = {kind for _, bits, kind in rows if bits & TEXT}
    return hiding | Hiding.of_names(
        moves=_hidden_moves(schema) if b"move" in types and schema.has("logging", "log_page") else (),
        renames=_hidden_renames(schema) if b"renameuser" in types else (),
    )


def _hidden_moves(schema: Schema) -> Iterator[bytes]:
    """Moves from a title that no page and no visible log entry shows any more."""
    page, logging = schema.session.table("page"), schema.session.table("logging")
    rows = schema.session.rows(
        "SELECT page_id, log_namespace, log_title, page_namespace, page_title "
        f"FROM {logging} AS move JOIN {page} ON page_id = log_page "
        f"WHERE log_type = 'move' AND log_deleted & {TEXT} <> 0 AND NOT EXISTS (SELECT 1 FROM "
        f"{page} AS other "
        "WHERE other.page_namespace = move.log_namespace AND other.page_title = move.log_title) "
        f"AND NOT EXISTS (SELECT 1 FROM {logging} AS entry WHERE entry.log_namespace = move.log_namespace "
        f"AND entry.log_title = move.log_title AND entry.log_deleted & {TEXT} = 0 AND "
        "entry.log_type <> 'suppress')"
    )
    return (joined(*row) for row in rows if None not in row)


def _hidden_renames(schema: Schema) -> Iterator[bytes]:
    """Each hidden former name, with the account that had it and that account's name today."""
    session = schema.session
    rows = session.rows(
        f"SELECT log_title, log_params, log_timestamp, log_deleted FROM {session.table('logging')} "
        "WHERE log_type = 'renameuser' ORDER BY log_timestamp DESC, log_id DESC"
    )
    today: dict[bytes, bytes] = {}  # by the name that an account had before the entries walked so far
    for title, params, time, bits in rows:
        old, new = _text(title).replace(b"_", b" "), _new_name(_text(params))
        today[old] = name = today.pop(new, new)
        if bits & TEXT and old and old != name:
            account = f"SELECT user_id FROM {session.table('user')} WHERE user_name = {session.literal(name)}"
            user = session.value(account) if schema.has("user", "user_id", "user_name") else None
            yield joined(old, user or 0, name, _text(time))


def _new_name(params: bytes) -> bytes:
    """Empty if the entry does not say. Old entries have the name alone."""
    with suppress(ValueError):
        values = unserialize(params)
        return str(values.get("5::newuser") or values.get("newuser") or "").encode()
    return b"" if params.startswith(b"a:") else params.partition(b"\n")[0].replace(b"_", b" ")


def _hidden_files(schema: Schema, with_deletions: bool) -> Hiding:
    """An account that may not read `filearchive` still finds a suppressed file, by the title of its page."""
    session = schema.session
    versions: list[tuple[bytes, int]] = []
    deleted, titles = [], []
    if schema.has("filearchive", "fa_id", "fa_name", "fa_timestamp", "fa_deleted") and schema.exists("image"):
        joins = f"LEFT JOIN {session.table('image')} ON img_name = fa_name"
        columns, wanted = (
            "fa_name, fa_timestamp, fa_deleted, img_timestamp",
            "1 = 1" if with_deletions else "fa_deleted <> 0",
        )
        rows = [
            row for row in _scan(schema, "filearchive", "fa_id", columns, wanted, joins) if row[1] != row[3]
        ]
        shown = {name for name, _, bits, _ in rows if not bits & SUPPRESSED}
        for name, time, bits, live in rows:
            whole = live is None and name not in shown
            versions.append((joined(name) if whole else joined(name, time), bits))
            titles += [joined(FILE_NAMESPACE, name)] if whole and bits & TEXT else []
            deleted += [joined(name) if live is None else joined(name, time)] if with_deletions else []
    if schema.has("oldimage", "oi_name", "oi_timestamp", "oi_deleted"):
        older = (
            f"SELECT oi_name, oi_timestamp, oi_deleted FROM {session.table('oldimage')} WHERE oi_deleted <> 0"
        )
        versions += [(joined(name, time), bits) for name, time, bits in session.stream(older)]
    hiding = Hiding.of_names(
        titles=titles,
        deleted_files=deleted,
        suppressed_files=(version for version, bits in versions if bits & (TEXT | ~ALL_BITS)),
        file_summaries=(version for version, bits in versions if bits & COMMENT),
        file_uploaders=(version for version, bits in versions if bits & USER),
    )
    if schema.has("file", "file_id", "file_deleted"):
        hiding |= Hiding.of_ids(
            file_ids=_numbers(_scan(schema, "file", "file_id", "file_id", "file_deleted <> 0"), 1)[0]
        )
    if schema.has("filerevision", "fr_id", "fr_deleted"):
        marked = _scan(schema, "filerevision", "fr_id", "fr_id, fr_deleted", "fr_deleted <> 0")
        hiding |= Hiding.of_ids(filerevision_bits=bit_set(*_numbers(marked, 2)))
    return hiding
