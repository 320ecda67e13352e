"""Compares every published byte, and every view, with the commits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dumps_assets.datasets.registry import Registry
from dumps_assets.errors import Fault, UsageError, describe
from dumps_assets.lake.commit import Commit, Commits
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.manifest import Damaged, unsealed
from dumps_assets.lake.partition import Partition
from dumps_assets.lake.roster import months_by_wiki
from dumps_assets.settings.model import Settings
from dumps_assets.work.pieces import Piece
from dumps_assets.work.runner import Runner


@dataclass(frozen=True)
class _Verify(Piece[tuple[int, list[str]]]):
    """Counts the files of one job's partitions of a wiki's month, and names their faults."""

    wiki_month: WikiMonth
    job: str
    partitions: Sequence[Partition]

    @property
    def family(self) -> str:
        return f"{self.wiki_month.wiki}:{self.job} of {self.wiki_month.month.label}"

    def run(self) -> tuple[int, list[str]]:
        commits, path = self.wiki_month.commits(), self.wiki_month.commit_folder / f"{self.job}.json"
        files, faults = 0, []
        try:
            if (text := self.wiki_month.lake.store.read(path)) is not None:
                unsealed(Commit, text, path)
        except Damaged as damaged:
            faults.append(f"{damaged.fault}; a run without --refresh makes it again from the manifests")
        for partition in self.partitions:
            try:
                if not (manifest := partition.manifest(commits)):
                    faults += [f"{partition.folder} is missing"] if partition.has_vanished() else []
                elif not partition.is_present() and not partition.store.names(partition.folder):
                    faults.append(f"{partition.folder} is missing")
                else:
                    files += len(manifest.files)
                    faults += partition.damage(manifest)
                    faults += _wrong_views(partition, commits)
            except Damaged as damaged:
                faults.append(damaged.fault)
            except (Fault, OSError) as error:
                faults.append(describe(error))
        return files, faults


def _wrong_views(partition: Partition, commits: Commits) -> Iterator[str]:
    """A run sees at a glance only that a view is gone or has another size."""
    plain = partition.wrong_views(commits, thorough=False)
    for path, due in partition.wrong_views(commits, thorough=True).items():
        if due is None and not partition.store.info(path):
            continue  # a link to a missing file, which is named itself
        state = "differs from its commit" if partition.store.info(path) else "is missing"
        yield (
            f"{path} {state}; {'' if path in plain else 'remove it, and '}a run without --refresh mends that"
        )


def verify(
    settings: Settings, registry: Registry, snapshot: str | None, wikis: set[str] | None, runner: Runner
) -> tuple[int, list[str]]:
    """All months and wikis, unless some are named. Returns the number of files read, and the faults."""
    pieces = []
    for private in (False, True):
        for name, stored in months_by_wiki(settings.lake, private).items():
            for wiki_month in stored if wikis is None or name in wikis else ():
                if snapshot not in (None, wiki_month.snapshot):
                    continue
                # A month that is in both zones has one folder of private reports: its present zone's.
                twin = wiki_month.in_zone("internal" if wiki_month.zone == "public" else "public")
                has_reports = (
                    private
                    or twin not in stored
                    or getattr(settings.wikis.get(name), "visibility", "") == wiki_month.zone
                )
                committed = wiki_month.commits().tags  # they are left for the workers to read
                for job in registry.jobs.values():
                    datasets = [each for each in job.datasets_in(private) if has_reports or each.is_public]
                    if job.name in committed or job.has_stored(wiki_month):
                        pieces.append(
                            _Verify(wiki_month, job.name, [each.of(wiki_month) for each in datasets])
                        )
    if (snapshot or wikis) and not any(
        registry.jobs[each.job].has_stored(each.wiki_month) for each in pieces
    ):
        raise UsageError("nothing is stored of that month or wiki")
    files, faults = 0, set[str]()
    with runner.progress("verify") as progress:
        for piece, outcome in runner.run(pieces, progress):
            count, found = outcome.value or (0, [f"{piece.family}: {outcome.error}"])
            files += count
            faults.update(found)
    return files, sorted(faults)
