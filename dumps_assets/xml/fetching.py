"""The pieces that bring the store of text up to date. No other part of the job reads the database."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from dumps_assets.lake.page_texts import PageText, write_pack
from dumps_assets.lake.parquet import take_rows
from dumps_assets.lake.scratch_database import write_parquet
from dumps_assets.lake.work_folder import WorkFolder
from dumps_assets.sources.database import connect
from dumps_assets.sources.text import Texts, TextStore, UnreadableText
from dumps_assets.work.pieces import Needs, Piece
from dumps_assets.xml.catalog import Document
from dumps_assets.xml.characters import clean, has_hash, text_hash
from dumps_assets.xml.month import NO_LONGER_SHOWN, MonthInputs, batch_ranges

WRONG_HASH = "text that does not match its hash"
_IDS_PER_QUERY = 5000

# Which revisions a document has.
CONDITIONS = {"history": "TRUE", "current": "is_current", "articles": "is_current AND is_article"}

_NEW_TEXTS = """
SELECT content_id, content_sha1, any_value(content_address) AS address, CAST(NULL AS VARCHAR) AS role,
    min(rev_id) AS first_revision, max(rev_id) AS last_revision,
    200 + greatest(any_value(content_size), 0) AS weight
FROM (
    SELECT page_id, rev_id, content_id, content_sha1, content_address, content_size FROM revision_slots
    WHERE content_id IS NOT NULL AND ({wanted} OR content_id IN (SELECT content_id FROM withheld_texts))
    UNION ALL FROM redirects_without_row
)
ANTI JOIN (FROM stored WHERE cause IS NULL OR NOT {retry}) AS known USING (content_id, content_sha1)
GROUP BY content_id, content_sha1
ORDER BY min(page_id), content_id
"""


@dataclass(frozen=True)
class ListNewTexts(Piece[list[range]]):
    """Writes the texts that these documents need and the store lacks, and gives batches of them."""

    inputs: MonthInputs
    documents: list[Document]
    retry: bool  # whether texts that were unreadable count as new
    listing: Path

    @property
    def family(self) -> str:
        return f"{self.inputs.texts.wiki}:text"

    def needs(self) -> Needs:
        return Needs()

    def run(self) -> list[range]:
        # A stub needs the text only to make up for a missing hash.
        wanted = " OR ".join(
            CONDITIONS[each.rows] + ("" if each.with_text else " AND content_sha1 = ''")
            for each in self.documents
        )
        with self.inputs.opened(self.listing.with_suffix(".spill")) as database:
            if self.retry:  # the wiki may show them again
                database.execute("DELETE FROM withheld_revisions")
            write_parquet(database, _NEW_TEXTS.format(wanted=wanted, retry=self.retry), self.listing)
        return batch_ranges(self.listing)


@dataclass(frozen=True)
class FetchTexts(Piece[Path]):
    """Reads one batch of new texts into a pack, and gives the pack's local folder."""

    wiki: str
    source: TextStore
    listing: Path
    rows: range

    @property
    def family(self) -> str:
        return f"{self.wiki}:text"

    def needs(self) -> Needs:
        return Needs([self.listing], self.source.sources)

    def run(self) -> Path:
        folder = self.listing.with_name(f"pack-{self.rows.start}")
        with WorkFolder(self.listing.parent).spool() as spool:
            write_pack(folder, self._checked(Texts(self.source, spool)))
        return folder

    def _has_hash(self, text: bytes, sha1: str) -> bool:
        """Text in a legacy encoding may have been hashed before it was converted."""
        encoding = self.source.legacy_encoding
        return has_hash(text, sha1) or (
            encoding is not None and has_hash(text.decode(errors="ignore").encode(encoding, "ignore"), sha1)
        )

    def _shown(self, revisions: set[int]) -> set[int]:
        """Those whose text the wiki shows now, which may be months after the tables were read."""
        ids, shown = sorted(revisions), set[int]()
        with connect(self.source.source) as session:
            query = f"SELECT rev_id FROM {session.table('revision')} WHERE (rev_deleted & 1) = 0"
            for start in range(0, len(ids), _IDS_PER_QUERY):
                listed = ", ".join(map(str, ids[start : start + _IDS_PER_QUERY]))
                shown.update(row[0] for row in session.stream(f"{query} AND rev_id IN ({listed})"))
        return shown

    def _checked(self, texts: Texts) -> Iterator[PageText]:
        rows = np.arange(self.rows.start, self.rows.stop)
        columns = ["content_id", "content_sha1", "address", "first_revision", "last_revision"]
        ids, hashes, addresses, firsts, lasts = take_rows(self.listing, rows, columns).to_pydict().values()
        shown = self._shown({*firsts, *lasts})
        allowed = [first in shown or last in shown for first, last in zip(firsts, lasts, strict=True)]
        found = texts.each(address or "" for address in compress(addresses, allowed))
        for content_id, sha1, is_allowed in zip(ids, hashes, allowed, strict=True):
            if not is_allowed:
                yield PageText(content_id, sha1, None, None, NO_LONGER_SHOWN, None)
                continue
            _, text = next(found)
            if isinstance(text, UnreadableText):
                yield PageText(content_id, sha1, None, None, text.cause.value, None)
            elif sha1 and not self._has_hash(text, sha1):  # it may be another revision's hidden text
                yield PageText(content_id, sha1, None, None, WRONG_HASH, None)
            else:
                yield PageText(content_id, sha1, sha1 or text_hash(text), len(text), None, clean(text))
