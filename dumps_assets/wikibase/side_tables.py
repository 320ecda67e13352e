"""The tables that the mapping reads besides entities: properties and sites."""

from typing import Any

import orjson

from dumps_assets.errors import Fault
from dumps_assets.settings.database import Source
from dumps_assets.sources.database import connect
from dumps_assets.sources.php import unserialize
from dumps_assets.sources.session import Session
from dumps_assets.wikibase.mapping.context import Context, PropertyInfo, Site
from dumps_assets.wikibase.project import Project
from dumps_assets.wikibase.text import as_text


def read_context(project: Project, snapshot: str) -> Context:
    lender = project.property_project.wiki
    if project.wiki.visibility == "public" and lender.visibility != "public":
        raise Fault(f"wikibase.{project.name} is public, but its properties come from internal {lender.name}")
    options = project.options()
    with connect(lender.source(snapshot)) as session:
        properties = _properties(session)
    sites = _sites(project.wiki.source(snapshot)) if "item" in project.config.namespaces else {}
    return Context(options, properties, sites)


def _properties(session: Session) -> dict[str, PropertyInfo]:
    found = {}
    for number, stored in session.rows(
        f"SELECT pi_property_id, pi_info FROM {session.table('wb_property_info')}"
    ):
        info: Any
        try:
            info = orjson.loads(stored)
        except orjson.JSONDecodeError:
            info = None
        match info:
            case {"type": str(datatype)} if isinstance(pattern := info.get("canonicalURI"), str | None):
                found[f"P{number}"] = PropertyInfo(datatype, pattern)
            case _:
                raise Fault(
                    f"wb_property_info is damaged at P{number}; run Wikibase's rebuildPropertyInfo.php"
                )
    return found


def _sites(source: Source) -> dict[str, Site]:
    with connect(source) as session:
        columns = "site_global_key, site_group, site_language, site_data"
        rows = session.rows(f"SELECT {columns} FROM {session.table('sites')}")
    found = {}
    for key, group, language, data in rows:
        try:
            paths = unserialize(data).get("paths") if data else None
        except ValueError as error:
            raise Fault(f"the table sites is damaged at {as_text(key)}: {error}") from None
        # A site without a page path has no page addresses, so links to it are left out.
        if isinstance(paths, dict) and isinstance(paths.get("page_path"), str):
            found[as_text(key)] = Site(as_text(group), as_text(language), paths["page_path"])
    return found
