"""The piece that asks a wiki's database what it hides, after making sure that it is that wiki's database."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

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
class AskHiding(Piece[tuple[Hiding, HighestIds]]):
    wiki: Wiki
    snapshot: str  # fills `{snapshot}` in its `database`
    stored: Sequence[WikiMonth]  # oldest first
    hidden_elsewhere: Hiding
    last_seen: str  # a digest of the last answer

    @property
    def family(self) -> str:
        return self.wiki.name

    def run(self) -> tuple[Hiding, HighestIds]:
        with connect(self.wiki.source(self.snapshot)) as session:
            schema = Schema.of(session, OBSERVED_TABLES, self.wiki.absent_tables)
            hiding = everything_hidden(schema, self.wiki.policy == "stock") | self.hidden_elsewhere
            if hiding.digest() != self.last_seen:
                self._confirm_identity(session)
            return hiding, highest_ids(schema)

    def _confirm_identity(self, session: Session) -> None:
        """Most stored revisions that the database has must have the same time there."""
        snapshot, stored = self._sample()
        if not stored:
            return
        ids = ", ".join(map(str, stored))
        live = session.rows(
            f"SELECT rev_id, rev_timestamp FROM {session.table('revision')} WHERE rev_id IN ({ids})"
        )
        live += session.rows(
            f"SELECT ar_rev_id, ar_timestamp FROM {session.table('archive')} WHERE ar_rev_id IN ({ids})"
        )
        found = {rev_id for rev_id, _ in live}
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
