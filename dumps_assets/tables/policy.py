"""The rules and thresholds that hold for one wiki, and what they make each table depend on."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from graphlib import TopologicalSorter

from dumps_assets import months
from dumps_assets.errors import UsageError, suggestion
from dumps_assets.privacy.hiding import Hiding, Kind
from dumps_assets.privacy.policies import PrivacySettings
from dumps_assets.privacy.rules import (
    Blank,
    DropAll,
    ForeignKey,
    KeepReferenced,
    Rule,
    Under,
    kinds,
    references,
)
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wiki import Wiki
from dumps_assets.tables.catalog import FIRST, TABLES, table_names
from dumps_assets.tables.declaration import Table, Thresholds
from dumps_assets.tables.drift import SIDE_TABLES
from dumps_assets.work.receipts import digest

Unit = tuple[str, ...]  # tables that are read as one

_FOUND_BY_PAGE: tuple[Kind, ...] = ("titles", "hidden_texts", "deleted_revisions")


@dataclass(frozen=True)
class TablePolicy:
    wiki: Wiki
    snapshot: str
    private: bool = False
    until: str | None = None
    shared: frozenset[str] = frozenset()  # tables that other wikis use too
    own: tuple[Table, ...] = ()  # those that the settings declare

    @cached_property
    def tables(self) -> dict[str, Table]:
        return TABLES | {table.name: table for table in self.own}

    @cached_property
    def privacy(self) -> PrivacySettings:
        return PrivacySettings.of(self.wiki)

    @property
    def is_stock(self) -> bool:
        return not self.private and self.privacy.policy == "stock"

    def kinds(self, table: str) -> set[Kind]:
        """The kinds of hiding that bear on a table.

        In `page` a takedown finds what else of a month must go.
        """
        return kinds(self.rules[table]).union(_FOUND_BY_PAGE if table == "page" else ())

    def redacted_for(self, table: str, hiding: Hiding) -> str:
        """Differs whenever a table that obeyed these settings and this hiding might not."""
        declared = self.tables[table]
        own = [repr((sorted(declared.columns), declared.rules, declared.layout))] if declared.is_own else []
        return digest(self.privacy, hiding.only(self.kinds(table)).digest(), *own)[:16]

    def thresholds(self, table: str) -> Thresholds:
        thresholds = self.tables[table].thresholds
        for name in ("all", table):
            if overrides := self.wiki.checks.get(name):
                thresholds = replace(thresholds, **overrides.model_dump(exclude_none=True))
        return thresholds

    def excludes(self, table: str) -> bool:
        return has_expired(table, self.snapshot) or (
            not self.private and table in self.privacy.excluded_tables
        )

    @cached_property
    def rules(self) -> dict[str, tuple[Rule, ...]]:
        names = [*table_names(self.private), *(table.name for table in self.own)]
        return {name: () if self.private else tuple(self._rules(name)) for name in names}

    def _rules(self, name: str) -> Iterable[Rule]:
        if self.excludes(name):
            yield DropAll(self.tables[name].split)
            return
        if name == "user" and not self.privacy.real_names:
            yield Blank("user_real_name")
        for declared in self.tables[name].rules:
            if isinstance(declared, Under) and self.privacy.policy not in declared.policies:
                continue
            rule = declared.rule if isinstance(declared, Under) else declared
            if not isinstance(rule, KeepReferenced):
                yield rule
            elif rule.if_shared is None or rule.if_shared in self.shared:
                yield replace(
                    rule,
                    references=tuple(
                        each
                        for each in rule.references
                        if not (each.unless_shared and each.table in self.shared)
                        # From dump files, actors and comments have invented ids, which `image` never names.
                        and not (each.table == "image" and self.wiki.dump_files)
                    ),
                    or_accounts=rule.or_accounts and not self.shared & {"user", "actor"},
                )

    def sources(self, table: str) -> list[str]:
        """The tables whose published rows decide which rows of this one are published."""
        return list(dict.fromkeys(each.table for each in references(self.rules.get(table, ()))))

    def references_into(self, table: str) -> list[ForeignKey]:
        """The id sets that other tables need from this one."""
        wanted = (each for rules in self.rules.values() for each in references(rules))
        return list(dict.fromkeys(each for each in wanted if each.table == table))

    def inputs(self, table: str) -> list[str]:
        """What must be published for this table to be."""
        partner = self.tables[table].moves_to
        return [*self.sources(table), *([partner] if partner else [])]

    def with_inputs(self, tables: Collection[str], among: Collection[str] = TABLES) -> set[str]:
        found = set(tables)
        while more := {each for table in found for each in self.inputs(table) if each in among} - found:
            found |= more
        return found

    def with_dependants(self, tables: Collection[str], among: Collection[str]) -> set[str]:
        found = set(tables)
        while more := {table for table in among if not found.isdisjoint(self.inputs(table))} - found:
            found |= more
        return found

    def earlier(self, unit: Unit) -> set[Unit]:
        """What is read before a unit. Rows are written before references to them, so referrers go first."""
        return {
            unit_of(each)
            for table in unit
            for each in (*self.tables[table].after, *self._redacted.sources(table))
        }

    @cached_property
    def _redacted(self) -> "TablePolicy":
        """Private snapshots redact nothing, but are read in the same order."""
        return replace(self, private=False) if self.private else self

    def units(self, tables: Collection[str]) -> list[Unit]:
        """These tables, in the order in which they are read."""
        graph = {unit_of(table): self.earlier(unit_of(table)) for table in self.rules}
        order = TopologicalSorter({unit: sorted(before) for unit, before in graph.items()}).static_order()
        return sorted((unit for unit in order if unit[0] in tables), key=lambda unit: unit[0] not in FIRST)


def has_expired(table: str, snapshot: str) -> bool:
    days = TABLES[table].keep_days if table in TABLES else None
    return days is not None and f"{months.now() - timedelta(days):%Y-%m}" > snapshot


def unit_of(table: str) -> Unit:
    partner = TABLES[table].moves_to if table in TABLES else None
    return tuple(sorted((table, partner), reverse=True)) if partner else (table,)


def check_table_names(settings: Settings) -> None:
    tables = (*TABLES, *settings.tables)
    for wiki in settings.wikis.values():
        for key, names, known in (
            ("checks", wiki.checks, ("all", *tables)),
            ("exclude_tables", wiki.exclude_tables, tables),
            ("absent_tables", wiki.absent_tables, (*tables, *SIDE_TABLES)),
        ):
            for name in set(names).difference(known):
                raise UsageError(f"{settings.file}: {key}: there is no table {name}{suggestion(name, known)}")
        # A farm may share tables that we do not read, but a mistyped name would read a stale local copy.
        for name in set(wiki.shared_tables).difference(tables):
            if name.lower().rstrip("s") in TABLES:
                raise UsageError(f"{settings.file}: shared_tables: no table {name}{suggestion(name, TABLES)}")
