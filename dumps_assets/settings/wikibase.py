"""The `[wikibase.<name>]` and `[rdf]` tables of the settings file."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from pyoxigraph import NamedNode

from dumps_assets.settings.wiki import Section

DumpName = Literal["all", "truthy", "lexemes", "mediainfo"]
EntityType = Literal["item", "property", "lexeme", "mediainfo"]
Format = Literal["ttl", "nt"]
Compression = Literal["gz", "bz2", "zst"]

DUMP_ENTITIES: dict[DumpName, tuple[EntityType, ...]] = {
    "all": ("item", "property"),
    "truthy": ("item", "property"),
    "lexemes": ("lexeme",),
    "mediainfo": ("mediainfo",),
}
JSON_DUMPS = ("all-json", "lexemes-json", "mediainfo-json")

_PRESETS: dict[str, dict[str, Any]] = {
    "wikidata": {
        "concept_uri": "http://www.wikidata.org/entity/",
        "data_uri": "https://www.wikidata.org/wiki/Special:EntityData/",
        "namespaces": {"item": 0, "property": 120, "lexeme": 146},
        "file_suffix": "-BETA",
    },
    "commons": {
        "concept_uri": "https://commons.wikimedia.org/entity/",
        "data_uri": "https://commons.wikimedia.org/wiki/Special:EntityData/",
        "namespaces": {"mediainfo": 6},
        "node_prefix": "sdc",
        "predicate_prefix": "sdc",
        "upload_url": "https://upload.wikimedia.org/wikipedia/commons",
        "paged_tiff": True,
    },
}


def with_preset(name: str, raw: dict[str, Any]) -> dict[str, Any]:
    """Fill in Wikimedia's values for the projects `wikidata` and `commons`."""
    return {**_PRESETS.get(name, {}), **raw}


def _absolute(uri: str) -> str:
    try:
        NamedNode(uri)
    except ValueError as error:
        raise ValueError(f"must be an absolute URI, such as https://example.org/entity/ ({error})") from None
    return uri


def _suffix(text: str) -> str:
    # Pruning and takedowns find a dump's files by the word before the suffix.
    if not re.fullmatch(r"([-_][\w-]*)?", text):
        raise ValueError("must start with - or _ and go on with letters and digits, such as -BETA")
    return text


def _distinct(values: tuple[str, ...]) -> tuple[str, ...]:
    if not values:
        raise ValueError("must not be empty")
    return tuple(dict.fromkeys(values))


Uri = Annotated[str, AfterValidator(_absolute)]
Email = Annotated[str, Field(pattern=r"^[^\s@<>]+@[^\s@<>]+$")]
Fraction = Annotated[float, Field(ge=0, le=1)]


class Publisher(Section):
    """Who publishes the dumps, for the DCAT-AP catalogue."""

    name: str = Field(min_length=1)
    homepage: Uri
    email: Email
    dumps_url: Uri  # where the web server shows `paths.dumps`
    catalog_uri: Uri | None = None  # default: the catalogue's own address
    api_url: Uri | None = None  # the public api.php
    type: str = Field("NonProfitOrganisation", pattern=r"^[\w()-]+$")
    contact_name: str | None = None
    contact_email: Email | None = None
    language: str = Field("en", pattern=r"^[a-z]{2}$")
    keywords: tuple[str, ...] = ()
    themes: tuple[int, ...] = ()  # EuroVoc concept numbers


