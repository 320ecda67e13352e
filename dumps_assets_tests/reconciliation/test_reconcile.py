import json
import shutil
from datetime import timedelta

import pandas as pd
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from dumps_assets import months
from dumps_assets.reconciliation.compare import REVISIONS, conformed, differences
from dumps_assets.tables import fetch
from dumps_assets_tests.support import editor
from dumps_assets_tests.support.jobs import reconcile, statuses_of
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER, file_bytes, rows_in
from dumps_assets_tests.support.proxy import Proxy

DAY = timedelta(hours=24)
ADD = "INSERT INTO revision (rev_id, rev_page, rev_actor, rev_timestamp) VALUES ({}, 1, 1, '{}')"


def result(project, month=OCTOBER, **options):
    """By wiki: its reasons by revision, and its status."""
    task = project.task(month)
    reconcile(task, **options)
    dataset = "recent_revision_mismatches" if options.get("since") else "revision_mismatches"
    found = {}
    for wiki in task.wikis:
        (status,) = statuses_of(task, [dataset], [wiki])
        rows = rows_in(status.folder) if status.folder else []
        reasons = {
            row["revision_id"]: row["reasons"] + ["archived"] * bool(row["in_archive"]) for row in rows
        }
        assert len(reasons) == len(rows)
        found[wiki.name] = reasons, status
    return found


def ago(**span):
    return f"{months.now() - timedelta(**span):%Y%m%d%H%M%S}"


def shown_revisions(project, count):
    return [
        each
        for (each,) in project.sql(
            f"SELECT rev_id FROM revision WHERE NOT rev_deleted AND rev_id % 97 = 0 LIMIT {count}"
        )
    ]


def test_an_untouched_farm_gives_explicit_empty_results(farm_copy):
    for wiki, (reasons, status) in result(farm_copy, NOVEMBER).items():
        count = len(farm_copy.rows("revision", NOVEMBER, wiki))
        assert reasons == {}
        assert (status.manifest.stats["rows_in_database"], status.manifest.stats["rows_in_target"]) == (
            count,
            count,
        )
        assert {finding.level for finding in status.manifest.findings} == {"ok"}
        assert (
            status.folder
            == farm_copy.folder / f"private/revision_mismatches/snapshot={NOVEMBER}/wiki_db={wiki}"
        )


def test_exactly_the_changed_revisions_are_reported(one_wiki, pieces):
    project = one_wiki("arwiki", pieces=pieces)
    assert project.snapshot(OCTOBER, ["actor"]) == {}
    removed, resized, hidden, moved = shown_revisions(project, 4)
    ((page, deleted),) = project.sql(
        "SELECT rev_page, MIN(rev_id) FROM revision GROUP BY 1 HAVING COUNT(*) = 1 LIMIT 1"
    )
    project.sql(
        f"""
        DELETE FROM revision WHERE rev_id = {removed};
        UPDATE revision SET rev_len = rev_len + 1 WHERE rev_id = {resized};
        UPDATE revision SET rev_deleted = 1 WHERE rev_id = {hidden};
        UPDATE revision SET rev_page = 9999, rev_timestamp = '20010101000000' WHERE rev_id = {moved};
        {ADD.format(5000, "20050101000000")}; {ADD.format(5001, ago(seconds=1))}; {editor.delete(page)};
        INSERT INTO revision (rev_id, rev_page, rev_timestamp) SELECT 6000 + seq, 1, '{ago(seconds=1)}' FROM seq_1_to_700
        """
    )
    reasons, status = result(project)["wiki"]
    assert reasons == {
        removed: ["missing_from_source"],
        deleted: ["missing_from_source", "archived"],
        resized: ["mismatch_size"],
        hidden: ["mismatch_visibility"],
        moved: ["mismatch_page_id", "mismatch_timestamp"],
        5000: ["missing_from_target"],
    }
    (error,) = status.manifest.errors
    assert (
        "shows 1 revision that the wiki has hidden since; run: dumps-assets redact --wiki wiki"
        in error.message
    )


