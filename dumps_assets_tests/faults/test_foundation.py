"""What holds for every job: who may touch files, what an idle run costs, and when a lock is freed."""

import ast
import sys
from pathlib import Path

import dumps_assets
from dumps_assets.lake import commit
from dumps_assets.lake.store import LocalStore
from dumps_assets.tables.catalog import TABLES_JOB
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER

PACKAGE = Path(dumps_assets.__file__).parent
MAY_TOUCH_FILES = {
    "lake/": "it is the way to stored data",
    "settings/": "it reads the operator's own files",
    "sources/": "a wiki's database or API reply may be a file",
    "cli/": "it lays out a project and Dagster's home, and checks the paths that it is given",
    "definitions/event_log.py": "it opens Dagster's own files",
    "operations/sql_output.py": "it writes to standard output",
    "history/steps.py": "it reads the package's SQL",
    "metrics/catalog.py": "it reads the package's SQL",
    "operations/sql_views.py": "it reads the package's SQL",
    "tables/from_files/xml_tables.py": "it reads the package's SQL",
    "xml/month.py": "it reads the package's SQL",
    "operations/webhook.py": "it reads a file that the settings name",
    "work/compression.py": "it feeds a compressor from a file that has no name",
    "spark/probe.py": "it hashes the package's code",
    "wikibase/plan.py": "it hashes the package's code",
    "wikibase/units_file.py": "it reads a file that the settings name",
    "wikibase/excision.py": "it works on local files, in a scratch folder",
    "wikibase/doctor.py": "it writes to the null device",
}
_METHODS = (
    "read_bytes read_text write_bytes write_text mkdir rmdir unlink rename touch chmod symlink_to "
    "hardlink_to glob rglob iterdir is_dir is_file is_symlink readlink"
)
_IMPORTS = (
    "shutil",
    "glob",
    "tempfile",
    "fcntl",
    "filelock",
    "pyarrow.parquet",
    "pyarrow.dataset",
    "pyarrow.fs",
)
_OS = "open listdir scandir walk stat remove replace makedirs link symlink fsync utime path"
_HARMLESS = {"shutil.which"}


def file_access(source):
    """The lines that use the file system, or a library for it."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.ImportFrom(module=module, names=names):
                full = (f"{module}.{each.name}" for each in names)
                found = any(name.startswith(_IMPORTS) and name not in _HARMLESS for name in full)
            case ast.Import(names=names):
                found = any(each.name in _IMPORTS and each.name != "shutil" for each in names)
            case ast.Attribute(value=ast.Name(id="shutil"), attr=name):
                found = f"shutil.{name}" not in _HARMLESS
            case ast.Attribute(value=ast.Name(id="os"), attr=name):
                found = name in _OS.split()
            case ast.Call(func=ast.Name(id="open")):
                found = True
            case ast.Call(
                func=ast.Attribute(attr="exists" | "stat" | "open"),
                args=[] | [ast.Constant("rb" | "wb" | "w" | "r" | "a" | "ab")],
            ):
                found = True
            case ast.Call(func=ast.Attribute(attr=name)):
                found = name in _METHODS.split()
            case _:
                found = False
        if found:
            yield node.lineno


def test_only_the_lake_package_touches_files():
    sample = (
        "import glob\nopen(a)\nb.unlink()\nc.open('wb')\nos.listdir(d)\ne.exists()\nschema.exists('page')"
    )
    assert sorted(file_access(sample)) == [1, 2, 3, 4, 5, 6]
    found = [
        f"{path.relative_to(PACKAGE)}:{line}"
        for path in PACKAGE.rglob("*.py")
        for line in file_access(path.read_text())
    ]
    assert [place for place in found if not place.startswith(tuple(MAY_TOUCH_FILES))] == [], (
        "use dumps_assets.lake"
    )
    assert [name for name in MAY_TOUCH_FILES if not any(place.startswith(name) for place in found)] == []


def test_a_run_with_nothing_to_do_reads_at_most_five_files_for_each_wiki(finished, monkeypatch):
    def note(event, arguments):
        if event == "open" and opened is not None:
            opened.add(Path(str(arguments[0])))

    lake, opened = finished.settings.lake, None
    assert finished.settings.auto_redact
    assert finished.run(NOVEMBER) == {}
    sys.addaudithook(note)  # it cannot be removed, so it falls silent
    for month in (NOVEMBER, OCTOBER):
        finished.run(month)
        commit._load.cache_clear()  # as in a new process
        opened = set()
        # Arrow and DuckDB open files unheard, but only those that were fetched.
        monkeypatch.setattr(LocalStore, "fetch", lambda _, path: note("open", [path]) or path)
        finished.run(month)
        seen, opened = opened, None
        roots = (lake.public, lake.private, lake.dumps)
        files = [path for path in seen if any(map(path.is_relative_to, roots)) and path.is_file()]
        read = sorted(str(path) for path in files if not path.is_relative_to(lake.locks))  # locks are empty
        shared = [Path(name).name for name in read if "wiki_db=" not in name]
        assert shared == [f"{OCTOBER}.json", f"{NOVEMBER}.json", "_site.json"]  # the months' wikis; the pages
        for wiki in finished.wikis:
            assert 0 < len([name for name in read if wiki in name]) <= 5, "\n".join(read)


def test_a_wikis_lock_is_freed_when_that_wiki_is_done(sample):
    lake, held = sample.settings.lake, []
    locks = {wiki: TABLES_JOB.lock_of(lake.month("public", OCTOBER).wiki(wiki)) for wiki in sample.wikis}

    class Watched(list):
        def append(self, piece):
            held.append([wiki for wiki, lock in locks.items() if lake.store.is_locked(lock)])

    sample.engine.ran = Watched()
    assert sample.snapshot(OCTOBER, ["page"]) == {}
    assert [held[0], held[-1]] == [[wiki] for wiki in sample.wikis]
