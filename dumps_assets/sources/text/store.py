"""The databases that hold a wiki's text, and the queries for their rows."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

from dumps_assets.errors import Fault
from dumps_assets.settings.database import Source, parse_address
from dumps_assets.settings.wiki import Wiki
from dumps_assets.sources.database import connect
from dumps_assets.sources.text.addresses import StoredRow
from dumps_assets.sources.text.blobs import MAX_BLOB_BYTES

_IDS_PER_QUERY = 1000
_COLUMNS = {
    "text": ("old_id", "old_text", "old_flags"),
    "cur": ("cur_id", "cur_text", "''"),
    "blobs": ("blob_id", "blob_text", "''"),
}


def as_text(value: object) -> str:
    """A column's value as a string. NULL is empty."""
    return value.decode(errors="replace") if isinstance(value, bytes) else "" if value is None else str(value)


@dataclass(frozen=True)
class ExternalCluster:
    source: Source
    table: str


@dataclass(frozen=True)
class TextStore:
    """Where a wiki keeps its text. It holds no connection, so it can be sent to a worker."""

    source: Source
    clusters: dict[str, ExternalCluster]
    legacy_encoding: str | None = None

    @classmethod
    def of(cls, wiki: Wiki, snapshot: str) -> Self:
        source = wiki.source(snapshot)
        clusters = {}
        for name, store in wiki.external_store.items():
            address, database = source.address, wiki.fill(store.database or "", snapshot)
            if "://" in database or (database and address.engine == "sqlite"):
                try:
                    url = database if "://" in database else f"sqlite:///{database}"
                    address = parse_address(url, wiki.root)
                except ValueError as error:
                    raise Fault(f"wikis.{wiki.name}.external_store.{name}: {error}") from None
            elif database:
                address = replace(address, database=database)
            cluster = replace(source, address=address, shared_database=address.database)
            clusters[name] = ExternalCluster(cluster, store.table)
        return cls(source, clusters, wiki.legacy_encoding)

    @property
    def sources(self) -> list[Source]:
        return [self.source, *(each.source for each in self.clusters.values())]

    def select(self, rows: Collection[StoredRow]) -> Iterator[tuple[StoredRow, bytes | None, list[str]]]:
        """Those of these rows that are there, with their bytes and flags. None is for too many bytes."""
        ordered = sorted(rows, key=lambda row: (row.table, row.cluster, row.id))
        for (table, cluster), group in groupby(ordered, lambda row: (row.table, row.cluster)):
            for number, stored, flags in self._select(table, cluster, [row.id for row in group]):
                yield StoredRow(table, number, cluster), stored, flags

    def _select(
        self, table: str, cluster: str, ids: list[int]
    ) -> Iterator[tuple[int, bytes | None, list[str]]]:
        key, text, flags = _COLUMNS[table]
        source = self.clusters[cluster].source if cluster else self.source
        with connect(source) as session:
            if cluster:
                name = session.qualify(source.address.database, self.clusters[cluster].table)
            elif table == "cur" and not session.describe([table]) and not session.is_denied(table):
                return  # only wikis from before MediaWiki 1.5 have this table, and many have dropped it
            else:
                name = session.table(table)
            for start in range(0, len(ids), _IDS_PER_QUERY):
                listed = ", ".join(map(str, ids[start : start + _IDS_PER_QUERY]))
                for number, stored, names in session.stream(
                    f"SELECT {key}, CASE WHEN LENGTH({text}) <= {MAX_BLOB_BYTES} THEN {text} END, {flags} "
                    f"FROM {name} WHERE {key} IN ({listed}) AND {text} IS NOT NULL"
                ):
                    if not isinstance(stored, bytes | None):  # SQLite may hand back digits as a number
                        stored = str(stored).encode()
                    yield number, stored, as_text(names).split(",")