class WikibaseSettings(Section):
    """One Wikibase project: an entity source, and the dumps made of it."""

    wiki: str
    concept_uri: Uri
    data_uri: Uri
    namespaces: dict[EntityType, Annotated[int, Field(ge=0)]] = Field(min_length=1)
    dumps: tuple[DumpName, ...] | None = None
    formats: Annotated[tuple[Format, ...], AfterValidator(_distinct)] | None = None
    compressions: Annotated[tuple[Compression, ...], AfterValidator(_distinct)] = ("gz", "bz2")
    with_json: bool = Field(False, alias="json")  # pydantic has a method of that name
    units_file: Path | None = None
    properties_from: str | None = None
    source_name: str | None = None
    node_prefix: str = Field("wd", pattern=r"^[A-Za-z][A-Za-z0-9]*$")
    predicate_prefix: str = Field("", pattern=r"^([A-Za-z][A-Za-z0-9]*)?$")
    license: Uri = "http://creativecommons.org/publicdomain/zero/1.0/"
    file_suffix: Annotated[str, AfterValidator(_suffix)] = ""
    upload_url: Uri | None = None
    upload_hash_levels: int = Field(2, ge=0, le=8)
    paged_tiff: bool = False
    mark_broken_values: bool = False
    min_bytes: dict[DumpName, Annotated[int, Field(ge=0)]] = Field(default_factory=dict)
    publisher: Publisher | None = None  # default: the one under [rdf]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for dump in self.dumps or ():
            if not self.entity_types(dump):
                wanted = " or ".join(DUMP_ENTITIES[dump])
                raise ValueError(f"the dump '{dump}' needs {wanted} under 'namespaces'")
        if len(set(self.namespaces.values())) < len(self.namespaces):
            raise ValueError("two entity types share a number under 'namespaces'")
        if "mediainfo" in self.dump_names and not self.upload_url:
            raise ValueError(
                "the dump 'mediainfo' needs 'upload_url', the wiki's $wgUploadPath as a full URL"
            )
        if "property" not in self.namespaces and not self.properties_from:
            raise ValueError(
                "set 'properties_from' to the project that holds the properties, "
                "or add property under 'namespaces'"
            )
        if "property" in self.namespaces and self.properties_from:
            raise ValueError(
                "properties have one source: remove 'properties_from', or property under 'namespaces'"
            )
        return self

    @property
    def dump_names(self) -> tuple[DumpName, ...]:
        """The dumps to make: those listed, or all that the namespaces allow."""
        listed = DUMP_ENTITIES if self.dumps is None else self.dumps
        return tuple(dump for dump in DUMP_ENTITIES if dump in listed and self.entity_types(dump))

    @property
    def rdf_and_json(self) -> list[str]:
        """The RDF and JSON dumps to make. Those of the same entities stand together."""
        json_dumps = [dump for dump in JSON_DUMPS if self.with_json and self.entity_types(dump)]
        return sorted([*self.dump_names, *json_dumps], key=self.entity_types)

    def entity_types(self, dump: str) -> tuple[EntityType, ...]:
        kinds = next(kinds for name, kinds in DUMP_ENTITIES.items() if name == dump.removesuffix("-json"))
        return tuple(kind for kind in kinds if kind in self.namespaces)

    def compressions_of(self, dump: str) -> tuple[Compression, ...]:
        return ("gz",) if dump in JSON_DUMPS else self.compressions

    def formats_of(self, dump: str) -> tuple[str, ...]:
        if dump in JSON_DUMPS:
            return ("json",)
        return self.formats or (("nt",) if dump == "truthy" else ("ttl", "nt"))


def check_projects(projects: Mapping[str, WikibaseSettings]) -> None:
    """Raise ValueError where the projects do not fit together."""
    owners: dict[str, str] = {}
    for name, project in projects.items():
        if not name.replace("_", "").replace("-", "").isalnum():
            raise ValueError(f"wikibase.{name}: the name goes into file names; use letters, digits, - and _")
        if (owner := owners.setdefault(project.wiki, name)) != name:
            raise ValueError(f"wikibase.{name}: the wiki {project.wiki} already belongs to wikibase.{owner}")
        if project.properties_from is None:
            continue
        other = projects.get(project.properties_from)
        if other is None or other is project or "property" not in other.namespaces:
            raise ValueError(
                f"wikibase.{name}.properties_from: no other project '{project.properties_from}' "
                "has a property namespace; add one, with dumps = [] if it needs no dumps"
            )


class RdfSettings(Section):
    """How dumps are made, checked and kept, for every project."""

    batch_size: int = Field(10_000, ge=1)  # page ids in a batch
    workers: int | None = Field(None, ge=1)  # default: the top-level `workers`
    reuse: bool = True
    keep_days: int = Field(70, ge=1)
    lbzip2: str | None = None  # default: from PATH if it is there; "" for Python's own bzip2
    gzip_level: int = Field(5, ge=1, le=9)
    zstd_level: int = Field(6, ge=1, le=19)
    min_entities: int = Field(1, ge=0)
    max_shrink: Fraction = 0.05
    max_growth: float = Field(1.0, ge=0)
    growth_slack: int = Field(10, ge=0)  # a change worth this many entities is never held
    max_failures: int = Field(10, ge=0)
    max_failure_share: Fraction = 0.05
    publisher: Publisher | None = None
