"""The XML dumps, and the documents that each consists of."""

from dataclasses import dataclass
from typing import Literal

from dumps_assets.datasets.registry import Dataset, Job
from dumps_assets.settings.model import Settings

Rows = Literal["history", "current", "articles", "logging"]

PAGE_TABLES = (
    *("page", "revision", "slots", "slot_roles", "content", "content_models"),
    *("actor", "comment", "redirect"),
)
LOG_TABLES = ("logging", "actor", "comment")

_PAGE_ELEMENTS = {
    "siteinfo": "The wiki and its namespaces",
    "page": "A page, with its title, namespace, id and redirect target",
    "revision": "One of its revisions, with its time, contributor, comment and slots",
}
_LOG_ELEMENTS = {
    "siteinfo": _PAGE_ELEMENTS["siteinfo"],
    "logitem": "A log entry, with its time, contributor, comment, action, target and parameters",
}
_CHECKS = {
    "integrity": "Pages, revisions and log items equal the month's tables, every file decompresses whole, "
    "and little text is unreadable.",
    "size": "The dump is not empty while its tables have rows.",
    "growth": "The dump has not lost or gained too much since the baseline month.",
}
_FIGURES = {
    "dagster/row_count": "written",
    "pages": "pages",
    "missing rows and texts": "missing",
    "reused bytes": "reused_bytes",
}


@dataclass(frozen=True)
class Document:
    """One XML document, which may be stored in several compressions and cut into parts."""

    name: str  # Wikimedia's
    dataset: str
    rows: Rows
    with_text: bool = False

    @property
    def is_multistream(self) -> bool:
        return self.name.endswith("multistream")


DOCUMENTS = (
    Document("stub-meta-history", "xml/stubs", "history"),
    Document("stub-meta-current", "xml/stubs", "current"),
    Document("stub-articles", "xml/stubs", "articles"),
    Document("pages-meta-history", "xml/history", "history", with_text=True),
    Document("pages-meta-current", "xml/current", "current", with_text=True),
    Document("pages-articles-multistream", "xml/articles", "articles", with_text=True),
    Document("pages-logging", "xml/logging", "logging"),
)


def _dataset(name: str, description: str, tables: tuple[str, ...] = PAGE_TABLES) -> Dataset:
    inputs = (*(f"tables/{table}" for table in tables), "namespace_mapping")
    meanings = _LOG_ELEMENTS if name == "logging" else _PAGE_ELEMENTS
    return Dataset(
        f"xml/{name}",
        description,
        dict.fromkeys(meanings, "XML element"),
        meanings,
        _CHECKS,
        inputs,
        layout="xml",
        reads=() if name == "logging" else ("revision", "text"),
        figures=_FIGURES,
    )


def _chosen(settings: Settings, wiki: str) -> list[str]:
    """A wiki that is read from dump files has no database to give its text."""
    found = settings.wikis.get(wiki)
    return [f"xml/{name}" for name in found.xml] if found and not found.dump_files else []


XML_JOB = Job(
    "xml",
    "xml",
    "XML dumps",
    (
        _dataset("stubs", "The history, current and articles dumps without their text, as XML."),
        _dataset("history", "Every revision of every page, with its text, as XML."),
        _dataset("current", "The current revision of every page, with its text, as XML."),
        _dataset(
            "articles", "The current pages without talk and user pages, as multistream XML with an index."
        ),
        _dataset("logging", "Every public log entry, as XML.", LOG_TABLES),
    ),
    "dumps_assets.xml.job:XmlBuilder",
    lock="wiki",
    applies=_chosen,
    setting="xml = [...], for a wiki with a database",
)
