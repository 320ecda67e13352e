"""Whole runs on a real S3 server."""

import json
import os
import random
import re
from functools import partial

import duckdb
import pandas as pd
import psutil
import pytest
from fsspec.implementations.arrow import ArrowFSWrapper
from pyarrow.fs import S3FileSystem

from dumps_assets.cli import main
from dumps_assets.lake.manifest import is_intact
from dumps_assets.lake.partition import manifest_in
from dumps_assets.lake.store import LocalStore
from dumps_assets.operations.accept import accept, discard
from dumps_assets.operations.takedown import withdraw
from dumps_assets_tests.buckets.conftest import bucket_of, data_in
from dumps_assets_tests.faults.conftest import SUPPRESSED_LEXEME, Sample
from dumps_assets_tests.faults.test_formats import unpack
from dumps_assets_tests.faults.test_kills import assert_gone
from dumps_assets_tests.rdf.support import about, faults_of
from dumps_assets_tests.support.ceph import SECRET
from dumps_assets_tests.support.jobs import redact_wiki
from dumps_assets_tests.support.project import OCTOBER, contents, file_bytes
from dumps_assets_tests.support.s3_proxy import S3Proxy

WIKI = "wikidatawiki"
KILLS = int(os.environ.get("KILLS", "2"))
FEW = ["tables/revision", "tables/page", "rdf/lexemes"]