def test_a_window_uses_the_timestamp_index_and_finds_old_hidden_rows(one_wiki, mariadb, monkeypatch):
    project = one_wiki("enwiki", pieces={"batch_rows": 100})
    project.sql(
        f"INSERT INTO revision (rev_id, rev_page, rev_timestamp) SELECT 6000 + seq, 1, {ago(hours=5)[:10]}0000 + seq DIV 10 FROM seq_1_to_250"
    )
    assert project.snapshot(OCTOBER, ["actor"], allow_late=True) == {}
    old_resized, old_hidden, retimed = shown_revisions(project, 3)
    project.sql(
        f"""
        UPDATE revision SET rev_len = 1 WHERE rev_id IN ({old_resized}, 6001);
        UPDATE revision SET rev_deleted = 4 WHERE rev_id IN ({old_hidden}, 6002);
        UPDATE revision SET rev_timestamp = '{ago(hours=2)}' WHERE rev_id IN ({retimed}, 6003);
        UPDATE revision SET rev_timestamp = '20010101000000' WHERE rev_id = 6004;
        DELETE FROM revision WHERE rev_id = 6005;
        UPDATE logging SET log_deleted = 2 WHERE log_type = 'move' AND NOT log_deleted LIMIT 3;
        INSERT INTO ipblocks (ipb_address, ipb_user, ipb_deleted) VALUES ('Hidden today', 1, 1);
        {ADD.format(7000, ago(minutes=2))}; {ADD.format(7001, ago(seconds=1))}; {ADD.format(7002, ago(hours=25))};
        ANALYZE TABLE revision
        """
    )
    queries = []
    read_arrow = fetch.read_arrow
    monkeypatch.setattr(
        fetch, "read_arrow", lambda source, sql: queries.append(sql) or read_arrow(source, sql)
    )
    reasons, status = result(project, since=DAY)["wiki"]
    assert reasons == {
        6001: ["mismatch_size"],
        **{each: ["mismatch_visibility"] for each in (old_hidden, 6002)},
        **{each: ["mismatch_timestamp"] for each in (retimed, 6003, 6004)},
        6005: ["missing_from_source"],
        7000: ["newer_than_snapshot"],
    }
    assert "shows 2 revisions, 3 log entries, 1 user that" in status.manifest.errors[0].message
    plans = [mariadb.sql(f"EXPLAIN {sql}")[0] for sql in queries if "rev_timestamp >= '2" in sql]
    assert len(plans) >= 3
    assert {(plan[3], plan[5]) for plan in plans} == {("range", "rev_timestamp")}


def test_the_daily_run_searches_every_month_even_if_the_newest_is_held(farm_copy):
    shutil.rmtree(farm_copy.partition("revision", NOVEMBER, "dewiki").folder)
    farm_copy.wikis["newwiki"] = "1"
    farm_copy.config["wikis"]["jawiki"]["visibility"] = "internal"
    found = {wiki: status for wiki, (_, status) in result(farm_copy, NOVEMBER, since=DAY).items()}
    assert found["newwiki"].state == "waiting"
    for wiki in ("enwiki", "dewiki"):
        assert found[wiki].manifest.errors[0].message.startswith(f"{OCTOBER} shows")
    assert "--withdraw" in found["jawiki"].manifest.errors[0].message


def test_against_a_table_fed_by_events(one_wiki, tmp_path):
    project = one_wiki()
    rows = project.sql("SELECT rev_id, rev_page, rev_timestamp, rev_len FROM revision")
    events = pd.DataFrame(rows, columns=["Revision_ID", "page_id", "revision_dt", "revision_size"]).assign(
        wiki_id="wiki"
    )
    events["revision_dt"] = pd.to_datetime(events["revision_dt"].map(bytes.decode), utc=True).dt.tz_convert(
        "Asia/Tokyo"
    )
    lost, doubled, resized = shown_revisions(project, 3)
    events.loc[events.Revision_ID == resized, "revision_size"] += 1
    others = events.assign(wiki_id="otherwiki", revision_size=0)
    events = pd.concat([events[events.Revision_ID != lost], events[events.Revision_ID == doubled], others])
    events.sample(frac=1, random_state=1).to_parquet(tmp_path / "events.parquet", index=False)

    reasons, status = result(project, against=tmp_path / "events.parquet")["wiki"]
    assert reasons == {
        lost: ["missing_from_target"],
        doubled: ["duplicate_in_target"],
        resized: ["mismatch_size"],
    }
    assert "not compared, as one side lacks it: rev_deleted, rev_sha1" in status.manifest.findings[1].message
    events.drop(columns="Revision_ID").to_parquet(tmp_path / "events.parquet")
    assert "has no column rev_id" in result(project, against=tmp_path / "events.parquet")["wiki"][1].cause


