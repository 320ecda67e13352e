"""A DCAT-AP catalogue of a wiki's published dumps, as RDF/XML."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote

from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, serialize

from dumps_assets.settings.wikibase import Publisher, WikibaseSettings
from dumps_assets.wikibase.mapping.vocabulary import PREFIXES

CATALOG = "dcatap.rdf"

_PREFIXES = {
    "rdf": PREFIXES["rdf"],
    "xsd": PREFIXES["xsd"],
    "dcterms": PREFIXES["dct"],
    "dcat": "http://www.w3.org/ns/dcat#",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "adms": "http://www.w3.org/ns/adms#",
    "vcard": "http://www.w3.org/2006/vcard/ns#",
}
_EUROVOC = "http://eurovoc.europa.eu/"
_FORMATS = {
    "ttl": ("Turtle", "text/turtle"),
    "nt": ("N-Triples", "application/n-triples"),
    "json": ("JSON", "application/json"),
}
_COMPRESSIONS = {"gz": "gzip", "bz2": "bzip2", "zst": "zstd"}

_Subject = NamedNode | BlankNode
_Fact = tuple[str, _Subject | Literal]


class DumpFile(NamedTuple):
    date: str
    dump: str
    name: str
    bytes: int
    read_at: str


def _name(prefixed: str) -> NamedNode:
    prefix, local = prefixed.split(":")
    return NamedNode(_PREFIXES[prefix] + local)


def _english(text: str) -> Literal:
    return Literal(text, language="en")


def _day(timestamp: str) -> Literal:
    return Literal(timestamp[:10], datatype=_name("xsd:date"))


def _mailbox(address: str) -> NamedNode:
    return NamedNode(f"mailto:{quote(address, safe='@+')}")


class _Catalog:
    def __init__(self, project: str, config: WikibaseSettings, publisher: Publisher) -> None:
        self.triples: list[Triple] = []
        self._project, self._config, self._publisher = project, config, publisher
        self._folder = f"{publisher.dumps_url.rstrip('/')}/wikibase/{quote(config.wiki)}/"
        self._base = (publisher.catalog_uri or self._folder + CATALOG).partition("#")[0]
        self._licence: _Fact = "dcterms:license", NamedNode(config.license)
        self._agent = self._add(
            BlankNode("publisher"),
            "foaf:Agent",
            ("foaf:name", Literal(publisher.name)),
            ("foaf:homepage", NamedNode(publisher.homepage)),
            ("vcard:hasEmail", _mailbox(publisher.email)),
            ("dcterms:type", NamedNode(f"http://purl.org/adms/publishertype/{publisher.type}")),
        )
        self._contact = self._add(
            BlankNode("contact"),
            "vcard:Organization",
            ("vcard:fn", Literal(publisher.contact_name or publisher.name)),
            ("vcard:hasEmail", _mailbox(publisher.contact_email or publisher.email)),
        )

    def _add(self, subject: _Subject | str, kind: str, *facts: _Fact) -> _Subject:
        node = NamedNode(f"{self._base}#{subject}") if isinstance(subject, str) else subject
        self.triples += [Triple(node, _name(p), o) for p, o in (("rdf:type", _name(kind)), *facts)]
        return node

    def _dataset(self, name: str, title: str, description: str, distributions: list[_Subject]) -> _Subject:
        publisher = self._publisher
        return self._add(
            name,
            "dcat:Dataset",
            ("dcterms:title", _english(title)),
            ("dcterms:description", _english(description)),
            ("dcterms:publisher", self._agent),
            ("adms:contactPoint", self._contact),
            *(("dcat:keyword", Literal(word, language=publisher.language)) for word in publisher.keywords),
            *(("dcat:theme", NamedNode(f"{_EUROVOC}{theme}")) for theme in publisher.themes),
            *(("dcat:distribution", each) for each in distributions),
        )

    def _distribution(self, name: str, address: str, description: str, *facts: _Fact) -> _Subject:
        common: list[_Fact] = [
            ("dcat:accessURL", NamedNode(address)),
            ("dcterms:description", _english(description)),
        ]
        return self._add(name, "dcat:Distribution", *common, self._licence, *facts)

    def _file(self, file: DumpFile) -> _Subject:
        address = f"{self._folder}{file.date}/{quote(file.name)}"
        _, form, compression = file.name.rsplit(".", 2)
        format_name, media_type = _FORMATS[form]
        return self._distribution(
            f"dumpDist{file.date}{file.dump}{form}{compression}",
            address,
            f"The dump '{file.dump}' as {format_name}, compressed with {_COMPRESSIONS[compression]}.",
            ("dcat:downloadURL", NamedNode(address)),
            ("dcat:byteSize", Literal(str(file.bytes), datatype=_name("xsd:decimal"))),
            ("dcterms:issued", _day(file.read_at)),
            ("dcterms:format", Literal(media_type)),
        )

    def describe(self, files: Sequence[DumpFile]) -> None:
        project, publisher = self._project, self._publisher
        addresses = [("liveDataLD", self._config.data_uri, "Each entity as linked data.")]
        if publisher.api_url:
            addresses.append(("liveDataAPI", publisher.api_url, "The MediaWiki API."))
        live = [self._distribution(*each) for each in addresses]
        datasets = [
            self._dataset("liveData", f"Live data of {project}", "The entities as they are now.", live)
        ]
        for date, group in groupby(files, lambda file: file.date):
            title = f"Dumps of {project}, {date[:4]}-{date[4:6]}-{date[6:]}"
            distributions = [self._file(file) for file in group]
            datasets.append(self._dataset(f"dumpData{date}", title, "All the entities.", distributions))
        self._add(
            "catalog",
            "dcat:Catalog",
            ("dcterms:title", _english(f"Data of {project}")),
            ("dcterms:description", _english(f"Live access to {project}, and its RDF dumps.")),
            ("dcterms:language", NamedNode(f"http://id.loc.gov/vocabulary/iso639-1/{publisher.language}")),
            self._licence,
            ("dcterms:publisher", self._agent),
            ("dcterms:issued", _day(min(file.read_at for file in files))),
            ("dcterms:modified", _day(max(file.read_at for file in files))),
            ("foaf:homepage", NamedNode(publisher.homepage)),
            ("dcat:themeTaxonomy", NamedNode(_EUROVOC)),
            *(("dcat:dataset", dataset) for dataset in datasets),
        )


def catalog(project: str, config: WikibaseSettings, publisher: Publisher, files: Sequence[DumpFile]) -> bytes:
    document = _Catalog(project, config, publisher)
    document.describe(files)
    return serialize(document.triples, format=RdfFormat.RDF_XML, prefixes=_PREFIXES) or b""
