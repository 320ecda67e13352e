"""Which of a run's files each table comes from."""

from collections.abc import Collection
from dataclasses import dataclass, field

from dumps_assets.errors import Fault
from dumps_assets.sources.dump_files.contents import (
    CURRENT,
    CURRENT_STUBS,
    HISTORY,
    LOGS,
    DumpRun,
    table_kind,
)
from dumps_assets.sources.dump_files.download import RunFile

SQL_TABLES = (
    "category", "categorylinks", "change_tag", "change_tag_def", "collation", "existencelinks",
    "externallinks", "image", "imagelinks", "iwlinks", "langlinks", "linktarget", "page", "page_props",
    "page_restrictions", "pagelinks", "redirect", "templatelinks", "user_groups", "wbc_entity_usage",
)  # fmt: skip
# The XML files that a table comes from if it has no SQL file. It needs the first, and uses the others.
XML_TABLES = {
    **dict.fromkeys(("revision", "slots", "slot_roles", "content", "content_models"), ("pages",)),
    **dict.fromkeys(("actor", "comment", "user"), ("pages", "logs")),
    **dict.fromkeys(("page", "redirect"), ("pages", "current")),
    "logging": ("logs",),
}


@dataclass
class Origins:
    """A table that is in none of these is not applicable."""

    sql: dict[str, list[RunFile]] = field(default_factory=dict)  # by table
    xml: dict[str, list[RunFile]] = field(default_factory=dict)  # by the names that `XML_TABLES` uses
    from_xml: set[str] = field(default_factory=set)
    faults: dict[str, Fault] = field(default_factory=dict)  # by table

    def files(self, table: str) -> list[RunFile]:
        if table in self.from_xml:
            return [file for kind in XML_TABLES[table] for file in self.xml[kind]]
        # Only the definitions say which tags are private.
        return self.sql.get(table, []) + (self.sql.get("change_tag_def", []) if table == "change_tag" else [])


def page_files(run: DumpRun) -> list[RunFile]:
    if files := run.choose(HISTORY) or run.choose(CURRENT):
        return files
    raise Fault(f"{run.place} has no XML file of pages, such as stub-meta-history.xml.gz")


def _xml_files(run: DumpRun, kind: str) -> list[RunFile]:
    if kind == "pages":
        return page_files(run)
    if kind == "logs":
        return run.choose(LOGS) if run.date else page_files(run)
    try:  # these only tell which revision is the current one
        return [file for file in run.choose(CURRENT_STUBS) if file not in page_files(run)]
    except Fault:
        return []


def origins_of(run: DumpRun, tables: Collection[str], absent: Collection[str]) -> Origins:
    """The files of `absent` tables are not looked for."""
    origins = Origins()
    for table in {*tables, *(["change_tag_def"] if "change_tag" in tables else [])}:
        try:
            if table in SQL_TABLES and table not in absent and (files := run.choose(table_kind(table))):
                origins.sql[table] = files
            elif kinds := XML_TABLES.get(table):
                found = {
                    kind: [] if kind == "logs" and "logging" in absent else _xml_files(run, kind)
                    for kind in kinds
                }
                if found[kinds[0]]:
                    origins.xml |= found
                    origins.from_xml.add(table)
        except Fault as fault:
            origins.faults[table] = fault
    if "change_tag" in origins.sql and "change_tag_def" in origins.faults:
        origins.faults["change_tag"] = origins.faults["change_tag_def"]
    return origins
