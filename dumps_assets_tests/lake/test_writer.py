"""A commit is carried out in the end, whatever goes wrong after it was written."""

from contextlib import suppress

import pytest

from dumps_assets.errors import Fault
from dumps_assets.lake import store
from dumps_assets.lake.commit import Entry, Failure
from dumps_assets.lake.files import fresh_folder, remove_empty
from dumps_assets.lake.layout import Lake
from dumps_assets.lake.manifest import Manifest, describe_file, part_name
from dumps_assets.lake.partition import Partition
from dumps_assets.lake.writer import Writer


@pytest.fixture
def wiki_month(tmp_path):
    lake = Lake(*(tmp_path / name for name in ("public", "private", "dumps", "temp", "logs", "private")))
    return lake.month("public", "2026-10").wiki("wiki")


def publish(writer, dataset, content):
    file = fresh_folder(Partition(writer.wiki_month, dataset).work) / part_name(0)
    file.write_bytes(content)
    manifest = Manifest("2026-11-01T00:00:00", [describe_file(file, 1)])
    writer.stage(dataset, file.parent, manifest, held=False)
    writer.update({dataset: Entry(published=manifest)}, {})


@pytest.mark.parametrize("change", ["replace", "remove"])
def test_a_change_that_a_full_disk_stopped_is_finished_later(wiki_month, monkeypatch, change):
    writer, page = Writer(wiki_month, "tables"), Partition(wiki_month, "page")
    publish(writer, "page", b"a hidden title")

    def refuse(method):
        def refusing(partition, *arguments):
            if partition == page:
                raise Fault("no space left")
            method(partition, *arguments)

        return refusing

    with monkeypatch.context() as patch:
        patch.setattr(Partition, "place", refuse(Partition.place))
        patch.setattr(Partition, "clear", refuse(Partition.clear))
        with pytest.raises(Fault):
            if change == "replace":
                publish(writer, "page", b"redacted")
            else:
                writer.update({"page": Entry(removed="withdrawn")}, {})
        writer.update({}, {"page": Failure("no space left")})
        publish(writer, "user", b"a user")
    assert Partition(wiki_month, "user").is_present()
    assert wiki_month.staging("tables").exists()

    Writer(wiki_month, "tables").mend()
    stored = [file.read_bytes() for file in page.folder.glob("*.parquet")]
    assert stored == ([b"redacted"] if change == "replace" else [])
    assert not wiki_month.staging("tables").exists()


@pytest.mark.parametrize("method", ["write", "move"])
def test_another_run_may_remove_a_new_folder_while_it_is_empty(tmp_path, monkeypatch, method):
    source, target = tmp_path / "source", tmp_path / "shared" / "job" / "file"
    source.write_bytes(b"content")
    make_folder, removals = store._make_folder, [tmp_path / "shared"]

    def make_and_lose(folder):
        make_folder(folder)
        if folder == target.parent:
            with suppress(IndexError):
                remove_empty(removals.pop())

    monkeypatch.setattr(store, "_make_folder", make_and_lose)
    getattr(store.LocalStore(), method)(*((target, b"content") if method == "write" else (source, target)))
    assert (target.read_bytes(), removals) == (b"content", [])
