"""The RDF and JSON dumps as datasets."""

from dumps_assets.datasets.registry import Dataset, Job
from dumps_assets.lake.dumps import dataset_name
from dumps_assets.settings.model import Settings

_DUMPS = {
    "all": "Items and properties as RDF, with every statement, qualifier, reference and sitelink.",
    "truthy": "Items and properties as RDF, with their terms and the values of their best statements.",
    "lexemes": "Lexemes as RDF, with their forms, senses and statements.",
    "mediainfo": "The structured data of files as RDF.",
}
_READS = (
    *("page", "revision", "slots", "slot_roles", "content", "content_models", "text"),
    *("wb_property_info", "sites"),
)
_READS_OF_FILES = ("image", "redirect")
_TERMS = {"subject": "IRI or blank node", "predicate": "IRI", "object": "IRI, blank node or literal"}
_MEANINGS = {
    "subject": "What is described: an entity, a statement, a value and so on",
    "predicate": "The property",
    "object": "Its value",
}
_CHECKS = {
    "integrity": "Every entity is accounted for, few are unreadable, and each file decompresses whole.",
    "size": "The dump has its minimum of entities and bytes.",
    "growth": "Entities, triples and bytes have changed within bounds since the last dump.",
}
_FIGURES = {
    "dagster/row_count": "triples",
    "entities": "entities",
    "reused entities": "reused",
    "unreadable entities": "failures",
    "unparsable values": "broken_values",
    "terms that strict parsers reject": "strict_rejects",
}
_JSON_DUMPS = {
    "all": "Items and properties",
    "lexemes": "Lexemes",
    "mediainfo": "The structured data of files",
}
_JSON_FIGURES = {
    "dagster/row_count": "entities",
    "reused entities": "reused",
    "unreadable entities": "failures",
}


def _dumps_of(settings: Settings, wiki: str) -> list[str]:
    return [
        dataset_name(dump)
        for each in settings.wikibase.values()
        if each.wiki == wiki
        for dump in each.rdf_and_json
    ]


RDF_JOB = Job(
    "rdf",
    "rdf",
    "RDF and JSON dumps",
    tuple(
        Dataset(
            f"rdf/{dump}",
            f"{description} One row is a triple. Read straight from the wiki's database.",
            _TERMS,
            _MEANINGS,
            _CHECKS,
            reads=_READS + (_READS_OF_FILES if dump == "mediainfo" else ()),
            layout="wikibase",
            figures=_FIGURES,
        )
        for dump, description in _DUMPS.items()
    )
    + tuple(
        Dataset(
            f"json/{dump}",
            f"{entities} as JSON, one on each line. Read straight from the wiki's database.",
            {"entity": "JSON object"},
            {"entity": "Its terms, statements and sitelinks, with its page and revision"},
            _CHECKS | {"growth": "Entities and bytes have changed within bounds since the last dump."},
            reads=_READS + (_READS_OF_FILES if dump == "mediainfo" else ()),
            layout="wikibase",
            figures=_JSON_FIGURES,
            group="json",
        )
        for dump, entities in _JSON_DUMPS.items()
    ),
    "dumps_assets.wikibase.job:RdfBuilder",
    reads_wiki=True,
    follows_retention=False,
    lock="wiki",  # the months share their links, and the parts that are kept for reuse
    applies=_dumps_of,
    setting="[wikibase.NAME], with json = true for JSON",
)
