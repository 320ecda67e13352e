"""The dumps as users make them: through the command line and Dagster."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil

from dumps_assets_tests.faults.test_kills import assert_gone
from dumps_assets_tests.rdf.support import graph_of, tree, wikibase_graph


def test_the_sample_on_sqlite_dumps_what_wikibase_did(tmp_path):
    def cli(*arguments):
        subprocess.run([sys.executable, "-m", "dumps_assets", *arguments], cwd=tmp_path, check=True)

    cli("init", ".", "--sample")
    cli("run", "--snapshot", "2026-10", "--group", "wikibase", "--select", "group:rdf")
    for link, name in (
        ("wikidatawiki/latest-all.ttl.bz2", "wikidata-all"),
        ("wikidatawiki/latest-truthy.nt.gz", "wikidata-truthy"),
        ("wikidatawiki/latest-lexemes.nt.gz", "wikidata-lexemes"),
        ("commonswiki/latest-mediainfo.ttl.gz", "commons-mediainfo"),
    ):
        assert graph_of(tmp_path / "dumps/wikibase" / link) == wikibase_graph(name)


def test_a_killed_run_is_continued(farm):
    program, calls, stall = (farm.folder / name for name in ("lbzip2.sh", "calls", "stall"))
    calls.touch()
    stall.touch()
    wait = f"[ $(wc -l < {calls}) -lt 3 ] || while [ -e {stall} ]; do sleep 0.1; done"
    program.write_text(f'#!/bin/sh\n[ "$2" = -d ] || {{ echo >> {calls}; {wait}; }}\nexec lbzip2 "$@"\n')
    program.chmod(0o755)
    farm.wikidata["compressions"] = ["bz2"]
    farm.rdf |= {"lbzip2": str(program), "workers": 1, "batch_size": 40}
    with subprocess.Popen(farm.command("run", "--snapshot", "2026-10", "--select", "rdf/all")) as run:
        while calls.read_text().count("\n") < 3:
            assert run.poll() is None
            time.sleep(0.05)
        family = psutil.Process(run.pid).children(recursive=True)
        os.kill(run.pid, signal.SIGKILL)
    assert_gone(family)  # or the worker could still finish its batch
    assert tree(farm.folder / "dumps/wikibase") == []
    stall.unlink()
    batches = farm.publish("all")["all"]["batches"]
    assert calls.read_text().count("\n") == batches + 2  # the killed batch, and the header
    assert graph_of(farm.latest("all", "nt.bz2")) == wikibase_graph("wikidata-all")
    assert tree(farm.folder / "private/_work") == []


def test_a_held_dump_fails_the_run_and_can_be_accepted(farm):
    farm.publish("truthy")
    farm.sql("DELETE FROM page WHERE page_title LIKE 'Q1__'")
    run = farm.cli("run", "--snapshot", "2026-11", "--select", "rdf/truthy")
    assert run.returncode == 1
    assert "entities: 132 to 92" in run.stderr

    def state():
        status = json.loads(farm.cli("status", "--snapshot", "2026-11", "--json").stdout)
        return status["wikis"]["wikidatawiki"]["rdf/truthy"]["state"]

    assert state() == "held"
    farm.cli(
        "accept", "--snapshot", "2026-11", "--wiki", "wikidatawiki", "--reason", "a clean-up", check=True
    )
    assert state() == "published"
    assert farm.latest("truthy").readlink().parent.name == "20261201"
