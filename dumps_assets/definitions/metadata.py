"""The pieces of metadata that materializations, checks and failures have in common."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import dagster as dg

from dumps_assets.datasets.status import Status
from dumps_assets.datasets.task import Scope
from dumps_assets.lake.manifest import Acceptance
from dumps_assets.settings.model import Settings

FAILING = "failing wikis in full"
ERRORS = "errors"
NEXT_STEP = "next step"
ROW_COUNT = "dagster/row_count"
RESULT = "result"
_CELL = 1000
_MARKUP = re.compile(r"[\\`*~\[\]<>&]|(?<![^\W_])_|_(?![^\W_])")


def as_markdown(text: str) -> str:
    """The UI renders a description as Markdown, in which this line shows as it is."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def first_lines(lines: Iterable[str], most: int) -> list[str]:
    """Each once, and how many were left out."""
    distinct = list(dict.fromkeys(lines))
    more = [f"and {len(distinct) - most:,} more; see `dumps-assets status`"] if distinct[most:] else []
    return distinct[:most] + more


def table(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> dg.TableMetadataValue:
    """A table for the UI, in which text stays text."""

    def cell(value: Any) -> Any:
        return value if isinstance(value, int) else "" if value is None else str(value)[:_CELL]

    return dg.MetadataValue.table(
        [dg.TableRecord(dict(zip(columns, map(cell, row), strict=True))) for row in rows],
        dg.TableSchema([dg.TableColumn(name) for name in columns]),
    )


def figures(counts: Mapping[str, int], settings: Settings, group: str) -> dict[str, int | str]:
    """Dagster plots each number in one line through all partitions, which mixes the groups.

    So with several, each has its own labels for rows and bytes, and the other figures are text.
    """
    if len(settings.groups) == 1:
        return dict(counts)
    plotted = {ROW_COUNT: "rows", "rows": "rows", "bytes": "bytes"}
    return {f"{plotted[name]}, group {group}": n for name, n in counts.items() if name in plotted} | {
        name: f"{n:,}" for name, n in counts.items() if name not in plotted
    }


def worded(accepted: Acceptance) -> str:
    return f"accepted by {accepted.by} on {_time(accepted)}: {accepted.reason}"


def _time(accepted: Acceptance) -> str:
    return f"{accepted.at[:16].replace('T', ' ')} UTC"


def acceptances(found: Iterable[Status]) -> dict[str, dg.TableMetadataValue]:
    """Every one of them, however many wikis the group has."""
    rows = [
        (each.wiki, accepted.by, _time(accepted), accepted.reason)
        for each in found
        if each.manifest and (accepted := each.manifest.accepted)
    ]
    return {"accepted": table(("wiki", "by", "when", "why"), list(dict.fromkeys(rows)))} if rows else {}


def in_full(status: Status, cause: str, scope: Scope) -> dict[str, Any]:
    """The paths are those of the data, and of the reports that its job makes about it."""
    paths = [status.folder] if status.folder else []
    if status.manifest and status.partition:
        reports = (
            each for each in scope.registry.job_of(status.dataset).datasets if status.dataset in each.inputs
        )
        partitions = (each.of(status.partition.wiki_month) for each in reports if each.is_report)
        paths += [
            each.folder / file.name
            for each in partitions
            if (manifest := each.manifest())
            for file in manifest.files
        ]
    state = "failed" if status.state == "published" else status.state
    return {
        "wiki": status.wiki,
        "dataset": status.dataset,
        "state": state,
        "cause": cause,
        "paths": list(map(str, paths)),
    }
