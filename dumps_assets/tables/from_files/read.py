"""One wiki's month from its dump files: fetch them, stage the XML, then redact and write each table."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from dumps_assets import months
from dumps_assets.datasets.build import Built
from dumps_assets.lake.commit import Commits, Failure
from dumps_assets.lake.files import fresh_folder, remove
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.privacy.deletions import COMPARED
from dumps_assets.privacy.hiding import Hiding
from dumps_assets.privacy.record import load_record
from dumps_assets.privacy.rules import ForeignKey, references
from dumps_assets.sources.dump_files.compression import BadFile
from dumps_assets.sources.dump_files.contents import DumpRun, Unfinished, is_part
from dumps_assets.sources.dump_files.download import RunFile
from dumps_assets.sources.dump_files.shares import Share, shares_of
from dumps_assets.sources.lateness import judge_lateness
from dumps_assets.tables.delivery import Reading
from dumps_assets.tables.from_files.fetching import Fetcher
from dumps_assets.tables.from_files.origins import XML_TABLES, origins_of
from dumps_assets.tables.from_files.pieces import (
    SurveyXml,
    TableOrder,
    WriteFromSql,
    WriteFromXml,
    WriteTable,
)
from dumps_assets.tables.from_files.plan import FilesPlan
from dumps_assets.tables.from_files.sql_tables import SurveySql
from dumps_assets.tables.from_files.xml_tables import Staged, StageXml, XmlRecords, is_other_wiki
from dumps_assets.tables.plan import ReadRequest
from dumps_assets.tables.query import Query
from dumps_assets.tables.receipts import Part
from dumps_assets.work.runner import Flow, outcomes_of, values_of

SHARE_BYTES = 2 * 2**20  # a file is shared by one worker for each this much of it
# The records that each kind of XML file is read for, with the names that they get. It must have the first.
_TAKEN = {
    "pages": {"revisions": "revisions", "pages": "pages", "slots": "slots"},
    "current": {"revisions": "current"},
    "logs": {"log_items": "log_items"},
}


def _time(stamp: str) -> datetime:
    return datetime.strptime(stamp, "%Y%m%d%H%M%S").replace(tzinfo=UTC)


class DumpRead:
    def __init__(self, request: ReadRequest, run: DumpRun, fetcher: Fetcher, workers: int) -> None:
        self._request, self._run, self._fetcher, self._workers = request, run, fetcher, workers
        self._policy = policy = request.policy
        self._work = request.wiki_month.work / "files"
        self._tables = [table for unit in policy.units(policy.with_inputs(request.wanted)) for table in unit]
        included = [table for table in self._tables if not policy.excludes(table)]
        self._origins = origins_of(run, included, policy.wiki.absent_tables)
        self._records: XmlRecords | None = None
        self._parts: dict[str, list[Part]] = {}
        self.plan = FilesPlan(request, months.now().isoformat(), readings=dict.fromkeys(self._tables))
        commits: dict[WikiMonth, Commits] = {}
        for table in {*self._tables, *COMPARED}:
            self.plan.baselines[table] = request.partition(table).baseline(self.plan.read_at, commits)

    def read(self) -> Flow[list[Built]]:
        plan = self.plan
        fresh_folder(self._work)
        try:
            yield from self._fetch()
            yield from self._survey_xml()
            yield from self._survey_sql()
            if not self._policy.private:
                record = load_record(self._request.wiki_month.lake, self._policy.wiki.name)
                # What later dumps hide. A takedown has nothing to add until that changes.
                plan.all_hidden = record.for_read(self._policy.snapshot, (0, 0))
                plan.hiding |= plan.all_hidden
            if self._run.date:
                plan.read_at = _time(
                    max(f"{self._run.date}000000", self._records.newest if self._records else "")
                ).isoformat()
            yield from self._write()
            read = {"archive": plan.archive()}
            for table in self._live(self._request.wanted.intersection(self._parts)):
                parts = [(part.tally, part.file) for part in self._parts[table]]
                read[table] = plan.gather(table, plan.read_at, parts, self._work)
            return plan.check(self._tables, read)
        finally:
            remove(self._work)

    def _live(self, tables: Iterable[str]) -> list[str]:
        return [table for table in self._tables if table in tables and table not in self.plan.failures]

    def _fail(self, files: dict[RunFile, str]) -> None:
        for table in self._live(self._tables):
            if cause := next((files[file] for file in self._origins.files(table) if file in files), None):
                self.plan.fail(table, cause)

    def _shares(self, file: RunFile) -> list[Share]:
        return shares_of(self._fetcher.path(file), self._workers, SHARE_BYTES)

    def _fetch(self) -> Flow[None]:
        for table in self._tables:
            if fault := self._origins.faults.get(table):
                self.plan.fail(table, fault)
                if isinstance(fault, Unfinished):
                    self.plan.failures[table] = Failure(str(fault), "waiting")
        files = (file for table in self._live(self._tables) for file in self._origins.files(table))
        self._fail((yield from self._fetcher.fetch(files)))

    def _stage(self) -> Flow[dict[RunFile, list[Staged]]]:
        files = dict.fromkeys(
            file for table in self._live(self._origins.from_xml) for file in self._origins.files(table)
        )
        owners = [(file, share) for file in files for share in self._shares(file)]
        pieces = [StageXml(self._policy.wiki, share, self._work, bool(self._run.date)) for _, share in owners]
        staged: dict[RunFile, list[Staged]] = {file: [] for file in files}
        for (file, _), outcome in zip(owners, (yield from outcomes_of(pieces)), strict=True):
            if outcome.value:
                staged[file].append(outcome.value)
            else:
                self._fail({file: outcome.error or ""})
        for file, shares in staged.items():
            held = {name for each in shares for name in each.files}
            is_log = file not in (*self._origins.xml.get("pages", ()), *self._origins.xml.get("current", ()))
            if self._run.date and held and ("log_items" if is_log else "pages") not in held:
                self._fail(
                    {
                        file: str(
                            BadFile(file.name, f"holds {'pages' if is_log else 'a log'}, against its name")
                        )
                    }
                )
        return staged

    def _survey_xml(self) -> Flow[None]:
        staged = yield from self._stage()
        plan, tables = self.plan, self._live(self._origins.from_xml)
        if not tables:
            return
        files: dict[str, list[Path]] = {}
        used = {kind: self._origins.xml[kind] for table in tables for kind in XML_TABLES[table]}
        shares = {kind: [share for file in each for share in staged[file]] for kind, each in used.items()}
        for kind, share in ((kind, share) for kind, each in shares.items() for share in each):
            for name in _TAKEN[kind].keys() & share.files.keys():
                files.setdefault(_TAKEN[kind][name], []).append(share.files[name])
        header = (shares.get("pages") or shares["logs"])[0].header
        with plan.trying(*tables):
            if not self._run.date and "pages" in used and "revisions" not in files:
                raise BadFile(used["pages"][0].name, "holds no revision")
            survey = SurveyXml(self._request, XmlRecords(header, files), tables, plan.baselines, self._work)
            [(records, plan.deleted)] = yield from values_of([survey])
            self._records, plan.is_current_only = records, records.is_current_only
            plan.is_whole = bool(self._run.date) and not (records.is_current_only or self._may_lack_parts)
            plan.has_pages = "pages" not in used or "pages" in files
            plan.hiding |= Hiding.of_ids(deleted_pages=plan.deleted.pages if "log_items" in files else ())
            if not self._run.date and records.newest:
                newest = _time(records.newest)
                plan.lateness = judge_lateness(
                    newest, self._policy.snapshot, self._request.allow_late, "dump_files"
                )
            for table in tables:
                if table != "logging" or self._run.date or "log_items" in files:
                    self._will_read(records.query(table, self._warnings(records, table)))

    @property
    def _may_lack_parts(self) -> bool:
        parts = self._origins.xml.get("pages", [])
        is_listed = self._run.jobs or all(file.checksum for file in parts)
        return not is_listed and any(map(is_part, parts))

    def _warnings(self, records: XmlRecords, table: str) -> list[str]:
        warnings = []
        if table == "revision" and self._may_lack_parts:
            warnings.append("the run has no dumpstatus.json or checksums, so a missing part would not show")
        if table == "revision" and records.is_current_only:
            warnings.append("the dump has only one revision of each page, so history lacks the earlier ones")
        if table == "revision" and is_other_wiki(self._policy.wiki, records.header.database):
            warnings.append('the file names another wiki; if it is this one, add "wiki_id" to ignore_doubts')
        if repeats := records.repeats.get({"revision": "revisions", "logging": "log_items"}.get(table, "")):
            warnings.append(f"the dump repeats {repeats:,} ids; exact copies are left out")
        return warnings

    def _survey_sql(self) -> Flow[None]:
        tables = self._live(self._origins.sql)
        if (
            "change_tag" in tables
            and "change_tag_def" in self._origins.sql
            and "change_tag_def" not in tables
        ):
            tables.append("change_tag_def")
        pieces = [
            SurveySql(self._policy, table, self._fetcher.path(self._origins.sql[table][0]))
            for table in tables
        ]
        for table, outcome in zip(tables, (yield from outcomes_of(pieces)), strict=True):
            if not outcome.value:
                self._fail({self._origins.sql[table][0]: outcome.error or ""})
            else:
                self.plan.hiding |= outcome.value.hiding
                if table in self._tables:
                    self._will_read(outcome.value.query)

    def _will_read(self, query: Query) -> None:
        table, policy = query.table, self._policy
        ids, watermark = tuple(policy.references_into(table)), self.plan.watermark(table)
        self.plan.readings[table] = Reading(
            query, policy.rules[table], ids, watermark, table in self._request.wanted
        )

    def _write(self) -> Flow[None]:
        waiting, running = list(self._tables), Counter[str]()
        ended: dict[int, list[Part]] = {}
        started: dict[str, list[WriteTable]] = {}
        while True:
            pieces: list[WriteTable] = []
            for table in list(waiting):  # they are in reading order
                if {*waiting, *+running}.isdisjoint(self._policy.sources(table)):
                    waiting.remove(table)
                    started[table] = self._pieces(table)
                    pieces += started[table]
                    running[table] = len(started[table])
            if not running.total():
                return
            piece, outcome = yield pieces
            running[piece.table] -= 1
            ended[id(piece)] = outcome.value or []
            if outcome.error is not None:
                self.plan.fail(piece.table, outcome.error)
            self._parts[piece.table] = [
                part for each in started[piece.table] for part in ended.get(id(each), ())
            ]

    def _pieces(self, table: str) -> list[WriteTable]:
        if table in self.plan.failures or not (reading := self.plan.readings[table]):
            return []
        id_files = {each: self._id_files(each) for each in references(reading.rules)}
        hiding = self.plan.hiding.only(self._policy.kinds(table))
        order = TableOrder(self._request, reading, hiding, id_files, self._work)
        if self._records and table in self._origins.from_xml:
            return [WriteFromXml(order, self._records)]
        return [
            WriteFromSql(order, share) for file in self._origins.sql[table] for share in self._shares(file)
        ]

    def _id_files(self, reference: ForeignKey) -> list[Path]:
        names = (part.id_files.get(reference.name) for part in self._parts.get(reference.table, ()))
        return [self._work / name for name in names if name]
