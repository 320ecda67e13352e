"""A wiki that is read from dump files has no database to ask. Its newest stored month says what it hides."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dumps_assets import months
from dumps_assets.lake.id_sets import Ids
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.manifest import Damaged, Manifest
from dumps_assets.lake.partition import Partition
from dumps_assets.privacy.hiding import Hiding
from dumps_assets.privacy.observe import bit_set
from dumps_assets.privacy.rules import TEXT
from dumps_assets.settings.wiki import Wiki
from dumps_assets.work.pieces import Piece

# In the stats of `revision`: it came from a run's full history, so what it lacks is not on the wiki.
WHOLE_DUMP = "whole_dump"


def _manifest(wiki_month: WikiMonth, table: str) -> Manifest | None:
    manifest = Partition(wiki_month, f"tables/{table}").manifest()
    return manifest if manifest and manifest.applicable else None


def _files(wiki_month: WikiMonth, table: str) -> list[Path]:
    manifest = _manifest(wiki_month, table)
    return Partition(wiki_month, f"tables/{table}").sound_files(manifest) if manifest else []


def _is_whole(wiki_month: WikiMonth) -> bool:
    """A fall that had to be accepted may be a loss, and is no ground to erase anything."""
    revision = _manifest(wiki_month, "revision")
    return bool(revision and revision.stats.get(WHOLE_DUMP) and not revision.accepted)


@dataclass(frozen=True)
class AskNewestDump(Piece[tuple[Hiding, str]]):
    """Gives the hiding, and the last month that it holds for: the one before the dump's own."""

    wiki: Wiki
    stored: Sequence[WikiMonth]  # oldest first

    @property
    def family(self) -> str:
        return self.wiki.name

    def run(self) -> tuple[Hiding, str]:
        from dumps_assets.lake.scratch_database import read_files, scratch_database  # loads DuckDB

        if not (taken := [each for each in self.stored if _manifest(each, "revision")]):
            return Hiding(), self.stored[0].snapshot
        *earlier, newest = taken
        with scratch_database(newest.lake.temp / f"hidden-{uuid.uuid4().hex}", threads=1) as database:

            def columns(query: str) -> list[Ids]:
                return [each.to_numpy() for each in database.sql(query).to_arrow_table().columns]

            def marked(table: str, key: str, bits: str) -> list[Ids]:
                return columns(
                    f"SELECT {key}, {bits} FROM ({read_files(_files(newest, table))}) WHERE {bits} <> 0"
                )

            def gone(table: str, column: str) -> Ids | tuple[()]:
                before: list[Path] = []
                for wiki_month in earlier:
                    with suppress(Damaged):  # its own takedown names the damage
                        # A database also has accounts that no dump ever shows.
                        before += (
                            _files(wiki_month, table) if table != "user" or _is_whole(wiki_month) else []
                        )
                if not before or not (now := _files(newest, table)):
                    return ()
                return columns(
                    f"SELECT DISTINCT {column} FROM ({read_files(before)}) "
                    f"ANTI JOIN ({read_files(now)}) USING ({column}) WHERE {column} > 0"
                )[0]

            ids, bits = marked("revision", "rev_id", "rev_deleted")
            hiding = Hiding.of_ids(revision_bits=bit_set(ids, bits), hidden_texts=ids[bits & TEXT != 0])
            if has_log := _manifest(newest, "logging"):
                hiding |= Hiding.of_ids(logging_bits=bit_set(*marked("logging", "log_id", "log_deleted")))
            if self.wiki.policy == "stock" and _is_whole(newest):
                hiding |= Hiding.of_ids(
                    deleted_revisions=gone("revision", "rev_id"),
                    deleted_pages=gone("revision", "rev_page"),
                    users=gone("user", "user_id") if has_log else (),
                )
        return hiding, months.shift(newest.snapshot, -1)
