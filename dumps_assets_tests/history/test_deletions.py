"""Without `archive`, deleting pages raises no alarm, and losing rows still does."""

from dataclasses import replace

import pytest

from dumps_assets.history import local
from dumps_assets.history.catalog import HISTORY_DATASETS
from dumps_assets.history.counts import ARCHIVED, Counts
from dumps_assets_tests.history.conftest import run_history
from dumps_assets_tests.history.sketch import Sketch
from dumps_assets_tests.history.test_checks import EVENTS, PAGES, findings
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER

JANUARY, FEBRUARY = "2021-01", "2021-02"


def wiki(month, has_archive, change):
    """Of 700 moved pages, 150 are deleted in January and 30 suppressed. February brings the change."""
    w, later = Sketch(as_of=62), month == FEBRUARY
    for id in range(1, 701):
        title, deleted, suppressed = f"Page_{id}", id <= 150, 150 < id <= 180
        w.create(1, f"Draft_{id}", id)
        w.move(2, f"Draft_{id}", title, id)
        if deleted:
            w.delete(9, title, id if id > 50 else 0)
        if later and change == "restore" and 50 < id <= 150:
            w.restore(40, title, id)
            deleted = False
        if later and change != "restore" and id > 300:
            deleted = True
            if id > 350:
                w.delete(40, title, id)
        if not (gone := deleted or suppressed):
            w.page(id, title)
        for number in range(3):
            if not (later and change == "lose revisions" and number == 2 and 200 < id <= 300):
                parent = id * 3 + number - 1 if number else 0
                w.edit(id, 1 + number, id=id * 3 + number, parent=parent, archived=title if gone else None)
    if later and change == "lose log rows":
        w.rows["logging"] = [row for row in w.rows["logging"] if not 200 < row["log_page"] <= 300]
    w.complete()
    counts = Counts(left_out={"archive": 0})
    if not has_archive:
        counts = Counts(withheld=["archive"], left_out={"archive": len(w.rows.pop("archive"))})
    return w, counts


@pytest.fixture(scope="module")
def counts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deletions")
    changes = "delete", "restore", "lose revisions", "lose log rows"
    months = [(JANUARY, None), *((FEBRUARY, change) for change in changes)]
    cases = [(month, has_archive, change) for month, change in months for has_archive in (True, False)]
    sources = []
    for number, case in enumerate(cases):
        sketch, known = wiki(*case)
        sources.append(replace(sketch.source(folder / str(number)), snapshot=case[0], counts=known))
    return {
        case[1:]: built.counts
        for case, built in zip(cases, local.build(sources, folder / "spill"), strict=True)
    }


def as_released(counts):
    """With only what release 0.2.0 stored."""
    months = {group: rows for group, rows in counts.months.items() if group != ARCHIVED}
    totals = {name: n for name, n in counts.totals.items() if not name.startswith("log_rows_of")}
    return Counts(counts.metrics, months, totals)


@pytest.mark.parametrize(
    ("had_archive", "has_archive", "stored"),
    [(False, False, replace), (True, False, as_released), (False, True, replace), (False, True, as_released)],
)
def test_only_a_real_loss_is_an_alarm(counts, had_archive, has_archive, stored):
    before = stored(counts[had_archive, None])

    def alarms(change):
        found = findings(counts[has_archive, change], before, {"edits": 2100})
        return {key: each.level for key, each in found.items()}

    assert alarms("delete") == alarms("restore") == {}
    assert alarms("lose log rows")[PAGES, "growth"] == "error"
    # Release 0.2.0 did not store how many rows an excluded archive had.
    if had_archive or stored is not as_released:
        assert alarms("lose revisions") == {(EVENTS, "growth"): "error"}


def test_deleting_most_pages_of_a_real_wiki(one_wiki):
    checks = {"all": {"max_fall": 1, "max_bytes_fall": 1}}
    project = one_wiki(defaults={"exclude_tables": ["archive"], "checks": checks})
    assert project.snapshot(OCTOBER) == {}
    assert run_history(project, OCTOBER) == {}
    for statement in (
        "INSERT INTO archive (ar_namespace, ar_title, ar_comment_id, ar_actor, ar_timestamp, ar_rev_id, ar_deleted,"
        " ar_len, ar_page_id, ar_parent_id) SELECT page_namespace, page_title, rev_comment_id, rev_actor,"
        " rev_timestamp, rev_id, rev_deleted, rev_len, page_id, rev_parent_id"
        " FROM revision JOIN page ON page_id = rev_page WHERE page_id MOD 3 > 0",
        "INSERT INTO logging (log_type, log_action, log_timestamp, log_actor, log_namespace, log_title, log_page,"
        " log_comment_id, log_params) SELECT 'delete', 'delete', '20261115000000', 1, page_namespace, page_title,"
        " page_id, 1, 'a:0:{}' FROM page WHERE page_id MOD 3 > 0",
        "DELETE FROM revision WHERE rev_page MOD 3 > 0",
        "DELETE FROM page WHERE page_id MOD 3 > 0",
    ):
        project.sql(statement)
    assert project.snapshot(NOVEMBER) == {}
    assert run_history(project, NOVEMBER) == {}
    manifests = [project.partition(each.name, NOVEMBER, "wiki").manifest() for each in HISTORY_DATASETS]
    # The recorded API reply is another wiki's.
    assert [f.check for each in manifests for f in each.findings if f.level != "ok"] == ["site_statistics"]
    events = project.rows("history/mediawiki_history", NOVEMBER, "wiki")
    live = {row["rev_id"] for row in project.rows("revision", NOVEMBER, "wiki")}
    assert {row["revision_id"] for row in events} == {None, *live}
