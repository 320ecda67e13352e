"""Applies today's hiding to one stored month, with the same rules that redacted it at first."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from dumps_assets import months
from dumps_assets.errors import Fault
from dumps_assets.lake.files import fresh_folder, move_file
from dumps_assets.lake.id_files import load_ids, save_ids
from dumps_assets.lake.layout import Shelf
from dumps_assets.lake.manifest import DataFile, Manifest, sound_files, sound_manifest, write_manifest
from dumps_assets.lake.parquet import ParquetFile, read_batches, read_columns
from dumps_assets.tables.catalog import FIRST, TABLES
from dumps_assets.tables.hiding import BITS, Hiding
from dumps_assets.tables.id_sets import Ids, among, differ, distinct, numbers
from dumps_assets.tables.policy import Policy
from dumps_assets.tables.redact import Knowledge, redact, referenced
from dumps_assets.tables.rules import Reference, references
from dumps_assets.tables.values import lake_schema
from dumps_assets.work.pieces import Piece, Runner
from dumps_assets.work.progress import Progress

_BATCH_ROWS = 50_000


@dataclass(frozen=True)
class Redacted:
    file: DataFile
    blanked: int
    removed: int
    id_files: dict[Reference, Path]


@dataclass(frozen=True)
class RedactFile(Piece[Redacted]):
    policy: Policy
    table: str
    path: Path
    hiding: Hiding
    id_files: Mapping[Reference, Sequence[Path]]
    account_files: Sequence[Path] | None  # None if the month does not say which accounts exist
    folder: Path

    @property
    def family(self) -> str:
        return f"{self.policy.wiki.name}:{self.table}"

    def run(self) -> Redacted:
        table, stem = TABLES[self.table], uuid.uuid4().hex
        known = Knowledge(
            self.hiding.hidden, self.policy.log_types, lambda each: map(load_ids, self.id_files.get(each, ()))
        )
        schema = lake_schema(self.table)
        ids: dict[Reference, list[Ids]] = {each: [] for each in self.policy.references_into(self.table)}
        blanked = removed = 0
        with ParquetFile(self.folder / f"{stem}.parquet", schema, table.indexed) as file:
            for stored in read_batches(self.path, _BATCH_ROWS):
                before = stored.cast(schema)
                after = redact(self._as_of_today(before), self.policy.rules[self.table], known)
                removed += before.num_rows - after.num_rows
                for reference, parts in ids.items():
                    parts.append(referenced(after, reference))
                kept, after = before.take(after["_place"]), after.select(schema.names).cast(schema)
                blanked += _changed_rows(kept, after)
                file.write(after)
        id_files = {}
        for reference, parts in ids.items():
            if len(found := distinct(parts)):
                id_files[reference] = self.folder / f"{reference.name}-{stem}.ids"
                save_ids(id_files[reference], found)
        return Redacted(file.entry(), blanked, removed, id_files)

    def _as_of_today(self, rows: pa.Table) -> pa.Table:
        """In the form that rules take: flags and numbers as integers."""
        wide = [
            each.with_type(pa.int64()) if each.type in (pa.bool_(), pa.int32()) else each
            for each in rows.schema
        ]
        rows = rows.cast(pa.schema(wide)).append_column("_place", pa.array(np.arange(rows.num_rows)))
        if column := BITS.get(self.table):
            return rows.set_column(
                rows.column_names.index(column), column, pa.array(self.hiding.bits(self.table, rows))
            )
        if self.table == "actor":
            users = numbers(rows["actor_user"])
            accounts = (
                distinct([numbers(read_columns(path, ["user_id"])["user_id"])])
                for path in self.account_files or ()
            )
            exists = users != 0 if self.account_files is None else among(users, accounts)
            return rows.append_column("_has_account", pa.array(exists.astype(np.int64)))
        return rows


def _changed_rows(before: pa.Table, after: pa.Table) -> int:
    changed = np.zeros(before.num_rows, np.bool_)
    for old, new in zip(before.columns, after.columns, strict=True):
        if not old.equals(new):
            changed |= differ(old, new)
    return int(np.count_nonzero(changed))


@dataclass(frozen=True)
class Rewrite:
    """A table's redacted copy, ready to take the place of `folder`."""

    table: str
    folder: Path
    staged: Path
    blanked: int
    removed: int


