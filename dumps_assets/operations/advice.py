"""What to do about data that is not published. The terminal, the UI and the mail all say this."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress

from dumps_assets.datasets.status import Status
from dumps_assets.datasets.task import Scope
from dumps_assets.errors import Fault
from dumps_assets.lake.manifest import Manifest


def next_steps(scope: Scope, found: Iterable[Status]) -> list[str]:
    """A line for each thing to do. What waits needs nothing, if its wiki has another fault."""
    found = list(found)
    at_fault = {each.wiki for each in found if each.state in ("held", "failed")}
    steps = (
        step
        for each in found
        if not (each.state == "waiting" and each.wiki in at_fault)
        for step in _steps(scope, each)
    )
    return list(dict.fromkeys(steps))


def published_copy(status: Status) -> Manifest | None:
    """What readers get, which is an earlier copy while a refresh is held or has failed."""
    with suppress(Fault, OSError):
        return status.partition.manifest() if status.partition else None
    return None


def _steps(scope: Scope, status: Status) -> Iterator[str]:
    wiki, job = status.wiki, scope.registry.job_of(status.dataset)
    yield from (error.remedy for error in (status.manifest.errors if status.manifest else ()) if error.remedy)
    if status.state in ("published", "running"):
        return
    month = f"{'--private ' if scope.private else ''}--snapshot {scope.snapshot}"
    one, has_copy = f"{month} --wiki {shlex.quote(wiki)}", published_copy(status) is not None
    refresh = f"run `dumps-assets run {one} --refresh`, or the month's job with `wikis` and `refresh` set."
    if status.state == "held" and not job.reads_wiki:
        # Its inputs are published, so only a refresh reads the database again.
        yield f"If {wiki} has lost rows, mend its database, then {refresh}"
    elif status.state == "failed" and has_copy and job.reads_wiki:
        yield f"Mend the cause, then {refresh}"
    else:
        group = shlex.quote(scope.settings.wikis[wiki].group)
        again = f"dumps-assets {job.command} {month} --group {group}"
        start = (
            "Materialize what is stale,"
            if status.state == "stale"
            else "Mend the cause, then materialize again"
        )
        yield f"{start} or run `{again}`. What is done stays."
    if status.is_acceptable:
        accept = f"dumps-assets accept {one} --reason TEXT"
        yield f"If the change is real, launch the job accept_hold, or run `{accept}`."
    if status.state == "held" and has_copy and job.reads_wiki:
        yield f"To keep the earlier copy, launch discard_refresh, or run `dumps-assets discard {one}`."
