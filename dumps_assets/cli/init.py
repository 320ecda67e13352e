"""`init`."""

import json
import os
import shlex
from argparse import Namespace
from pathlib import Path

from dumps_assets import months
from dumps_assets.cli.scaffold import TEMPLATES, sample_files, write_instance, write_workspace
from dumps_assets.errors import UsageError
from dumps_assets.settings.wiki import is_url, valid_dump_place
from dumps_assets.settings.wiki_list import WIKI_NAME
from dumps_assets.sources.dump_files.runs import is_one_file, month_of, run_dates

_BACKFILL_MONTHS = 12


def run(arguments: Namespace) -> int:
    project = arguments.directory
    if arguments.sample:
        files = sample_files()
        steps = [
            "dumps-assets run --snapshot 2026-10",
            "dumps-assets run --snapshot 2026-11",
            "dumps-assets ui",
        ]
    elif arguments.from_dumps:
        files, steps = _from_dumps(*arguments.from_dumps)
    else:
        settings = (TEMPLATES / "dumps.toml").read_text().replace("LAST_MONTH", months.last_month())
        files = {
            "dumps.toml": settings.encode(),
            "wikis.csv": (TEMPLATES / "wikis.csv").read_bytes(),
            "db.pass": b"",
        }
        steps = ["$EDITOR dumps.toml wikis.csv db.pass", "dumps-assets doctor", "dumps-assets run"]
    for name in files:
        if (project / name).exists():
            raise UsageError(f"{project / name} exists already; choose another folder")
    for name, content in files.items():
        path = project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600 if name == "db.pass" else 0o666)
        path.write_bytes(content)
    write_instance(project)
    write_workspace(project)
    if not arguments.quiet:
        print(f"Wrote a project in {project}. Next:", f"cd {shlex.quote(str(project))}", *steps, sep="\n  ")
    return 0


def _from_dumps(place: str, *names: str) -> tuple[dict[str, bytes], list[str]]:
    """The project's files, and what to run next. It asks no server anything."""
    try:
        place = valid_dump_place(place)
    except ValueError as error:
        raise UsageError(f"--from-dumps: {error}") from None
    wikis = list(dict.fromkeys(name for each in names for name in each.replace(",", " ").split()))
    if not wikis:
        raise UsageError("--from-dumps: name the wikis after the place, as in --from-dumps PLACE simplewiki")
    for name in wikis:
        if not WIKI_NAME.fullmatch(name):
            raise UsageError(
                f"--from-dumps: {name[:80]!r} is not a wiki name; write its database's, such as simplewiki"
            )
    place = place.rstrip("/") if is_url(place) else os.path.abspath(os.path.expanduser(place))
    if not (is_url(place) or "{" in place or os.path.exists(place)):
        raise UsageError(f"--from-dumps: {place} does not exist; an address starts with https://")
    last_part = place.rpartition("/")[2]
    month = month_of(last_part)
    if "{wiki}" not in place and (month or last_part in wikis or is_one_file(place)):
        if len(wikis) > 1:
            raise UsageError(f"--from-dumps: {place} is of one wiki, so name only that one")
    elif "{wiki}" not in place and (is_url(place) or any(os.path.isdir(f"{place}/{name}") for name in wikis)):
        place += "/{wiki}"
    folders = (Path(place.replace("{wiki}", name)) for name in wikis if not is_url(place))
    dates = run_dates(each.name for folder in folders for each in folder.glob("*"))
    runs = sorted(filter(None, map(month_of, dates)))
    first = month or (runs[0] if runs else months.shift(months.last_month(), -_BACKFILL_MONTHS))
    span = f'first_snapshot = "{first}"'
    span += f'\nlast_snapshot = "{month}"' if month else "          # earlier months cannot be run"
    settings = (TEMPLATES / "dumps-from-files.toml").read_text().replace("MONTHS", span)
    settings = settings.replace("PLACE", json.dumps(place, ensure_ascii=False))
    wiki_list = "".join(f"{name},main\n" for name in wikis)
    snapshot = f" --snapshot {runs[-1]}" if runs and runs[-1] < months.last_month() else ""
    return {"dumps.toml": settings.encode(), "wikis.csv": wiki_list.encode()}, [f"dumps-assets run{snapshot}"]
