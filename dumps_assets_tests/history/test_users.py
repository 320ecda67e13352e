from dumps_assets_tests.history.conftest import story
from dumps_assets_tests.history.sketch import written


def column(rows, name):
    return [row[name] for row in rows]


@story
def test_a_rename_rewrites_older_log_titles(w):
    w.user(1, "TidyBot", 1, ["bot"])
    w.signup(1, "TidyBot")
    w.rights(3, "TidyBot", bot=None)
    w.rename(5, "Tidy", "TidyBot")
    h = yield
    assert h.user_lines() == {
        1: "create Tidy [1,3); altergroups Tidy [3,5) G{bot}; rename TidyBot [5,-) G{bot}"
    }
    assert column(h.users, "is_bot_by_historical") == [[], ["group"], ["name", "group"]]
    assert column(h.users, "is_bot_by") == [["name", "group"]] * 3
    assert column(h.users, "user_text") == ["TidyBot"] * 3
    assert h.users[2]["source_log_params"] == [("4::olduser", "Tidy"), ("5::newuser", "TidyBot")]


@story
def test_a_freed_name_is_taken_in_the_same_second(w):
    w.user(1, "Bea", 1)
    w.user(2, "Ada", 4)
    w.signup(1, "Ada")
    w.signup(4, "Ada")
    w.rename(4, "Ada", "Bea")
    h = yield
    assert h.user_lines() == {1: "create Ada [1,4); rename Bea [4,-)", 2: "create Ada [4,-)"}


@story
def test_a_name_taken_in_the_same_second_was_given_up_later(w):
    w.user(1, "Bea", 1)
    w.user(2, "Cy", 4)
    w.signup(4, "Cy", 2)
    w.rename(4, "Ada", "Bea")
    w.rename(6, "Ada", "Cy")
    h = yield
    assert h.user_lines()[2] == "create Ada [4,6); rename Cy [6,-)"


@story
def test_freed_names_with_no_creation_log(w):
    for id, name, registered in (1, "Bea", 1), (2, "Ada", 9), (3, "Dov", 1), (4, "Cy", 2):
        w.user(id, name, registered)
    w.rename(5, "Ada", "Bea")
    w.rename(6, "Cy", "Dov")
    h = yield
    assert h.user_lines() == {
        1: "create Ada [1,5) unclosed; rename Bea [5,-)",
        2: "create Ada [9,-) conflict",
        3: "create Cy [1,6) unclosed; rename Dov [6,-)",
        4: "create Cy [6,-) conflict",
    }
    assert set(column(h.users, "user_creation_timestamp")) == {None}
    assert (h.user(4)[0]["source_log_id"], h.user(4)[0]["caused_by_user_text"]) == (2, None)


@story
def test_two_users_swap_names(w):
    w.user(1, "Bea", 1)
    w.user(2, "Ada", 2)
    w.signup(1, "Bea")
    w.signup(2, "Ada")
    w.block(3, "Bea", "infinity", "noemail")
    w.rename(4, "Ada", "Spare")
    w.rename(5, "Bea", "Ada")
    w.rename(6, "Spare", "Bea")
    h = yield
    assert h.user_lines() == {
        1: "create Ada [1,3); alterblocks Ada [3,4) B{noemail}; rename Spare [4,6) B{noemail}; "
        "rename Bea [6,-) B{noemail}",
        2: "create Bea [2,5); rename Ada [5,-)",
    }
    assert h.user(1)[1]["caused_by_block_expiration"] == "indefinite"


@story
def test_a_block_lapses_during_another_state(w):
    w.user(1, "Ada", 1)
    w.signup(1, "Ada")
    w.block(2, "Ada", "3 days", "nocreate")
    w.rights(4, "Ada", editor=None)
    h = yield
    assert h.user_lines() == {
        1: "create Ada [1,2); alterblocks Ada [2,4) B{nocreate}; "
        "altergroups Ada [4,5) G{editor} B{nocreate}; alterblocks Ada [5,-) G{editor} unblock"
    }
    assert column(h.users, "caused_by_block_expiration") == [None, "20210105000000", None, None]
    assert column(h.users, "caused_by_anonymous_user") == [True, True, True, None]
    assert column(h.users, "source_log_id") == [1, 2, 3, 3]
    assert column(h.users, "user_blocks") == [[]] * 4


