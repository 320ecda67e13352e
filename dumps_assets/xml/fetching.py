"""The pieces that bring the store of text up to date. No other part of the job reads the database."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dumps_assets.lake.page_texts import PageText, write_pack
from dumps_assets.lake.parquet import take_rows
from dumps_assets.lake.scratch_database import write_parquet
from dumps_assets.lake.work_folder import WorkFolder
from dumps_assets.sources.text import Texts, TextStore, UnreadableText
from dumps_assets.work.pieces import Piece
from dumps_assets.xml.catalog import Document
from dumps_assets.xml.characters import clean, has_hash, text_hash
from dumps_assets.xml.month import MonthInputs, batch_ranges

WRONG_HASH = "text that does not match its hash"

# Which revisions a document has.
CONDITIONS = {"history": "TRUE", "current": "is_current", "articles": "is_current AND is_article"}

_NEW_TEXTS = """
SELECT content_id, content_sha1, any_value(content_address) AS address, CAST(NULL AS VARCHAR) AS role,
    200 + greatest(any_value(content_size), 0) AS weight
FROM (
    SELECT page_id, content_id, content_sha1, content_address, content_size FROM revision_slots
    WHERE content_id IS NOT NULL AND ({wanted})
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

    def run(self) -> list[range]:
        # A stub needs the text only to make up for a missing hash.
        wanted = " OR ".join(
            CONDITIONS[each.rows] + ("" if each.with_text else " AND content_sha1 = ''")
            for each in self.documents
        )
        with self.inputs.opened(self.listing.with_suffix(".spill")) as database:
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

    def _checked(self, texts: Texts) -> Iterator[PageText]:
        rows = np.arange(self.rows.start, self.rows.stop)
        wanted = take_rows(self.listing, rows, ["content_id", "content_sha1", "address"]).to_pydict()
        found = texts.each(address or "" for address in wanted["address"])
        for content_id, sha1, (_, text) in zip(
            wanted["content_id"], wanted["content_sha1"], found, strict=True
        ):
            if isinstance(text, UnreadableText):
                yield PageText(content_id, sha1, None, None, text.cause.value, None)
            elif sha1 and not self._has_hash(text, sha1):  # it may be another revision's hidden text
                yield PageText(content_id, sha1, None, None, WRONG_HASH, None)
            else:
                yield PageText(content_id, sha1, sha1 or text_hash(text), len(text), None, clean(text))
