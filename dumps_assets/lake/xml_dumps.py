"""The layouts that mirror Wikimedia's dump site: XML in dated folders, and history as TSV."""

import gzip
import hashlib
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson

from dumps_assets.lake.checksums import DIGESTS
from dumps_assets.lake.commit import Commit, Commits
from dumps_assets.lake.dumps import DumpPartition, WikiDumps
from dumps_assets.lake.layout import Lake, Zone
from dumps_assets.lake.manifest import Manifest
from dumps_assets.lake.partition import Partition, Views, wrong_text

# For each dump: what its files' names start with, and the job that makes them at Wikimedia.
_DUMPS = {
    "stubs": ("stub-", "xmlstubsdump"),
    "history": ("pages-meta-history", "metahistorybz2dump"),
    "current": ("pages-meta-current", "metacurrentdump"),
    "articles": ("pages-articles-multistream", "articlesmultistreamdump"),
    "logging": ("pages-logging", "xmlpagelogsdump"),
}
_STARTS = "|".join(f"(?P<{dump}>{start})" for dump, (start, _) in _DUMPS.items())
_XML_FILE = re.compile(
    rf".+-(?:\d{{8}}|latest)-(?:{_STARTS})[\w-]*\.(?:xml|txt)(?:-p\d+p\d+)?\.(?:gz|bz2|zst)"
)
_SITEINFO = "siteinfo-namespaces.json.gz"
_FOLDER_FILES = (_SITEINFO, *(f"{digest}sums.txt" for digest in DIGESTS))
_STATUS = "dumpstatus.json"
_JOB_STATES = {"running": "in-progress", "failed": "failed"}


def _site_root(lake: Lake, zone: Zone) -> Path:
    return lake.dumps if zone == "public" else lake.root(zone) / "dumps"


def _dump_of(name: str) -> str | None:
    return match.lastgroup if (match := _XML_FILE.fullmatch(name)) else None


class XmlDumps(WikiDumps):
    @cached_property
    def root(self) -> Path:
        return _site_root(self.lake, self.zone) / self.wiki

    def under(self, root: Path) -> Path:
        return root / f"xml/{self.zone}/wiki_db={self.wiki}"

    def wrong_links(self, unwritten: Views | None = None) -> Views:
        """`latest/` has each dump's newest files, and no older part. `unwritten` views count as written."""
        store, latest = self.lake.store, self.root / "latest"
        newest: dict[str, list[Path]] = {}
        is_empty = set(store.names(self.root)) <= {"latest", *self.dates()}
        for date in self.dates():
            folder, found = self.root / date, dict[str, list[Path]]()
            views = {folder / name: True for name in store.names(folder)} | (unwritten or {})
            for path in (path for path, content in views.items() if content and path.parent == folder):
                is_empty, rest = False, path.name.removeprefix(f"{self.wiki}-{date}-")
                if kind := rest if rest in _FOLDER_FILES else _dump_of(path.name):
                    found.setdefault(kind, []).append(path)
            newest |= found
        links = {}
        for path in (path for paths in newest.values() for path in paths):
            rest = path.name.removeprefix(f"{self.wiki}-{path.parent.name}-")
            links[latest / f"{self.wiki}-latest-{rest}"] = path
            if "-multistream" in rest and "-index" not in rest:  # it serves as the plain file too
                links[latest / f"{self.wiki}-latest-{rest.replace('-multistream', '')}"] = path
        ours = [name for name in store.names(latest) if self._is_link(name)]
        if is_empty and ours == store.names(latest) and store.names(self.root):
            return {self.root: None}  # even the name of a withdrawn wiki must go
        wrong: Views = {
            link: path
            for link, path in links.items()
            if path in (unwritten or ()) or not store.is_alias(link, path)  # a link may be a copy
        }
        return wrong | {latest / name: None for name in ours if latest / name not in links}

    def _is_link(self, name: str) -> bool:
        rest = name.removeprefix(f"{self.wiki}-latest-")
        return (
            rest in _FOLDER_FILES
            or bool(_dump_of(name))
            or (rest != name and rest.startswith("pages-articles"))
        )


