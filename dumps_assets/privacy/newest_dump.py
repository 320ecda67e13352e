"""A wiki that is read from dump files has no database to ask. Its newest stored month says what it hides."""

import logging
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from dumps_assets import months
from dumps_assets.errors import Fault
from dumps_assets.lake.id_sets import Ids
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.manifest import Damaged, Manifest
from dumps_assets.lake.partition import Partition
from dumps_assets.privacy.deletions import COMPARED, UNLOGGED_PAGES, UNLOGGED_SHARE, add_view, deleted_since
from dumps_assets.privacy.hiding import Hiding
from dumps_assets.privacy.observe import bit_set
from dumps_assets.privacy.rules import TEXT
from dumps_assets.settings.wiki import Wiki
from dumps_assets.work.pieces import Piece

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# In the stats of `revision`: it came from a run's full history, so what it lacks is not on the wiki.
WHOLE_DUMP = "whole_dump"
_LOG = logging.getLogger(__name__)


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


def _columns(database: "DuckDBPyConnection", query: str) -> list[Ids]:
    return [each.to_numpy() for each in database.sql(query).to_arrow_table().columns]


@dataclass(frozen=True)
class AskNewestDump(Piece[tuple[Hiding, str]]):
    """Gives the hiding, and the last month that it holds for: the one before the dump's own."""

    wiki: Wiki
    stored: Sequence[WikiMonth]  # oldest first

    @property
    def family(self) -> str:
        return self.wiki.name

    def run(self) -> tuple[Hiding, str]:
        from dumps_assets.lake.scratch_database import scratch_database  # loads DuckDB

        taken = [(each, manifest) for each in self.stored if (manifest := _manifest(each, "revision"))]
        if not taken:
            return Hiding(), self.stored[0].snapshot
        *earlier, (newest, _) = taken
        with scratch_database(newest.lake.temp / f"hidden-{uuid.uuid4().hex}", threads=1) as database:
            may_erase = self.wiki.policy == "stock" and _is_whole(newest)
            for table in ("revision", "logging", *(["user"] if may_erase else [])):
                add_view(database, table, _files(newest, table))
            ids, bits = _columns(database, "SELECT rev_id, rev_deleted FROM revision WHERE rev_deleted <> 0")
            hiding = Hiding.of_ids(revision_bits=bit_set(ids, bits), hidden_texts=ids[bits & TEXT != 0])
            marked = _columns(database, "SELECT log_id, log_deleted FROM logging WHERE log_deleted <> 0")
            hiding |= Hiding.of_ids(logging_bits=bit_set(*marked))
            # The newest month may have been run first, and then no check has compared it with these.
            for month, manifest in earlier:
                with suppress(Damaged):  # its own takedown names the damage
                    for table in COMPARED if may_erase else ["revision"]:
                        add_view(database, table, _files(month, table), "earlier_")
                    self._require_same_wiki(database, month, newest)
                    if may_erase:
                        hiding |= self._deleted(database, month, manifest.read_at, newest)
        return hiding, months.shift(newest.snapshot, -1)

    def _require_same_wiki(self, database: "DuckDBPyConnection", month: WikiMonth, newest: WikiMonth) -> None:
        """Every wiki counts its ids from 1, but a revision's time never changes."""
        [(shared, differing)] = database.sql(
            "SELECT count(*), count(*) FILTER (n.rev_timestamp <> e.rev_timestamp) "
            "FROM revision AS n JOIN earlier_revision AS e USING (rev_id)"
        ).fetchall()
        if differing > shared / 2:
            raise Fault(
                f"{month.snapshot} and {newest.snapshot} are not of the same wiki: {differing:,} of the "
                f"{shared:,} revision ids that both have differ in time; correct dump_files, and run the "
                "wrong month again with --refresh"
            )

    def _deleted(
        self, database: "DuckDBPyConnection", month: WikiMonth, read_at: str, newest: WikiMonth
    ) -> Hiding:
        """What `month` has and the newest dump lacks, as far as deletion explains it."""
        deleted = deleted_since(database, read_at, UNLOGGED_SHARE)
        if deleted.lost_pages:
            _LOG.warning(
                f"{self.wiki.name}: {newest.snapshot} lacks {deleted.lost_pages:,} pages of {month.snapshot} "
                f"whose deletion it does not log, so it may be partial; {month.snapshot} keeps its pages"
            )
            return Hiding()
        [revisions] = _columns(
            database,
            "SELECT rev_id FROM earlier_revision SEMI JOIN deleted ON page_id = rev_page "
            "ANTI JOIN revision USING (rev_id)",
        )
        hiding = Hiding.of_ids(deleted_revisions=revisions, deleted_pages=deleted.pages)
        # A database also has accounts that no dump ever shows, and a dump knows some by its log alone.
        if _is_whole(month) and _manifest(newest, "logging") and _manifest(newest, "user"):
            [users] = _columns(database, 'SELECT user_id FROM earlier_user ANTI JOIN "user" USING (user_id)')
            [(before,)] = database.sql("SELECT count(*) FROM earlier_user").fetchall()
            if len(users) - deleted.accounts <= max(UNLOGGED_PAGES, before * UNLOGGED_SHARE):
                hiding |= Hiding.of_ids(users=users)
        return hiding
