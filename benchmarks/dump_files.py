"""Dump files to checked Parquet, against the parsers that researchers use. The peers only parse."""

import gzip
import os
import random
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Bench, Cost, Row
from dumps_assets_tests.support.project import NOVEMBER, Project

REVISIONS = 1_000_000
PAGE_ROWS = 10_000_000
_PEERS = ("mwxml==0.3.8", "mwsql==1.0.4", "wiki-dump-parser==2.0.2")
_MWXML = "import gzip, mwxml, sys\nfor page in mwxml.Dump.from_file(gzip.open(sys.argv[1])):\n  for _ in page: pass"
_MWSQL = "import mwsql, sys\nfor _ in mwsql.Dump.from_file(sys.argv[1]).rows(convert_dtypes=True): pass"
_DUMP_PARSER = "import sys, wiki_dump_parser\nwiki_dump_parser.xml_to_csv(sys.argv[1])"
_FROM_STUBS = "revision slots slot_roles content content_models comment actor user"
_HEADER = """\
<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11" xml:lang="en">
  <siteinfo>
    <sitename>Bench</sitename>
    <dbname>big</dbname>
    <base>https://big.wikis.example/wiki/Main_Page</base>
    <generator>MediaWiki 1.39.17</generator>
    <case>first-letter</case>
    <namespaces>
      <namespace key="0" case="first-letter" />
    </namespaces>
  </siteinfo>
"""
_REVISION = """\
    <revision>
      <id>{id}</id>{parent}
      <timestamp>{year}-03-04T{hour:02}:{minute:02}:07Z</timestamp>
      <contributor>
        {user}
      </contributor>{minor}
      <comment>{comment}</comment>
      <origin>{id}</origin>
      <model>wikitext</model>
      <format>text/x-wiki</format>
      <text bytes="{size}" sha1="{sha1}" location="tt:{id}" id="{id}" />
      <sha1>{sha1}</sha1>
    </revision>
"""
_CREATE = """\
-- MySQL dump 10.19  Distrib 10.3.38-MariaDB, for debian-linux-gnu (x86_64)
--
-- Host: localhost    Database: big
-- ------------------------------------------------------

CREATE TABLE `page` (
  `page_id` int(8) unsigned NOT NULL AUTO_INCREMENT,
  `page_namespace` int(11) NOT NULL DEFAULT 0,
  `page_title` varbinary(255) NOT NULL DEFAULT '',
  `page_is_redirect` tinyint(1) unsigned NOT NULL DEFAULT 0,
  `page_is_new` tinyint(1) unsigned NOT NULL DEFAULT 0,
  `page_random` double unsigned NOT NULL DEFAULT 0,
  `page_touched` binary(14) NOT NULL,
  `page_links_updated` varbinary(14) DEFAULT NULL,
  `page_latest` int(8) unsigned NOT NULL DEFAULT 0,
  `page_len` int(8) unsigned NOT NULL DEFAULT 0,
  `page_content_model` varbinary(32) DEFAULT NULL,
  `page_lang` varbinary(35) DEFAULT NULL,
  PRIMARY KEY (`page_id`)
) ENGINE=InnoDB DEFAULT CHARSET=binary;

"""


def _words(chance: random.Random) -> list[str]:
    return ["".join(chance.choices("aeioubdklmnprst", k=chance.randint(2, 9))) for _ in range(20_000)]


