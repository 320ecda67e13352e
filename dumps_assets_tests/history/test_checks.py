from functools import partial
from random import Random

import pytest

from dumps_assets.history import checks, local, steps
from dumps_assets.history.counts import Counts
from dumps_assets.history.growth import Pair, compare
from dumps_assets.settings.history import HistorySettings
from dumps_assets_tests.history.sketch import ADMIN, Sketch

USERS, PAGES, EVENTS = "mediawiki_user_history", "mediawiki_page_history", "mediawiki_history"
DEFAULTS = HistorySettings()


def user_counts(**changed):
    usual = {"count_user_event": 1000, "distinct_user_id": 1000, "count_user_temporary": 0}
    groups = {type: changed.get(type, {}) for type in ("create", "rename", "altergroups", "alterblocks")}
    return Counts({f"userHistory/{type}": usual | own for type, own in groups.items() if own is not None})


def revisions(january, february=0):
    group = "revision/create"
    if not january + february:
        return Counts()
    return Counts(
        {group: {"count_denorm_event": january + february}},
        {group: {"2021-01": january, "2021-02": february}},
    )


def failing(verdicts):
    return {wiki for wiki, tables in verdicts.items() if any(verdict.fails for verdict in tables.values())}


def lines(verdicts):
    return [line for tables in verdicts.values() for verdict in tables.values() for line in verdict.lines]


def forty_groups(**elm):
    wikis = {f"wiki{n}": Pair(user_counts(), user_counts(), "2021-01") for n in range(8)}
    now = user_counts(rename={"distinct_user_id": 990}, alterblocks={"distinct_user_id": 989}, **elm)
    wikis["elmwiki"] = Pair(now, user_counts(), "2021-01")
    now = user_counts(create={"count_user_temporary": 30}, rename=None, altergroups={"count_user_event": 402})
    small = {"count_user_event": 4, "distinct_user_id": 4}
    wikis["oakwiki"] = Pair(now, user_counts(rename=small, altergroups={"count_user_event": 200}), "2021-01")
    return wikis


def test_two_wrong_groups_in_forty_pass_and_are_written():
    verdicts = compare(forty_groups(), DEFAULTS)
    assert failing(verdicts) == set()
    same = {
        "growth_count_user_event": 0.0,
        "growth_distinct_user_id": 0.0,
        "growth_count_user_temporary": 0.0,
    }
    assert lines(verdicts) == [
        {
            "wiki_db": "elmwiki",
            "event_entity": "userHistory",
            "event_type": "alterblocks",
            "growths": same | {"growth_distinct_user_id": -0.011},
        },
        {
            "wiki_db": "oakwiki",
            "event_entity": "userHistory",
            "event_type": "altergroups",
            "growths": same | {"growth_count_user_event": 1.01},
        },
    ]


def test_a_third_wrong_group_fails_both_wikis():
    assert failing(compare(forty_groups(create={"distinct_user_id": 900}), DEFAULTS)) == {
        "elmwiki",
        "oakwiki",
    }


def test_without_minimums_tiny_counts_are_judged():
    verdicts = compare(forty_groups(), HistorySettings(minimum_base=0, minimum_fall=0))
    assert [line["event_type"] for line in verdicts["oakwiki"][USERS].lines] == [
        "altergroups",
        "create",
        "rename",
    ]


@pytest.mark.parametrize("top_wikis", [50, None])
def test_a_vanished_wiki_and_one_that_lost_rows_fail_among_healthy_ones(top_wikis):
    wikis = {f"wiki{n}": Pair(revisions(2000, 100), revisions(2000), "2021-01") for n in range(58)}
    wikis["ashwiki"] = Pair(revisions(0), revisions(500), "2021-01")
    wikis["firwiki"] = Pair(revisions(950, 80), revisions(1000), "2021-01")
    verdicts = compare(wikis, HistorySettings(top_wikis=top_wikis))
    assert failing(verdicts) == {"ashwiki", "firwiki"}
    assert [
        (line["wiki_db"], line["event_entity"], line["event_type"], line["growths"])
        for line in lines(verdicts)
    ] == [
        ("ashwiki", "revision", "create", {"growth_count_denorm_event": -1.0}),
        ("firwiki", "revision", "create", {"growth_count_denorm_event": -0.05}),
    ]


def test_only_the_largest_wikis_are_compared_under_a_limit():
    wikis = {
        name: Pair(revisions(n, 2 * n), revisions(n), "2021-01")
        for name, n in {"a": 100, "b": 200, "c": 200}.items()
    }
    assert failing(compare(wikis, DEFAULTS)) == {"a", "b", "c"}
    assert failing(compare(wikis, HistorySettings(top_wikis=1))) == {"b"}


def test_page_ids_are_judged_by_their_sum():
    def pages(real, artificial, redirects):
        ids = {"distinct_page_id": real, "distinct_page_artificial_id": artificial}
        return Counts(
            {"pageHistory/delete": {"count_page_event": 500, "count_page_redirect": redirects, **ids}}
        )

    assert failing(compare({"a": Pair(pages(100, 99, 20), pages(199, 0, 200), "2021-01")}, DEFAULTS)) == set()
    [line] = lines(compare({"a": Pair(pages(100, 49, 20), pages(199, 0, 200), "2021-01")}, DEFAULTS))
    assert (
        line["growths"]["growth_distinct_all_page_id"],
        line["growths"]["variability_count_page_redirect"],
    ) == (-0.25, -0.9)


def findings(now, before=None, statistics=None):
    verdicts = compare({"a": Pair(now, before, "2021-01")}, DEFAULTS)["a"] if before else {}
    found = checks.findings(now, before, verdicts, statistics or {}, DEFAULTS)
    assert {name: [each.check for each in listed] for name, listed in found.items()} == {
        name: list(declared) for name, declared in checks.CHECKS.items()
    }
    return {
        (name, each.check): each for name, listed in found.items() for each in listed if each.level != "ok"
    }


