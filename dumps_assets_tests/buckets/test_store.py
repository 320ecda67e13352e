"""The store and its leases, on a real S3 server."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dumps_assets.datasets.life_cycle import locking
from dumps_assets.errors import Fault, UsageError
from dumps_assets.lake.bucket import client, leases
from dumps_assets.lake.bucket.s3 import S3
from dumps_assets.lake.commit import Entry
from dumps_assets.lake.files import write_bytes
from dumps_assets.lake.globs import parquet_globs
from dumps_assets.lake.locks import holding
from dumps_assets.lake.manifest import MANIFEST, Manifest, describe_file, part_name
from dumps_assets.lake.partition import Partition
from dumps_assets.lake.store import in_threads
from dumps_assets.lake.writer import Writer
from dumps_assets_tests.buckets.conftest import bucket_of
from dumps_assets_tests.support.ceph import KEY, SECRET
from dumps_assets_tests.support.mariadb import free_port
from dumps_assets_tests.support.project import Project
from dumps_assets_tests.support.s3_proxy import S3Proxy


def project_at(folder, paths):
    return Project(folder, "sqlite:///none", {"wiki": "1"}, paths=paths)


@pytest.fixture(scope="module")
def paths(ceph):
    return ceph.paths()


@pytest.fixture
def lakes(paths, tmp_path):
    """One lake, as two project folders see it."""
    return [project_at(tmp_path / name, paths).settings.lake for name in ("one", "two")]


@pytest.mark.parametrize(
    ("key", "url", "cause"),
    [
        ("temp", "s3://b/work", "give a local folder"),
        ("logs", "s3://b/logs", "give a local folder"),
        ("lake", "HDFS:/lake", "give a folder, or a place in object storage"),
        ("dumps", "file:///lake", "give a folder, or a place in object storage"),
        ("lake", "s3://id:hunter2@b/lake", "take the credentials out"),
        ("lake", "s3://", "write s3://bucket/prefix"),
        ("lake", "s3://b/../private", "write s3://bucket/prefix"),
        ("lake", "s3://closed", "keep public and private apart"),
        ("dumps", "s3://closed/private/dumps/", "keep public and private apart"),
    ],
)
def test_a_wrong_place_is_refused(tmp_path, key, url, cause):
    with pytest.raises(UsageError, match=cause) as refusal:
        _ = project_at(tmp_path, {"private_lake": "s3://closed/private", key: url}).settings
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("url", ["s3://b/my/lake", "S3://b/my/lake/", " s3://b//my/lake "])
def test_a_place_may_be_written_in_several_ways(tmp_path, url):
    assert str(project_at(tmp_path, {"lake": url}).settings.lake.public / "x") == "s3://b/my/lake/x"


_NAMES = st.sampled_from(["a", "ab", "snapshot=1", "wiki_db=w"])
_CHANGES = st.tuples(st.sampled_from(["write", "write", "delete", "look"]), st.lists(_NAMES, max_size=3))


@settings(max_examples=25)
@given(st.lists(_CHANGES, max_size=8), st.booleans())
def test_what_the_store_remembers_is_what_the_bucket_has(ceph, paths, tmp_path_factory, changes, is_worker):
    lake = project_at(folder := tmp_path_factory.getbasetemp() / "remembers", paths).settings.lake
    store = lake.store.with_copies_in(folder) if is_worker else lake.store
    root, files = lake.public / uuid.uuid4().hex, set()

    def found(folder):
        inside = (folder / name for name in store.names(folder))
        return {file for path in inside for file in ([path] if store.info(path) else found(path) or [path])}

    for change, names in changes:
        path = root.joinpath(*names)
        if change == "write":
            store.write(path / "file", b"x")
            files.add(path / "file")
        elif change == "delete":
            store.delete(path)
            files = {file for file in files if not file.is_relative_to(path)}
        else:
            assert found(root) == files
    assert found(root) == files
    assert set(ceph.keys(f"{root}/")) == {file.key for file in files}


def test_a_large_file_is_sent_in_parts_and_copied_within_the_server(ceph, lakes, tmp_path, monkeypatch):
    lake, content = lakes[0], os.urandom(20 * 2**20)
    (tmp_path / "local").mkdir()
    (tmp_path / "local/dump.gz").write_bytes(content)
    parts = iter([None, "drop"])
    proxy = S3Proxy(ceph.port, fault=lambda _, path: next(parts, None) if "partNumber" in path else None)
    with proxy, monkeypatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", ceph.variables(proxy.port)["AWS_ENDPOINT_URL"])
        lake.store.upload(tmp_path / "local", lake.private / "large")
        lake.store.move(lake.private / "large/dump.gz", dump := lake.dumps / "large/dump.gz")
        lake.store.alias(latest := lake.dumps / "latest.gz", dump)
    assert proxy.faults == ["drop"]
    assert not [path for method, path in proxy.requests if method == "GET" and path.endswith(".gz")]
    other = lakes[1].store
    assert other.read(latest) == content and other.is_alias(latest, dump)
    other.write(dump, bytes(len(content)))
    assert not other.is_alias(latest, dump) and other.names(lake.private / "large") == []


def test_small_folders_are_staged_in_one_object_from_which_another_machine_finishes_a_commit(
    ceph, lakes, tmp_path, monkeypatch
):
    one, two = (lake.month("public", "2026-10").wiki("bundled") for lake in lakes)
    contents, copies = {"a": b"a", "b": b"b", "held": b"h", "large": bytes(2**19)}, []
    for name, content in contents.items():
        write_bytes(file := tmp_path / name / part_name(0), content)
        copies.append((name, file.parent, Manifest("2026-11-01", [describe_file(file, 1)]), name == "held"))
    (writer := Writer(one, "job")).stage_together(copies)
    assert len(ceph.keys(str(one.staging("job")))) == 3  # the large folder has a file and its manifest
    entries = {name: Entry(held=each) if held else Entry(published=each) for name, _, each, held in copies}
    with monkeypatch.context() as patch, pytest.raises(AttributeError, match="place"):
        patch.delattr(Partition, "place")
        writer.update(entries, {})
    Writer(two, "job").mend()
    for name, _, manifest, held in copies:
        partition = Partition(two, name)
        [file] = partition.sound_files(manifest, partition.held if held else None)
        assert file.read_bytes() == contents[name] and partition.is_present() != held
    assert ceph.keys(str(one.staging("job"))) == []


def test_a_check_of_stored_files_keeps_no_local_copy(lakes, tmp_path):
    partition = Partition(lakes[0].month("public", "2026-10").wiki("checked"), "page")
    write_bytes(file := tmp_path / part_name(0), b"right")
    manifest = Manifest("2026-11-01", [describe_file(file, 1)])
    for content, faults in ((b"wrong", 1), (b"right", 0)):
        partition.store.write(partition.folder / file.name, content)
        assert len(partition.damage(manifest)) == faults
    assert not list(lakes[0].temp.rglob("*.parquet"))
    assert [path.read_bytes() for path in partition.sound_files(manifest)] == [b"right"]


def test_a_query_leaves_out_a_folder_whose_files_are_still_arriving(lakes):
    store, month = lakes[0].store, lakes[0].public / "arriving/snapshot=2026-10"
    whole, partial = (month / f"wiki_db={name}" / part_name(0) for name in ("whole", "partial"))
    for path in (whole, whole.with_name(MANIFEST), partial):
        store.write(path, b"")
    assert parquet_globs(store, [lakes[0].public], "arriving") == ([str(whole)], [whole])


def test_a_slow_listing_is_not_believed_after_another_run_has_had_the_lease(lakes, monkeypatch):
    one, two = (lake.store for lake in lakes)
    lock, folder = lakes[0].locks / "slow", lakes[0].public / "slow/snapshot=2026-10"
    list_deep = client.list_deep

    def slowly(address):
        found = list_deep(address)
        if address == folder:
            monkeypatch.setattr(client, "list_deep", list_deep)
            with two.try_lock(lock):
                client.put(folder / "new", b"", lambda: None)
            time.sleep(leases._CLOCK_ERROR + 2)
            with one.try_lock(lock):
                pass
        return found

    monkeypatch.setattr(leases, "_CLOCK_ERROR", 1)
    monkeypatch.setattr(client, "list_deep", slowly)
    assert [one.names(folder), one.names(folder)] == [[], ["new"]]


def test_runs_that_want_the_same_wikis_at_once_take_turns(ceph, paths, tmp_path):
    def attempts(name):
        task = project_at(tmp_path / name, paths).task("2026-10")
        wanted = [task.settings.lake.month("public", "2026-10").wiki(f"w{number}") for number in range(12)]
        flow, _ = locking(task, task.scope.registry.jobs["history"], wanted), meeting.wait()
        for count in range(30):
            try:
                next(flow)
            except StopIteration as locked:
                locked.value.close()
                return count
        return None

    meeting = threading.Barrier(2, timeout=30)
    assert None not in in_threads(attempts, "ab")


def test_a_lease_keeps_others_out_while_it_is_renewed_and_shows_what_its_holder_wrote(lakes, monkeypatch):
    monkeypatch.setattr(leases, "SECONDS", 1)
    one, two = (lake.store for lake in lakes)
    lock, folder = lakes[0].locks / "renewed", lakes[0].public / "t/snapshot=2026-10"
    assert two.names(folder) == []
    with one.try_lock(lock):
        one.write(folder / "new", b"")
        time.sleep(3.5)
        assert two.is_locked(lock) and two.try_lock(lock) is None
    with two.try_lock(lock):
        assert two.names(folder) == ["new"]


HOLDER = """
import sys
from pathlib import Path
from dumps_assets.lake.bucket import leases
from dumps_assets.project import load_settings

