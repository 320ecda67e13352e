"""Cutting entities out of finished files."""

import gzip
import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dumps_assets.errors import Fault
from dumps_assets.wikibase.excision import _without, excise
from dumps_assets.work.compression import Codecs
from dumps_assets_tests.rdf.support import DUMPS, graph_of, text_of

CODECS = Codecs(6, 3, None)
ENDINGS = {"nt.gz": DUMPS, "ttl.zst": DUMPS, "ttl.bz2": ["lexemes"]}


@pytest.mark.parametrize("remainder", [0, 1])
def test_a_cut_dump_equals_one_made_without_the_pages(farm, tmp_path, remainder):
    for config in (farm.wikidata, farm.commons):
        config |= {"formats": ["nt", "ttl"], "compressions": ["gz", "zst", "bz2"]}
    before = farm.publish()
    gone = {}
    for wiki in ("wikidatawiki", "commonswiki"):
        rows = farm.sql(f"SELECT page_latest FROM page WHERE page_id % 2 = {remainder}", wiki=wiki)
        gone[wiki] = np.array(sorted(int(row[0]) for row in rows), np.int64)
        farm.sql(f"DELETE FROM page WHERE page_id % 2 = {remainder}", wiki=wiki)
    fresh = farm.from_nothing()
    after = fresh.publish()
    for ending, dumps in ENDINGS.items():
        for dump in dumps:
            source, target = farm.latest(dump, ending), tmp_path / f"{dump}.{ending}"
            if not source.exists():  # `truthy` has no Turtle
                assert dump == "truthy"
                continue
            done = excise(source, target, gone[farm.root(dump).name], CODECS)
            assert graph_of(target) == graph_of(fresh.latest(dump, ending))
            assert done.entities == before[dump]["entities"] - after[dump]["entities"] > 0
            assert done.triples == after[dump]["triples"]
            assert done.bytes == target.stat().st_size
            assert done.digests == {
                name: hashlib.new(name, target.read_bytes()).hexdigest() for name in ("md5", "sha1", "sha256")
            }
    untouched = excise(farm.latest("all"), tmp_path / "same.nt.gz", np.array([], np.int64), CODECS)
    assert (untouched.entities, untouched.triples) == (0, before["all"]["triples"])
    assert text_of(tmp_path / "same.nt.gz") == text_of(farm.latest("all"))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("all.xml.gz", gzip.compress(b"[]\n"), "not a dump"),
        ("all.nt.gz", gzip.compress(b"<a> <b> <c> .\n<a> <b"), "one whole triple"),
        ("all.nt.gz", gzip.compress(b"<a> <b> <c> .\n")[:-4], "does not decompress"),
    ],
    ids=["name", "line", "stream"],
)
def test_a_file_that_is_no_dump_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(Fault, match=cause):
        excise(tmp_path / name, tmp_path / "cut.nt.gz", np.array([1]), CODECS)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@given(st.sets(st.integers(0, 60)), st.integers(1, 20))
def test_cuts_may_cross_chunks(bounds, size):
    text, bounds = bytes(range(60)), sorted(bounds)
    cuts = list(zip(bounds[::2], bounds[1::2], strict=False))
    kept = _without((text[at : at + size] for at in range(0, 60, size)), iter(cuts))
    assert b"".join(kept) == bytes(n for n in text if not any(start <= n < stop for start, stop in cuts))
