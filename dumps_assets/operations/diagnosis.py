"""What `doctor` tries on one wiki: its server, its account, and every query of a snapshot."""

from dataclasses import dataclass, field

from dumps_assets.datasets.status import Status, status_lines
from dumps_assets.errors import Fault, describe
from dumps_assets.sources import mysql, sqlite
from dumps_assets.sources.lateness import lateness
from dumps_assets.sources.server_facts import server_warnings
from dumps_assets.sources.session import Session
from dumps_assets.tables.first_piece import make_plan
from dumps_assets.tables.plan import ReadRequest
from dumps_assets.tables.selection import schema_of
from dumps_assets.work.pieces import Piece


@dataclass
class Diagnosis:
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    of_server: list[str] = field(default_factory=list)  # warnings that many wikis may share
    tables: int = 0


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
        except Fault as fault:
            found.errors.append(f"{self.family}: {describe(fault)}")
        return found

    def _tables(self, session: Session, found: Diagnosis) -> None:
        plan = make_plan(self.request, schema_of(session, self.request.policy.wiki))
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
