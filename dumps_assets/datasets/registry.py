"""Datasets and jobs are declared once. Assets, views, exports, `status`, `verify` and takedowns follow."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from dumps_assets.errors import UsageError
from dumps_assets.lake.commit import Layout
from dumps_assets.lake.layout import REDACTED, WikiMonth, Zone
from dumps_assets.lake.partition import Partition
from dumps_assets.lake.writer import partition_in
from dumps_assets.settings.model import Settings

if TYPE_CHECKING:
    from dumps_assets.datasets.build import Builder
    from dumps_assets.datasets.task import Task

# Every Parquet dataset has these columns too, in the names of its folders.
PATH_COLUMNS = {"snapshot": "string", "wiki_db": "string"}


@dataclass(frozen=True)
class Dataset:
    name: str  # its asset key, and its folder in the lake
    description: str  # what one row is
    columns: Mapping[str, str]  # with their Hive types
    meanings: Mapping[str, str]  # of each column
    checks: Mapping[str, str] = field(default_factory=dict)  # with their descriptions
    inputs: tuple[str, ...] = ()  # the datasets that it is built from
    layout: Layout = "hive"
    # A report is about other data. It is stored whatever its checks say, and a month is complete without it.
    is_report: bool = False
    has_asset: bool = True
    private_only: bool = False
    group: str = ""  # of its asset, if not its job's
    first_month: str = ""  # earlier months are complete without it
    joins_later: bool = False  # so is a month that its job took before this was declared
    # Totals for the UI: each label, with the name of the manifest's stat that is summed over the wikis.
    figures: Mapping[str, str] = field(default_factory=dict)
    reads: tuple[str, ...] = ()  # tables that it reads in the wiki's database, if it is not a copy of one

    @property
    def short_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def is_parquet(self) -> bool:
        return self.layout in ("hive", "internal", "private")

    @property
    def is_public(self) -> bool:
        """Whether a public wiki has it in the public roots."""
        return self.layout not in ("internal", "private")

    def of(self, wiki_month: WikiMonth) -> Partition:
        return partition_in(wiki_month, self.name, self.layout)


@dataclass(frozen=True, eq=False)
class Job:
    """Makes some datasets, and has one commit for each wiki and month."""

    name: str
    group: str  # of its assets, in Dagster
    title: str  # on the download site; empty if the public has no part in it
    datasets: tuple[Dataset, ...]
    # A `Builder` class, or its "module:name", so that only a run pays for loading it.
    builder: "str | Callable[[Task], Builder]"
    reads_wiki: bool = False  # other jobs derive their data from stored inputs
    has_private_twin: bool = False
    is_monthly: bool = True  # a plain `run` takes it
    follows_retention: bool = True  # `keep_snapshots` deletes its months
    # What its lock covers. month: a wiki's month, for all jobs with this setting. own: a wiki's month, for
    # this job alone. wiki: all months of a wiki, for this job alone.
    lock: Literal["month", "own", "wiki"] = "month"
    command: str = "run"  # what runs it from the command line
    # For a job that not every wiki has: the names of a wiki's datasets.
    applies: Callable[[Settings, str], Collection[str]] | None = None
    setting: str = ""  # what gives a wiki those datasets
    # For a project's own job: raises `UsageError` if it does not fit beside the others.
    validate: "Callable[[Registry], None] | None" = None

    @property
    def groups(self) -> set[str]:
        return {each.group or self.group for each in self.datasets}

    def datasets_in(self, private: bool) -> list[Dataset]:
        if private:
            return list(self.datasets) if self.has_private_twin else []
        return [each for each in self.datasets if not each.private_only]

    def datasets_for(self, settings: Settings, wiki_month: WikiMonth, joining: bool = False) -> list[Dataset]:
        """Those that a wiki should have in a month.

        What a takedown has removed is among them, also once the settings no longer ask for it. With
        `joining`, so is what was declared after the month was taken.
        """
        names = None
        if self.applies:
            entries = wiki_month.commits().of(self.name).entries
            owed = (name for name, entry in entries.items() if entry.removed == "owed")
            names = {*self.applies(settings, wiki_month.wiki), *owed}
        late = set() if joining else self._declared_since(wiki_month)
        return [
            each
            for each in self.datasets_in(wiki_month.zone == "private")
            if each.first_month <= wiki_month.snapshot
            and (names is None or each.name in names)
            and each.name not in late
        ]

    def _declared_since(self, wiki_month: WikiMonth) -> set[str]:
        if not (late := {each.name for each in self.datasets if each.joins_later}):
            return late
        commit = wiki_month.commits().of(self.name)
        late.difference_update(commit.entries, commit.failures)
        return late if late and self.has_stored(wiki_month) else set()

    def has_stored(self, wiki_month: WikiMonth) -> bool:
        """Whether a month has anything of this job, published or held, in any format."""
        if wiki_month.commits().of(self.name).entries:
            return True
        partitions = (each.of(wiki_month) for each in self.datasets_in(wiki_month.zone == "private"))
        return any(each.is_present() or each.store.names(each.held) for each in partitions)

    def lock_of(self, wiki_month: WikiMonth) -> Path:
        locks = wiki_month.lake.locks
        if self.lock == "wiki":
            zone = "redacted" if wiki_month.zone in REDACTED else wiki_month.zone  # they share stored text
            return locks / self.name / zone / f"wiki_db={wiki_month.wiki}"
        return wiki_month.under(locks / self.name if self.lock == "own" else locks)


class Registry:
    """A project's jobs, each after those that make its inputs."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        self.jobs: dict[str, Job] = {}
        self._owners: dict[str, Job] = {}
        for job in jobs:
            if job.name in self.jobs:
                raise UsageError(f"two jobs are named {job.name}")
            self.jobs[job.name] = job
            for dataset in job.datasets:
                if self._owners.setdefault(dataset.name, job) is not job:
                    raise UsageError(f"two datasets are named {dataset.name}")
                for name in set(dataset.inputs) - self._owners.keys():
                    raise UsageError(
                        f"{dataset.name}: its input {name} is no dataset that is declared before it"
                    )
        for job in self.jobs.values():
            if job.validate:
                job.validate(self)

    @cached_property
    def _by_name(self) -> dict[str, Dataset]:
        return {each.name: each for job in self.jobs.values() for each in job.datasets}

    def __getitem__(self, name: str) -> Dataset:
        return self._by_name[name]

    def job_of(self, dataset: str) -> Job:
        return self._owners[dataset]

    def datasets(self, private: bool = False) -> list[Dataset]:
        return [each for job in self.jobs.values() for each in job.datasets_in(private)]

    def has_files(self, wiki_months: Iterable[WikiMonth]) -> bool:
        """Whether any of these has published files outside the private root's reports."""
        datasets = [each for each in self.datasets() if each.is_public]
        return any(dataset.of(each).is_present() for each in wiki_months for dataset in datasets)

    def tabular(self, private: bool = False) -> list[Dataset]:
        """The Parquet datasets of the lake proper, which a complete month consists of."""
        return self.tabular_in("private" if private else "public")

    def tabular_in(self, zone: Zone) -> list[Dataset]:
        """Those under a zone's root. The internal root also has public wikis' tables that are not public."""
        layouts = ("hive",) if zone == "public" else ("hive", "internal")
        datasets = self.datasets(zone == "private")
        return [each for each in datasets if each.layout in layouts and not each.is_report]
