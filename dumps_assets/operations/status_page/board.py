"""Writes the pages: an index, and for each public wiki one page and one for each month."""

from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from dumps_assets import months
from dumps_assets.lake.files import read_json, remove, write_bytes, write_json
from dumps_assets.lake.layout import names_in
from dumps_assets.lake.locks import is_locked, locked
from dumps_assets.operations.status_page.summary import JOBS, month_summary
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wiki import Wiki
from dumps_assets.work.task import Scope


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("dumps_assets.operations.status_page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


def _render(path: Path, template: str, **values: Any) -> None:
    page = _templates().get_template(f"{template}.html.j2").render(jobs=JOBS, now=months.now(), **values)
    write_bytes(path, page.encode())


def _folder(settings: Settings, wiki: str = "") -> Path:
    return settings.lake.dumps / "status" / wiki


def _lock(settings: Settings) -> Path:
    return settings.lake.private / "_locks" / "status"


def runs_folder(settings: Settings) -> Path:
    """Each running run's progress, in a file whose lock it holds."""
    return settings.lake.private / "_running"


def _months(settings: Settings, wiki: str) -> dict[str, Any]:
    return read_json(_folder(settings, wiki) / "months.json") or {}


def _brief(summary: dict[str, Any]) -> dict[str, Any]:
    return {job: {"state": each["state"], "bytes": each["bytes"]} for job, each in summary.items()}


def _write_wiki(settings: Settings, wiki: str, by_month: dict[str, Any]) -> None:
    write_json(_folder(settings, wiki) / "months.json", dict(sorted(by_month.items())))
    _render(_folder(settings, wiki) / "index.html", "wiki", wiki=wiki, months=dict(sorted(by_month.items())))


def update_pages(scope: Scope, wikis: Iterable[Wiki], known_public: Collection[str] = ()) -> None:
    """A wiki gets pages once it has published something, or is `known_public`: the API may yet veto it."""
    settings = scope.settings
    for wiki in (wiki for wiki in wikis if scope.realm(wiki) == "public"):
        summary = month_summary(scope, wiki)
        folder = _folder(settings, wiki.name)
        if wiki.name in known_public or folder.exists() or any(job["files"] for job in summary.values()):
            with locked([_lock(settings)]):
                _render(
                    folder / f"{scope.snapshot}.html",
                    "month",
                    wiki=wiki.name,
                    month=scope.snapshot,
                    summary=summary,
                )
                by_month = _months(settings, wiki.name) | {scope.snapshot: _brief(summary)}
                for lost in {page.stem for page in folder.glob("????-??.html")} - by_month.keys():
                    by_month[lost] = _brief(month_summary(Scope(settings, lost), wiki))
                _write_wiki(settings, wiki.name, by_month)
    update_index(settings)


def update_index(settings: Settings) -> None:
    with locked([_lock(settings)]):
        wikis = {}
        for name in names_in(_folder(settings)):
            if name in settings.wikis and settings.wikis[name].visibility != "public":
                remove(_folder(settings, name))
            elif by_month := _months(settings, name):
                wikis[name] = max(by_month), by_month[max(by_month)]
        running: dict[str, dict[str, Any]] = {}
        for path in runs_folder(settings).glob("*.json"):
            if is_locked(path.with_suffix(".lock")) and (run := read_json(path)):
                for name in run["wikis"]:
                    running.setdefault(name, {})[run["job"]] = run
                    if wikis.get(name, [None])[0] != run["month"]:
                        wikis[name] = run["month"], _months(settings, name).get(run["month"], {})
        index = settings.lake.dumps / "index.html"
        if wikis or index.exists():
            linked = set(names_in(_folder(settings)))
            _render(index, "index", wikis=dict(sorted(wikis.items())), running=running, linked=linked)


def recover_pages(settings: Settings) -> None:
    """Write the pages that killed runs left behind as running."""
    for path in runs_folder(settings).glob("*.json"):
        if not is_locked(path.with_suffix(".lock")) and (run := read_json(path)):
            wikis = [settings.wikis[name] for name in run["touched"] if name in settings.wikis]
            update_pages(Scope(settings, run["month"]), wikis)
            remove(path)
            remove(path.with_suffix(".lock"))


def forget_wiki(settings: Settings, wiki: str) -> None:
    remove(_folder(settings, wiki))
    update_index(settings)


def forget_month(settings: Settings, wiki: str, snapshot: str) -> None:
    with locked([_lock(settings)]):
        by_month = _months(settings, wiki)
        if by_month.pop(snapshot, None):
            remove(_folder(settings, wiki) / f"{snapshot}.html")
            _write_wiki(settings, wiki, by_month)
