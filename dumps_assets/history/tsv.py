"""`mediawiki_history` as the TSV files that Wikimedia publishes."""

import uuid
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa

from dumps_assets.datasets.accepted_loss import accepted_loss
from dumps_assets.datasets.build import Build, Builder, Built
from dumps_assets.datasets.growth import compared
from dumps_assets.history import columns
from dumps_assets.history.catalog import HISTORY_TSV, TSV_COLUMNS
from dumps_assets.lake.checksums import ChecksummedFile, describe_dump
from dumps_assets.lake.files import fresh_folder, remove
from dumps_assets.lake.manifest import Finding, Manifest
from dumps_assets.lake.parquet import take_rows, weighted_ranges
from dumps_assets.lake.partition import Partition
from dumps_assets.lake.scratch_database import read_files, scratch_database, write_parquet
from dumps_assets.lake.work_folder import WorkFolder
from dumps_assets.work.compression import Codecs
from dumps_assets.work.pieces import Needs, Piece
from dumps_assets.work.runner import Flow, values_of

# Wikimedia cuts the files of these wikis by month or by year, and its readers expect those names.
_MONTHLY = ("commonswiki", "enwiki", "wikidatawiki")
_YEARLY = """
    arwiki bgwiki cawiki cebwiki cswiki dawiki dewiki enwikinews enwikisource enwiktionary eswiki fawiki
    fiwiki frwiki frwikisource frwiktionary hewiki huwiki idwiki incubatorwiki itwiki jawiki kowiki
    loginwiki mediawikiwiki metawiki mgwiktionary nlwiki nowiki plwiki ptwiki rowiki ruwiki ruwiktionary
    shwiki specieswiki srwiki svwiki thwiki trwiki ukwiki viwiki zhwiki
    """.split()  # noqa: SIM905

_BATCH_BYTES = 64 * 2**20
_MAX_SHRINK = 0.2
_GROWTH_SLACK = 1000  # rows


def _field(column: columns.HistoryColumn) -> str:
    if column.type not in (columns.TEXT, columns.LIST):
        return f"coalesce(CAST({column.name} AS VARCHAR), '')"
    text = column.name
    if column.type == columns.LIST:
        text = rf"array_to_string([replace(item, ',', '\,') FOR item IN {text}], ',')"
    return rf"coalesce(replace(replace(replace({text}, chr(9), '\t'), chr(10), '\n'), chr(13), '\r'), '')"


def _bucket(wiki: str) -> str:
    return (
        "event_timestamp[:7]"
        if wiki in _MONTHLY
        else "event_timestamp[:4]"
        if wiki in _YEARLY
        else "'all-time'"
    )


@dataclass(frozen=True)
class _TsvPiece:
    wiki: str
    scratch: WorkFolder

    @property
    def family(self) -> str:
        return f"{self.wiki}:tsv"

    @property
    def lines(self) -> Path:
        return self.scratch.path / "lines.parquet"


@dataclass(frozen=True)
class _SortEvents(_TsvPiece, Piece[tuple[list[range], int]]):
    """Gives batches of the sorted lines, and the number of events that have no place in them."""

    source: Partition
    manifest: Manifest

    def needs(self) -> Needs:
        return Needs()

    def run(self) -> tuple[list[range], int]:
        fields = ", ".join(map(_field, TSV_COLUMNS[1:]))
        latest = datetime.fromisoformat(self.manifest.read_at).strftime("%Y-%m-%d %H:%M:%S.0")
        dated = f"coalesce(event_timestamp BETWEEN '2001' AND '{latest}', FALSE)"
        with scratch_database(self.scratch.path / "spill", threads=1) as database:
            database.execute(f"CREATE VIEW events AS {read_files(self.source.sound_files(self.manifest))}")
            database.execute("SET VARIABLE wiki = ?", [self.wiki])
            query = (
                f"SELECT {_bucket(self.wiki)} AS bucket, "
                f"concat_ws(chr(9), getvariable('wiki'), {fields}) || chr(10) AS line, "
                f"strlen(line) AS weight FROM events WHERE {dated} ORDER BY event_timestamp, line"
            )
            write_parquet(database, query, self.lines)
            [(undated,)] = database.sql(f"SELECT count(*) FROM events WHERE NOT {dated}").fetchall()
        return weighted_ranges(self.lines, _BATCH_BYTES), undated