@story
def test_reblock_early_unblock_and_a_running_block(w):
    w.user(1, "Ada", 1)
    w.block(2, "Ada", "2 days", "nocreate")
    w.block(3, "Ada", "1 week", "nocreate,noemail", "reblock")
    w.log(6, "block/unblock", "User:Ada")
    w.block(31, "Ada", "1 month", "nousertalk")
    h = yield
    assert h.user_lines() == {
        1: "create Ada [1,2) unclosed; alterblocks Ada [2,3) B{nocreate}; "
        "alterblocks Ada [3,6) B{nocreate,noemail}; alterblocks Ada [6,31); "
        "alterblocks Ada [31,-) B{nousertalk}"
    }
    assert h.users[-1]["caused_by_block_expiration"] == "20210303000000"
    assert column(h.users, "user_blocks") == [["nousertalk"]] * 5


@story
def test_a_temporary_group(w):
    w.user(1, "Ada", 1, ["editor"])
    w.add("user_groups", ug_user=1, ug_group="bot", ug_expiry="20210106000000")
    w.add("user_groups", ug_user=1, ug_group="admin", ug_expiry="20310106000000")
    w.signup(1, "Ada")
    w.rights(2, "Ada", editor=None, bot=6)
    w.page(1, "Oak")
    edits = [w.edit(1, day, actor=1) for day in (5, 6)]
    h = yield
    assert h.user_lines() == {
        1: "create Ada [1,2); altergroups Ada [2,6) G{bot,editor}; "
        "altergroups Ada [6,-) G{editor} group-expiry"
    }
    assert [h.revisions[id]["event_user_is_bot_by_historical"] for id in edits] == [["group"], []]
    assert h.users[0]["user_groups"] == ["admin", "editor"]


@story
def test_only_a_change_of_rights_makes_a_temporary_group_last(w):
    for id, name, action in (1, "Ada", "autopromote"), (2, "Bea", "rights"):
        w.user(id, name, 1)
        w.rights(2, name, bot=6)
        w.log(3, f"rights/{action}", f"User:{name}", {"5::newgroups": ["bot", "editor"]})
    h = yield
    assert h.user_lines() == {
        1: "create Ada [1,2) unclosed; altergroups Ada [2,3) G{bot}; altergroups Ada [3,6) G{bot,editor}; "
        "altergroups Ada [6,-) G{editor} group-expiry",
        2: "create Bea [1,2) unclosed; altergroups Bea [2,3) G{bot}; altergroups Bea [3,-) G{bot,editor}",
    }


@story
def test_an_expiry_comes_first_in_its_second_but_never_before_its_cause(w):
    w.user(1, "Bea", 1)
    w.block(2, "Bea", "1 day", "nocreate")
    w.rename(3, "Ada", "Bea")
    w.block(5, "Bea", "20200101000000", "noemail")
    h = yield
    assert h.user_lines()[1].split("; ")[2:] == [
        "alterblocks Ada [3,3) unblock",
        "rename Bea [3,5)",
        "alterblocks Bea [5,5) B{noemail}",
        "alterblocks Bea [5,-) unblock",
    ]


@story
def test_when_an_account_begins(w):
    w.user(1, "Ada", 4)
    w.user(2, "Bea")
    w.user(3, "Cy")
    w.user(4, "~2021-15", 8, temporary=True)
    w.page(1, "Oak")
    for actor, day in (1, 2), (2, 7), (4, 8):
        w.edit(1, day, actor)
    w.signup(5, "Ada", 1, "byemail")
    w.signup(8, "~2021-15", 4, "autocreate")
    h = yield
    assert h.user_lines() == {
        1: "create Ada [2,-)",
        2: "create Bea [7,-) unclosed",
        3: "create Cy [-,-) unclosed",
        4: "create ~2021-15 [8,-)",
    }
    [ada], [temporary] = h.user(1), h.user(4)
    assert [ada[f"user_{what}_timestamp"] for what in ("registration", "creation", "first_edit")] == [
        written(day) for day in (4, 5, 2)
    ]
    assert {name for name, value in ada.items() if value is True} >= {"created_by_peer", "is_permanent"}
    flags = "created_by_system", "is_temporary", "is_permanent", "is_anonymous", "created_by_self"
    assert [temporary[name] for name in flags] == [True, True, False, False, False]
    assert h.revisions[3]["event_user_is_temporary"] is True


