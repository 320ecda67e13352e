"""Writes the pages: an index, and for each public wiki one page and one for each month."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from dumps_assets import months
from dumps_assets.datasets.task import Scope
from dumps_assets.lake.files import as_json, from_json, names_in, read_json, remove
from dumps_assets.lake.locks import holding, is_locked
from dumps_assets.operations.status_page.summary import job_titles, month_summary
from dumps_assets.settings.wiki import Wiki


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


def _render(scope: Scope, path: Path, template: str, **values: Any) -> None:
    page = (
        _templates()
        .get_template(f"{template}.html.j2")
        .render(jobs=job_titles(scope), now=months.now(), **values)
    )
    scope.settings.lake.store.write(path, page.encode())


def _folder(scope: Scope, wiki: str = "") -> Path:
    return scope.settings.lake.dumps / "status" / wiki


def _locked(scope: Scope) -> AbstractContextManager[object]:
    return holding(scope.settings.lake.store, scope.settings.lake.locks / "status")


def runs_folder(scope: Scope) -> Path:
    """Each running run's progress, in a file whose lock it holds."""
    return scope.settings.lake.local / "_running"


def _runs(scope: Scope, alive: bool) -> Iterator[tuple[Path, dict[str, Any]]]:
    for path in (
        runs_folder(scope) / name for name in names_in(runs_folder(scope)) if name.endswith(".json")
    ):
        if is_locked(path.with_suffix(".lock")) == alive and (run := read_json(path)):
            yield path, run


def _months(scope: Scope, wiki: str) -> dict[str, Any]:
    return from_json(scope.settings.lake.store.read(_folder(scope, wiki) / "months.json")) or {}


def _brief(summary: dict[str, Any]) -> dict[str, Any]:
    return {job: {"state": each["state"], "bytes": each["bytes"]} for job, each in summary.items()}


def _write_wiki(scope: Scope, wiki: str, by_month: dict[str, Any]) -> None:
    by_month = dict(sorted(by_month.items()))
    scope.settings.lake.store.write(_folder(scope, wiki) / "months.json", as_json(by_month))
    _render(scope, _folder(scope, wiki) / "index.html", "wiki", wiki=wiki, months=by_month)


def lacking_pages(scope: Scope, wikis: Iterable[Wiki]) -> list[Wiki]:
    """The public wikis of which a page is gone."""
    store, index = scope.settings.lake.store, scope.settings.lake.dumps / "index.html"
    pages = {"index.html", "months.json", f"{scope.snapshot}.html"}
    public = [wiki for wiki in wikis if scope.zone(wiki) == "public"]
    return [
        wiki
        for wiki in public
        if not store.info(index) or pages.difference(store.names(_folder(scope, wiki.name)))
    ]


def update_pages(scope: Scope, wikis: Iterable[Wiki], known_public: Collection[str] = ()) -> None:
    """A wiki gets pages once it has published something, or is `known_public`: its API may yet refuse
    readers.
    """
    lake = scope.settings.lake
    for wiki in (wiki for wiki in wikis if scope.zone(wiki) == "public"):
        summary, folder = month_summary(scope, wiki), _folder(scope, wiki.name)
        if (
            wiki.name in known_public
            or lake.store.names(folder)
            or any(job["files"] for job in summary.values())
        ):
            with _locked(scope):
                by_month, pages = _months(scope, wiki.name), lake.store.names(folder)
                stored = {each.snapshot for each in lake.committed_months("public", wiki.name)}
                stored.update(page.removesuffix(".html") for page in pages if months.MONTH.match(page))
                lost = {each for each in stored if each not in by_month or f"{each}.html" not in pages}
                for snapshot in lost | {scope.snapshot}:
                    found = (
                        summary
                        if snapshot == scope.snapshot
                        else month_summary(replace(scope, snapshot=snapshot), wiki)
                    )
                    _render(
                        scope,
                        folder / f"{snapshot}.html",
                        "month",
                        wiki=wiki.name,
                        month=snapshot,
                        summary=found,
                    )
                    by_month[snapshot] = _brief(found)
                _write_wiki(scope, wiki.name, by_month)
    update_index(scope)


def update_index(scope: Scope) -> None:
    settings, store = scope.settings, scope.settings.lake.store
    with _locked(scope):
        wikis = {}
        for name in store.names(_folder(scope)):
            if name in settings.wikis and settings.wikis[name].visibility != "public":
                store.delete(_folder(scope, name))
            elif by_month := _months(scope, name):
                wikis[name] = max(by_month), by_month[max(by_month)]
        running: dict[str, dict[str, Any]] = {}
        for _, run in _runs(scope, alive=True):
            for name in run["wikis"]:
                running.setdefault(name, {})[run["job"]] = run
                if wikis.get(name, [None])[0] != run["month"]:
                    wikis[name] = run["month"], _months(scope, name).get(run["month"], {})
        index = settings.lake.dumps / "index.html"
        if wikis or store.info(index):
            linked = set(store.names(_folder(scope)))
            _render(scope, index, "index", wikis=dict(sorted(wikis.items())), running=running, linked=linked)


def recover_pages(scope: Scope) -> None:
    """Write the pages that killed runs left behind as running."""
    for path, run in _runs(scope, alive=False):
        wikis = [scope.settings.wikis[name] for name in run["touched"] if name in scope.settings.wikis]
        update_pages(replace(scope, snapshot=run["month"], private=False), wikis)
        remove(path)
        remove(path.with_suffix(".lock"))


def forget_wiki(scope: Scope, wiki: str) -> None:
    scope.settings.lake.store.delete(_folder(scope, wiki))
    update_index(scope)


def forget_month(scope: Scope, wiki: str, snapshot: str) -> None:
    with _locked(scope):
        by_month = _months(scope, wiki)
        if by_month.pop(snapshot, None):
            scope.settings.lake.store.delete(_folder(scope, wiki) / f"{snapshot}.html")
            _write_wiki(scope, wiki, by_month)
