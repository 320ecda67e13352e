"""Filters one stored month's tables again, by the same rules as a fresh read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from dumps_assets import months
from dumps_assets.datasets.build import Build, TakedownPlan
from dumps_assets.errors import Fault
from dumps_assets.lake.commit import Entry
from dumps_assets.lake.files import copy_file, fresh_folder
from dumps_assets.lake.id_sets import distinct
from dumps_assets.lake.manifest import Manifest
from dumps_assets.lake.writer import partition_in
from dumps_assets.privacy.hiding import Change, Hiding, Takedown
from dumps_assets.privacy.rules import Blank, ForeignKey, Rule, references
from dumps_assets.tables.checks import COUNTS_BEFORE_REDACTION
from dumps_assets.tables.policy import TablePolicy
from dumps_assets.tables.stored_files import Filtered, FilterFile, FindConsequences, StoredTable
from dumps_assets.work.runner import Flow, values_of

_NOUNS = {"revision": "revision", "archive": "deleted revision", "logging": "log entry", "actor": "user"}
_NOUNS |= {"page": "page", "image": "file"}


@dataclass(frozen=True)
class _Rewrite:
    stored: StoredTable
    pieces: list[FilterFile]  # of the files that change
    found: list[Filtered]


class StoredTables:
    """A month has its published tables and may have held ones, which `accept` would put in their place."""

    def __init__(self, build: Build, policy: TablePolicy, takedown: Takedown) -> None:
        self._build, self._hiding, self._work = build, takedown.hiding, takedown.work
        commits = build.wiki_month.commits()
        self._published: dict[str, StoredTable] = {}
        self._held: dict[str, StoredTable] = {}
        for table in policy.rules:
            dataset = policy.tables[table].dataset
            partition = partition_in(build.wiki_month, dataset, build.entry(dataset).layout)
            if manifest := partition.manifest(commits):
                self._published[table] = StoredTable(partition, manifest, partition.folder)
            if manifest := partition.held_manifest(commits):
                self._held[table] = StoredTable(partition, manifest, partition.held)
        copies = [*self._published.values(), *self._held.values()]
        self._keeps_policy = takedown.spared_tables is not None and any(
            each.manifest.rules is None for each in copies
        )
        if self._keeps_policy:
            excluded = tuple(
                name for name in policy.wiki.exclude_tables if name not in (takedown.spared_tables or ())
            )
            policy = replace(
                policy,
                wiki=policy.wiki.model_copy(update={"policy": "wikimedia", "exclude_tables": excluded}),
            )
        self._policy = policy

    def unproven(self) -> set[str]:
        """The tables that are not known to obey today's hiding and settings."""
        return {
            table
            for table in self._published.keys() | self._held.keys()
            if self._build.entry(self._policy.tables[table].dataset).redacted_for
            != self._policy.redacted_for(table, self._hiding)
        }

    def plan(self) -> Flow[TakedownPlan]:
        """Nothing that is stored is touched until the plan is carried out."""
        with_held, learned = self._published | self._held, Hiding()
        if self.unproven() & {"page", "ipblocks", "image"}:
            views = [self._published, *([with_held] if self._held else [])]
            for found in (
                yield from values_of([FindConsequences(self._policy, each, self._hiding) for each in views])
            ):
                learned |= found
            self._hiding |= learned
        rewrites = yield from self._search(self._published, self._published, "published")
        rewrites += yield from self._search(with_held, self._held, "held")
        changes = [
            Change(
                each.stored.partition.dataset,
                sum(found.removed for found in each.found),
                sum(found.blanked for found in each.found),
                _NOUNS.get(each.pieces[0].table, "row"),
                is_held=each.stored.is_held,
                revisions=distinct(found.keys for found in each.found),
            )
            for each in rewrites
        ]
        return TakedownPlan(changes, partial(self._carry_out, rewrites), learned)

    def _rules(self, stored: StoredTable, table: str) -> tuple[Rule, ...]:
        """A column that the settings no longer list is blanked."""
        declared = self._policy.tables[table]
        dropped = (
            sorted(set(stored.manifest.schema or ()).difference(declared.columns)) if declared.is_own else []
        )
        return *self._policy.rules[table], *map(Blank, dropped)

    def _search(
        self, tables: Mapping[str, StoredTable], searched: Mapping[str, StoredTable], name: str
    ) -> Flow[list[_Rewrite]]:
        """A table is read only if it is unproven, if one that decides it changes, or for the ids in it."""
        policy, unproven = self._policy, self.unproven()
        changed: dict[str, _Rewrite] = {}
        id_files: dict[ForeignKey, list[Path]] = {}
        read: set[str] = set()

        def filtered(table: str, judged: bool) -> Flow[None]:
            read.add(table)
            rules = self._rules(tables[table], table) if judged else ()
            for source in policy.sources(table) if judged else ():
                if source not in tables:
                    raise Fault(
                        f"{self._build.wiki_month.snapshot} has {table} without {source}; run that "
                        "month first"
                    )
                if source not in read:
                    yield from filtered(source, judged=False)
            piece = partial(
                FilterFile,
                table=table,
                indexed=policy.tables[table].indexed,
                stored=tables[table],
                rules=rules,
                hiding=self._hiding.only(policy.kinds(table)),
                log_types=policy.privacy.log_types,
                id_files={each: id_files.get(each, []) for each in references(rules)},
                wanted_ids=policy.references_into(table),
                accounts=tables.get("user") if table == "actor" else None,
                folder=self._work / name,
            )
            pieces = [piece(file=file) for file in tables[table].manifest.files if file.rows]
            results = yield from values_of(pieces)
            for reference, path in (pair for each in results for pair in each.id_files.items()):
                id_files.setdefault(reference, []).append(path)
            if hit := [
                pair for pair in zip(pieces, results, strict=True) if pair[1].removed or pair[1].blanked
            ]:
                changed[table] = _Rewrite(tables[table], [pair[0] for pair in hit], [pair[1] for pair in hit])

        for table in (table for unit in policy.units(policy.rules) for table in unit) if searched else ():
            due = table in unproven or not changed.keys().isdisjoint(policy.sources(table))
            if due and table in tables and self._rules(tables[table], table):
                yield from filtered(table, judged=True)
        return [each for table, each in changed.items() if table in searched]

    def _carry_out(self, rewrites: list[_Rewrite]) -> Flow[None]:
        build, written = self._build, dict[Path, tuple[Path, Manifest]]()
        for each in rewrites:
            stored, manifest = each.stored, each.stored.manifest
            folder = fresh_folder(self._work / "rewritten" / str(len(written)))
            results = yield from values_of(
                [replace(piece, target=folder / piece.file.name) for piece in each.pieces]
            )
            new = {result.file.name: result.file for result in results if result.file}
            for file in manifest.files:
                if file.name not in new:
                    copy_file(stored.sound_file(file), folder / file.name)
            stats = manifest.stats | {"redacted_at": months.now().isoformat()}
            files = [new.get(file.name, file) for file in manifest.files]
            written[stored.folder] = folder, replace(manifest, files=files, stats=stats, version="")
        # All tables were filtered together, so none is stale because of another.
        versions = {
            (each.stored.partition.dataset, each.stored.manifest.version): written[each.stored.folder][
                1
            ].version
            for each in rewrites
        }

        def updated(table: str, stored: StoredTable | None) -> Manifest | None:
            if stored is None:
                return None
            folder, manifest = written.get(stored.folder, (None, stored.manifest))
            manifest = replace(
                manifest,
                inputs={
                    name: versions.get((name, version), version) for name, version in manifest.inputs.items()
                },
                applicable=manifest.applicable and not self._policy.excludes(table),
                rules=manifest.rules if self._keeps_policy else self._policy.privacy.as_rules(),
            )
            if self._policy.is_stock:
                manifest = _with_private_counts(manifest)
            if folder:
                build.writer.stage(stored.partition.dataset, folder, manifest, stored.is_held)
            return manifest

        entries: dict[str, Entry] = {}
        for table in self._published.keys() | self._held.keys():
            entries[self._policy.tables[table].dataset] = replace(
                build.entry(self._policy.tables[table].dataset),
                published=updated(table, self._published.get(table)),
                held=updated(table, self._held.get(table)),
                redacted_for=self._policy.redacted_for(table, self._hiding),
            )
        build.commit(entries)


def _with_private_counts(manifest: Manifest) -> Manifest:
    """As a fresh read under "stock" has it."""
    counts = {name: value for name, value in manifest.stats.items() if name in COUNTS_BEFORE_REDACTION}
    stats = {name: value for name, value in manifest.stats.items() if name not in counts}
    return replace(manifest, stats=stats, private_stats=manifest.private_stats | counts)