class StoredMonth:
    """A wiki's tables in one month: published or, where only a held copy exists, held."""

    def __init__(self, shelf: Shelf, policy: Policy) -> None:
        self.shelf, self._policy = shelf, policy
        self.work = shelf.work / "redact"

    @cached_property
    def _tables(self) -> dict[str, tuple[Path, Manifest]]:
        found = {}
        for table in FIRST:
            partition = self.shelf.partition(TABLES[table].dataset)
            if manifest := partition.manifest():
                found[table] = partition.folder, manifest
            elif manifest := sound_manifest(partition.held):
                found[table] = partition.held, manifest
        return found

    def _files(self, table: str) -> list[Path]:
        return sound_files(*self._tables[table]) if table in self._tables else []

    def prepare(self, hiding: Hiding, runner: Runner, progress: Progress) -> list[Rewrite]:
        """Stage the tables that change. Nothing that is stored is touched."""
        policy, pieces_folder = self._policy, fresh_folder(self.work) / "pieces"
        hiding = self._with_their_blocks(hiding)
        id_files: dict[Reference, list[Path]] = {}
        rewrites = []
        for table in (
            table for unit in policy.units(self._tables) for table in unit if table in self._tables
        ):
            if not policy.rules[table] and not policy.references_into(table):
                continue
            if lacking := [source for source in policy.sources(table) if source not in self._tables]:
                raise Fault(
                    f"{self.shelf.month.snapshot} has {table} without {lacking[0]}; run that month first"
                )
            needed = {each: id_files.get(each, []) for each in references(policy.rules[table])}
            listed = table == "actor" and "user" in self._tables and self._tables["user"][1].applicable
            accounts = self._files("user") if listed else None
            pieces = [
                RedactFile(policy, table, path, hiding, needed, accounts, pieces_folder)
                for path in self._files(table)
            ]
            progress.total += len(pieces)
            results = {}
            for piece, outcome in runner.run(pieces, progress):
                if outcome.value is None:
                    raise Fault(f"{piece.family}: {outcome.error}")
                results[piece.path.name] = outcome.value
                for reference, path in outcome.value.id_files.items():
                    id_files.setdefault(reference, []).append(path)
            if any(each.blanked or each.removed for each in results.values()):
                rewrites.append(self._stage(table, results, pieces_folder))
        return rewrites

    def _with_their_blocks(self, hiding: Hiding) -> Hiding:
        """A stored block on a user who is hidden now goes, and so must the autoblocks that it caused."""
        blocks = [hiding.hidden.blocks]
        for path in self._files("ipblocks"):
            rows = read_columns(path, ["ipb_id", "ipb_user"])
            blocks.append(numbers(rows["ipb_id"])[among(numbers(rows["ipb_user"]), [hiding.hidden.users])])
        return replace(hiding, hidden=replace(hiding.hidden, blocks=distinct(blocks)))

    def _stage(self, table: str, results: dict[str, Redacted], pieces_folder: Path) -> Rewrite:
        folder, manifest = self._tables[table]
        staged = fresh_folder(self.work / table)
        files = []
        for file in manifest.files:
            result = results[file.name]
            move_file(pieces_folder / result.file.name, staged / file.name)
            files.append(replace(result.file, name=file.name))
        # The version stays: this is the same read, and the tables that came from it are not stale.
        stats = manifest.stats | {"redacted_at": months.now().isoformat()}
        write_manifest(staged, replace(manifest, files=files, stats=stats))
        blanked, removed = (
            sum(getattr(each, name) for each in results.values()) for name in ("blanked", "removed")
        )
        return Rewrite(table, folder, staged, blanked, removed)
