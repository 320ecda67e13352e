"""What a month holds after a run, and where."""

from collections.abc import Collection, Iterable
from pathlib import Path

from dumps_assets.datasets.registry import Registry
from dumps_assets.datasets.status import Status, short_names
from dumps_assets.datasets.task import Scope
from dumps_assets.operations.status_page.addresses import INDEX
from dumps_assets.sizes import byte_size


def made_lines(found: Iterable[tuple[Scope, list[Status]]]) -> list[str]:
    """A line for each job and zone, and one for the download site."""
    groups: dict[str, list[tuple[str, int, Path]]] = {}
    index = None
    for scope, statuses in found:
        for each in statuses:
            title, zone = (
                scope.registry.job_of(each.dataset).title,
                scope.zone(scope.settings.wikis[each.wiki]),
            )
            if each.state != "published" or scope.registry[each.dataset].is_report:
                continue
            if title and each.manifest and each.folder:
                label = title if zone == "public" else f"{title} ({zone})"
                groups.setdefault(label, []).append((each.wiki, each.manifest.bytes, each.folder))
                index = scope.settings.lake.dumps / INDEX if zone == "public" else index
    rows = [(label, *_figures(copies)) for label, copies in groups.items()]
    rows += [("Download site", "", "", _shown(index))] if index else []
    width = max((len(row[0]) for row in rows), default=0)
    return [f"  {label:{width}} {wikis:>11} {size:>8}  {place}" for label, wikis, size, place in rows]


def unmade_lines(registry: Registry, selected: Collection[str], found: Iterable[Status]) -> list[str]:
    """A line for each selected group of assets that the settings give none of the wikis."""
    groups: dict[str, list[str]] = {}
    for each in (each for each in registry.datasets() if each.name in selected):
        groups.setdefault(each.group or registry.job_of(each.name).group, []).append(each.name)
    had = {each.dataset for each in found}
    return [
        f"{short_names(names)}: not made, as the settings do not ask for it; set {setting}"
        for names in groups.values()
        if had.isdisjoint(names) and (setting := registry.job_of(names[0]).setting)
    ]


def _figures(copies: list[tuple[str, int, Path]]) -> tuple[str, str, str]:
    count = len({wiki for wiki, _, _ in copies})
    place = copies[0][2]  # the deepest folder that holds them all
    for _, _, folder in copies:
        while not folder.is_relative_to(place):
            place = place.parent
    size = byte_size(sum(size for _, size, _ in copies))
    return f"{count:,} wiki{'s' * (count != 1)}", size, f"{_shown(place)}/"


def _shown(path: Path) -> str:
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