leases.SECONDS = int(sys.argv[2])
lake = load_settings(Path(sys.argv[1])).lake
with lake.store.try_lock(lake.locks / sys.argv[2]):
    print("held", flush=True)
    input()
    lake.store.write(lake.public / "late", b"")
"""


def holder(folder, seconds):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    run = subprocess.Popen([sys.executable, "-c", HOLDER, folder / "dumps.toml", seconds], text=True, **pipes)
    assert run.stdout.readline() == "held\n"
    return run


def test_a_paused_run_loses_its_lease_and_writes_nothing_more(lakes, tmp_path):
    lake, run = lakes[1], holder(tmp_path / "one", "1")
    run.send_signal(signal.SIGSTOP)
    with holding(lake.store, lake.locks / "1"):
        run.send_signal(signal.SIGCONT)
        assert "another has taken over its lease" in run.communicate("\n")[1]
        assert lakes[0].store.is_locked(lake.locks / "1")
    assert lake.store.read(lake.public / "late") is None


def test_the_lease_of_a_killed_run_is_free_at_once_in_its_own_folder(lakes, tmp_path):
    run = holder(tmp_path / "one", "60")
    assert [lake.store.is_locked(lake.locks / "60") for lake in lakes] == [True, True]
    run.kill()
    run.communicate()
    assert [lake.store.is_locked(lake.locks / "60") for lake in lakes] == [False, True]
    with lakes[0].store.try_lock(lakes[0].locks / "60"):
        pass
    assert not lakes[1].store.is_locked(lakes[1].locks / "60")


def test_a_commit_is_not_written_over_another_runs(lakes):
    one, two, path = *(lake.store for lake in lakes), lakes[0].commits / "wiki_db=w/job.json"
    one.write_if_unchanged(path, b"first")
    two.write_if_unchanged(path, b"second")
    with pytest.raises(Fault, match="another run has written"):
        one.write_if_unchanged(path, b"stale")
    assert one.read(path) == b"second"


def test_runs_that_contend_take_turns_in_a_versioned_bucket_too(ceph, tmp_path):
    paths = ceph.paths()
    ceph.api.put_bucket_versioning(
        Bucket=bucket_of(paths["private_lake"]), VersioningConfiguration={"Status": "Enabled"}
    )

    def count(lake):
        for _ in range(4):
            with holding(lake.store, lake.locks / "counter"):
                path = lake.commits / "wiki_db=w/count"
                lake.store.write_if_unchanged(path, (lake.store.read(path) or b"") + b"+")

    lakes = [project_at(tmp_path / name, paths).settings.lake for name in "abc"]
    in_threads(count, lakes)
    assert lakes[0].store.read(lakes[0].commits / "wiki_db=w/count") == b"+" * 12


def test_unfinished_uploads_go_once_no_run_is_alive(ceph, tmp_path):
    paths = ceph.paths()
    busy, other = (project_at(tmp_path / name, paths).settings.lake for name in ("one", "two"))
    bucket = bucket_of(paths["dumps"])
    for key in ("dumps/cut.gz", "not-ours/cut.gz"):
        ceph.api.create_multipart_upload(Bucket=bucket, Key=key)

    def left():
        replace(other, store=replace(other.store)).prepare()
        return [each["Key"] for each in ceph.api.list_multipart_uploads(Bucket=bucket)["Uploads"]]

    with busy.store.try_lock(busy.locks / "a/job"):
        assert left() == ["dumps/cut.gz", "not-ours/cut.gz"]
    assert left() == ["not-ours/cut.gz"]


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        (
            {"AWS_SECRET_ACCESS_KEY": f"{SECRET}?"},
            "403 Forbidden .SignatureDoesNotMatch.; check the credentials",
        ),
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "no credentials for s3://"),
        ({"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"}, "the store does not answer"),
        ({"AWS_ENDPOINT_URL": "127.0.0.1:9"}, "AWS_ENDPOINT_URL must be an address"),
        ({"AWS_ACCESS_KEY_ID": f"{KEY}\n"}, "AWS_ACCESS_KEY_ID has a space, a line break"),
        ({"AWS_SECRET_ACCESS_KEY": ""}, "without AWS_SECRET_ACCESS_KEY"),
        ({"AWS_CA_BUNDLE": "absent.pem"}, "the file that AWS_CA_BUNDLE names"),
        ({"AWS_PROFILE": "absent"}, "a profile that does not exist"),
        ({}, "the bucket does not exist"),
    ],
)
def test_an_error_names_its_cause_and_no_credential(paths, tmp_path, monkeypatch, variables, cause):
    monkeypatch.setitem(client._RETRIES, "max_retries", 1)
    files = dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), str(tmp_path / "none"))
    for name, value in (files | variables).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(Fault, match=cause) as fault:
        project_at(
            tmp_path, paths if variables else {"private_lake": "s3://absent/p"}
        ).settings.lake.prepare()
    assert KEY not in str(fault.value) and SECRET not in str(fault.value)


def test_boto3_signs_for_the_region_that_is_set(ceph, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-north-1")
    assert S3()._api.meta.region_name == "eu-north-1"


def test_a_refused_deletion_is_named_as_such(ceph, tmp_path):
    lake = project_at(tmp_path, paths := ceph.paths()).settings.lake
    bucket = bucket_of(paths["lake"])
    rule = {
        "Effect": "Deny",
        "Principal": "*",
        "Action": "s3:DeleteObject",
        "Resource": f"arn:aws:s3:::{bucket}/*",
    }
    ceph.api.put_bucket_policy(
        Bucket=bucket, Policy=json.dumps({"Version": "2012-10-17", "Statement": [rule]})
    )
    lake.store.write(lake.public / "kept", b"")
    with pytest.raises(client.Denied, match=r"cannot delete .*403 Forbidden .AccessDenied."):
        lake.store.delete(lake.public / "kept")
