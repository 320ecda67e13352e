"""Chooses among a run's files. A run holds the same rows several times, and each must be read once."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from dumps_assets.errors import Fault
from dumps_assets.settings.wiki import is_url
from dumps_assets.sources.dump_files.download import RunFile

# The kinds of XML file, each with the job of `dumpstatus.json` that writes it. Smaller kinds come first.
HISTORY = {"stub-meta-history": "xmlstubsdump", "pages-meta-history": "metahistorybz2dump", "": ""}
CURRENT_STUBS = {"stub-meta-current": "xmlstubsdump"}
CURRENT = CURRENT_STUBS | {
    "pages-meta-current": "metacurrentdump",
    "stub-articles": "xmlstubsdump",
    "pages-articles": "articlesdump",
    "pages-articles-multistream": "articlesmultistreamdump",
}
LOGS = {"pages-logging": "xmlpagelogsdump"}
SITEINFO = {"siteinfo2-namespacesv2": "namespacesv2", "siteinfo-namespaces": "namespaces"}

_COMPRESSIONS = ("gz", "zst", "", "7z", "bz2")  # the quickest to read comes first
_RANGE = r"p\d+(?:p\d+|r\d+r\d+)"
_NAME = re.compile(
    rf"(?:(?P<export>{_RANGE})|(?P<kind>[a-z][\w-]*?(?:v2)?)(?P<part>\d*))\.(?:xml|sql|json)(?P<range>-{_RANGE})?"
    r"(?:\.(?P<compression>gz|zst|7z|bz2))?(?P<unfinished>\.inprog)?"
)


class Unfinished(Fault):
    """The files are not written yet, so what needs them waits."""


def is_part(file: RunFile) -> bool:
    return bool(re.search(r"\d\.xml", file.name))


def table_kind(table: str) -> dict[str, str]:
    return {table: f"{table.replace('_', '')}table"}


@dataclass(frozen=True)
class DumpRun:
    place: str
    date: str | None  # YYYYMMDD; None for a lone XML file
    files: Mapping[str, RunFile]  # by what follows the wiki and the date in their names
    jobs: Mapping[str, str] = field(default_factory=dict)  # the status of each

    def choose(self, kinds: Mapping[str, str]) -> list[RunFile]:
        """One whole set of files, of the first of these kinds that has one. Empty if the run has none."""
        if self.date is None:
            return list(self.files.values()) if kinds is HISTORY else []
        faults = []
        for kind, job in kinds.items():
            sets = self._sets(kind)
            lacks = [self._lack(each) for each in sets]
            if None in lacks:
                return [self.files[name.string] for name in sets[lacks.index(None)]]
            status = self.jobs.get(job)
            if status in ("waiting", "in-progress") or any(
                name["unfinished"] for each in sets for name in each
            ):
                raise Unfinished(f"waits for its dump: {self.place} has not finished {kind or 'its files'}")
            if status == "failed":
                faults.append(f"the job {job} of {self.place} has failed, says its dumpstatus.json")
            faults += filter(None, lacks)
        if faults:
            raise Fault(faults[0])
        return []

    def _sets(self, kind: str) -> list[list[re.Match[str]]]:
        """Parts come before their joined file, as workers can share them."""
        sets: dict[tuple[int, bool], list[re.Match[str]]] = {}
        for name in filter(None, map(_NAME.fullmatch, self.files)):
            if (name["kind"] or "") == kind:
                is_joined = not (name["part"] or name["range"] or name["export"])
                sets.setdefault((_COMPRESSIONS.index(name["compression"] or ""), is_joined), []).append(name)
        if self.jobs or all(file.checksum for each in sets.values() for file in self._of(each)):
            return [sets[key] for key in sorted(sets)]
        # Without a list of the run's files, only the joined file is sure to be whole.
        return [sets[key] for key in sorted(sets, key=lambda key: (not key[1], -len(sets[key]), key))]

    def _of(self, names: list[re.Match[str]]) -> list[RunFile]:
        return [self.files[name.string] for name in names]

    def _lack(self, names: list[re.Match[str]]) -> str | None:
        for name, file in zip(names, self._of(names), strict=True):
            if name["unfinished"] or not (is_url(file.place) or Path(file.place).exists()):
                return f"{file.name} is missing from {self.place}, whose run lists it"
        parts = {int(name["part"]) for name in names if name["part"]}
        if absent := next((number for number in range(1, len(parts) + 1) if number not in parts), None):
            return f"part {absent} of {names[0]['kind']} is missing from {self.place}"
        return None
