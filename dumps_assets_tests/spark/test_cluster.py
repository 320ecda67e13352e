"""The Spark engine on a real standalone cluster, whose workers cannot see the project's folder.

One file, so that the cluster starts once.
"""

import glob
import json
import os
import shutil
import signal
import threading
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import dagster as dg
import psutil
import pyarrow.parquet as pq
import pytest
from pyspark import SparkContext

from dumps_assets.cli import main
from dumps_assets.cli.instance import dagster_home
from dumps_assets.errors import Fault
from dumps_assets.lake.files import fresh_folder
from dumps_assets.lake.store import LocalStore
from dumps_assets.project import registry_of
from dumps_assets.reconciliation.catalog import ALL_TIME
from dumps_assets.spark import doctor
from dumps_assets.spark.cluster import Cluster
from dumps_assets.spark.config import WORKER_ROWS
from dumps_assets.spark.engine import SparkEngine
from dumps_assets.spark.probe import Probe, versions
from dumps_assets.work.pieces import Retries
from dumps_assets.work.runner import Runner
from dumps_assets_tests.history.conftest import run_history
from dumps_assets_tests.rdf import support as rdf
from dumps_assets_tests.spark.farm import WIKIS, add_stories, project_at, take_month
from dumps_assets_tests.spark.pieces import Double, HoldConnection, Scripted
from dumps_assets_tests.spark.standalone import Standalone
from dumps_assets_tests.support.ceph import SECRET
from dumps_assets_tests.support.jobs import reconcile, statuses_of
from dumps_assets_tests.support.mariadb import PASSWORD
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER, Inline, Messages, Project, contents
from dumps_assets_tests.support.ui import wait_until
from dumps_assets_tests.xml_dumps import support as xml

PATIENCE = Retries(3, 0)


def outcomes(engine, pieces, at_once=None, reporter=None):
    """Each piece's outcome, as it ends."""
    runner = Runner(engine, PATIENCE, reporter or Messages())
    with closing(runner.run(pieces, runner.progress("test"), at_once)) as ended:
        yield from (outcome for _, outcome in ended)