@dataclass(frozen=True)
class _CompressLines(_TsvPiece, Piece[list[tuple[str, str, int]]]):
    """Gives each bucket in a batch, with the name of its compressed stream and its number of lines."""

    rows: range
    codecs: Codecs

    def needs(self) -> Needs:
        return Needs([self.lines])

    def run(self) -> list[tuple[str, str, int]]:
        rows = take_rows(self.lines, np.arange(self.rows.start, self.rows.stop), ["bucket", "line"])
        lines = zip(rows["bucket"].to_pylist(), rows["line"].cast(pa.large_binary()).to_pylist(), strict=True)
        streams = []
        for bucket, group in groupby(lines, lambda pair: pair[0]):
            text, name = b"".join(line for _, line in group), uuid.uuid4().hex
            with self.scratch.create(name) as file:
                file.write(self.codecs.stream("bz2", text))
            streams.append((bucket, name, text.count(b"\n")))
        return streams


@dataclass(frozen=True)
class _JoinStreams(_TsvPiece, Piece[list[ChecksummedFile]]):
    streams: list[tuple[str, str, int]]
    snapshot: str
    folder: Path

    def run(self) -> list[ChecksummedFile]:
        files = []
        for bucket, group in groupby(self.streams, lambda stream: stream[0]):
            _, names, counts = zip(*group, strict=True)
            path = self.folder / f"{self.snapshot}.{self.wiki}.{bucket}.tsv.bz2"
            with WorkFolder(self.folder).create(path.name) as file:
                file.writelines(chunk for name in names for chunk in self.scratch.chunks(name))
            files.append(describe_dump(path, sum(counts)))
        return files


class TsvBuilder(Builder):
    def build(self, build: Build) -> Flow[None]:
        if not (inputs := build.inputs(HISTORY_TSV.inputs)):
            return
        [(source, history)] = inputs.items()
        partition, settings = build.partition(HISTORY_TSV.name), self.task.settings
        common = build.wiki.name, WorkFolder(fresh_folder(partition.work.with_suffix(".scratch")))
        try:
            [(batches, undated)] = yield from values_of(
                [_SortEvents(*common, build.partition(source), history)]
            )
            made = yield from values_of(
                [_CompressLines(*common, rows, Codecs.of(settings)) for rows in batches]
            )
            streams = [stream for each in made for stream in each]
            join = _JoinStreams(*common, streams, build.wiki_month.snapshot, fresh_folder(partition.work))
            [files] = yield from values_of([join])
        finally:
            remove(common[1].path)
        rows, baseline = sum(each.file.rows for each in files), partition.baseline(history.read_at)
        message = (
            f"mediawiki_history has {history.rows:,} events: {rows:,} are written, and {undated:,} are "
            "left out, as their time is unknown, before 2001 or in the future"
        )

        def growth(max_shrink: float) -> Finding:
            if not baseline.manifest:
                return Finding("growth", "ok", "there is no earlier dump to compare with")
            limits = max_shrink, settings.history.upper_bound, _GROWTH_SLACK
            return compared("rows", rows, baseline.manifest.rows, *limits)

        findings = [
            Finding("integrity", "ok" if rows + undated == history.rows else "error", message),
            Finding(
                "size", "ok" if rows or not history.rows else "error", f"{rows:,} rows", rows, acceptable=True
            ),
            growth(_MAX_SHRINK),
            *baseline.warnings("growth"),
        ]
        manifest = Manifest(history.read_at, [each.file for each in files], findings, baseline.month)
        if rows and (loss := accepted_loss(inputs)) and growth(_MAX_SHRINK + loss.share).level == "ok":
            manifest = loss.covering(manifest)
        build.publish([Built(HISTORY_TSV.name, partition.work, manifest)])
