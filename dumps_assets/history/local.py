"""Runs the history steps on DuckDB, in this process."""

import math
import re
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from dumps_assets.history.columns import INPUTS
from dumps_assets.history.counts import gather_counts
from dumps_assets.history.source import NAMESPACE_COLUMNS, BuiltHistory, WikiInputs, sites, wikis_relation
from dumps_assets.history.steps import BATCH_ROWS, STEPS, Function, Script, Write
from dumps_assets.lake.files import remove
from dumps_assets.lake.scratch_database import OutOfMemory, scan, scratch_database, write_parquet

# The joins of one slice fit in memory. Each slice scans the shared tables again, so their number is
# capped; past the cap, slices grow and DuckDB spills.
SLICE_ROWS = 800_000
MOST_SLICES = 128
_ALL = "TRUE"

_REVISION_IDS = "SELECT rev_id AS id FROM in_revision UNION ALL SELECT ar_rev_id FROM in_archive"
_EDITED_PAGE_IDS = "SELECT coalesce(page_id, 0) AS id FROM revisions"
_PAGE_IDS = "SELECT page_key AS id FROM page_timeline"
# The relations that are cut, with the ids that cut each; for any other, `in_slice` is true.
# Narrower rows allow a multiple of SLICE_ROWS.
_SLICED = {
    "logs": ("SELECT log_id AS id FROM in_logging", 2),
    "stored_revisions": (_REVISION_IDS, 4),
    "page_positions": (_EDITED_PAGE_IDS, 4),
    "user_positions": ("SELECT user_id AS id FROM account_edits", 4),
    "repeats": (_EDITED_PAGE_IDS, 8),
    "revert_marks": (_EDITED_PAGE_IDS, 8),
    "revision_events": (_REVISION_IDS, 1),
    "user_state_events": ("SELECT user_id AS id FROM user_states", 1),
    "page_state_events": (_PAGE_IDS, 2),
    "page_states": (_PAGE_IDS, 4),
}
_CREATE_TABLE = re.compile(r"CREATE TABLE (\w+) AS(.*)", re.DOTALL)

# With one wiki these join and window keys always match, and DuckDB is faster without them.
_SAME_WIKI = re.compile(r"\b\w+\.\w*wiki = \w+\.\w*wiki AND |(?<=PARTITION BY )(\w+\.)?wiki, ")


def build(
    sources: Sequence[WikiInputs], spill: Path, threads: int = 1, large: bool = False
) -> list[BuiltHistory]:
    """Build these wikis' history in one run. Several small wikis cost little more than one."""
    try:
        return _build(sources, spill, threads, large)
    except OutOfMemory:
        if threads == 1:
            raise
    # Each thread holds some memory that DuckDB cannot spill, so one thread may succeed where two have failed.
    for source, step in product(sources, STEPS):
        if isinstance(step, Write):
            remove(source.folder / step.output.name)
    return _build(sources, spill, 1, large)


def _build(sources: Sequence[WikiInputs], spill: Path, threads: int, large: bool) -> list[BuiltHistory]:
    with scratch_database(spill, threads, large) as database, ThreadPoolExecutor(1) as aside:
        run = _Run(database, sources)
        # Python uses one core, so with a second the scripts go on until one needs what Python makes.
        unfinished: dict[str, Future[None]] = {}
        for step in STEPS:
            if isinstance(step, Function) and threads > 1:
                unfinished[step.target] = aside.submit(run.take, step)
                continue
            for relation in list(unfinished):
                if not isinstance(step, Script) or step.names(relation):
                    unfinished.pop(relation).result()
            run.take(step)
        counts = gather_counts((source.counts for source in sources), run.rows_of)
        return [BuiltHistory(*parts) for parts in zip(run.files, counts, strict=True)]


