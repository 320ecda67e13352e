"""The Spark engine on a real standalone cluster. One file, so that the cluster starts once."""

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
import pytest
from dumps_assets.lake.exchange import markers
from pyspark import SparkContext

from dumps_assets.cli import main
from dumps_assets.cli.instance import dagster_home
from dumps_assets.history.columns import STATS
from dumps_assets.history.steps import Write
from dumps_assets.history.translate import SqlStatement
from dumps_assets.project import registry_of
from dumps_assets.spark import doctor
from dumps_assets.spark.cluster import Cluster
from dumps_assets.spark.engine import SparkEngine
from dumps_assets.spark.history_sql import SparkRun
from dumps_assets.spark.probe import Probe, versions
from dumps_assets.work.pieces import Retries
from dumps_assets.work.runner import Runner
from dumps_assets_tests.history.conftest import run_history
from dumps_assets_tests.history.sketch import Sketch
from dumps_assets_tests.rdf import support as rdf
from dumps_assets_tests.spark.farm import STORIES, WIKIS, prepare, project_at
from dumps_assets_tests.spark.pieces import HoldConnection, Scripted
from dumps_assets_tests.spark.standalone import Standalone
from dumps_assets_tests.support.jobs import reconcile
from dumps_assets_tests.support.mariadb import PASSWORD
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER, Inline, Messages, Project, contents, rows_in
from dumps_assets_tests.support.ui import wait_until

PATIENCE = Retries(3, 0)


def outcomes(engine, pieces, at_once=None, reporter=None):
    """Each piece's outcome, as it ends."""
    runner = Runner(engine, PATIENCE, reporter or Messages())
    with closing(runner.run(pieces, runner.progress("test"), at_once)) as ended:
        yield from (outcome for _, outcome in ended)


@pytest.fixture(scope="module")
def standalone(tmp_path_factory):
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
    """Kills an executor when each pattern first matches a file, and keeps every command line it sees."""

    def __init__(self, standalone, root, *patterns):
        super().__init__(daemon=True)
        self.standalone, self.root, self.patterns = standalone, root, list(patterns)
        self.commands, self.done = set(), threading.Event()

    def run(self):
        while self.patterns and not self.done.wait(0.2):
            # Unlike Path.glob, this bears folders that vanish as it looks.
            due = glob.glob(self.patterns[0], root_dir=self.root, recursive=True)
            if due and (executor := self.standalone.working_executor()):
                for process in psutil.Process().children(recursive=True):
                    with suppress(psutil.Error):
                        self.commands.add(" ".join(process.cmdline()))
                executor.kill()
                del self.patterns[0]


@pytest.fixture(scope="module")
def month(standalone, farm_server, tmp_path_factory):
    """November, taken by the local engine and by `dumps-assets run` on Spark, which loses two executors."""
    folder = tmp_path_factory.mktemp("month")
    local = project_at(folder / "local", farm_server)
    prepare(local)
    spark = project_at(shutil.copytree(local.folder, folder / "spark"), farm_server)
    assert local.snapshot(NOVEMBER) == {}
    assert run_history(local, NOVEMBER) == {}

    (events := folder / "events").mkdir()
    logging = {"spark.eventLog": {"enabled": True, "dir": str(events), "compress": False}}
    spark.config |= {"engine": "spark", "spark": standalone.config | logging}
    saboteur = Saboteur(
        standalone,
        spark.settings.lake.temp / f"public/snapshot={NOVEMBER}/wiki_db=enwiki",
        "pieces/*/*.parquet",
        # From the first file of a task's attempt on. The attempt alone could end between two looks.
        "history/*/spark/out_mediawiki_history/**/*.parquet",
    )
    saboteur.start()
    try:
        selection = ["--snapshot", NOVEMBER, "--select", "group:tables,group:history"]
        assert main(["--config", str(spark.write()), "run", *selection]) == 0
    finally:
        saboteur.done.set()
    assert saboteur.patterns == []
    log = "".join(file.read_text() for file in events.glob("*/events_*"))
    return SimpleNamespace(local=local, spark=spark, events=log, commands=saboteur.commands)


