"""A Wikibase project as the settings describe it, and the side tables that its mapping reads."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import orjson

from dumps_assets.errors import Fault
from dumps_assets.farm.database import connect
from dumps_assets.farm.php import unserialize
from dumps_assets.farm.session import Session
from dumps_assets.farm.settings import Settings
from dumps_assets.farm.source import Source, parse_address
from dumps_assets.farm.wiki import ExternalStore, Wiki
from dumps_assets.farm.wikibase_settings import WikibaseSettings
from dumps_assets.lake.dumps import DumpStore
from dumps_assets.rdf.mapping import vocabulary
from dumps_assets.rdf.mapping.context import Context, Options, PropertyInfo, Site
from dumps_assets.rdf.text import Cluster, as_text
from dumps_assets.rdf.units_file import read_units


@dataclass(frozen=True)
class Project:
    settings: Settings
    name: str

    @property
    def config(self) -> WikibaseSettings:
        return self.settings.wikibase[self.name]

    @property
    def wiki(self) -> Wiki:
        return self.settings.wikis[self.config.wiki]

    @property
    def store(self) -> DumpStore:
        return DumpStore(self.settings.lake, self.wiki.visibility, self.wiki.name)

    @property
    def property_project(self) -> "Project":
        return Project(self.settings, self.config.properties_from or self.name)

    def clusters(self, snapshot: str) -> dict[str, Cluster]:
        return {name: self._cluster(store, snapshot) for name, store in self.wiki.external_store.items()}

    def _cluster(self, store: ExternalStore, snapshot: str) -> Cluster:
        source = self.wiki.source(snapshot)
        if not store.database:
            return Cluster(source, store.table)
        database = self.wiki.fill(store.database, snapshot)
        if "://" not in database and source.address.engine == "mysql":
            address = replace(source.address, database=database)
        else:
            try:
                address = parse_address(
                    database if "://" in database else f"sqlite:///{database}", self.wiki.root
                )
            except ValueError as error:
                raise Fault(f"wikis.{self.wiki.name}.external_store: {error}") from None
        return Cluster(replace(source, address=address, shared_database=address.database), store.table)

    def _entity_source(self) -> vocabulary.Source:
        config = self.config
        types = (
            kind for kind in sorted(config.namespaces) if kind != "property" or not config.properties_from
        )
        return vocabulary.Source(
            config.source_name or self.name,
            config.concept_uri,
            config.data_uri,
            config.node_prefix,
            config.predicate_prefix,
            tuple(types),
        )

    def options(self) -> Options:
        config = self.config
        projects = (self, self.property_project) if config.properties_from else (self,)
        return Options(
            tuple(project._entity_source() for project in projects),
            read_units(self.settings.root / config.units_file.expanduser()) if config.units_file else {},
            config.upload_url or "",
            config.upload_hash_levels,
            config.paged_tiff,
            config.mark_broken_values,
        )

    def context(self, snapshot: str) -> Context:
        lender = self.property_project.wiki
        if self.wiki.visibility == "public" and lender.visibility != "public":
            raise Fault(
                f"wikibase.{self.name} is public, but its properties come from internal {lender.name}"
            )
        options = self.options()
        with connect(lender.source(snapshot)) as session:
            properties = _properties(session)
        sites = _sites(self.wiki.source(snapshot)) if "item" in self.config.namespaces else {}
        return Context(options, properties, sites)


def projects(settings: Settings, wikis: Collection[str] | None = None) -> list[Project]:
    return [
        Project(settings, name)
        for name, each in settings.wikibase.items()
        if wikis is None or each.wiki in wikis
    ]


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
            paths = unserialize(data).get("paths")
        except ValueError as error:
            raise Fault(f"the table sites is damaged at {as_text(key)}: {error}") from None
        # A site without a page path has no page addresses, so links to it are left out.
        if isinstance(paths, dict) and isinstance(paths.get("page_path"), str):
            found[as_text(key)] = Site(as_text(group), as_text(language), paths["page_path"])
    return found
