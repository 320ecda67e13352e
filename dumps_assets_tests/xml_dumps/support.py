"""Making XML dumps, and comparing them with MediaWiki's."""

import bz2
import gzip
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pyarrow.parquet as pq
import zstandard

from dumps_assets.datasets.life_cycle import materialize
from dumps_assets.datasets.status import wiki_statuses
from dumps_assets.lake.dumps import date_of
from dumps_assets.xml.catalog import LOG_TABLES, PAGE_TABLES

FIXTURES = Path(__file__).parents[1] / "fixtures"
KINDS = ["stubs", "history", "current", "articles", "logging"]


def make(project, month, *datasets, **options):
    """Build these datasets, and give their statuses by "wiki:name"."""
    task = project.task(month, **options)
    with closing(task.api):
        materialize(task, datasets)
    found = [each for wiki in task.wikis for each in wiki_statuses(task.scope, wiki, datasets)]
    return {f"{each.wiki}:{each.dataset.rpartition('/')[2]}": each for each in found}


def publish(project, month, *kinds, **options):
    """Take the tables that XML needs, if they are not there, and see that the dumps get published."""
    stopped = project.snapshot(month, [*PAGE_TABLES, *LOG_TABLES], wikis=options.get("wikis", ()))
    assert not stopped, {each.cause for each in stopped.values()}
    found = make(project, month, *(f"xml/{kind}" for kind in kinds or KINDS), **options)
    states = {(each.state, each.cause) for each in found.values()}
    assert states == {("published", "")}, states
    return {name: each.manifest for name, each in found.items()}


def dump_file(project, month, name, wiki="wiki"):
    return project.folder / f"dumps/{wiki}/{date_of(month)}/{wiki}-{date_of(month)}-{name}"


def text_of(path):
    with {".gz": gzip.open, ".bz2": bz2.open, ".zst": zstandard.open}[path.suffix](path, "rb") as file:
        return file.read()


def stored_texts(project):
    packs = (project.folder / "private/_text").rglob("texts.parquet")
    return [text for pack in packs for text in pq.ParquetFile(pack).read()["text"].to_pylist()]


def root_of(path):
    root = ElementTree.fromstring(text_of(path))
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def tree(element):
    return element.tag, element.attrib, [tree(each) for each in element] or element.text


def without_the_hidden(root):
    """MediaWiki's dump, less what it gives away and the lake does not hold."""
    for revision in root.iter("revision"):
        if revision.find("text").get("deleted"):
            revision.find("text").attrib = {"deleted": "deleted"}
            for slot in revision.findall("content"):
                revision.remove(slot)
    for item in root.iter("logitem"):
        if item.find("text") is not None:
            item.find("action").text = None
        elif any(each.get("deleted") for each in item):
            item.find("params").text = None
    return root
