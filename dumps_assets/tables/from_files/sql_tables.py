"""From an SQL file to a table. The declaration selects among the file's columns as among a database's."""

from collections.abc import Collection, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from dumps_assets.errors import Fault
from dumps_assets.privacy.hiding import Hiding
from dumps_assets.privacy.observe import PRIVATE_TAG_PREFIX
from dumps_assets.settings.database import Address, Limits, Source
from dumps_assets.sources.dump_files.compression import BadFile
from dumps_assets.sources.dump_files.shares import Share
from dumps_assets.sources.dump_files.sql_file import sql_batches, sql_header
from dumps_assets.sources.schema import Schema
from dumps_assets.sources.session import Row, Session, SourceColumn, SourceTable
from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.from_files.xml_tables import is_other_wiki, other_wiki_fault
from dumps_assets.tables.policy import TablePolicy
from dumps_assets.tables.query import Query
from dumps_assets.tables.selection import Selection
from dumps_assets.tables.values import raw_table
from dumps_assets.work.pieces import Piece


class _NoDatabase(Session):
    """Lets a table's declaration be applied to a list of columns. It answers no query."""

    def __init__(self) -> None:
        limits = Limits(Path(), 0, 0, 0, None, 0)
        super().__init__(Source(Address("mysql", ""), None, None, "", "", "", (), limits))

    def qualify(self, database: str, name: str) -> str:
        return name

    def describe(self, tables: Collection[str]) -> dict[str, SourceTable]:
        return {}

    def stream(self, sql: str) -> Generator[Row, None, None]:
        raise Fault("this table needs a database")


@dataclass(frozen=True)
class SqlSurvey:
    query: Query
    hiding: Hiding


@dataclass(frozen=True)
class SurveySql(Piece[SqlSurvey]):
    policy: TablePolicy
    table: str
    path: Path

    @property
    def family(self) -> str:
        return f"{self.policy.wiki.name}:{self.table}"

    def run(self) -> SqlSurvey:
        header, wiki = sql_header(self.path), self.policy.wiki
        if header.table not in (self.table, wiki.table_prefix + self.table):
            raise BadFile(self.path, f"holds the table {header.table[:80]}, not {self.table}")
        if is_other_wiki(wiki, header.database):
            raise other_wiki_fault(self.path, header.database)
        columns = dict.fromkeys(header.columns, SourceColumn("blob", None, nullable=True))
        schema = Schema(_NoDatabase(), {self.table: SourceTable(columns, is_view=False)})
        try:
            query = Selection(TABLES[self.table], schema, self.policy).query()
        except Fault as fault:
            raise Fault(f"{self.path.name}: {fault}") from None
        assert query  # the table exists
        return SqlSurvey(query, self._private_tags(query) if self.table == "change_tag_def" else Hiding())

    def _private_tags(self, query: Query) -> Hiding:
        if "ctd_name" not in query.expressions:
            raise BadFile(self.path, "lacks the column ctd_name, and redaction needs it")
        found = (
            batch["ctd_id"].filter(pc.starts_with(batch["ctd_name"], PRIVATE_TAG_PREFIX)).to_pylist()
            for batch in sql_rows(Share(self.path), query)
        )
        return Hiding.of_ids(tags=(tag for tags in found for tag in tags))


def sql_rows(share: Share, query: Query) -> Iterator[pa.Table]:
    """In the raw types of a database's batches."""
    columns = [each.bare.strip("`") for each in query.expressions.values()]
    for batch in sql_batches(share, columns):
        try:
            yield raw_table(query, batch.select(columns))
        except Fault as fault:
            raise BadFile(share.path, f"is damaged: {fault}") from None
