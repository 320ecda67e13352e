"""Checks a project's settings against its database."""

import os
from collections.abc import Iterator
from contextlib import suppress

from dumps_assets.errors import Fault, describe
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wikibase import DUMP_ENTITIES
from dumps_assets.sources.database import connect
from dumps_assets.sources.session import Session
from dumps_assets.sources.text import TextStore, UnreadableText
from dumps_assets.sources.text.addresses import parse_external
from dumps_assets.sources.text.store import as_text
from dumps_assets.wikibase.pages import ids_by_name
from dumps_assets.wikibase.project import Project, projects
from dumps_assets.wikibase.side_tables import read_context
from dumps_assets.work.compression import Codecs

_SAMPLE = 500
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
    config, clusters = project.config, TextStore.of(project.wiki, snapshot).clusters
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
        used = _clusters_in_use(session)
    for name in sorted(used - clusters.keys()):
        yield f"text is stored in {name}; add [wikis.{config.wiki}.external_store.{name}] with its table"
    for name, cluster in clusters.items():
        try:
            with connect(cluster.source) as session:
                table = session.qualify(cluster.source.address.database, cluster.table)
                session.rows(f"SELECT blob_id, blob_text FROM {table} LIMIT 0")
        except Fault as error:
            yield f"{error}; check wikis.{config.wiki}.external_store.{name}"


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


def _clusters_in_use(session: Session) -> set[str]:
    """Those that the newest and the oldest texts are in."""
    blobs = []
    for order in ("ASC", "DESC"):
        contents = f"SELECT content_address FROM {session.table('content')} ORDER BY content_id {order}"
        blobs += [
            as_text(address).removeprefix("es:") for (address,) in session.rows(f"{contents} LIMIT {_SAMPLE}")
        ]
        texts = (
            f"SELECT SUBSTR(old_text, 1, 200), old_flags FROM {session.table('text')} ORDER BY old_id {order}"
        )
        blobs += [
            as_text(text)
            for text, flags in session.rows(f"{texts} LIMIT {_SAMPLE}")
            if "external" in as_text(flags)
        ]
    used = set()
    for blob in blobs:
        with suppress(UnreadableText):
            used.add(parse_external(blob.partition("?")[0], []).row.cluster)
    return used
