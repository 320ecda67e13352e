"""Checks the month, groups and wikis that a command names against the settings."""

from dumps_assets import months
from dumps_assets.errors import UsageError, suggestion
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wiki import Wiki


def chosen_snapshot(settings: Settings, asked: str | None) -> str:
    snapshot = asked or settings.latest_snapshot
    if snapshot > months.last_month():
        raise UsageError(f"{snapshot} has not ended; the newest month is {months.last_month()}")
    if snapshot < settings.first_snapshot:
        raise UsageError(f"{snapshot} is before first_snapshot = {settings.first_snapshot}")
    if snapshot > settings.latest_snapshot:
        raise UsageError(f"{snapshot} is after last_snapshot = {settings.last_snapshot}")
    return snapshot


def chosen_wikis(settings: Settings, names: list[str]) -> list[Wiki]:
    return [settings.wiki(name) for name in dict.fromkeys(names or settings.wikis)]


def chosen_groups(settings: Settings, groups: list[str], wikis: list[str]) -> dict[str, list[str]]:
    """The groups to run, each with the wikis that were named in it."""
    for group in set(groups).difference(settings.groups):
        known = suggestion(group, settings.groups) or f"; the groups are {', '.join(settings.groups)}"
        raise UsageError(f"there is no group {group!r}{known}")
    if not wikis:
        return {group: [] for group in groups or settings.groups}
    chosen: dict[str, list[str]] = {}
    for wiki in chosen_wikis(settings, wikis):
        if groups and wiki.group not in groups:
            raise UsageError(f"{wiki.name} is in group {wiki.group}, not in {', '.join(groups)}")
        chosen.setdefault(wiki.group, []).append(wiki.name)
    return chosen