def test_a_fall_in_the_past_fails_and_a_rise_warns():
    fall = findings(revisions(950, 80), revisions(1000))[EVENTS, "growth"]
    assert (fall.level, fall.now, fall.before, fall.acceptable) == ("error", 950, 1000, True)
    assert "revision/create count_denorm_event went from 1,000 to 950 (-5.0%)" in fall.message
    assert findings(revisions(1011), revisions(1000))[EVENTS, "growth"].level == "warning"
    for handful in 91, 109:
        assert findings(revisions(handful), revisions(100)) == {}


def test_more_log_errors_and_drift_from_the_wikis_statistics_warn():
    def counts(failed):
        return Counts(
            totals={
                "pageHistory.eventsMatching.OK.byId": 500,
                "pageHistory.eventsMatching.KO.byId": failed,
                "accounts": 100,
            }
        )

    assert findings(counts(9), counts(0), {"users": 109}) == {}
    found = findings(counts(30), counts(2), {"users": 120})
    assert {key[1]: (each.level, each.now, each.before) for key, each in found.items()} == {
        "log_errors": ("warning", 30, 2),
        "site_statistics": ("warning", 100, 120),
    }


def test_a_month_of_errors_shows_in_an_old_log_and_the_usual_share_does_not():
    def counts(passed, failed):
        users = {"userHistory.eventsParsing.OK": passed, "userHistory.eventsParsing.KO": failed}
        return Counts(totals={"pageHistory.eventsParsing.OK": 5_000_000, **users})

    before = counts(98_000, 2_000)
    assert findings(counts(102_880, 2_120), before) == {}
    [finding] = findings(counts(98_000, 2_400), before).values()
    assert finding.message == "user parsing errors went from 2,000 of 100,000 rows to 2,400 of 100,400"


def test_drift_names_only_what_drifted():
    counts = Counts(totals={"accounts": 100, "live_pages": 500})
    [finding] = findings(counts, statistics={"users": 200, "pages": 501}).values()
    assert finding.message == "100 users against the wiki's 200"


def jumbled_wiki(seed):
    """Rows that contradict each other, crowded into a few names, ids and seconds."""
    random = Random(seed)
    wiki, pick = Sketch(as_of=5), random.choice
    days, names, ids = range(1, 8), ["Ada", "Bea", "Cy", "Dov", "Eve"], range(7)
    for id, name in enumerate(random.sample(names, 3), 1):
        wiki.user(id, name, pick([None, *days]))
        wiki.page(id, name, pick(days))
    for _ in range(12):
        page, archived = pick(ids), pick([None, "", *names])
        wiki.edit(
            page, pick(days), pick([ADMIN, *ids]), bits=pick([0, 0, 4, 9]), sha1=pick("ab"), archived=archived
        )
    for _ in range(random.randrange(60)):
        day, name, other, id = pick(days), pick(names), pick(names), pick([0, 0, *ids])
        write, *details = pick(
            [
                (wiki.signup, id),
                (wiki.rename, other),
                (partial(wiki.rights, bot=pick(days)),),
                (wiki.block, pick(["1 day", "-2 days", "soon"]), "nocreate"),
                (wiki.create, id),
                (wiki.move, other, id),
                (wiki.delete, id),
                (wiki.restore, id),
            ]
        )
        write(day, name, *details)
        wiki.rows["logging"][-1]["log_deleted"] = pick([0] * 9 + [1, 2, 4])
    return wiki


def test_a_log_that_contradicts_itself_holds_no_wiki(tmp_path):
    sources = [jumbled_wiki(seed).source(tmp_path / str(seed)) for seed in range(40)]
    for built in local.build(sources, tmp_path / "spill"):
        assert [each for each in findings(built.counts).values() if each.level == "error"] == []
        assert built.counts.total("accounts") == built.counts.total("live_pages") == 3


def small_wiki():
    wiki = Sketch()
    wiki.user(1, "Bea", 1)
    wiki.rename(2, "Ada", "Bea")
    wiki.page(1, "Elm", 1, 2, 3)
    wiki.move(2, "Oak", "Elm", 1)
    return wiki.complete()


def test_a_revision_that_the_snapshot_repeats_fails_for_good(tmp_path):
    healthy, broken = small_wiki(), small_wiki()
    broken.edit(1, 3, id=3)
    broken.complete()
    built = local.build([healthy.source(tmp_path / "a"), broken.source(tmp_path / "b")], tmp_path / "spill")
    assert findings(built[0].counts) == {}
    [finding] = findings(built[1].counts).values()
    assert (finding.check, finding.level, finding.acceptable) == ("revisions", "error", False)
    assert "repeat an id" in finding.message


def test_faults_in_the_steps_are_caught_in_the_written_files(tmp_path, monkeypatch):
    query = steps.Write.query
    faults = {
        USERS: "caused_by_event_type <> 'create'",
        PAGES: "caused_by_event_type <> 'move'",
        EVENTS: "NOT event_user_is_anonymous",
    }
    monkeypatch.setattr(
        steps.Write,
        "query",
        lambda step, present: f"FROM ({query(step, present)}) WHERE {faults.get(step.output.name, True)}",
    )
    [built] = local.build([small_wiki().source(tmp_path)], tmp_path / "spill")
    assert {key: each.level for key, each in findings(built.counts).items()} == dict.fromkeys(
        [(USERS, "intervals"), (PAGES, "intervals"), (EVENTS, "revisions"), (EVENTS, "anonymous_edits")],
        "error",
    )