def test_a_damaged_lake_or_a_lost_database_is_named(one_wiki):
    project = one_wiki()
    assert "run 2026-10 first" in result(project)["wiki"][1].cause
    project.snapshot(OCTOBER, ["revision", "logging"])
    manifest = project.partition("logging", OCTOBER, "wiki").folder / "_manifest.json"
    manifest.rename(project.folder / "away")
    shutil.rmtree(project.folder / "private/_commits")
    assert f"{manifest} is missing" in result(project)["wiki"][1].manifest.errors[0].message
    (project.folder / "away").rename(manifest)
    project.sql("RENAME TABLE archive TO away")
    assert "archive does not exist" in result(project)["wiki"][1].cause
    project.sql("RENAME TABLE away TO archive")
    next(project.partition("revision", OCTOBER, "wiki").folder.glob("*.parquet")).write_bytes(b"PAR1")
    assert "damaged input" in result(project)["wiki"][1].cause


def test_a_database_that_goes_away_leaves_the_last_findings(one_wiki, mariadb):
    project = one_wiki(pieces={"batch_rows": 300})
    project.snapshot(OCTOBER, ["revision"])
    (resized,) = shown_revisions(project, 1)
    folder = result(project)["wiki"][1].folder
    before = file_bytes(folder)
    project.sql(f"UPDATE revision SET rev_len = 0 WHERE rev_id = {resized}")
    with Proxy(mariadb.port, b"`rev_sha1`", times=3) as proxy:
        project.config["defaults"]["database"] = proxy.url(project.database)
        assert "broke off" in result(project)["wiki"][1].cause
        assert file_bytes(folder) == before
        assert result(project)["wiki"][0] == {resized: ["mismatch_size"]}


def test_the_command_fails_on_what_is_hidden_since(one_wiki):
    project = one_wiki()
    project.snapshot(OCTOBER, ["revision"])
    (hidden,) = shown_revisions(project, 1)
    project.sql(f"UPDATE revision SET rev_deleted = 2 WHERE rev_id = {hidden}")
    failed = project.cli("reconcile", "--snapshot", OCTOBER, "--since", "24h")
    assert failed.returncode == 1
    assert "dumps-assets redact --wiki wiki" in failed.stderr
    pairs = project.cli(
        "sql", "--format", "json", "SELECT wiki_db, revision_id FROM recent_revision_mismatches"
    )
    assert json.loads(pairs.stdout) == {"wiki_db": "wiki", "revision_id": hidden}


revisions = st.dictionaries(
    st.integers(1, 12), st.tuples(st.sampled_from([0, 1, 4]), st.none() | st.integers(0, 1))
)


@given(revisions, revisions)
def test_differences_agree_with_a_plain_comparison(database, target):
    def table(rows):
        return conformed(
            pa.Table.from_pylist(
                [{"rev_id": i, "rev_deleted": d, "rev_len": n} for i, (d, n) in rows.items()], REVISIONS
            )
        )

    expected = {each: ["missing_from_target"] for each in database.keys() - target.keys()}
    expected |= {each: ["missing_from_source"] for each in target.keys() - database.keys()}
    for each in database.keys() & target.keys():
        (ours, our_size), (theirs, their_size) = database[each], target[each]
        reasons = ["mismatch_size"] * (our_size != their_size and 1 not in (ours, theirs))
        if reasons := reasons + ["mismatch_visibility"] * (ours != theirs):
            expected[each] = reasons
    found = differences(table(database), table(target), REVISIONS.names, b"9").to_pylist()
    assert {row["rev_id"]: row["reasons"] for row in found} == expected
