"""The state of each partition, read from its commit and from the sizes of its files."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dumps_assets.datasets.registry import Dataset, Job
from dumps_assets.datasets.task import Scope
from dumps_assets.errors import Fault, describe
from dumps_assets.lake.commit import RUNNING, Commits
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.manifest import Damaged, Manifest
from dumps_assets.lake.partition import Partition
from dumps_assets.settings.wiki import Wiki

State = Literal["published", "held", "waiting", "failed", "running", "stale", "missing"]
_NAMES_IN_A_LINE = 5
_DUMPS = ("rdf/", "json/", "xml/")


@dataclass(frozen=True)
class Status:
    wiki: str
    dataset: str
    state: State
    cause: str = ""
    manifest: Manifest | None = None  # of the held copy if there is one, else of the published
    partition: Partition | None = None
    is_acceptable: bool = False  # whether `accept` would publish it

    @property
    def folder(self) -> Path | None:
        """Where the manifest's files lie."""
        if not (self.manifest and self.partition):
            return None
        return self.partition.held if self.state in ("held", "waiting") else self.partition.folder


def outdated_inputs(wiki_month: WikiMonth, commits: Commits, manifest: Manifest) -> list[str]:
    """The inputs that are not published in the version that this was built from."""
    return [
        name
        for name, version in manifest.inputs.items()
        if not (source := Partition(wiki_month, name).manifest(commits)) or source.version != version
    ]


def published_status(partition: Partition, commits: Commits) -> Status:
    """The status of the published copy alone: published, stale, missing, or failed if it is damaged."""

    def status(state: State, cause: str = "", manifest: Manifest | None = None) -> Status:
        return Status(partition.wiki_month.wiki, partition.dataset, state, cause, manifest, partition)

    try:
        if not (manifest := partition.manifest(commits)):
            entry = commits.entry(partition.dataset)
            taken_down = entry and entry.removed in ("owed", "withdrawn")
            return status("missing", "withdrawn by a takedown; run again" if taken_down else "not run yet")
        if damage := partition.damage(manifest, thorough=False):
            if partition.is_present():
                raise Damaged(damage[0])
            return status("missing", f"{partition.folder} is missing")
        if changed := outdated_inputs(partition.wiki_month, commits, manifest):
            return status("stale", f"{short_names(changed)} changed after this was built", manifest)
        return status("published", "", manifest)
    except Damaged as damaged:
        return status("failed", str(damaged))


def statuses(wiki_month: WikiMonth, job: Job, datasets: Iterable[Dataset]) -> list[Status]:
    """A refresh that went wrong shows as such, though the earlier copy stays published."""
    commits = wiki_month.commits()
    found = []
    for dataset in datasets:
        try:
            found.append(_status(dataset.of(wiki_month), job, commits))
        except (Fault, OSError) as error:
            found.append(Status(wiki_month.wiki, dataset.name, "failed", describe(error)))
    return found


def _status(partition: Partition, job: Job, commits: Commits) -> Status:
    wiki_month, name = partition.wiki_month, partition.dataset
    failure = commits.of(job.name).failures.get(name)
    if failure and failure != RUNNING:
        return Status(wiki_month.wiki, name, failure.state, failure.cause, None, partition)
    published = published_status(partition, commits)
    if failure or (published.state != "published" and partition.store.names(wiki_month.staging(job.name))):
        if partition.store.is_locked(job.lock_of(wiki_month)):
            return Status(wiki_month.wiki, name, "running", "another run is at work", None, partition)
        if not published.manifest:
            return Status(wiki_month.wiki, name, "failed", RUNNING.cause, None, partition)
    if not (held := partition.held_manifest(commits)):
        return published
    doubt = entry.doubt if (entry := commits.entry(name)) else ""
    if causes := [*filter(None, [doubt]), *(error.message for error in held.errors)]:
        return Status(
            wiki_month.wiki,
            name,
            "held",
            "; ".join(causes),
            held,
            partition,
            held.is_acceptable and not doubt,
        )
    inputs = [each for each in held.inputs if Partition(wiki_month, each).held_manifest(commits)]
    cause = f"waits for {short_names(outdated_inputs(wiki_month, commits, held) or inputs)}"
    return Status(wiki_month.wiki, name, "waiting", cause, held, partition)


def wiki_statuses(scope: Scope, wiki: Wiki, names: Collection[str] | None = None) -> list[Status]:
    """The statuses of the named datasets that the wiki should have. By default, of all but reports."""
    wiki_month = scope.wiki_month(wiki)
    found = []
    for job in scope.registry.jobs.values():
        datasets = job.datasets_for(scope.settings, wiki_month)
        if chosen := [
            each for each in datasets if (not each.is_report if names is None else each.name in names)
        ]:
            found += statuses(wiki_month, job, chosen)
    return found


def short_names(datasets: Iterable[str]) -> str:
    """A dump keeps its group, as `all` or `history` alone would not say which is meant."""
    return ", ".join(name if name.startswith(_DUMPS) else name.rpartition("/")[2] for name in datasets)


def alike(found: Iterable[Status]) -> list[list[Status]]:
    """For each wiki, those with the same cause, and then all that wait."""
    grouped: dict[tuple[str, bool, str], dict[str, Status]] = {}
    for each in found:
        waits = each.state == "waiting"
        grouped.setdefault((each.wiki, waits, "" if waits else each.cause), {})[each.dataset] = each
    return [list(same.values()) for _, same in sorted(grouped.items(), key=lambda item: item[0][:2])]


def listed(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def status_lines(found: Iterable[Status]) -> list[str]:
    """For a person: one line for each wiki and cause, and one for all that waits on those."""
    groups = alike(found)
    explained = {first.wiki for first, *_ in groups if first.state != "waiting"}
    lines = []
    for same in groups:
        first = same[0]
        names = listed([f"{each.wiki}:{short_names([each.dataset])}" for each in same], _NAMES_IN_A_LINE)
        cause = "" if first.state == "waiting" and first.wiki in explained else f": {first.cause}"
        lines.append(f"{names} {first.state}{cause}")
    return lines


def warning_lines(found: Iterable[Status]) -> list[str]:
    """What checks warn of: one line for each wiki and message."""
    grouped: dict[tuple[str, str, str], list[str]] = {}
    for each in found:
        for finding in each.manifest.findings if each.manifest else ():
            if finding.level == "warning":
                grouped.setdefault((each.wiki, finding.check, finding.message), []).append(each.dataset)
    return [
        f"{wiki}:{short_names(names[:1])}{f' and {len(names) - 1} more' if names[1:] else ''} "
        f"{check}: {message}"
        for (wiki, check, message), names in grouped.items()
    ]
