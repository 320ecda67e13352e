"""What `status`, `doctor` and `run` say of the lake as a whole."""

from collections.abc import Iterator

from dumps_assets import months
from dumps_assets.datasets.task import Scope
from dumps_assets.lake.roster import months_by_wiki, taken_months
from dumps_assets.settings.model import Settings


def newest_month(settings: Settings, private: bool = False) -> str:
    """The newest that was run or, failing that, could be."""
    taken = (month.snapshot for month in taken_months(settings.lake, private))
    return max(taken, default=settings.latest_snapshot)


def missing_months(scope: Scope) -> list[str]:
    """A line for the months that have ended, that retention would keep, and that were never run."""
    settings = scope.settings
    taken = {month.snapshot for month in taken_months(settings.lake, scope.private)}
    first = settings.first_snapshot
    if only_dumps := all(wiki.dump_files for wiki in settings.wikis.values()):
        # Backfill is a choice, and a server keeps only some of its runs.
        first = max(first, min([*taken, settings.latest_snapshot]))
    count = months.between(first, settings.latest_snapshot) + 1
    due = [months.shift(first, number) for number in range(count)]
    if not (missing := [each for each in due[-(settings.keep_snapshots or count) :] if each not in taken]):
        return []
    named = (
        ", ".join(missing)
        if len(missing) <= 12
        else f"{len(missing)} months from {missing[0]} to {missing[-1]}"
    )
    command = f"dumps-assets run{' --private' if scope.private else ''} --snapshot {missing[-1]}"
    needs_backup = missing[0] < months.last_month() and not only_dumps
    older = "; an older month needs a restored backup" if needs_backup else ""
    return [f"due and missing: {named}; run: {command}{older}"]


def still_public(scope: Scope) -> Iterator[str]:
    """A line for each wiki that is internal now, but has public files."""
    internal = [name for name, wiki in scope.settings.wikis.items() if wiki.visibility == "internal"]
    stored = months_by_wiki(scope.settings.lake) if internal else {}
    for name in internal:
        if scope.registry.has_files(each for each in stored.get(name, ()) if each.zone == "public"):
            yield f"{name} is internal, but was published; run: dumps-assets redact --withdraw --wiki {name}"