def write_stubs(path: Path, revisions: int) -> None:
    """Pages of 20 revisions, whose ids are spread over the wiki's life. A fifth are by addresses."""
    chance, pages = random.Random(1), max(1, revisions // 20)
    words = _words(chance)
    with gzip.open(path, "wt", compresslevel=4) as file:
        file.write(_HEADER)
        for page in range(1, pages + 1):
            file.write(
                f"  <page>\n    <title>{chance.choice(words).title()} {page}</title>\n    <ns>0</ns>\n    <id>{page}</id>\n"
            )
            for edit in range(20):
                user = chance.randrange(1, pages + 10)
                account = f"<username>Editor {user}</username>\n        <id>{user}</id>"
                file.write(
                    _REVISION.format(
                        id=edit * pages + page,
                        parent=f"\n      <parentid>{(edit - 1) * pages + page}</parentid>" if edit else "",
                        year=2005 + edit,
                        hour=page % 24,
                        minute=page % 60,
                        user=account
                        if user % 5
                        else f"<ip>10.{user >> 16 & 255}.{user >> 8 & 255}.{user & 255}</ip>",
                        minor="\n      <minor/>" if chance.random() < 0.2 else "",
                        comment=" ".join(chance.choices(words, k=chance.randint(2, 9))),
                        size=chance.randrange(20_000),
                        sha1=f"{chance.getrandbits(124):031x}",
                    )
                )
            file.write("  </page>\n")
        file.write("</mediawiki>\n")


def write_pages(path: Path, rows: int) -> None:
    """A statement a line, as mwsql cannot read a row a line."""
    chance = random.Random(2)
    words = _words(chance)
    with gzip.open(path, "wt", compresslevel=4) as file:
        file.write(_CREATE)
        for start in range(1, rows + 1, 9000):
            values = (
                f"({page},{page % 4},'{'_'.join(chance.choices(words, k=2)).title()}',{page % 2},0,{chance.random():.12f},"
                f"'2026{page % 9 + 1:02}01{page % 235959:06}','20260101000000',{page * 7},{chance.randrange(20_000)},'wikitext',NULL)"
                for page in range(start, min(start + 9000, rows + 1))
            )
            file.write(f"INSERT INTO `page` VALUES {','.join(values)};\n")
        file.write("-- Dump completed on 2026-12-01  9:00:00\n")


def _project(folder: Path, revisions: int, rows: int) -> tuple[Project, Path, Path]:
    run = folder / "mirror" / "20261201"
    run.mkdir(parents=True)
    write_stubs(stubs := run / "big-20261201-stub-meta-history.xml.gz", revisions)
    write_pages(pages := run / "big-20261201-page.sql.gz", rows)
    return Project(folder, "", {"big": "1"}, defaults={"dump_files": "mirror"}), stubs, pages


def _ours(bench: Bench, project: Project, tables: str, workers: int) -> Cost:
    for folder in ("lake", "private"):
        shutil.rmtree(project.folder / folder, ignore_errors=True)
    project.config["workers"] = workers
    select = " or ".join(f'key:"tables/{table}"' for table in tables.split())
    return bench.run(project, "--snapshot", NOVEMBER, "--select", select)


def rows(bench: Bench) -> Iterator[Row]:
    peers = bench.folder / "peers"  # they are no dependency of the project
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--target", peers, *_PEERS], check=True
    )

    def peer(program: str, file: Path) -> Cost:
        command, environment = [sys.executable, "-c", program, file], os.environ | {"PYTHONPATH": str(peers)}
        return bench.measure(
            lambda: subprocess.run(command, check=True, env=environment, stdout=subprocess.DEVNULL)
        )

    revisions, page_rows, cores = bench.size(REVISIONS), bench.size(PAGE_ROWS), os.cpu_count() or 1
    large, stubs, pages = _project(bench.folder / "large", revisions, page_rows)
    small, few_stubs, few_pages = _project(bench.folder / "small", 20, 20)
    for packed in (stubs, few_stubs):  # wiki-dump-parser reads plain text only
        with gzip.open(packed) as source, (packed.parents[2] / "stubs.xml").open("wb") as target:
            shutil.copyfileobj(source, target)
    _ours(bench, small, "page", 1)  # compiles the SQL parser, as an installation does once
    plain = large.folder / "stubs.xml", small.folder / "stubs.xml"
    for job, tables, contestants in (
        (
            f"{revisions:,} stub revisions to 8 tables",
            _FROM_STUBS,
            [
                ("mwxml", _MWXML, (stubs, few_stubs), "5x"),
                ("wiki-dump-parser, uncompressed", _DUMP_PARSER, plain, ""),
            ],
        ),
        (f"{page_rows:,} rows of page.sql.gz", "page", [("mwsql, typed", _MWSQL, (pages, few_pages), "3x")]),
    ):
        ours, fixed, together, together_fixed, *theirs = bench.in_turns(
            *(
                partial(_ours, bench, project, tables, workers)
                for workers in (1, cores)
                for project in (large, small)
            ),
            *(partial(peer, program, file) for _, program, files, _ in contestants for file in files),
        )
        for (name, *_, target), cost, their_fixed in zip(contestants, theirs[::2], theirs[1::2], strict=True):
            yield Row(f"{job}, one worker", name, ours, cost, target, fixed, their_fixed)
        yield Row(f"{job}, {cores} workers", "one worker", together, ours, "", together_fixed, fixed)
