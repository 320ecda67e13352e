"""Reads a project's lake from Python."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import duckdb
import pyarrow as pa

from dumps_assets import months
from dumps_assets.datasets.registry import PATH_COLUMNS, Dataset, Registry
from dumps_assets.datasets.status import Status, published_status, status_lines, statuses
from dumps_assets.errors import Fault, UsageError, suggestion
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.roster import recorded, taken_months
from dumps_assets.lake.scratch_database import literal
from dumps_assets.operations.sql_session import session
from dumps_assets.operations.sql_views import connect
from dumps_assets.project import load_settings, registry_of
from dumps_assets.settings.model import Settings

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Fault", "Project", "UsageError", "open_project"]

Names = str | Iterable[str] | None
_LINES = 5


def open_project(path: str | PathLike[str] | None = None) -> "Project":
    """From its folder or its settings file. By default, from where the command line finds it."""
    file = None if path is None else Path(path).expanduser()
    settings = load_settings(file / "dumps.toml" if file and file.suffix != ".toml" else file)
    return Project(settings, registry_of(settings))


@dataclass(frozen=True, repr=False)
class Project:
    settings: Settings
    registry: Registry

    def datasets(self, private: bool = False) -> list[str]:
        """Those that have rows, and so can be read."""
        return [each.name for each in self.registry.datasets(private) if each.is_parquet]

    def snapshots(self, private: bool = False) -> list[str]:
        """The months that were run, oldest first."""
        return sorted({each.snapshot for each in taken_months(self.settings.lake, private)})

    def arrow(
        self,
        dataset: str,
        snapshot: str | None = None,
        wikis: Names = None,
        *,
        columns: Names = None,
        private: bool = False,
    ) -> pa.Table:
        """By default, the newest month, all its listed wikis and every column.

        Raises `Fault` if one of the wikis lacks the dataset, so that a result is never short of one.
        """
        found = self._dataset(dataset, private)
        chosen = self._wiki_months(found, snapshot, _listed(wikis), private)
        return self._select(
            found,
            columns,
            private,
            f"snapshot = {literal(chosen[0].month.label)} "
            f"AND wiki_db IN ({', '.join(literal(each.wiki) for each in chosen)})",
        )

    def empty(self, dataset: str, *, columns: Names = None, private: bool = False) -> pa.Table:
        """The columns that `arrow` would give, without rows."""
        return self._select(self._dataset(dataset, private), columns, private, "false")

    def pandas(
        self,
        dataset: str,
        snapshot: str | None = None,
        wikis: Names = None,
        *,
        columns: Names = None,
        private: bool = False,
    ) -> "pd.DataFrame":
        """As `arrow`. The columns keep Arrow's types, so ids stay integers where some are missing."""
        return as_pandas(self.arrow(dataset, snapshot, wikis, columns=columns, private=private))

    def sql(
        self,
        query: str,
        dialect: Literal["duckdb", "spark"] = "duckdb",
        variables: Mapping[str, str] | None = None,
    ) -> pa.Table:
        """The result that `dumps-assets sql` gives."""
        with session(self.settings, self.registry, query, dialect, variables or {}) as (database, text):
            if (result := database.sql(text)) is None:
                raise UsageError("the statement gives no rows")
            return result.to_arrow_table()

    def connect(self) -> duckdb.DuckDBPyConnection:
        """A new connection with every view of `dumps-assets sql`. The caller closes it."""
        return connect(self.settings, self.registry)

    def _select(self, dataset: Dataset, columns: Names, private: bool, condition: str) -> pa.Table:
        known = [*dataset.columns, *PATH_COLUMNS]
        names = known if (asked := _listed(columns)) is None else asked
        if not names:
            raise UsageError("name at least one column")
        for name in set(names).difference(known):
            raise UsageError(f"{dataset.name} has no column {name!r}{suggestion(name, known)}")
        selected = ", ".join(f'"{name}"' for name in names)
        view = f'{"private" if private else "main"}."{dataset.short_name}"'
        return self.sql(f"SELECT {selected} FROM {view} WHERE {condition}")

    def _dataset(self, name: str, private: bool) -> Dataset:
        every = self.registry.datasets(private)
        known = {each.short_name: each for each in every if each.is_parquet} | {d.name: d for d in every}
        if name not in known:
            kind = "private dataset" if private else "dataset"
            raise UsageError(f"there is no {kind} {name!r}{suggestion(name, known)}")
        if not known[name].is_parquet:
            raise UsageError(f"{name} is not stored as Parquet, so it has no rows to read")
        return known[name]

    def _wiki_months(
        self, dataset: Dataset, snapshot: str | None, wikis: list[str] | None, private: bool
    ) -> list[WikiMonth]:
        taken = taken_months(self.settings.lake, private)
        if snapshot is not None and not months.MONTH.fullmatch(snapshot):
            raise UsageError(f'{snapshot!r} is no month; write one such as "2026-10"')
        snapshot = snapshot or (taken[-1].snapshot if taken else None)
        # A wiki whose visibility has changed may have the month in both zones.
        places: dict[str, list[WikiMonth]] = {}
        for month in (each for each in taken if each.snapshot == snapshot):
            for wiki in recorded(month):
                places.setdefault(wiki, []).append(month.wiki(wiki))
        if not places:
            ran = ", ".join(self.snapshots(private)) or "none"
            raise Fault(f"{snapshot or 'the project'} has not been run; the months that have are: {ran}")
        names = [name for name in places if name in self.settings.wikis] if wikis is None else wikis
        if not names:
            raise UsageError("name at least one wiki")
        for name in set(names).difference(places):
            raise UsageError(f"{snapshot} has no wiki {name!r}{suggestion(name, places)}")
        if lacking := [each for name in names if (each := self._lack(dataset, places[name]))]:
            lines = status_lines(lacking)
            more = f"; and {len(lines) - _LINES} more" if lines[_LINES:] else ""
            raise Fault(f"{snapshot} is not whole: {'; '.join(lines[:_LINES])}{more}")
        return [places[name][0] for name in names]

    def _lack(self, dataset: Dataset, places: list[WikiMonth]) -> Status | None:
        for each in places:
            if published_status(dataset.of(each), each.commits()).manifest:
                return None
        return statuses(places[0], self.registry.job_of(dataset.name), [dataset])[0]


def as_pandas(table: pa.Table) -> "pd.DataFrame":
    import pandas as pd

    return table.to_pandas(types_mapper=pd.ArrowDtype)


def _listed(names: Names) -> list[str] | None:
    return None if names is None else [names] if isinstance(names, str) else list(dict.fromkeys(names))
