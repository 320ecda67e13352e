"""The piece that puts a month's rows in the order of the dump, and counts what each document must hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import numpy as np

from dumps_assets.lake.scratch_database import read_files, write_parquet
from dumps_assets.work.pieces import Needs, Piece
from dumps_assets.xml.catalog import Document
from dumps_assets.xml.characters import revision_hash
from dumps_assets.xml.fetching import CONDITIONS
from dumps_assets.xml.formats import format_case
from dumps_assets.xml.month import NO_LONGER_SHOWN, Connection, MonthInputs, batch_ranges, script
from dumps_assets.xml.site import XmlSite

EXAMPLES = 5


@dataclass(frozen=True)
class Shortfall:
    """Rows or texts that a document lacks, for one cause."""

    what: str  # such as "revisions left out, as their actor is missing"
    count: int
    examples: list[int]  # the lowest ids


@dataclass(frozen=True)
class Expected:
    pages: int
    items: int  # revisions or log items
    shortfalls: list[Shortfall] = field(default_factory=list)


@dataclass(frozen=True)
class Listed:
    site: XmlSite
    batches: list[range]
    expected: dict[Document, Expected]


@dataclass(frozen=True)
class ListRows(Piece[Listed]):
    """For documents of pages, or for that of the log. It writes every shortfall to `<document>.csv` too."""

    inputs: MonthInputs
    documents: list[Document]
    formats: Mapping[str, str]
    listing: Path

    @property
    def family(self) -> str:
        return f"{self.inputs.texts.wiki}:{self.listing.stem}"

    def needs(self) -> Needs:
        return Needs()

    def run(self) -> Listed:
        with self.inputs.opened(self.listing.with_suffix(".spill")) as database:
            site = XmlSite(
                database.sql("FROM namespace_mapping ORDER BY namespace").to_arrow_table().to_pylist()
            )
            self._parse_redirects(database, site)
            database.create_function("revision_hash", revision_hash, ["VARCHAR[]"], "VARCHAR")
            database.execute(f"CREATE MACRO format_of(model_name) AS {format_case(self.formats)}")
            database.execute(script("listing"))
            if self.documents[0].rows == "logging":
                write_parquet(database, "FROM log_listing()", self.listing)
            else:
                with_history = any(each.rows == "history" for each in self.documents)
                with_text = any(each.with_text for each in self.documents)
                write_parquet(database, f"FROM slot_listing({with_history}, {with_text})", self.listing)
            database.execute(f"CREATE VIEW listing AS {read_files([self.listing])}")
            expected = {each: self._expected(database, each) for each in self.documents}
        return Listed(site, batch_ranges(self.listing), expected)

    def _parse_redirects(self, database: Connection, site: XmlSite) -> None:
        database.execute(
            "CREATE TABLE parsed_redirects (rd_from BIGINT, rd_namespace INTEGER, rd_title VARCHAR)"
        )
        places = database.sql(
            "SELECT pack, pack_row, page_id FROM redirects_without_row "
            "JOIN texts USING (content_id, content_sha1) WHERE pack IS NOT NULL ORDER BY ALL"
        ).fetchall()
        for pack, group in groupby(places, lambda place: place[0]):
            _, rows, pages = zip(*group, strict=True)
            texts = self.inputs.texts.read(self.inputs.packs[pack], np.array(rows))
            targets = zip(pages, (site.redirect_target(text.decode()) for text in texts), strict=True)
            if found := [(page, *target) for page, target in targets if target]:
                columns = list(map(list, zip(*found, strict=True)))
                database.execute(
                    "INSERT INTO parsed_redirects SELECT unnest(?), unnest(?), unnest(?)", columns
                )

    def _expected(self, database: Connection, document: Document) -> Expected:
        if document.rows == "logging":
            counts = "SELECT 0, count(*) FROM log_items"
            causes = [
                "SELECT 'log items left out, as their actor is missing', log_id "
                "FROM logging ANTI JOIN log_items USING (log_id)"
            ]
        else:
            condition = CONDITIONS[document.rows]
            counts = f"SELECT count(DISTINCT page_id), count(*) FROM page_revisions WHERE {condition}"
            causes = []
            if document.rows == "history":
                causes.append("SELECT 'revisions left out, as ' || cause, rev_id FROM left_out")
            lacking = "all their revisions are" if document.rows == "history" else "their current revision is"
            causes.append(
                f"SELECT 'pages left out, as {lacking} missing or left out', page_id FROM pages "
                f"ANTI JOIN (FROM listing WHERE {condition}) ON id = page_id "
                f"WHERE is_article OR {document.rows != 'articles'}"
            )
            if document.with_text:
                causes.append(
                    "SELECT 'revisions with ' || cause, rev_id FROM listing "
                    f"WHERE cause IS NOT NULL AND {condition}"
                )
                causes.append(
                    f"SELECT 'revisions with {NO_LONGER_SHOWN}', rev_id FROM listing "
                    f"SEMI JOIN withheld_revisions USING (rev_id) WHERE {condition}"
                )
        [(pages, items)] = database.sql(counts).fetchall()
        database.execute(f"CREATE OR REPLACE TABLE shortfalls (what, id) AS {' UNION ALL '.join(causes)}")
        summary = f"SELECT what, count(*), min(id, {EXAMPLES}) FROM shortfalls GROUP BY what ORDER BY what"
        if shortfalls := [Shortfall(*row) for row in database.sql(summary).fetchall()]:
            log = self.listing.with_name(f"{document.name}.csv")
            database.sql("FROM shortfalls ORDER BY ALL").write_csv(str(log))
        return Expected(pages, items, shortfalls)