class TestRun:
    def test_tables_and_history_equal_the_local_engines(self, month):
        for root in ("lake", "private/history_errors"):
            expected, found = (contents(each.folder / root) for each in (month.local, month.spark))
            assert found.keys() == expected.keys()
            assert [name for name in expected if found[name] != expected[name]] == []
            assert any(rows for name, rows in found.items() if NOVEMBER in name and "history" in name)
        files = month.spark.partition("history/mediawiki_history", NOVEMBER, "enwiki").folder
        assert b"parquet-mr" in next(files.glob("*.parquet")).read_bytes()

    def test_check_errors_and_counts_equal_the_local_engines(self, month):
        def judged(project):
            errors = project.folder / f"lake/history_check_errors/snapshot={NOVEMBER}"
            ledgers = [project.partition("history/history_stats", NOVEMBER, wiki) for wiki in WIKIS]
            lines = {file.stem: file.read_text() for file in errors.glob("*.json")}
            return lines, [each.manifest().stats for each in ledgers]

        lines, stats = judged(month.spark)
        assert lines["enwiki"]
        assert (lines, stats) == judged(month.local)

    def test_it_lost_two_executors_and_its_wikis_shared_one_history_run(self, month):
        events = [json.loads(line) for line in month.events.splitlines()]
        assert sum(event["Event"] == "SparkListenerExecutorRemoved" for event in events) >= 2
        writes = [
            event["description"]
            for event in events
            if event["Event"].endswith("SQLExecutionStart")
            and "InsertInto" in event["physicalPlanDescription"]
        ]
        assert writes.count("history: mediawiki_history") == 1
        assert "FirstPiece jawiki" in month.events and "ReadRange enwiki:revision" in month.events

    def test_progress_reaches_the_ui(self, month):
        with dg.DagsterInstance.from_config(str(dagster_home(month.spark.settings))) as instance:
            messages = [each.user_message for each in instance.all_logs(instance.get_runs()[0].run_id)]
        for title in ("tables", f"history of enwiki and {len(WIKIS) + len(STORIES) - 1} more"):
            assert any(line.startswith(f"{title}: ") and "pieces, " in line for line in messages), title

    def test_the_password_is_in_no_event_log_or_command_line(self, month, standalone):
        logs = [*standalone.folder.glob("*.log"), *standalone.folder.glob("*/app-*/*/stderr")]
        texts = [month.events, *month.commands, *(file.read_text() for file in logs)]
        texts.append((month.spark.settings.lake.logs / "spark.log").read_text())
        assert any("CoarseGrainedExecutorBackend" in command for command in month.commands)
        assert not any(PASSWORD.split()[0] in text for text in texts)

    def test_no_work_is_left_behind(self, month):
        assert list(month.spark.settings.lake.temp.rglob("*.parquet")) == []


