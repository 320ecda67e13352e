"""The piece that asks a wiki's database what it hides, after making sure that it is that wiki's database."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from dumps_assets import months
from dumps_assets.errors import Fault
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.lake.manifest import Damaged
from dumps_assets.lake.parquet import read_batches
from dumps_assets.lake.partition import Partition
from dumps_assets.privacy.hiding import Hiding
from dumps_assets.privacy.observe import OBSERVED_TABLES, everything_hidden, highest_ids
from dumps_assets.privacy.record import HighestIds
from dumps_assets.settings.wiki import Wiki
from dumps_assets.sources.database import connect
from dumps_assets.sources.schema import Schema
from dumps_assets.sources.session import Session
from dumps_assets.work.pieces import Piece

_SAMPLE = 200
_SAMPLED_ROWS = 200_000


@dataclass(frozen=True)
class AskHiding(Piece[tuple[Hiding, HighestIds, str]]):
    """Also gives the last stored month that the answer holds for, which is empty if there is none."""

    wiki: Wiki
    snapshot: str  # fills `{snapshot}` in its `database`
    stored: Sequence[WikiMonth]  # oldest first
    hidden_elsewhere: Hiding
    last_seen: str  # a digest of the last answer

    @property
    def family(self) -> str:
        return self.wiki.name

    def run(self) -> tuple[Hiding, HighestIds, str]:
        with connect(self.wiki.source(self.snapshot)) as session:
            schema = Schema.of(session, OBSERVED_TABLES, self.wiki.absent_tables)
            hiding = everything_hidden(schema, self.wiki.policy == "stock") | self.hidden_elsewhere
            highest = highest_ids(schema)
            if hiding.digest() != self.last_seen:
                self._confirm_identity(session)
            return hiding, highest, self._last_month(session, highest)

    def _last_month(self, session: Session, highest: HighestIds) -> str:
        """A backup may hide what the wiki has shown again, so it says nothing of months read after it."""
        newer = ""
        for each in reversed(self.stored):  # with a live database, only the newest month is looked at
            if (is_newer := _is_newer(each, session, highest)) is False:
                break
            newer = each.snapshot if is_newer else newer
        return max((each.snapshot for each in self.stored if not newer or each.snapshot < newer), default="")

    def _confirm_identity(self, session: Session) -> None:
        """Most stored revisions must have the same time there, leaving aside those that it has purged.

        Ids past its highest count against it, as wikis that were cloned from one template begin alike. So do
        revisions without a page, as in a database that is half restored, whose pages would pass for deleted.
        """
        snapshot, stored = self._sample()
        if not stored:
            return
        ids, revision = ", ".join(map(str, stored)), session.table("revision")
        highest = session.value(f"SELECT MAX(rev_id) FROM {revision}") or 0
        live = session.rows(
            f"SELECT rev_id, CASE WHEN page_id IS NOT NULL THEN rev_timestamp END FROM {revision} "
            f"LEFT JOIN {session.table('page')} ON page_id = rev_page WHERE rev_id IN ({ids})"
        )
        live += session.rows(
            f"SELECT ar_rev_id, ar_timestamp FROM {session.table('archive')} WHERE ar_rev_id IN ({ids})"
        )
        found = {rev_id for rev_id, _ in live} | {rev_id for rev_id in stored if rev_id > highest}
        same = {rev_id for rev_id, time in live if time in (stored[rev_id].encode(), stored[rev_id])}
        if len(same) * 2 <= len(found):
            raise Fault(
                f"its database is not the wiki that {snapshot} was read from: of {len(stored)} "
                "stored revisions, "
                f"it has {len(same)}; nothing is erased on its word, so check `database`"
            )

    def _sample(self) -> tuple[str, dict[int, str]]:
        """Ids and times from the oldest sound month that has revisions."""
        for wiki_month in self.stored:
            partition = Partition(wiki_month, "tables/revision")
            with suppress(Damaged):
                if (manifest := partition.manifest()) and manifest.rows:
                    path = partition.sound_file(next(file for file in manifest.files if file.rows))
                    rows = next(read_batches(path, _SAMPLED_ROWS, ["rev_id", "rev_timestamp"])).drop_null()
                    places = np.linspace(0, rows.num_rows - 1, min(_SAMPLE, rows.num_rows), dtype=np.int64)
                    return wiki_month.snapshot, dict(
                        zip(*rows.take(places).to_pydict().values(), strict=True)
                    )
        return "", {}


def _is_newer(wiki_month: WikiMonth, session: Session, highest: HighestIds) -> bool | None:
    """Whether the month was read from a later state of the wiki than this database has. None if unknown.

    MediaWiki logs all hiding and unhiding, so the log decides. A wiki that was restored from a backup has
    lower ids too, but it has logged something since the month was read.
    """
    for table, ours in (("logging", highest[1]), ("revision", highest[0])):
        with suppress(Damaged):
            manifest = Partition(wiki_month, f"tables/{table}").manifest()
            if manifest and (theirs := manifest.stat("highest_key")):
                read_at = int(months.stamp(datetime.fromisoformat(manifest.read_at)))
                last = f"SELECT log_timestamp FROM {session.table('logging')} WHERE log_id = {highest[1]}"
                return ours < theirs and int(session.value(last) or 0) < read_at
    return None
