"""A Wikibase project as the settings describe it."""

from collections.abc import Collection
from dataclasses import dataclass

from dumps_assets.lake.dumps import WikiDumps
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wiki import Wiki
from dumps_assets.settings.wikibase import WikibaseSettings
from dumps_assets.wikibase.mapping import vocabulary
from dumps_assets.wikibase.mapping.context import Options
from dumps_assets.wikibase.units_file import read_units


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
    def dumps(self) -> WikiDumps:
        return WikiDumps(self.settings.lake, self.wiki.visibility, self.wiki.name)

    @property
    def property_project(self) -> "Project":
        return Project(self.settings, self.config.properties_from or self.name)

    def _entity_source(self) -> vocabulary.EntitySource:
        config = self.config
        return vocabulary.EntitySource(
            config.source_name or self.name,
            config.concept_uri,
            config.data_uri,
            config.node_prefix,
            config.predicate_prefix,
            tuple(sorted(config.namespaces)),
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


def projects(settings: Settings, wikis: Collection[str] | None = None) -> list[Project]:
    return [
        Project(settings, name)
        for name, each in settings.wikibase.items()
        if wikis is None or each.wiki in wikis
    ]