@story
def test_old_and_odd_log_rows(w):
    w.user(7, "Ada", 1)
    w.user(8, "Cy", 1)
    w.user(9, "Eve@home", 1)
    w.log(1, "newusers/create2", "User:Ada", "7", comment="asked by [[User:Cy|Cy]]")
    w.log(2, "rights", "User:Ada", "\nsysop")
    w.log(3, "rights", "User:Ada", comment="+bot")
    w.log(4, "rights", "User:Ada", comment="trusted")
    w.log(5, "rights", "User:Ada", "sysop\n")
    w.log(6, "block", "User:Ada", "a good while\nnoemail")
    for ignored in "192.0.2.0/24", "#81", "2001:DB8:0:0:0:0:0:1", "Ada@otherwiki":
        w.log(7, "block", f"User:{ignored}", "a good while")
    w.log(8, "block", "User:Nobody", "1 day")
    w.log(9, "rights/blockautopromote", "User:Ada", "\nbot")
    w.log(9, "rights", "User:Eve@home", comment="=bot")
    h = yield
    assert h.user_lines() == {
        7: "create Ada [1,2); altergroups Ada [2,3) G{sysop}; altergroups Ada [3,5) G{bot,sysop}; "
        "altergroups Ada [5,6); alterblocks Ada [6,-) B{noemail}",
        8: "create Cy [1,-) unclosed",
        9: "create Eve@home [1,9) unclosed; altergroups Eve@home [9,-) G{bot}",
    }
    assert h.user(7)[0]["created_by_peer"]
    assert h.user(7)[0]["source_log_params"] == [("unparsed", "7")]
    assert h.user(7)[-1]["caused_by_block_expiration"] is None
    assert h.errors("user_history_errors") == [("matching", 11), ("parsing", 4), ("parsing", 6)]
    stats = {row["statistic"]: row["value"] for row in h.read("history_stats")}
    names = [
        f"userHistory.{step}.{end}"
        for step in ("validLogs", "eventsParsing", "eventsMatching")
        for end in ("OK", "KO")
    ]
    assert [stats[name] for name in names] == [8, 4, 6, 2, 6, 1]


@story
def test_bot_names(w):
    for id, name in enumerate(["TidyBot", "Bot 7", "Talbot", "Botany", "BotRunner", "Robotä"], 1):
        w.user(id, name, 1)
    h = yield
    assert {row["user_text"] for row in h.users if row["is_bot_by"]} == {
        "TidyBot",
        "Bot 7",
        "Talbot",
        "Robotä",
    }


@story
def test_hidden_parts_of_log_rows_are_withheld(w):
    w.user(1, "Ada", 1)
    w.log(2, "block", "User:Ada", "1 day\nsecret", comment="secret", bits=6)
    w.log(3, "rights", "User:Ada", "\nsecret", bits=1)
    w.log(4, "suppress/block", "User:Ada", "1 day\nsecret")
    h = yield
    assert h.user_lines() == {1: "create Ada [1,2) unclosed; alterblocks Ada [2,-)"}
    assert h.errors("user_history_errors") == [("parsing", 1), ("parsing", 2)]
    assert "secret" not in repr(h.users + h.events)
    assert "Maintenance" not in repr(h.users + h.events)


@story
def test_a_user_event_names_its_performer_at_the_time(w):
    w.user(1, "Bea", 1)
    w.user(2, "Cy", 1)
    w.log(2, "block", "User:Cy", "infinite", actor=1)
    w.rename(3, "Ada", "Bea")
    h = yield
    [block] = [row for row in h.events if row["event_type"] == "alterblocks"]
    assert (block["event_user_text_historical"], block["event_user_text"], block["user_text"]) == (
        "Ada",
        "Bea",
        "Cy",
    )
    assert (block["event_entity"], block["event_log_id"], block["event_user_revision_count"]) == (
        "user",
        1,
        None,
    )
    assert h.user(2)[1]["caused_by_user_text"] == "Bea"