def through(proxy, ceph, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", ceph.variables(proxy.port)["AWS_ENDPOINT_URL"])


def assert_whole_under_success(folder, wikis):
    for marker in (folder / "lake").rglob("_SUCCESS"):
        assert len([*marker.parent.glob("wiki_db=*"), *marker.parent.glob("*.json")]) == wikis
        for partition in marker.parent.glob("wiki_db=*"):
            files = manifest_in(LocalStore(), partition).files
            assert sorted(path.name for path in partition.glob("*.parquet")) == [file.name for file in files]
            assert all(is_intact(partition / file.name, file) for file in files)


def test_two_folders_at_once_through_a_faulty_network_store_what_a_disk_has(
    clean, sample, ceph, tmp_path, monkeypatch
):
    chance = random.Random(1)
    faults = [*[None] * 97, "throttle", "drop", "lose answer"]
    other = Sample(tmp_path / "other", sample.template)
    other.config["paths"] = sample.config["paths"]
    with S3Proxy(ceph.port, fault=lambda *_: chance.choice(faults)) as proxy, monkeypatch.context() as patch:
        through(proxy, ceph, patch)
        assert [run.communicate()[1] for run in [sample.start(), other.start()]] == ["", ""]
    assert set(proxy.faults) == set(filter(None, faults))
    stored = ceph.download(sample, tmp_path / "stored")
    assert data_in(stored) == clean.expected
    for root in ("lake", "dumps"):
        assert file_bytes(stored / root).keys() == file_bytes(clean.folder / root).keys()
    assert faults_of(sample) == [] and not (stored / "private/_staged").exists()
    assert not any((each.folder / "lake").exists() for each in (sample, other))
    assert not list(other.folder.rglob("*.parquet"))  # its local copies went with its run
    assert not any(SECRET.encode() in content for content in file_bytes(stored).values())

    revisions = f"{sample.config['paths']['lake']}/tables/revision"
    rows = sum(len(each) for name, each in clean.expected[0].items() if name.startswith("tables/revision/"))
    files = S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"], region="us-east-1")
    with duckdb.connect() as database:
        database.register_filesystem(ArrowFSWrapper(files))
        assert database.sql(f"SELECT count(*) FROM '{revisions}/*/*/*.parquet'").fetchall() == [(rows,)]
    frame = pd.read_parquet(revisions.removeprefix("s3://"), filesystem=files)
    assert (len(frame), set(frame["wiki_db"])) == (rows, set(sample.wikis))


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_kill_costs_only_time(clean, sample, ceph, tmp_path, monkeypatch, seed):
    """It comes at a seeded write of a file, so within a publication."""
    chance, run = random.Random(seed), None
    writes = iter(range(chance.randrange(20, 400), -(10**6), -1))
    family = []

    def kill(method, path):
        if method != "GET" and "_locks" not in path and next(writes) == 0:
            family.extend(psutil.Process(run.pid).children(recursive=True))
            run.kill()

    with S3Proxy(ceph.port, fault=kill) as proxy, monkeypatch.context() as patch:
        through(proxy, ceph, patch)
        (run := sample.start()).communicate()
    assert run.returncode == -9
    assert_gone(family)
    assert_whole_under_success(ceph.download(sample, tmp_path / "stored"), len(sample.wikis))
    assert sample.run() == {}
    stored = ceph.download(sample, tmp_path / "stored")
    assert data_in(stored) == clean.expected and faults_of(sample) == []
    assert not (stored / "private/_staged").exists()


def test_a_refresh_shows_no_mix_of_files_under_success(sample, ceph, monkeypatch):
    sample.wikis, sample.config["wikis"] = {"enwiki": "1"}, {}
    del sample.config["wikibase"]
    sample.config["pieces"] |= {"batch_rows": 100, "whole_wiki_rows": 0}
    assert sample.snapshot(OCTOBER, ["page"]) == {}
    month, seen = f"{sample.config['paths']['lake']}/tables/page/", []

    def look(*_):
        seen.append(tuple(key.rpartition("/")[2] for key in ceph.keys(month)))

    look()
    sample.config["pieces"]["batch_rows"] = 10_000
    with S3Proxy(ceph.port, fault=lambda method, _: look() if method != "GET" else None) as proxy:
        through(proxy, ceph, monkeypatch)
        assert sample.snapshot(OCTOBER, ["page"], refresh=True) == {}
    look()
    assert len(seen[0]) > 4 and seen[-1] == ("_SUCCESS", "_manifest.json", "part-00000.parquet")
    assert {names for names in seen if "_SUCCESS" in names} == {seen[0], seen[-1]}


def test_a_held_copy_is_accepted_or_discarded(sample, ceph):
    sample.wikis, sample.config["wikis"] = {"enwiki": "1"}, {}
    del sample.config["wikibase"]
    sample.config["defaults"]["checks"] = {"redirect": {"min_rows": 10**6}}
    public, wiki = f"{sample.config['paths']['lake']}/tables/redirect/", sample.settings.wiki("enwiki")
    for refresh, end in ((False, partial(accept, reason="few")), (True, discard)):
        before = ceph.keys(public)
        assert sample.snapshot(OCTOBER, ["redirect"], refresh=refresh)["enwiki:redirect"].state == "held"
        assert ceph.keys(public) == before
        assert end(sample.task(OCTOBER), wiki) == ["tables/redirect"]
        assert ceph.keys(f"{sample.config['paths']['private_lake']}/_held/") == []
        assert sample.partition("redirect", OCTOBER, "enwiki").viewed_manifest().accepted.reason == "few"
    assert faults_of(sample) == []


def versions_in(ceph, url):
    pages = ceph.api.get_paginator("list_object_versions").paginate(Bucket=bucket_of(url))
    found = (each for page in pages for each in page.get("Versions", ()))
    return [
        each["Key"]
        for each in found
        if not each["IsLatest"] and WIKI in each["Key"] and each["Size"] and "_locks" not in each["Key"]
    ]


def test_a_takedown_erases_old_versions_or_says_why_not(sample, ceph, tmp_path, monkeypatch):
    sample.wikis, roots = {WIKI: "1"}, [sample.config["paths"][name] for name in ("lake", "private_lake")]
    for url in roots:
        ceph.api.put_bucket_versioning(Bucket=bucket_of(url), VersioningConfiguration={"Status": "Enabled"})
    assert sample.run(datasets=FEW) == {}
    assert about(data_in(ceph.download(sample, tmp_path / "stored"))[1]["latest-lexemes.nt.gz"], "L1")
    sample.change(WIKI, SUPPRESSED_LEXEME)
    rule = {"Effect": "Deny", "Principal": "*", "Action": "s3:ListBucketVersions"}
    policy = {
        "Version": "2012-10-17",
        "Statement": [rule | {"Resource": f"arn:aws:s3:::{bucket_of(roots[0])}"}],
    }
    ceph.api.put_bucket_policy(Bucket=bucket_of(roots[0]), Policy=json.dumps(policy))
    [fault] = redact_wiki(sample.task(OCTOBER), "automatic").faults()
    assert re.search("may remain in old versions: cannot list the old versions in .* 403", fault)
    ceph.api.delete_bucket_policy(Bucket=bucket_of(roots[0]))
    assert all(versions_in(ceph, url) for url in roots)

    assert sample.run(datasets=FEW) == {}
    assert [versions_in(ceph, url) for url in roots] == [[], []]
    tables, dumps = data_in(ceph.download(sample, tmp_path / "stored"))
    assert dumps and not about(dumps["latest-lexemes.nt.gz"], "L1") and "'L1'" not in str(tables)
    assert faults_of(sample) == []

    withdraw(sample.task(OCTOBER), sample.settings.wiki(WIKI))
    assert not [key for key in ceph.keys(f"s3://{bucket_of(roots[0])}") if WIKI in key]
    assert versions_in(ceph, roots[0]) == [] and faults_of(sample) == []


@pytest.mark.parametrize(
    ("command", "allowed", "exposure"),
    [
        (["doctor"], "", "list s3://{}/private "),
        (["doctor"], "?private/internal/*", "list s3://{}/private/internal "),
        (["doctor"], "?", "list s3://{} "),
        (["run", "--snapshot", OCTOBER], "/*", "read the files in s3://{}/private "),
        (["doctor"], "/private/internal/*", "read the files in s3://{}/private/internal "),
        (["doctor"], "/*.parquet", "read the files in s3://{}/private "),
    ],
)
def test_an_open_private_root_is_refused(sample, ceph, capsys, command, allowed, exposure):
    """`allowed` is the files that anyone may read, or after a question mark the prefix that they may list."""
    bucket = bucket_of(sample.config["paths"]["private_lake"])
    files, is_limited, prefix = allowed.partition("?")
    rule = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": "s3:GetObject" if files else "s3:ListBucket",
        "Resource": f"arn:aws:s3:::{bucket}{files}",
    }
    if is_limited:
        rule["Condition"] = (
            {"StringLike": {"s3:prefix": prefix}} if prefix else {"Null": {"s3:prefix": "true"}}
        )
    ceph.api.put_bucket_policy(
        Bucket=bucket, Policy=json.dumps({"Version": "2012-10-17", "Statement": [rule]})
    )
    assert main(["--config", str(sample.write()), *command]) == 1
    assert f"paths.private_lake is open: anyone can {exposure.format(bucket)}" in capsys.readouterr().err
    assert ceph.keys(f"s3://{bucket}") == []


