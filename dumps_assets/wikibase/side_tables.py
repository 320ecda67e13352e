"""The tables that the mapping reads besides entities: properties and sites."""

from typing import Any
from urllib.parse import urlsplit

import orjson

from dumps_assets.errors import Fault
from dumps_assets.settings.database import Source
from dumps_assets.sources.database import connect
from dumps_assets.sources.php import unserialize
from dumps_assets.sources.session import Session
from dumps_assets.sources.text.store import as_text
from dumps_assets.wikibase.mapping.context import Context, PropertyInfo, Site
from dumps_assets.wikibase.project import Project


def read_context(project: Project, snapshot: str) -> Context:
    lender = project.property_project.wiki
    if project.wiki.visibility == "public" and lender.visibility != "public":
        raise Fault(f"wikibase.{project.name} is public, but its properties come from internal {lender.name}")
    options = project.options()
    with connect(lender.source(snapshot)) as session:
        properties = _properties(session)
    sites = _sites(project.wiki.source(snapshot)) if "item" in project.config.namespaces else {}
    usable = {key: site for key, site in sites.items() if site.page_path}
    return Context(options, properties, usable, tuple(sorted(sites.keys() - usable.keys())))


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
    return {
        as_text(key): Site(as_text(group), as_text(language), _page_path(data))
        for key, group, language, data in rows
    }


def _page_path(site_data: bytes | None) -> str:
    """The pattern of a site's page addresses. Empty if it has none from which an address can be made."""
    try:
        match unserialize(site_data or b""):
            case {"paths": {"page_path": str(path)}} if "$1" in path:
                address = urlsplit(path)
                return path if address.hostname and address.port != 0 else ""
    except ValueError:  # damaged data, or a malformed host or port
        pass
    return ""
