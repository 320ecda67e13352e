"""Finds the wikis that exist, on the database servers or in a site matrix. None joins the list by itself."""

import glob
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from dumps_assets.errors import Fault
from dumps_assets.settings.database import Source
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wiki_list import WIKI_NAME
from dumps_assets.sources import mysql, sqlite
from dumps_assets.sources.session import Session
from dumps_assets.sources.site_api import SiteApi

_ANY_WIKI = "any0wiki0"  # in lower case, as a host name is read
_MATRIX = {"action": "sitematrix", "smsiteprop": "url|dbname|code|lang|sitename", "smstate": "all"}
_MATRIX_PAGES = 100


@dataclass(frozen=True)
class Found:
    name: str
    size: int | None = None  # its highest revision id
    note: str = ""  # what its settings will need


def discover(
    settings: Settings, snapshot: str, api: SiteApi, site_matrix: str | None, sizes: bool
) -> list[Found]:
    found = _in_site_matrix(api, site_matrix) if site_matrix else _in_databases(settings, snapshot, sizes)
    if site_matrix and sizes:
        with suppress(Fault):  # a site matrix has no sizes, and the proposal can do without
            known = {each.name: each.size for each in _in_databases(settings, snapshot, sizes)}
            found = (replace(each, size=known.get(each.name)) for each in found)
    # A dump server has many wikis that are not ours, so only the listed ones count.
    from_files = (Found(wiki.name) for wiki in settings.wikis.values() if wiki.dump_files)
    named = {each.name: each for each in (*from_files, *found) if WIKI_NAME.fullmatch(each.name)}
    return [each for name, each in named.items() if name not in settings.ignore_wikis]


def _in_site_matrix(api: SiteApi, place: str) -> Iterator[Found]:
    position: dict[str, str] = {}
    for _ in range(_MATRIX_PAGES):
        reply = api.ask(place, _MATRIX | position)
        try:
            matrix = reply["sitematrix"]
            languages = (part["site"] for key, part in matrix.items() if key.isdecimal())
            for site in (site for sites in (*languages, matrix.get("specials", [])) for site in sites):
                if not _flag(site, "private"):
                    yield Found(site["dbname"], note="closed = true" if _flag(site, "closed") else "")
            following = reply.get("continue") or reply.get("query-continue", {}).get("sitematrix", {})
        except (KeyError, TypeError, AttributeError):
            raise Fault(f"{place} is not a site matrix") from None
        if not following or following == position:
            return
        position = following
    raise Fault(f"the site matrix has more than {_MATRIX_PAGES} pages")


def _flag(site: dict[str, Any], name: str) -> bool:
    return site.get(name, False) is not False


def _in_databases(settings: Settings, snapshot: str, sizes: bool) -> Iterator[Found]:
    """Looks wherever a `database` setting could point, with any wiki's name and any table prefix."""
    wikis = [wiki for wiki in settings.wikis.values() if not wiki.dump_files]
    listed = {wiki.source(snapshot).identity("revision"): wiki.name for wiki in wikis}
    for wiki in {wiki.database: wiki for wiki in wikis}.values():
        template = wiki.model_copy(
            update={"name": _ANY_WIKI, "shared_tables": (), "virtual_domains": {}}
        ).source(snapshot)
        if _ANY_WIKI in template.address.server or _ANY_WIKI in template.address.user + str(
            template.password_file
        ):
            continue  # each wiki has a server or an account of its own, so there is nowhere to look
        pattern = re.escape(template.address.database).replace(_ANY_WIKI, "([^/]+)")
        for session, database, prefix in _installations(template, re.compile(pattern)):
            match = re.fullmatch(pattern, database)
            base = (
                match[1] if match and match.groups() else database.rpartition("/")[2].removesuffix(".sqlite")
            )
            name = listed.get((template.address.server, database, f"{prefix}revision"))
            size = None
            with suppress(Fault):
                table = session.qualify(database, f"{prefix}revision")
                size = session.value(f"SELECT MAX(rev_id) FROM {table}") if sizes else None
            if name:
                yield Found(name, size)
            elif base in settings.wikis or _ANY_WIKI not in template.address.database:
                note = f'database = "{wiki.database.replace("{wiki}", base)}", table_prefix = "{prefix}"'
                yield Found(f"{base}-{prefix.rstrip('_') or 'main'}", size, note)
            else:
                yield Found(base, size, f'table_prefix = "{prefix}"' if prefix else "")


def _installations(template: Source, databases: re.Pattern[str]) -> Iterator[tuple[Session, str, str]]:
    """Each database and table prefix that has MediaWiki's tables."""
    address = template.address
    if address.engine == "sqlite":
        for file in sorted(glob.glob(glob.escape(address.database).replace(_ANY_WIKI, "*"))):
            source = replace(template, address=replace(address, database=file), shared_database=file)
            with suppress(Fault), sqlite.connect(source) as session:
                names = session.rows("SELECT name FROM sqlite_master")
                yield from (
                    (session, file, prefix) for _, prefix in _prefixes([(b"", name) for (name,) in names])
                )
        return
    with mysql.connect(
        replace(template, address=replace(address, database="information_schema")), wait=False
    ) as server:
        tables = server.rows(
            "SELECT table_schema, table_name FROM information_schema.tables "
            "WHERE table_name LIKE '%revision' OR table_name LIKE '%logging'"
        )
        yield from (
            (server, database, prefix)
            for database, prefix in _prefixes(tables)
            if databases.fullmatch(database)
        )


def _prefixes(tables: list[tuple[Any, ...]]) -> list[tuple[str, str]]:
    names = {
        (database.decode(errors="replace"), table.decode(errors="replace")) for database, table in tables
    }
    places = (
        (database, table.removesuffix("revision")) for database, table in names if table.endswith("revision")
    )
    return sorted(
        (database, prefix) for database, prefix in places if (database, f"{prefix}logging") in names
    )