@pytest.mark.parametrize("remote", [("lake", "dumps"), ("private_lake",)])
def test_some_roots_may_stay_on_a_disk(sample, ceph, tmp_path, remote):
    sample.wikis = {WIKI: "1"}
    sample.config["paths"] = {name: sample.config["paths"][name] for name in remote}
    assert sample.run(datasets=FEW) == {}
    sample.change(WIKI, SUPPRESSED_LEXEME)
    assert sample.run(datasets=FEW) == {}
    tables, dumps = data_in(ceph.download(sample, tmp_path / "stored") if "lake" in remote else sample.folder)
    assert "'L2'" in str(tables) and "'L1'" not in str(tables)
    assert not about(dumps["latest-lexemes.nt.gz"], "L1") and faults_of(sample) == []
    withdraw(sample.task(OCTOBER), sample.settings.wiki(WIKI))
    assert faults_of(sample) == []


def test_a_local_lake_moves_to_buckets_and_every_command_works_there(sample, ceph, tmp_path, capsys):
    unpack(sample, "lake-format-1")
    sample.wikis = {WIKI: "1", "simplewiki": "1"}
    before = contents(sample.folder / "lake")
    ceph.move_in(sample)

    def output(*arguments):
        assert main(["--config", str(sample.write()), *arguments]) == 0
        return "".join(capsys.readouterr())

    assert ", 0 faults" in output("verify")
    output("run", "--snapshot", OCTOBER, "--wiki", WIKI)
    after = contents(ceph.download(sample, tmp_path / "stored") / "lake")
    assert before.items() <= after.items()
    revisions = sum(len(rows) for name, rows in before.items() if name.startswith("tables/revision/"))
    assert output("sql", "SELECT count(*) AS n FROM revision").split() == ["n", str(revisions)]
    assert f"LOCATION 's3a://{bucket_of(sample.config['paths']['lake'])}/lake/tables/page'" in output("ddl")
    output("export", str(tmp_path / "avro"), "--format", "avro", "--snapshot", OCTOBER, "--wiki", WIKI)
    assert list((tmp_path / "avro").rglob("*.avro"))
    output("redact", "--wiki", WIKI)
    assert ", 0 faults" in output("verify")
    records = b"".join(file_bytes(sample.folder / "dagster_home").values())
    assert b"s3://" in records and SECRET.encode() not in records
