"""What `doctor` tries on one wiki: its server, its account, and every query of a snapshot."""

from dataclasses import dataclass, field
from pathlib import Path

from dumps_assets.datasets.status import Status, status_lines
from dumps_assets.errors import Fault, describe
from dumps_assets.sources import mysql, sqlite
from dumps_assets.sources.dump_files.contents import Unfinished
from dumps_assets.sources.dump_files.runs import find_run
from dumps_assets.sources.dump_files.web import DumpServer
from dumps_assets.sources.dump_files.xml_header import xml_header
from dumps_assets.sources.lateness import lateness
from dumps_assets.sources.server_facts import server_warnings
from dumps_assets.sources.session import Session
from dumps_assets.sources.text.access import text_problems
from dumps_assets.tables.first_piece import make_plan
from dumps_assets.tables.from_files.fetching import in_bytes
from dumps_assets.tables.from_files.origins import origins_of
from dumps_assets.tables.plan import ReadRequest
from dumps_assets.tables.policy import TablePolicy
from dumps_assets.tables.selection import schema_of
from dumps_assets.work.pieces import Piece


@dataclass
class Diagnosis:
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    of_server: list[str] = field(default_factory=list)  # warnings that many wikis may share
    tables: int = 0
    source: str = "and the API"  # ends the line that says all is well; empty if nothing could be tried


@dataclass(frozen=True)
class Diagnose(Piece[Diagnosis]):
    request: ReadRequest

    @property
    def family(self) -> str:
        return self.request.wiki_month.wiki

    def run(self) -> Diagnosis:
        policy = self.request.policy
        source = policy.wiki.source(policy.snapshot, policy.private)
        found = Diagnosis()
        try:
            if source.address.engine == "sqlite":
                with sqlite.connect(source) as session:
                    self._tables(session, found)
            else:
                with mysql.connect(source, wait=False) as server:
                    for each in server.servers.values():
                        found.of_server += server_warnings(each)
                    self._tables(server, found)
            if not found.errors and {"history", "current", "articles"}.intersection(policy.wiki.xml):
                found.errors += (
                    f"{self.family}: xml: {line}" for line in text_problems(policy.wiki, policy.snapshot)
                )
        except Fault as fault:
            found.errors.append(f"{self.family}: {describe(fault)}")
        return found

    def _tables(self, session: Session, found: Diagnosis) -> None:
        plan = make_plan(self.request, schema_of(session, self.request.policy))
        for table, reading in plan.readings.items():
            if reading and table not in plan.failures:
                with plan.trying(table):
                    session.holding(table).rows(reading.query.select(["1 = 0"]))
                    found.tables += 1
                    found.warnings += [f"{self.family}:{table}: {drift}" for drift in reading.query.drift]
        wiki = self.request.policy.wiki
        absent = plan.readings.keys() - {*wiki.absent_tables, *wiki.exclude_tables}
        if unsure := sorted(name for name in absent if not plan.readings[name] and session.is_denied(name)):
            found.warnings.append(
                f"{self.family}: with table or column grants, what is denied looks absent; "
                f"make sure that the wiki has none of {', '.join(unsure)}, and list them in absent_tables"
            )
        found.errors += status_lines(
            Status(self.family, table, each.state, each.cause)
            for table, each in plan.failures.items()
            if each.state != "waiting"
        )
        try:
            lateness(session, self.request.policy.snapshot, allow_late=False)
        except Fault as fault:
            found.warnings.append(f"{self.family}: {fault}")


@dataclass(frozen=True)
class DiagnoseDump(Piece[Diagnosis]):
    """Finds the month's run and each table's files. It downloads none of them."""

    policy: TablePolicy
    server: DumpServer
    cache: Path

    @property
    def family(self) -> str:
        return self.policy.wiki.name

    def run(self) -> Diagnosis:
        policy, name = self.policy, self.family
        try:
            run = find_run(policy.wiki, policy.snapshot, self.server)
        except Unfinished as unfinished:
            return Diagnosis(warnings=[f"{name} {unfinished}"], source="")
        tables = [table for table in policy.rules if not policy.excludes(table)]
        origins = origins_of(run, tables, policy.wiki.absent_tables)
        files = {file for table in tables for file in origins.files(table)}
        size = sum(
            file.size or self.server.size(file.place) or 0 for file in files if not file.is_here(self.cache)
        )
        found = Diagnosis(source=f"from {run.place}, with {in_bytes(size)} to download")
        found.tables = len(origins.sql) + len(origins.from_xml)
        for fault in origins.faults.values():
            (found.warnings if isinstance(fault, Unfinished) else found.errors).append(f"{name}: {fault}")
        for file in origins.xml.get("pages", ()):
            if file.is_here(self.cache):
                xml_header(file.local(self.cache))
        return found
