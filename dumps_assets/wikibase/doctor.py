"""Checks a project's settings against its database."""

import os
from collections.abc import Iterator

from dumps_assets.errors import Fault, describe
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wikibase import DUMP_ENTITIES
from dumps_assets.sources.database import connect
from dumps_assets.sources.session import Session
from dumps_assets.sources.text.access import text_problems
from dumps_assets.wikibase.pages import ids_by_name
from dumps_assets.wikibase.project import Project, projects
from dumps_assets.wikibase.side_tables import read_context
from dumps_assets.work.compression import Codecs

_TABLES = ("page", "revision", "slots", "slot_roles", "content", "content_models", "text")


def problems(settings: Settings, snapshot: str) -> dict[str, list[str]]:
    """For each project's wiki, what would stop or spoil its dumps, and how to mend it."""
    found: dict[str, list[str]] = {}
    for project in projects(settings):
        lines = found[project.wiki.name] = []
        for check in (_side_tables, _pages, _programs):
            try:
                lines += check(project, snapshot)
            except (Fault, OSError) as error:
                lines.append(describe(error))
        lines[:] = [f"wikibase.{project.name}: {line}" for line in dict.fromkeys(lines)]
    return found


def _side_tables(project: Project, snapshot: str) -> Iterator[str]:
    context = read_context(project, snapshot)
    if sites := context.sites_without_path:
        named = ", ".join(sites[:20]) + (f" and {len(sites) - 20} more" if len(sites) > 20 else "")
        yield f"the sites {named} have no usable page path; set it in `sites`, or links to them hold the dump"
    if not context.properties:
        lender = project.property_project.wiki.name
        yield f"wb_property_info of {lender} is empty; set properties_from, or run rebuildPropertyInfo.php"


def _programs(project: Project, _: str) -> Iterator[str]:
    if "bz2" in project.config.compressions:
        with open(os.devnull, "wb") as nowhere:
            Codecs.of(project.settings).compress("bz2", [b"test"], nowhere)
    return iter(())


def _pages(project: Project, snapshot: str) -> Iterator[str]:
    config = project.config
    dumped = dict.fromkeys(kind for dump in config.dump_names for kind in DUMP_ENTITIES[dump])
    if config.properties_from:
        dumped.pop("property", None)
    tables = [*_TABLES, *(("image", "redirect") if "mediainfo" in dumped else ())]
    with connect(project.wiki.source(snapshot)) as session:
        if missing := [table for table in tables if table not in session.describe([table])]:
            yield f"cannot see the tables {', '.join(missing)}; check the account's grants and table_prefix"
            return
        for kind in dumped:
            yield from _namespace(session, kind, config.namespaces.get(kind))
    yield from text_problems(project.wiki, snapshot)


def _namespace(session: Session, kind: str, namespace: int | None) -> Iterator[str]:
    model = ids_by_name(session, "content_models", "model").get(f"wikibase-{kind}", -1)
    entities = (
        f"SELECT page_namespace FROM {session.table('page')} "
        f"JOIN {session.table('slots')} ON slot_revision_id = page_latest "
        f"JOIN {session.table('content')} ON content_id = slot_content_id WHERE content_model = {model}"
    )
    if namespace is not None and session.rows(f"{entities} AND page_namespace = {namespace} LIMIT 1"):
        return
    if model != -1 and (actual := session.value(f"{entities} LIMIT 1")) is not None:
        setting = "not set" if namespace is None else namespace
        yield f"namespaces.{kind} is {setting}, but those entities are in {actual}; set it to {actual}"
    elif namespace is not None:
        yield f"the wiki has no {kind} entities; take {kind} out of namespaces, or its dump out of dumps"
