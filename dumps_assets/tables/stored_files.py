"""The pieces of a takedown, which read a month's stored tables."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from dumps_assets.lake.id_sets import Ids, among, differ, distinct, load_ids, numbers, save_ids
from dumps_assets.lake.manifest import DataFile, Manifest
from dumps_assets.lake.parquet import ParquetFile, read_batches, stored_schema
from dumps_assets.lake.partition import Partition
from dumps_assets.privacy.hiding import Hiding
from dumps_assets.privacy.observe import FILE_NAMESPACE
from dumps_assets.privacy.redact import Rows, RuleContext, is_among, names_of, redact, referenced
from dumps_assets.privacy.rules import ForeignKey, Rule
from dumps_assets.tables.policy import TablePolicy
from dumps_assets.work.pieces import Needs, Piece

_BATCH_ROWS = 100_000
_CATEGORY_NAMESPACE = 14


@dataclass(frozen=True)
class StoredTable:
    partition: Partition
    manifest: Manifest
    folder: Path  # the published or the held one

    @property
    def is_held(self) -> bool:
        return self.folder == self.partition.held

    def sound_file(self, file: DataFile) -> Path:
        return self.partition.sound_file(file, self.folder)

    def batches(self, *columns: str) -> Iterator[pa.Table]:
        for file in self.manifest.files:
            yield from read_batches(self.sound_file(file), _BATCH_ROWS, columns)


@dataclass(frozen=True)
class Filtered:
    removed: int
    blanked: int
    id_files: dict[ForeignKey, Path]
    file: DataFile | None  # if one was written
    keys: Ids  # of the changed rows of `revision`


@dataclass(frozen=True, kw_only=True)
class FilterFile(Piece[Filtered]):
    """Counts what the rules change in a file.

    With a `target`, it also writes the result, in the file's own schema.
    """

    table: str
    indexed: Sequence[str]
    stored: StoredTable
    file: DataFile
    rules: tuple[Rule, ...]
    hiding: Hiding
    log_types: tuple[str, ...]
    id_files: Mapping[ForeignKey, Sequence[Path]]
    wanted_ids: Sequence[ForeignKey]
    accounts: StoredTable | None  # the month's `user`, for a file of `actor`
    folder: Path
    target: Path | None = None

    @property
    def family(self) -> str:
        return f"{self.stored.partition.wiki_month.wiki}:{self.table}"

    def needs(self) -> Needs:
        return Needs([file for files in self.id_files.values() for file in files])

    def run(self) -> Filtered:
        path = self.stored.sound_file(self.file)
        context = RuleContext(
            self.hiding, self.log_types, lambda each: map(load_ids, self.id_files.get(each, ()))
        )
        accounts = self._accounts()
        ids: dict[ForeignKey, list[Ids]] = {} if self.target else {each: [] for each in self.wanted_ids}
        blanked = removed = 0
        keys: list[Ids] = []
        schema = stored_schema(path)
        with ParquetFile(self.target, schema, self.indexed) if self.target else nullcontext() as file:
            for before in read_batches(path, _BATCH_ROWS):
                after = redact(self._for_rules(before, accounts), self.rules, context)
                for reference, parts in ids.items():
                    parts.append(referenced(after, reference))
                places = numbers(after["_place"])
                kept = before if after.num_rows == before.num_rows else before.take(places)
                after = after.select(schema.names).cast(schema)
                removed += before.num_rows - after.num_rows
                blanked += int(np.count_nonzero(changed := _changed_rows(kept, after)))
                if self.table == "revision":
                    keys.append(np.delete(numbers(before["rev_id"]), places[~changed]))
                if file:
                    file.write(after)
        id_files = {}
        for reference, parts in ids.items():
            if len(found := distinct(parts)):
                id_files[reference] = self.folder / f"{reference.name}-{uuid.uuid4().hex}.ids"
                save_ids(id_files[reference], found)
        return Filtered(removed, blanked, id_files, file.entry() if file else None, distinct(keys))

    def _accounts(self) -> Ids | None:
        """None if the month does not say which accounts exist."""
        if not (self.rules and self.accounts and self.accounts.manifest.applicable):
            return None
        return distinct(numbers(rows["user_id"]) for rows in self.accounts.batches("user_id"))

    def _for_rules(self, rows: pa.Table, accounts: Ids | None) -> pa.Table:
        """In the form that a database gives: flags and numbers as integers."""
        wide = [
            each.with_type(pa.int64()) if each.type in (pa.bool_(), pa.int32()) else each
            for each in rows.schema
        ]
        rows = rows.cast(pa.schema(wide)).append_column("_place", pa.array(np.arange(rows.num_rows)))
        if self.table != "actor":
            return rows
        users = numbers(rows["actor_user"])
        exists = users != 0 if accounts is None else among(users, [accounts])
        return rows.append_column("_has_account", pa.array(exists.astype(np.int64)))


def _changed_rows(before: pa.Table, after: pa.Table) -> Rows:
    changed = np.zeros(before.num_rows, np.bool_)
    for old, new in zip(before.columns, after.columns, strict=True):
        if not old.equals(new) and not pa.types.is_floating(old.type):  # NaN differs from itself
            changed |= differ(old, new)
    return changed


@dataclass(frozen=True)
class FindConsequences(Piece[Hiding]):
    """What else in one month gives away what the wiki hides. The wiki itself no longer knows these rows."""

    policy: TablePolicy
    tables: Mapping[str, StoredTable]
    hiding: Hiding

    @property
    def family(self) -> str:
        return self.policy.wiki.name

    def _batches(self, table: str, *columns: str) -> Iterator[pa.Table]:
        return self.tables[table].batches(*columns) if table in self.tables else iter(())

    def run(self) -> Hiding:
        hiding, stock = self.hiding, self.policy.is_stock
        gone = [hiding.ids("suppressed_pages"), *([hiding.ids("deleted_pages")] if stock else [])]
        texts = [hiding.ids("hidden_texts"), *([hiding.ids("deleted_revisions")] if stock else [])]
        old_titles = {move.rsplit(b"\n", 2)[0] for move in hiding.names("moves")}
        found, emptied, category_pages = Hiding(), [], set()
        for rows in self._batches("page", "page_id", "page_namespace", "page_title", "page_latest"):
            ids, titles = numbers(rows["page_id"]), names_of(rows, "page_namespace", "page_title")
            is_gone, has_hidden_text = among(ids, gone), among(numbers(rows["page_latest"]), texts)
            purged = is_gone & is_among(titles, hiding.names("titles"))
            purged |= is_among(names_of(rows, "page_id", "page_namespace", "page_title"), old_titles)
            found |= Hiding.of_names(purged_titles=titles.filter(purged).to_pylist())
            found |= Hiding.of_ids(pages_with_hidden_text=ids[has_hidden_text & ~is_gone])
            emptied.append(ids[is_gone | has_hidden_text])
            described = (numbers(rows["page_namespace"]) == _CATEGORY_NAMESPACE) & ~is_gone
            category_pages.update(names_of(rows.filter(described), "page_title").to_pylist())
        for rows in self._batches("image", "img_name") if hiding.names("titles") else ():
            titles = names_of(rows, FILE_NAMESPACE, "img_name")
            found |= Hiding.of_names(
                purged_titles=titles.filter(is_among(titles, hiding.names("titles"))).to_pylist()
            )
        if purged_titles := (found | hiding).names("purged_titles"):
            for rows in self._batches("linktarget", "lt_id", "lt_namespace", "lt_title"):
                named = is_among(names_of(rows, "lt_namespace", "lt_title"), purged_titles)
                found |= Hiding.of_ids(link_targets=numbers(rows["lt_id"])[named])
        if len(pages := distinct(emptied)):
            found |= Hiding.of_names(categories=self._categories_only_of(pages) - category_pages)
        # A stored block on a user who is hidden now goes, and so must the autoblocks that it caused.
        for rows in self._batches("ipblocks", "ipb_id", "ipb_user") if len(hiding.ids("users")) else ():
            found |= Hiding.of_ids(
                blocks=numbers(rows["ipb_id"])[among(numbers(rows["ipb_user"]), [hiding.ids("users")])]
            )
        return found - hiding

    def _categories_only_of(self, pages: Ids) -> set[bytes]:
        def categories(of_these: bool, among_only: set[bytes | int] | None) -> set[bytes | int]:
            """By title, or where a wiki has no titles there, by link target."""
            found: set[bytes | int] = set()
            for rows in self._batches("categorylinks", "cl_from", "cl_to", "cl_target_id"):
                chosen = rows.filter(among(numbers(rows["cl_from"]), [pages]) == of_these)
                names = {
                    *names_of(chosen, "cl_to").unique().to_pylist(),
                    *chosen["cl_target_id"].unique().to_pylist(),
                }
                found |= names - {None} if among_only is None else names & among_only
            return found

        lone = categories(True, None)
        lone -= categories(False, lone) if lone else set()
        titles = {each for each in lone if isinstance(each, bytes)}
        if len(targets := np.array(sorted(each for each in lone if isinstance(each, int)), np.int64)):
            for rows in self._batches("linktarget", "lt_id", "lt_title"):
                titles.update(
                    names_of(rows.filter(among(numbers(rows["lt_id"]), [targets])), "lt_title").to_pylist()
                )
        return titles
