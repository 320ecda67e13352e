"""Erases the stored text that no month needs: that of deleted months, and what a takedown has hidden.

A month needs the texts that its redacted tables lead to, for as long as it has XML dumps or is owed them.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from dumps_assets.datasets.build import Build
from dumps_assets.lake.files import remove
from dumps_assets.lake.layout import REDACTED, WikiMonth
from dumps_assets.lake.manifest import Damaged, Manifest
from dumps_assets.lake.page_texts import PageTexts
from dumps_assets.lake.partition import Partition
from dumps_assets.lake.scratch_database import scratch_database
from dumps_assets.settings.model import Settings
from dumps_assets.work.receipts import digest
from dumps_assets.xml.month import add_store, add_tables

_STRIKE_OFF = """
CREATE OR REPLACE TABLE unneeded AS FROM unneeded ANTI JOIN (
    SELECT content_id, coalesce(content_sha1, '') AS content_sha1
    FROM revision JOIN slots ON slot_revision_id = rev_id JOIN content ON content_id = slot_content_id
    WHERE rev_deleted & 1 = 0
) AS needed USING (content_id, content_sha1)
"""
# A killed run may have left a pack beside its replacement.
_SECOND_COPIES = """
INSERT INTO unneeded SELECT content_id, content_sha1, pack, pack_row FROM stored
QUALIFY row_number() OVER (PARTITION BY content_id, content_sha1 ORDER BY cause NULLS FIRST, pack) > 1
"""


def _tables(wiki_month: WikiMonth) -> dict[Partition, Manifest | None]:
    partitions = [Partition(wiki_month, f"tables/{name}") for name in ("revision", "slots", "content")]
    with suppress(Damaged):
        return {each: each.manifest() for each in partitions}
    return dict.fromkeys(partitions)


def _need(tables: Mapping[Partition, Manifest | None]) -> str:
    """Months with the same such digest need the same texts."""
    return digest([each and each.version for each in tables.values()])


def note_need(texts: PageTexts, wiki_month: WikiMonth) -> None:
    """Call this before a month adds text, so that the text is freed even if the run is killed."""
    if (needs := texts.needs()) is not None:
        texts.save_needs(needs | {_need(_tables(wiki_month))})


def free_unneeded(settings: Settings, build: Build) -> None:
    """It reads no data unless a month has gone or changed since the last call."""
    lake, job = settings.lake, build.job
    texts, months, versions = PageTexts(lake, build.wiki.name), [], set[str]()
    for wiki_month in (each for zone in REDACTED for each in lake.committed_months(zone, build.wiki.name)):
        commit = wiki_month.commits().of(job.name)
        copies = [copy for entry in commit.entries.values() for copy in (entry.published, entry.held) if copy]
        is_owed = commit.failures or any(entry.removed == "owed" for entry in commit.entries.values())
        versions.update(copy.version for copy in copies)
        if copies or (is_owed and job.datasets_for(settings, wiki_month)):
            months.append(_tables(wiki_month))
    texts.drop_indexes(keep=versions)
    before, now = texts.needs(), set(map(_need, months))
    if not months:
        lake.store.delete(texts.folder)
    elif before != now:
        if before is None or before - now:
            _erase(texts, months, build.wiki_month.work / "xml-retention")
        texts.save_needs(now)


def _erase(texts: PageTexts, months: list[dict[Partition, Manifest | None]], work: Path) -> None:
    """A month whose tables are damaged speaks for no text, as the database can give it again."""
    packs = texts.packs()
    try:
        with scratch_database(work / "spill", threads=1) as database:
            add_store(database, texts.files(packs))
            database.execute(
                "CREATE TABLE unneeded AS SELECT content_id, content_sha1, pack, pack_row FROM stored"
            )
            for tables in reversed(months):
                with suppress(Damaged):
                    paths = {
                        partition.dataset.rpartition("/")[2]: partition.sound_files(manifest)
                        if manifest
                        else []
                        for partition, manifest in tables.items()
                    }
                    add_tables(database, paths)
                    database.execute(_STRIKE_OFF)
            database.execute(_SECOND_COPIES)
            for (pack,) in database.sql("SELECT DISTINCT pack FROM unneeded").fetchall():
                rows = database.sql(
                    f"SELECT DISTINCT pack_row FROM unneeded WHERE pack = {pack}"
                ).fetchnumpy()
                texts.erase(packs[pack], rows["pack_row"], work / "pack")
    finally:
        remove(work)
