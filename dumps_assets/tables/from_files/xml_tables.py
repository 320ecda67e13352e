"""From XML to MediaWiki's tables: records are staged as Parquet, and each table is a query over them."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from dumps_assets import months
from dumps_assets.errors import Fault
from dumps_assets.lake.scratch_file import ScratchFile
from dumps_assets.settings.wiki import Wiki
from dumps_assets.sources.dump_files.compression import BadFile
from dumps_assets.sources.dump_files.shares import Share
from dumps_assets.sources.dump_files.xml_header import CORE_NAMESPACES, XmlHeader, xml_header
from dumps_assets.sources.dump_files.xml_records import RECORDS, xml_batches
from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.query import Expression, Query
from dumps_assets.work.pieces import Piece

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_MEMORY_LIMIT = "1000MiB"  # leaves a worker room for the rows of a part, and their redacted copy
_MAX_ROLES = 255  # the room that a content id has for them
_PARENTS = (
    "SELECT * REPLACE (coalesce(parent, lag(id) OVER (PARTITION BY page ORDER BY timestamp, id)) AS parent)"
)


def is_other_wiki(wiki: Wiki, database: str) -> bool:
    """Whether the database that a file names is not this wiki's. A wiki's id may add a table prefix to it."""
    ours, theirs = wiki.name.lower(), database.lower()
    is_same = ours == theirs or ours.startswith(f"{theirs}-") or theirs.startswith(f"{ours}-")
    return bool(database) and not is_same and "wiki_id" not in wiki.ignore_doubts


def other_wiki_fault(path: Path, database: str) -> BadFile:
    return BadFile(
        path, f'is of the wiki {database[:80]}; if that is this wiki, add "wiki_id" to ignore_doubts'
    )


@dataclass(frozen=True)
class Staged:
    header: XmlHeader
    files: dict[str, Path]  # by their names in `RECORDS`


@dataclass(frozen=True)
class StageXml(Piece[Staged]):
    wiki: Wiki
    share: Share
    folder: Path
    is_named: bool  # its name says which wiki it is of

    @property
    def family(self) -> str:
        return f"{self.wiki.name}:{self.share.path.name}"

    def run(self) -> Staged:
        header = xml_header(self.share.path)
        if self.is_named and is_other_wiki(self.wiki, header.database):
            raise other_wiki_fault(self.share.path, header.database)
        files: dict[str, ScratchFile] = {}
        with ExitStack() as stack:
            for name, batch in xml_batches(self.share):
                if name not in files:
                    path = self.folder / f"{name}-{uuid.uuid4().hex}.parquet"
                    files[name] = stack.enter_context(ScratchFile(path, RECORDS[name]))
                files[name].write(batch)
        return Staged(header, {name: file.path for name, file in files.items()})


@dataclass(frozen=True)
class XmlRecords:
    """All that is staged of a wiki. `survey` learns the members after `files`."""

    header: XmlHeader
    files: Mapping[str, Sequence[Path]]  # by their names in `RECORDS`, and "current"
    repeats: Mapping[str, int] = field(default_factory=dict)  # records with an earlier one's id
    roles: Sequence[str] = ()
    models: Sequence[str] = ()
    newest: str = ""  # the latest time that is real
    is_current_only: bool = False  # no page has more than one revision, though some had
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of each table

    @contextmanager
    def database(self, work: Path) -> Iterator["DuckDBPyConnection"]:
        """With a view for each table."""
        from dumps_assets.lake.scratch_database import read_files, scratch_database  # loads DuckDB

        with scratch_database(work / f"spill-{uuid.uuid4().hex}", threads=1) as database:
            database.execute(f"SET memory_limit = '{_MEMORY_LIMIT}'")
            for name, schema in (RECORDS | {"current": RECORDS["revisions"]}).items():
                database.register(f"no_{name}", schema.empty_table())
                rows = read_files(files) if (files := self.files.get(name)) else f"FROM no_{name}"
                if self.repeats.get(name) or (name == "slots" and self.repeats.get("revisions")):
                    rows = f"SELECT DISTINCT * FROM ({rows})"
                if name == "revisions" and not self.header.has_parent_ids:
                    rows = f"{_PARENTS} FROM ({rows})"
                database.execute(f"CREATE VIEW xml_{name} AS {rows}")
            database.register("slot_roles", _numbered("role", ["main", *self.roles]))
            database.register("content_models", _numbered("model", self.models))
            database.register("prefixes", _prefixes(self.header.siteinfo))
            capitalizes = self.header.siteinfo["general"]["case"] == "first-letter"
            database.execute(f"SET VARIABLE capitalizes = {capitalizes}")
            database.execute(Path(__file__).with_name("tables.sql").read_text())
            yield database

    def survey(self, database: "DuckDBPyConnection", tables: Sequence[str]) -> "XmlRecords":
        now = months.stamp(months.now())
        real = f"timestamp <= '{now}' AND length(timestamp) = 14"
        real += " AND try_strptime(timestamp, '%Y%m%d%H%M%S') IS NOT NULL"
        facts = f"count(*) - count(DISTINCT id), coalesce(max(timestamp) FILTER ({real}), '')"
        [(*revisions, is_current_only, models)] = database.sql(
            f"SELECT {facts}, count(DISTINCT id) = count(DISTINCT page) AND max(parent) > 0, "
            "list(DISTINCT coalesce(model, 'wikitext')) FROM xml_revisions"
        ).fetchall()
        [log] = database.sql(f"SELECT {facts} FROM xml_log_items").fetchall()
        further = database.sql("SELECT DISTINCT role, coalesce(model, 'wikitext') FROM xml_slots").fetchall()
        if len(roles := {role for role, _ in further} - {"main", None}) >= _MAX_ROLES:
            raise Fault(f"the XML has more than {_MAX_ROLES} slot roles, the limit")
        return replace(
            self,
            repeats={"revisions": revisions[0], "log_items": log[0]},
            roles=sorted(roles),
            models=sorted({*(models or ()), *(model for _, model in further)}),
            newest=max(revisions[1], log[1]),
            is_current_only=bool(is_current_only),
            columns={table: database.sql(f'FROM "{table}"').columns for table in tables},
        )

    def query(self, table: str, warnings: Sequence[str]) -> Query:
        """A column that XML cannot give is left out, and so is NULL in the lake."""
        types = TABLES[table].types
        expressions = {
            name: Expression(name, name, types.get(name, "int"), None) for name in self.columns[table]
        }
        return Query(table, table, f'"{table}"', "", (), expressions, False, tuple(warnings))


def _numbered(kind: str, names: Sequence[str]) -> pa.Table:
    ids = pa.array(range(1, len(names) + 1), pa.int64())
    return pa.table({f"{kind}_id": ids, f"{kind}_name": pa.array(names, pa.string())})


def _prefixes(siteinfo: dict[str, Any]) -> pa.Table:
    """Of two namespaces with one name, the one that has it as its local name wins."""
    names = [
        *((each["alias"], each["id"]) for each in siteinfo["namespacealiases"]),
        *((name, number) for number, name in CORE_NAMESPACES.items()),
        *((each["name"], each["id"]) for each in siteinfo["namespaces"].values()),
    ]
    numbers = {name.lower(): number for name, number in names if name}
    return pa.table({"prefix": list(numbers), "namespace": list(numbers.values())})
