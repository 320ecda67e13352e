"""What a run did not publish, worded for a person: `wiki:table`, and the cause."""

from collections.abc import Iterable
from typing import NamedTuple

_NAMES = 5


class Problem(NamedTuple):
    wiki: str
    dataset: str
    state: str
    cause: str


def problem_lines(problems: Iterable[Problem]) -> list[str]:
    """One line for each wiki and cause, and one for all that waits on those."""
    grouped: dict[tuple[str, bool, str], list[Problem]] = {}
    for each in dict.fromkeys(problems):
        waits = each.state == "waiting"
        grouped.setdefault((each.wiki, waits, "" if waits else each.cause), []).append(each)
    explained = {wiki for wiki, waits, _ in grouped if not waits}
    lines = []
    for (wiki, waits, _), alike in sorted(grouped.items(), key=lambda item: item[0][:2]):
        names = ", ".join(
            f"{wiki}:{each.dataset.replace('tables/', '').replace('history/', '')}" for each in alike[:_NAMES]
        )
        more = f" and {len(alike) - _NAMES} more" if len(alike) > _NAMES else ""
        cause = "" if waits and wiki in explained else f": {alike[0].cause}"
        lines.append(f"{names}{more} {alike[0].state}{cause}")
    return lines
