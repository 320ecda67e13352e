"""What we cost the database."""

import re
import subprocess
from collections import Counter
from contextlib import closing

from pymysql.cursors import DictCursor

from dumps_assets.sources import mysql
from dumps_assets.tables import fetch
from dumps_assets.tables.catalog import table_names
from dumps_assets.work.pool import Pool
from dumps_assets_tests.support import versions
from dumps_assets_tests.support.mariadb import MariaDB
from dumps_assets_tests.support.project import FARM, OCTOBER, Project
from dumps_assets_tests.support.proxy import Proxy
from dumps_assets_tests.support.ui import wait_until


def test_no_query_sorts_or_scans_a_table_twice(one_wiki, scratch, mariadb, monkeypatch):
    project = one_wiki("enwiki", pieces={"batch_rows": 100})
    newest = scratch("arwiki")
    mariadb.sql(versions.TO_1_48, newest)
    project.wikis["newest"] = "1"
    project.config["wikis"] = {"newest": {"database": mariadb.url(newest)}}
    for database in (project.database, newest):
        mariadb.sql(
            f"ANALYZE TABLE {', '.join(f'`{t}`' for (t,) in mariadb.sql('SHOW TABLES', database))}", database
        )
    queries = []
    stream, read_arrow = mysql.MysqlSession.stream, fetch.read_arrow
    monkeypatch.setattr(
        mysql.MysqlSession, "stream", lambda self, sql: queries.append(sql) or stream(self, sql)
    )
    monkeypatch.setattr(
        fetch, "read_arrow", lambda session, sql: queries.append(sql) or read_arrow(session, sql)
    )
    assert project.snapshot(OCTOBER) == {}

    assert all(re.match(r"SELECT|START TRANSACTION .* READ ONLY", sql) for sql in queries)
    selects = [sql for sql in queries if " FROM `" in sql and "no such table" not in sql]
    assert len(selects) > 800
    scans = Counter()
    with mariadb.connect() as connection, connection.cursor() as cursor:
        for sql in selects:
            cursor.execute(f"EXPLAIN {sql}")
            for _, _, table, access, _, _, _, _, rows, extra in cursor.fetchall():
                assert not re.search("filesort|temporary", extra or ""), sql
                # A scan in index order stops at its LIMIT.
                stops = re.search(r"LIMIT \d+", sql) and (access == "index" or " WHERE " not in sql)
                if access in ("ALL", "index") and not stops and not table.startswith("<") and int(rows) > 50:
                    scans[re.search(r"FROM `(\w+)`", sql)[1], table] += 1
    assert max(scans.values(), default=0) <= 1, scans


def test_the_cap_holds_across_runs_from_any_process(one_wiki, mariadb):
    project = one_wiki(pieces={"batch_rows": 300}, defaults={"max_connections": 2}, workers=3)
    project.wikis["second"] = "2"
    with Proxy(mariadb.port) as proxy, closing(Pool(3)) as project.engine:
        project.config["defaults"]["database"] = proxy.url(project.database)
        other = subprocess.Popen(
            project.command("run", "-q", "--snapshot", OCTOBER, "--group", "2", "--select", "tables/comment")
        )
        while other.poll() is None:
            assert project.snapshot(OCTOBER, table_names()[:3], group="1", refresh=True) == {}
    assert other.returncode == 0
    assert proxy.most_open == 2


def test_reads_pause_while_a_replica_lags_and_doctor_knows_it_from_a_primary(tmp_path):
    with MariaDB("--log-bin", "--server-id=1") as primary, MariaDB("--server-id=2", "--read-only") as replica:
        primary.sql("RESET MASTER")
        primary.load("jawiki", FARM / OCTOBER / "jawiki.sql.gz")
        follow = (
            f"MASTER_HOST = '127.0.0.1', MASTER_PORT = {primary.port}, MASTER_USER = 'root', MASTER_SSL = 0"
        )
        replica.sql(f"GRANT REPLICA MONITOR ON *.* TO reader; CHANGE MASTER TO {follow}; START SLAVE")

        def catch_up():
            file, position = primary.sql("SHOW MASTER STATUS")[0][:2]
            replica.sql(f"SELECT MASTER_POS_WAIT('{file}', {position}, 100)")

        def holds_the_change_back():
            with replica.connect() as connection, connection.cursor(DictCursor) as cursor:
                cursor.execute("SHOW SLAVE STATUS")
                status = cursor.fetchone()
            return status["SQL_Remaining_Delay"] and (status["Seconds_Behind_Master"] or 0) > 1

        catch_up()
        limits = {
            "table_prefix": "mw_",
            "max_lag": 1,
            "max_lag_wait": 0.2,
            "api": FARM / "siteinfo" / "jawiki.json",
        }
        project = Project(tmp_path, replica.url(), {"jawiki": "1"}, defaults=limits)
        (tmp_path / "db.pass").chmod(0o600)
        report = project.cli("doctor", "--snapshot", OCTOBER).stdout
        assert "errors: 0, warnings: 1" in report and "warning: due and missing" in report

        replica.sql("STOP SLAVE; CHANGE MASTER TO MASTER_DELAY = 1000")
        assert "has stopped replicating" in project.snapshot(OCTOBER, ["page"])["jawiki:page"].cause
        replica.sql("START SLAVE")
        primary.sql("UPDATE jawiki.mw_page SET page_len = 4242")
        wait_until(holds_the_change_back)
        assert "the replica lags" in project.snapshot(OCTOBER, ["page"])["jawiki:page"].cause

        project.config["defaults"]["max_lag_wait"] = 40
        # The replica catches up only once the run has said that it pauses.
        project.messages.warning = lambda line: (
            "reads pause" in line
            and replica.sql("STOP SLAVE; CHANGE MASTER TO MASTER_DELAY = 0; START SLAVE")
        )
        with closing(Pool(1)) as project.engine:
            assert project.snapshot(OCTOBER, ["page"]) == {}

        primary.account("writer", "SELECT, INSERT ON jawiki.*")
        project.config["defaults"]["database"] = primary.url(user="writer")
        report = project.cli("doctor", "--snapshot", OCTOBER)
        assert report.returncode == 0
        assert "looks like a primary" in report.stdout
        assert "can write (INSERT)" in report.stdout