class XmlPartition(DumpPartition):
    """One dump, such as `xml/stubs`. `dumpstatus.json` and `siteinfo-namespaces` are views too."""

    layout = "xml"
    dump_of = staticmethod(_dump_of)

    @cached_property
    def dumps(self) -> XmlDumps:
        return XmlDumps(self.wiki_month.lake, self.wiki_month.zone, self.wiki_month.wiki)

    @property
    def held(self) -> Path:
        return self.wiki_month.held / self.dataset

    @property
    def work(self) -> Path:
        return self.wiki_month.work / self.dataset

    @property
    def file_prefix(self) -> str:
        return f"{self.wiki_month.wiki}-{self.folder.name}"

    def wrong_views(self, commits: Commits, thorough: bool) -> Views:
        commit = next((each for _, each in commits if self.dataset in each.entries), None)
        if commit is None:
            return {}
        known = self.known_dumps(commit)
        published = {dump: manifest for dump, manifest in known.items() if manifest}
        siteinfo, status = self.folder / f"{self.file_prefix}-{_SITEINFO}", self.folder / _STATUS
        wrong: Views = {}
        if published and self.store.names(self.folder):
            newest = max(published.values(), key=lambda manifest: manifest.read_at)
            content = gzip.compress(orjson.dumps(newest.stats["siteinfo"]), mtime=0)
            sums = {each: hashlib.new(each, content, usedforsecurity=False).hexdigest() for each in DIGESTS}
            jobs = self._jobs(commit, published)
            jobs["namespaces"] = self._job(newest, {siteinfo.name: {"size": len(content), **sums}})
            wrong |= wrong_text(self.store, siteinfo, content, thorough)
            report = orjson.dumps({"jobs": jobs, "version": "0.8"})
            wrong |= wrong_text(self.store, status, report, thorough=True)  # it can change and keep its size
            wrong |= self.wrong_lists(known, thorough, {siteinfo.name: sums})
        elif self.store.names(self.folder):
            wrong |= {path: None for path in (siteinfo, status) if self.store.info(path)}
            wrong |= self.wrong_lists(known, thorough, {siteinfo.name: None})
        return wrong | self.dumps.wrong_links(wrong)

    def _jobs(self, commit: Commit, published: Mapping[str, Manifest]) -> dict[str, Any]:
        """A dump that is held or withdrawn is `waiting`. Only one that no run has asked for is `skipped`."""
        jobs = {}
        for dump, (_, job) in _DUMPS.items():
            if manifest := published.get(dump):
                files = {
                    file.name: {"size": file.bytes}
                    | {each: manifest.stats[each][file.name] for each in DIGESTS}
                    for file in manifest.files
                }
                jobs[job] = self._job(manifest, files)
            elif failure := commit.failures.get(f"xml/{dump}"):
                jobs[job] = {"status": _JOB_STATES.get(failure.state, "waiting"), "updated": ""}
            else:
                jobs[job] = {
                    "status": "waiting" if f"xml/{dump}" in commit.entries else "skipped",
                    "updated": "",
                }
        return jobs

    def _job(self, manifest: Manifest, files: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
        address = f"/{self.wiki_month.wiki}/{self.folder.name}"
        return {
            "status": "done",
            "updated": manifest.read_at[:19].replace("T", " "),
            "files": {name: facts | {"url": f"{address}/{name}"} for name, facts in files.items()},
        }


class TsvPartition(Partition):
    layout = "tsv"
    has_marker = False

    @cached_property
    def folder(self) -> Path:
        return self._root(self.wiki_month.zone) / self.wiki_month.snapshot / self.wiki_month.wiki

    def _root(self, zone: Zone) -> Path:
        return _site_root(self.wiki_month.lake, zone) / "other/mediawiki_history"

    def _data_names(self, folder: Path) -> list[str]:
        return [name for name in self.store.names(folder) if name.endswith(".tsv.bz2")]

    def _snapshots(self, zone: Zone) -> list[str]:
        return self.wiki_month.lake.snapshots_in(self._root(zone))

    def clear(self) -> None:
        self.store.delete(self.folder)
        self.store.remove_empty(self.folder.parent)