@pytest.fixture(scope="module")
def standalone(ceph, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, Standalone(tmp_path_factory.mktemp("spark")) as cluster:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.delenv("DAGSTER_HOME", raising=False)
        yield cluster
        if gateway := SparkContext._gateway:
            gateway.shutdown()
            gateway.proc.kill()
            gateway.proc.wait()
            SparkContext._gateway = SparkContext._jvm = None


class Saboteur(threading.Thread):
    """Kills an executor when `is_due` first says so, and keeps every command line it sees."""

    def __init__(self, standalone, is_due):
        super().__init__(daemon=True)
        self.standalone, self.is_due = standalone, is_due
        self.commands, self.done = set(), threading.Event()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.done.set()

    def run(self):
        while not self.commands and not self.done.wait(0.2):
            if self.is_due() and (executor := self.standalone.working_executor()):
                for process in psutil.Process().children(recursive=True):
                    with suppress(psutil.Error):
                        self.commands.add(" ".join(process.cmdline()))
                executor.kill()


def has_file(root, pattern):
    """Unlike Path.glob, this bears folders that vanish as it looks."""
    return lambda: glob.glob(pattern, root_dir=root, recursive=True)


@pytest.fixture(scope="module")
def month(standalone, ceph, farm_server, tmp_path_factory):
    """November, taken by the local engine on a disk, and by `dumps-assets run` on Spark into buckets."""
    folder = tmp_path_factory.mktemp("month")
    local = project_at(folder / "local", farm_server)
    take_month(local, OCTOBER)
    spark = project_at(shutil.copytree(local.folder, standalone.hidden / "month"), farm_server)
    ceph.move_in(spark)
    take_month(local, NOVEMBER)

    (events := folder / "events").mkdir()
    logging = {"spark.eventLog": {"enabled": True, "dir": str(events), "compress": False}}
    spark.config |= {"engine": "spark", "spark": standalone.config | logging}
    work = spark.settings.lake.temp / f"public/snapshot={NOVEMBER}/wiki_db=enwiki"
    with Saboteur(standalone, has_file(work, "pieces/*/*.parquet")) as saboteur:
        selection = ["--snapshot", NOVEMBER, "--select", "group:tables,group:history"]
        assert main(["--config", str(spark.write()), "run", *selection]) == 0
    log = "".join(file.read_text() for file in events.glob("*/events_*"))
    stored = ceph.download(spark, folder / "stored")
    return SimpleNamespace(local=local, spark=spark, stored=stored, events=log, commands=saboteur.commands)


def assert_same_history(local, project, folder):
    """`folder` has the project's lake."""
    for root in ("lake", "private/history_errors"):
        expected, found = (contents(each / root) for each in (local.folder, folder))
        assert found.keys() == expected.keys()
        assert [name for name in expected if found[name] != expected[name]] == []
        assert any(rows for name, rows in found.items() if NOVEMBER in name and "history" in name)

    def judged(project, folder):
        errors = folder / f"lake/history_check_errors/snapshot={NOVEMBER}"
        ledgers = [project.partition("history/history_stats", NOVEMBER, wiki) for wiki in WIKIS]
        lines = {file.stem: file.read_text() for file in errors.glob("*.json")}
        return lines, [each.manifest().stats for each in ledgers]

    lines, stats = judged(project, folder)
    assert lines["enwiki"]
    assert (lines, stats) == judged(local, local.folder)


class TestRun:
    def test_tables_history_and_check_errors_equal_the_local_engines(self, month):
        assert_same_history(month.local, month.spark, month.stored)

    def test_it_lost_an_executor_and_built_history_there_without_spark_sql(self, month):
        events = [json.loads(line)["Event"] for line in month.events.splitlines()]
        assert "SparkListenerExecutorRemoved" in events
        assert not any(event.endswith("SQLExecutionStart") for event in events)
        for job in ("FirstPiece jawiki", "ReadRange enwiki:revision", "BuildHistory enwiki"):
            assert job in month.events

    def test_progress_reaches_the_ui(self, month):
        with dg.DagsterInstance.from_config(str(dagster_home(month.spark.settings))) as instance:
            messages = [each.user_message for each in instance.all_logs(instance.get_runs()[0].run_id)]
        assert any(line.startswith("tables: ") and "pieces" in line for line in messages)

    def test_no_secret_is_in_an_event_log_or_command_line(self, month, standalone):
        logs = [*standalone.folder.glob("*.log"), *standalone.folder.glob("*/app-*/*/stderr")]
        texts = [month.events, *month.commands, *(file.read_text() for file in logs)]
        texts.append((month.spark.settings.lake.logs / "spark.log").read_text())
        assert any("CoarseGrainedExecutorBackend" in command for command in month.commands)
        assert not any(secret in text for text in texts for secret in (PASSWORD.split()[0], SECRET))

    def test_no_work_is_left_behind(self, month):
        assert list(month.spark.settings.lake.temp.glob("public/**/*.parquet")) == []
        assert not (month.stored / "private/_transit").exists()


@pytest.fixture(scope="class")
def project(standalone, ceph, farm_server):
    spark = standalone.config | {
        "spark.executorEnv.PYTHONPATH": str(Path(__file__).parents[2]),
        "spark.sql.catalogImplementation": "hive",
        "spark.hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:lake;create=true",
        "spark.hadoop.hive.exec.scratchdir": str(standalone.folder / "hive"),
        "spark.eventLog.enabled": False,
    }
    folder, database = standalone.hidden / "engine", farm_server.url("{snapshot}_{wiki}")
    return Project(
        folder,
        database,
        {"dewiki": "1"},
        engine="spark",
        spark=spark,
        paths=ceph.paths(),
        defaults={"max_connections": 1},
    )


@pytest.fixture(scope="class")
def engine(project):
    with closing(SparkEngine(Cluster(project.settings))) as engine:
        wait_for_both_executors(engine)
        yield engine


@pytest.mark.usefixtures("month")  # first, as its run ends by stopping whatever session there is
class TestEngine:
    def test_pieces_are_retried_and_fail_by_family(self, engine, tmp_path):
        scripts = {"a": ("blip", "ok"), "b": ("die", "ok"), "c": ("fault",), "d": ("bug",), "e": ("die",) * 9}
        pieces = [Scripted(name, script, tmp_path / name) for name, script in scripts.items()]
        pieces.append(Scripted("c", ("ok",), tmp_path / "never"))
        a, b, c, skipped, d, e = outcomes(engine, pieces, 1)
        assert [each.value for each in (a, b, c, skipped, d, e)] == ["a", "b", None, None, None, None]
        assert a.notes == ("blip",)
        assert c.error == skipped.error == "fault" and pieces[5].tries == []
        assert "KeyError" in d.trace
        assert e.error.startswith("Spark gave up the task: ")

    def test_brief_pieces_share_tasks_and_one_that_dies_costs_no_other(self, engine, tmp_path, monkeypatch):
        launch, tasks = engine._launch, []

        def launching(load, *arguments):
            tasks.append(names := [piece.name for piece, _ in load])
            if "7" in names:  # a real death would cost eight new processes
                raise Fault("it died")
            return launch(load, *arguments)

        monkeypatch.setattr(engine, "_launch", launching)
        pieces = [Scripted(name, ("ok",), tmp_path / name, is_brief=True) for name in "0123456789ab"]
        found = [each.value or each.error for each in outcomes(engine, pieces)]
        assert sorted(found) == [*"012345689ab", "it died"]
        assert ["0"] in tasks and [*"23456789"] in tasks

    def test_what_a_piece_logs_reaches_the_driver(self, engine, tmp_path):
        heard = Messages()
        list(outcomes(engine, [Scripted("a", ("talk",), tmp_path / "log")], reporter=heard))
        assert heard.lines == ["waiting for the replica"]

    def test_the_connection_limit_holds_across_executors(self, engine, project):
        pieces = [HoldConnection(project.settings.wiki("dewiki").source(OCTOBER)) for _ in range(6)]
        held = sorted((each.value for each in outcomes(engine, pieces)), key=lambda v: v[1])
        assert len({executor for executor, _, _ in held}) == 2
        assert all(end <= start for (_, _, end), (_, start, _) in pairwise(held))

    def test_an_abandoned_run_stops_its_pieces(self, engine, tmp_path):
        pieces = [Scripted(step, (step,), tmp_path / step) for step in ("hang", "ok")]
        with closing(outcomes(engine, pieces)) as ended:
            assert next(ended).value == "ok"
            wait_until(lambda: pieces[0].tries)
        wait_until(lambda: not psutil.pid_exists(int(pieces[0].tries[0])))

    @pytest.mark.parametrize("travels", [True, False])
    def test_scratch_files_go_to_a_piece_and_come_back(self, engine, project, travels):
        files = {"small": b"abc", "large": os.urandom(2**21)}
        folder = fresh_folder(project.settings.lake.temp / "doubled")
        for name, content in files.items():
            (folder / name).write_bytes(content)
        [outcome] = outcomes(engine, [Double(folder, travels)])
        assert outcome.value == (travels, [folder / "large.twice", folder / "small.twice"])
        assert {file.name: file.read_bytes() for file in folder.iterdir()} == {
            f"{name}.twice": content * 2 for name, content in files.items()
        }
        assert project.settings.lake.store.names(engine.cluster.transit.folder) == ["key"]

    def test_doctor_asks_the_executors(self, engine, project):
        assert doctor.examine(engine.cluster) == []
        context, older = engine.cluster.session.sparkContext, versions() | {"dumps-assets": "0.0.1"}
        unseen, version = Probe(LocalStore(), [project.folder / "db.pass"], older).ask(context)
        assert f"does not see {project.folder}" in unseen and "the driver has 0.0.1" in version
        [code] = Probe(LocalStore(), [], digest="other").ask(context)
        assert "has other code" in code

    def test_rdf_and_xml_equal_the_local_engines(self, engine, project, ceph, mariadb, tmp_path):
        for wiki in rdf.WIKIS:
            mariadb.load(f"spark_{wiki}", rdf.FIXTURES / f"{wiki}.sql.gz")
        local, spark = (
            rdf.Farm(tmp_path / "local", mariadb, Inline()),
            rdf.Farm(project.folder, mariadb, engine),
        )
        spark.config["paths"] = project.config["paths"]
        for farm in (local, spark):
            farm.prefix, farm.rdf["batch_size"] = "spark", 100
            farm.config["defaults"]["xml"] = xml.KINDS
            farm.publish()
            xml.publish(farm, OCTOBER, wikis=["wikidatawiki"])
        expected, found = (
            {file.name: rdf.graph_of(file) for file in folder.rglob("latest-*.nt.gz")}
            | {file.name: rdf.text_of(file) for file in folder.rglob("*-latest-*.xml.*")}
            for folder in (local.folder, ceph.download(spark, tmp_path / "stored"))
        )
        assert len(expected) > len(rdf.DUMPS) + len(xml.KINDS) and all(expected.values())
        assert found == expected

    def on_engine(self, month, engine, project):
        """The month's project in buckets, with the scratch folders of the engine's."""
        month.spark.config["paths"]["temp"] = str(project.settings.lake.temp)
        month.spark.engine = engine
        return month.spark

    def test_mismatches_equal_the_local_engines(self, engine, month, project, farm_server):
        found = []
        for each in (month.local, self.on_engine(month, engine, project)):
            database = each.config["defaults"]["database"]
            each.config["defaults"]["database"] = farm_server.url(OCTOBER + "_{wiki}")
            each.config["pieces"]["batch_rows"] = 500
            reconcile(task := each.task(NOVEMBER, wikis=["enwiki"]))
            assert [status.cause for status in statuses_of(task, [ALL_TIME.name])] == [""]
            each.config["defaults"]["database"] = database
            partition = each.partition(ALL_TIME.name, NOVEMBER, "enwiki")
            rows = pq.read_table(partition.sound_files(partition.manifest()), partitioning=None).to_pylist()
            found.append(sorted(repr(row | {"run_at": None}) for row in rows))
        assert found[0] and found[1] == found[0]

    def test_spark_sql_builds_the_same_history_and_survives_an_executor(
        self, engine, month, standalone, farm_server, monkeypatch, tmp_path
    ):
        """This lake is in folders that the workers see."""
        monkeypatch.setitem(engine.cluster.config, WORKER_ROWS, "0")
        local = project_at(shutil.copytree(month.local.folder, tmp_path / "local"), farm_server)
        add_stories(local)
        spark = project_at(shutil.copytree(local.folder, tmp_path / "spark"), farm_server)
        spark.wikis, spark.engine = local.wikis, engine
        assert run_history(local, NOVEMBER) == {}
        first_output = has_file(spark.settings.lake.temp, "public/*/*/history/*/*/*.parquet")
        with Saboteur(standalone, first_output) as saboteur:
            assert run_history(spark, NOVEMBER, refresh=True) == {}
        assert saboteur.commands
        ours, theirs = (
            each.partition("history/mediawiki_history", NOVEMBER, "enwiki") for each in (local, spark)
        )
        assert ours.manifest().files != theirs.manifest().files
        assert_same_history(local, spark, spark.folder)

    def test_a_damaged_input_fails_its_own_wiki(self, engine, month, project, monkeypatch):
        spark = self.on_engine(month, engine, project)
        page = spark.partition("page", NOVEMBER, "jawiki")
        page.store.write(page.folder / "part-00000.parquet", bytes(page.manifest().files[0].bytes))
        for limit, wikis in (("100000", ["simplewiki", "jawiki"]), ("0", ["jawiki"])):
            monkeypatch.setitem(engine.cluster.config, WORKER_ROWS, limit)
            failed = run_history(spark, NOVEMBER, wikis=wikis, refresh=True)
            assert {name.partition(":")[0] for name in failed} == {"jawiki"}
            assert f"damaged input: {page.folder}" in failed["jawiki:mediawiki_history"].cause

    @pytest.mark.parametrize("dialect", ["spark", "hive"])
    def test_spark_reads_the_lake_with_the_printed_ddl(self, engine, month, capsys, tmp_path, dialect):
        lake, project, session = f"for_{dialect}", month.local, engine.cluster.session
        tables = {
            "tables/revision": "mediawiki_revision",
            "namespace_mapping": "mediawiki_project_namespace_map",
            "history/mediawiki_history": "mediawiki_history",
            "history/mediawiki_page_history": "mediawiki_page_history",
        }
        for dataset in tables:
            source = project.partition(dataset, NOVEMBER, "jawiki").folder
            shutil.copytree(source, tmp_path / source.relative_to(project.settings.lake.public))
        options = ["--database", lake, "--dialect", dialect, "--location", f"file://{tmp_path}"]
        assert main(["--config", str(project.write()), "ddl", *options]) == 0
        create, *statements = capsys.readouterr().out.split(";\n")[:-1]
        assert len(statements) == 2 * len(registry_of(project.settings).tabular())
        session.sql(create)
        for statement in statements:
            if any(f"`{table}`" in statement for table in tables.values()):
                session.sql(statement)
            else:
                session._jsparkSession.sessionState().sqlParser().parsePlan(statement)
        for dataset, table in tables.items():
            rows = session.table(f"{lake}.{table}").where(f"snapshot = '{NOVEMBER}' AND wiki_db = 'jawiki'")
            found = rows.drop("snapshot", "wiki_db").toArrow().to_pylist()
            assert sorted(map(repr, found)) == sorted(map(repr, project.rows(dataset, NOVEMBER, "jawiki")))


def test_doctor_says_when_the_cluster_has_no_room(standalone, tmp_path):
    spark = standalone.config | {"spark.executor.memory": "64g", "spark.dumps_assets.executor_wait": 1}
    project = Project(tmp_path, "sqlite:///wiki.sqlite", {"wiki": "1"}, engine="spark", spark=spark)
    [problem] = doctor.problems(project.settings)
    assert f"{standalone.url} gave no executor in 1 s" in problem


def test_a_run_ends_when_its_workers_have_gone(standalone, tmp_path):
    """This one is last, as it leaves the cluster without workers."""
    project = Project(
        tmp_path, "sqlite:///wiki.sqlite", {"wiki": "1"}, engine="spark", spark=standalone.config
    )
    with closing(SparkEngine(Cluster(project.settings))) as engine:
        assert engine.cluster.session
        engine.cluster.config["spark.dumps_assets.executor_wait"] = "2"
        for worker in standalone.processes[1:]:
            os.killpg(worker.pid, signal.SIGKILL)
        [outcome] = outcomes(engine, [Scripted("late", ("ok",), tmp_path / "log")])
    assert "has had no executor for 2 s" in outcome.error


def wait_for_both_executors(engine):
    tracker = engine.cluster.session.sparkContext._jsc.sc().statusTracker()
    wait_until(lambda: len(tracker.getExecutorInfos()) == 3)  # the driver is listed too