@pytest.fixture(scope="class")
def project(standalone, farm_server, tmp_path_factory):
    spark = standalone.config | {
        "spark.executorEnv.PYTHONPATH": str(Path(__file__).parents[2]),
        "spark.sql.catalogImplementation": "hive",
        "spark.hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:lake;create=true",
        "spark.hadoop.hive.exec.scratchdir": str(standalone.folder / "hive"),
        "spark.eventLog.enabled": False,
    }
    folder, database = tmp_path_factory.mktemp("engine"), farm_server.url("{snapshot}_{wiki}")
    return Project(
        folder, database, {"dewiki": "1"}, engine="spark", spark=spark, defaults={"max_connections": 1}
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
        assert list(engine.cluster.exchange.glob("*/arguments")) == []

    def test_doctor_asks_the_executors(self, engine, project, tmp_path):
        settings = project.settings
        assert doctor.examine(engine.cluster, settings) == []
        (project.folder / "db.pass").rename(project.folder / "moved")
        [problem] = doctor.examine(engine.cluster, settings)
        (project.folder / "moved").rename(project.folder / "db.pass")
        assert "the executor on" in problem and "cannot read password_file" in problem

        context = engine.cluster.session.sparkContext
        older = versions() | {"dumps-assets": "0.0.1"}
        unseen, version = Probe([tmp_path / "absent"], tmp_path / "lock", older).ask(context)
        assert f"does not see {tmp_path}" in unseen and "the driver has 0.0.1" in version
        with markers([tmp_path], tmp_path) as files:
            locks, code = Probe(files, tmp_path / "lock", digest="other").ask(context)
        assert "does not see the driver's file locks" in locks and "has other code" in code

    def test_rdf_equals_the_local_engines(self, engine, mariadb, tmp_path):
        for wiki in rdf.WIKIS:
            mariadb.load(f"spark_{wiki}", rdf.FIXTURES / f"{wiki}.sql.gz")
        graphs = []
        for name, each in {"local": Inline(), "spark": engine}.items():
            farm = rdf.Farm(tmp_path / name, mariadb, each)
            farm.prefix, farm.rdf["batch_size"] = "spark", 100
            farm.publish()
            graphs.append({file.name: rdf.graph_of(file) for file in farm.folder.rglob("latest-*.nt.gz")})
        assert len(graphs[0]) == len(rdf.DUMPS) and all(graphs[0].values())
        assert graphs[1] == graphs[0]

    def test_mismatches_equal_the_local_engines(self, engine, month, farm_server):
        found = []
        for folder, each in ((month.local.folder, Inline()), (month.spark.folder, engine)):
            project = project_at(folder, farm_server)
            project.config["defaults"]["database"] = farm_server.url(OCTOBER + "_{wiki}")
            project.config["pieces"]["batch_rows"] = 500
            project.engine = each
            reconcile(project.task(NOVEMBER, wikis=["enwiki"]))
            rows = rows_in(folder / f"private/revision_mismatches/snapshot={NOVEMBER}/wiki_db=enwiki")
            found.append(sorted(repr(row | {"run_at": None}) for row in rows))
        assert found[0] and found[1] == found[0]

    def test_a_damaged_input_fails_its_own_wiki(self, engine, month, farm_server, tmp_path):
        project = project_at(shutil.copytree(month.local.folder, tmp_path / "copy"), farm_server)
        project.engine = engine
        for wiki in ("enwiki", "jawiki"):
            next(project.partition("page", NOVEMBER, wiki).folder.glob("*.parquet")).write_bytes(b"")
        failed = run_history(project, NOVEMBER, wikis=["enwiki", "jawiki"], refresh=True)
        for wiki in ("enwiki", "jawiki"):
            assert f"damaged input: {project.partition('page', NOVEMBER, wiki).folder}" in (
                failed[f"{wiki}:mediawiki_history"].cause
            )

    def test_a_wiki_alone_is_written_without_a_shuffle(self, engine, tmp_path):
        run = SparkRun(engine.cluster.session.newSession(), [Sketch().source(tmp_path / "in")], tmp_path)
        query = "SELECT wiki, role_name AS statistic, role_id AS value FROM in_slot_roles WHERE role_id = 1"
        run.take(SqlStatement("VIEW", "statistics", query))
        run.take(Write(STATS))
        assert rows_in(run.written(STATS.name, 0)) == [{"statistic": "main", "value": 1}]

    @pytest.mark.parametrize(("lake", "dialect"), [("local", "spark"), ("spark", "hive")])
    def test_spark_reads_the_lake_with_the_printed_ddl(self, engine, month, capsys, tmp_path, lake, dialect):
        project, session = getattr(month, lake), engine.cluster.session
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

    def test_a_piece_that_outlives_its_executor_is_not_run_again(self, engine, tmp_path):
        piece = Scripted("survivor", ("outlive", "ok"), tmp_path / "log")
        [outcome] = outcomes(engine, [piece])
        assert outcome.value == "survivor" and len(piece.tries) == 1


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
