"""Turns summaries into HTML. A page holds no time of writing, so the same data gives the same bytes."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import jinja2

from dumps_assets.datasets.task import Scope
from dumps_assets.lake.dumps import DumpPartition, WikiDumps
from dumps_assets.lake.xml_dumps import XmlDumps
from dumps_assets.operations.status_page import guide
from dumps_assets.operations.status_page.addresses import SHARED, TO_ROOT, folder_address
from dumps_assets.operations.status_page.charts import Chart, bars
from dumps_assets.operations.status_page.profile import Activity
from dumps_assets.operations.status_page.record import WikiRecord
from dumps_assets.operations.status_page.summary import JobSummary, shown_jobs
from dumps_assets.sizes import byte_size
from dumps_assets.work.receipts import digest

SHARED_FILES = ("site.css", "site.js")
_LOADER = jinja2.PackageLoader("dumps_assets.operations.status_page")


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=_LOADER,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"size": byte_size, "count": "{:,}".format, "purpose": guide.purpose_of}
    environment.globals |= {"bars": bars, "recipe_for": guide.recipe_for, "shared": f"status/{SHARED}"}
    return environment


@cache
def _sources() -> dict[str, str]:
    return {name: _LOADER.get_source(_templates(), name)[0] for name in _LOADER.list_templates()}


def shared_file(name: str) -> bytes:
    return _sources()[name].encode()


class Pages:
    def __init__(self, scope: Scope) -> None:
        self._settings, self._lake = scope.settings, scope.settings.lake
        # Readers mostly come for the dumps, and seldom for the raw tables.
        jobs = shown_jobs(scope.registry)
        self._jobs = {name: jobs[name] for name in (*guide.JOB_PURPOSES, *jobs) if name in jobs}
        publisher = self._settings.rdf.publisher
        self._site = f"{publisher.name} dumps" if publisher else "Wiki dumps"

    @cached_property
    def design(self) -> str:
        """A digest of all that is no wiki's own, and that pages follow from."""
        jobs = [
            (name, job.title, [(each.name, each.description) for each in job.datasets])
            for name, job in self._jobs.items()
        ]
        lake = folder_address(self._settings, self._lake.public / "tables")
        return digest(_sources(), guide.JOB_PURPOSES, guide.FILE_PURPOSES, jobs, self._site, lake)

    def index(self, wikis: Mapping[str, WikiRecord]) -> bytes:
        newest = {name: max(each.shown.items()) for name, each in wikis.items()}
        made = {job for _, month in newest.values() for job in month.states}
        return self._render("index", root="", wikis=wikis, newest=newest, made=made)

    def wiki(self, name: str, record: WikiRecord, activity: Activity | None) -> bytes:
        """A month that is not finished is not drawn, as it would look like a fall."""
        sizes = {snapshot: each.bytes for snapshot, each in record.finished.items()}
        xml, wikibase = (kind(self._lake, "public", name).root for kind in (XmlDumps, WikiDumps))
        return self._render(
            "wiki",
            wiki=name,
            profile=record.profile,
            months=record.shown,
            edits=activity and Chart(activity.months, activity.edits),
            editors=activity and Chart(activity.months, activity.editors),
            sizes=Chart(list(sizes), list(sizes.values())) if len(sizes) > 1 else None,
            latest={
                job: (folder, names)
                for job, folder in (("xml", xml / "latest"), ("rdf", wikibase))
                if any(job in each.states for each in record.months.values())
                and (names := self._known_files(folder))
            },
        )

    def month(self, name: str, snapshot: str, summary: Sequence[JobSummary]) -> bytes:
        by_job = {each.job.name: each for each in summary}
        return self._render(
            "month",
            wiki=name,
            month=snapshot,
            lake=self._lake.public,
            summary=[by_job[job] for job in self._jobs if job in by_job],
            companions={job: found for job, each in by_job.items() if (found := self._companions(each))},
        )

    def _companions(self, summary: JobSummary) -> tuple[Path, list[str]] | None:
        """The checksum lists and the like that lie beside the dumps of a dated folder."""
        dumps = summary.copies[0].partition if summary.copies else None
        if not isinstance(dumps, DumpPartition):
            return None
        return dumps.folder, [name for name in self._known_files(dumps.folder) if not dumps.dump_of(name)]

    def _known_files(self, folder: Path) -> list[str]:
        return [name for name in self._lake.store.names(folder) if name[0] != "." and guide.purpose_of(name)]

    def _render(self, template: str, root: str = TO_ROOT, **values: Any) -> bytes:
        return (
            _templates()
            .get_template(f"{template}.html.j2")
            .render(
                root=root,
                site=self._site,
                version=_version(),
                jobs=self._jobs,
                purposes=guide.JOB_PURPOSES,
                address_of=partial(folder_address, self._settings),
                **values,
            )
            .encode()
        )


@cache
def _version() -> str:
    """In the addresses of the shared files, so that no browser keeps an old one."""
    return digest([_sources()[name] for name in SHARED_FILES])[:8]
