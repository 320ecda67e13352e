import re
from collections import Counter
from pathlib import Path

from dumps_assets.history.checks import CHECKS
from dumps_assets.history.reference import reference
from dumps_assets.operations.sql_views import lake_connection
from dumps_assets.project import registry_of
from dumps_assets.settings.history import HistorySettings
from dumps_assets_tests.history.test_truth import Truth
from dumps_assets_tests.support.project import NOVEMBER

DOCS = Path(__file__).parents[2] / "docs"


def test_the_column_reference_is_current():
    assert (DOCS / "history-columns.md").read_text() == reference()


def test_every_setting_and_check_is_documented():
    page = (DOCS / "history-checks.md").read_text()
    for name, default in HistorySettings():
        assert f"| `{name}` | {default or 'all'} |" in page
    for name in {name for checks in CHECKS.values() for name in checks}:
        assert f"| `{name}` |" in page


def test_the_starter_queries_agree_with_what_happened(history_farm):
    def enwiki(query):
        with lake_connection(history_farm.settings, registry_of(history_farm.settings), query) as lake:
            return {month: rest for wiki, month, *rest in lake.execute(query).fetchall() if wiki == "enwiki"}

    editors, pages, reverts = map(
        enwiki, re.findall(r"```sql\n(.*?)```", (DOCS / "history.md").read_text(), re.S)
    )
    truth = Truth(history_farm, NOVEMBER, "enwiki")
    edits = [e for e in truth.of("revision") if e.get("rev_timestamp", e["timestamp"]).startswith(NOVEMBER)]
    rows = [truth.revisions[edit["rev_id"]] for edit in edits]
    people = {
        edit["actor_user_id"]
        for edit, row in zip(edits, rows, strict=True)
        if edit["actor_user_id"]
        and "user" not in truth.hidden(edit)
        and not row["event_user_is_bot_by_historical"]
    }
    assert editors[NOVEMBER] == [len(people)]
    created = Counter(event["timestamp"][:7] for event in truth.of("page_create"))
    assert pages["2026-12"][0] == created["2026-12"] > 0
    assert reverts[NOVEMBER][0] == len(edits)
    assert 0 < max(rate for _, rate in reverts.values()) <= 1