class _Run:
    def __init__(self, database: duckdb.DuckDBPyConnection, sources: Sequence[WikiInputs]) -> None:
        self.database, self.sources = database, sources
        self.files: list[dict[str, dict[Path, int]]] = [{} for _ in sources]
        database.from_arrow(wikis_relation(sources)).create("wikis")
        for table, columns in INPUTS.items():
            files = [source.tables[table] for source in sources]
            database.execute(f"CREATE VIEW in_{table} AS {scan(files, columns)}")
        mappings = scan([source.namespace_mapping for source in sources], NAMESPACE_COLUMNS)
        database.execute(f"CREATE TABLE in_namespace_mapping AS {mappings}")
        self.sites = sites(sources, self.rows_of("in_namespace_mapping"))
        [(catalog,)] = database.execute("SELECT current_database()").fetchall()
        self._cursors = [database.cursor().execute(f"USE {catalog}") for _ in range(2)]

    def rows_of(self, relation: str) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = self.database.table(relation).to_arrow_table().to_pylist()
        return rows

    def take(self, step: Script | Function | Write) -> None:
        match step:
            case Script():
                self._run(step)
            case Function():
                self._apply(step)
            case Write():
                self._write(step)

    def _run(self, step: Script) -> None:
        text = step.text if len(self.sources) > 1 else _SAME_WIKI.sub("", step.text)
        for statement in self.database.extract_statements(text):
            if (table := _CREATE_TABLE.search(statement.query)) and table[1] in _SLICED:
                for number, condition in enumerate(self._slices(table[1])):
                    self._choose(condition)
                    self.database.execute(f"INSERT INTO {table[1]} {table[2]}" if number else statement.query)
                self._choose(_ALL)
            else:
                self.database.execute(statement)

    def _apply(self, step: Function) -> None:
        order = ", ".join(("wiki", *step.order_by))
        query = f"SELECT {', '.join(step.reads)} FROM {step.source} ORDER BY {order}"
        reader, writer = self._cursors
        writer.from_arrow(step.schema.empty_table()).create(step.target)
        for batch in step.apply(reader.sql(query).to_arrow_reader(BATCH_ROWS), self.sites):
            writer.from_arrow(pa.table(batch)).insert_into(step.target)

    def _write(self, step: Write) -> None:
        output = step.output
        turns = [([part], condition) for part in output.parts for condition in self._slices(part)]
        if len(turns) == len(output.parts):  # all fit at once, and make one file
            turns = [(list(output.parts), _ALL)]
        # DuckDB marks a column as required if it knows it to be full, and Arrow then expects that of all
        # files. A row of NULLs that never comes, but that it cannot rule out, keeps each column optional.
        never = f"SELECT {', '.join('NULL' for _ in output.columns)} WHERE random() < 0"
        for number, (parts, condition) in enumerate(turns):
            self._choose(condition)
            rows = f"({step.query({part: self.database.table(part).columns for part in parts})})"
            if shared := len(self.sources) > 1:
                self.database.execute(f"CREATE OR REPLACE TABLE shared_output AS FROM {rows} ORDER BY wiki")
            for wiki, source in enumerate(self.sources):
                path = source.path(output.name, number)
                own = f"shared_output WHERE wiki = {wiki}" if shared else rows
                query = f"SELECT * EXCLUDE (wiki) FROM {own} UNION ALL {never}"
                self.files[wiki].setdefault(output.name, {})[path] = write_parquet(self.database, query, path)
        self._choose(_ALL)
        files = [list(files[output.name]) for files in self.files]
        columns = {column.name: column.type for column in output.columns}
        self.database.execute(f"CREATE VIEW out_{output.name} AS {scan(files, columns)}")

    def _choose(self, condition: str) -> None:
        self.database.execute(f"CREATE OR REPLACE MACRO in_slice(id) AS {condition}")

    def _slices(self, relation: str) -> list[str]:
        """Conditions that cut a relation's ids into ranges of about equal size."""
        if relation not in _SLICED:
            return [_ALL]
        ids, multiple = _SLICED[relation]
        [(count,)] = self.database.execute(f"SELECT count(*) FROM ({ids})").fetchall()
        slices = min(math.ceil(count / (SLICE_ROWS * multiple)), MOST_SLICES)
        if slices <= 1:
            return [_ALL]
        shares = [number / slices for number in range(1, slices)]
        query = f"SELECT reservoir_quantile(id, ?::DOUBLE[], 50000) FROM ({ids})"
        [(cuts,)] = self.database.execute(query, [shares]).fetchall()
        bounds = [-(2**63) + 1, *sorted(set(cuts)), 2**63 - 1]
        return [f"id >= {low} AND id < {high}" for low, high in pairwise(bounds)]
