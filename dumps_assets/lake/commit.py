"""The commit: the one durable record of what a job has stored for one wiki and month.

Everything else that describes stored data, such as `_manifest.json`, is a view of the commits.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal

from dumps_assets.lake.manifest import FORMAT, Damaged, Manifest, sealed, unsealed
from dumps_assets.lake.store import Store

# hive: a folder in the wiki's zone. private: the same, under the private root for a wiki of any zone.
# file: one file for each wiki. wikibase and xml: files in a dated folder under the dumps root.
# tsv: a folder under the dumps root.
# internal: as hive, but where an internal wiki has it, also for a public one.
Layout = Literal["hive", "internal", "private", "file", "wikibase", "xml", "tsv"]
# Why a copy was removed. deleted: by retention, or by a move to another zone. withdrawn: by a takedown.
# owed: by a takedown that must still rebuild it.
Removal = Literal["deleted", "withdrawn", "owed"]


@dataclass(frozen=True)
class Entry:
    """What is stored of one dataset. A held refresh lies beside the copy that stays published."""

    layout: Layout = "hive"
    published: Manifest | None = None
    held: Manifest | None = None
    doubt: str = ""  # why the held copy may not be published, although it may have passed its checks
    removed: Removal | None = None  # why there is no published copy, if there was one
    # The manifest of the copy that a takedown removed. The rebuilt copy inherits its findings.
    former: Manifest | None = None
    redacted_for: str = ""  # a digest of the hiding and the rules that both copies are known to obey


@dataclass(frozen=True)
class Failure:
    """Why the last run left a dataset without new data."""

    cause: str
    state: Literal["failed", "held", "waiting", "running"] = "failed"


RUNNING = Failure("the run was interrupted", "running")


@dataclass(frozen=True)
class Commit:
    entries: dict[str, Entry] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)


@lru_cache(4096)  # by `tag`, so a commit is read again only when it has changed
def _load(store: Store, path: Path, tag: str) -> Commit:
    """A damaged commit counts as none, so that the next run makes it again from the manifests."""
    with suppress(Damaged):
        return unsealed(Commit, store.read(path) or b"", path)
    return Commit()


class Commits:
    """The commits of one wiki's month, as they are now. Each is read when it is first needed."""

    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self._folder = store, folder
        names = (name for name in store.names(folder) if name.endswith(".json") and name[0] != ".")
        found = {name.removesuffix(".json"): info for name in names if (info := store.info(folder / name))}
        # Largest first, as a search for a dataset then ends soonest.
        self.tags = {job: found[job].tag for job in sorted(found, key=lambda job: -found[job].bytes)}
        self._loaded: dict[str, Commit] = {}

    def of(self, job: str) -> Commit:
        if job not in self._loaded:
            path = self._folder / f"{job}.json"
            self._loaded[job] = _load(self._store, path, self.tags[job]) if job in self.tags else Commit()
        return self._loaded[job]

    def __iter__(self) -> Iterator[tuple[str, Commit]]:
        return ((job, self.of(job)) for job in self.tags)

    def entry(self, dataset: str) -> Entry | None:
        return next((each.entries[dataset] for _, each in self if dataset in each.entries), None)


def save_commit(store: Store, folder: Path, job: str, commit: Commit) -> None:
    if commit == Commit():
        store.delete(folder / f"{job}.json")
    else:
        store.write(folder / f"{job}.json", sealed(FORMAT, vars(commit)))
