"""The public lake against real MediaWiki: the command line on one side, an anonymous reader on the other."""

import base64
from types import SimpleNamespace

import pytest

from dumps_assets import months
from dumps_assets_tests.support.crawl import Crawl, plain, stored_text
from dumps_assets_tests.support.mediawiki import ApiError, MediaWiki
from dumps_assets_tests.support.project import Project

GIF = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")

# What the wiki hides before the month is stored. Wikimedia's policy publishes the first two kinds.
DELETED_REVISIONS = ["203.0.113.21"]
SPAM_LOG = ["203.0.113.22", "Unsaved offer", "pills.spam.example"]
ALWAYS_HIDDEN = [
    *("Second thoughts", "draft.example", "Abandoned drafts"),  # a deleted page's summary and links
    *("203.0.113.23", "Rude summary", "203.0.113.24", "Phone of a neighbour"),  # hidden parts of edits
    *("Slanderous name", "203.0.113.25", "Vera Realname"),  # a hidden user, an autoblock and a real name
    *("Early dossier", "early.example", "Early passport"),  # suppressed
]
PREFERENCES = ["Signed by Vera at home"]
# What it hides afterwards.
HIDDEN_LATER = [
    *(
        "Home of Mallory",
        "Where she lives",
        "maps.example",
        "/mallory-street",
        "Stalked people",
        "203.0.113.31",
    ),
    *("Passport of Trent", "Scan of his papers"),
    *("Cheap words", "advert.example", "Bargains", "203.0.113.32"),
    "Peggy Fullname",
]


def write_what_stays(wiki, vera):
    vera.edit("Template:Note", "A note", "Start a template")
    text = "{{Note}} [[Ink]] [[File:Feather.gif]] [https://quills.example/goose Geese] [[wikt:quill]]"
    vera.edit(
        "Quill", f"{text} [[Category:Writing tools|Feather pen]] {{{{DEFAULTSORT:Pen}}}}", "First words"
    )
    wiki.visitor("203.0.113.11").edit("Inc", "Black. [[Home of Mallory]]", "Written in passing")
    vera.act("move", **{"from": "Inc"}, to="Ink", reason="Mend the spelling")
    vera.upload("Feather.gif", GIF, "A drawn feather")
    vera.upload("Feather.gif", GIF + b"\0", "A better feather")
    wiki.admin.act("protect", title="Quill", protections="edit=sysop", reason="Much visited")
    wiki.admin.act("block", user="203.0.113.12", expiry="1 week", reason="Open proxy", nocreate=1)
    wiki.admin.act("block", user="198.51.100.0/24", expiry="infinite", reason="A school's range")


def write_and_hide(wiki, vera):
    admin = wiki.admin
    vera.act("options", optionname="nickname", optionvalue="Signed by Vera at home")

    vera.edit("Draft", "Soon", "Begin a draft")
    text = "[https://draft.example/] [[Category:Abandoned drafts]]"
    wiki.visitor("203.0.113.21").edit("Draft", text, "Second thoughts")
    admin.act("delete", title="Draft", reason="Not needed")

    admin.edit("MediaWiki:Spam-blacklist", r"spam\.example", "Keep spam out")
    with pytest.raises(ApiError, match="spamblacklist"):
        wiki.visitor("203.0.113.22").edit("Unsaved offer", "https://pills.spam.example/buy", "Buy")

    vera.edit("Paper", "White", "Start on paper")
    rude = wiki.visitor("203.0.113.23").edit("Paper", "Grey", "Rude summary")
    private = wiki.visitor("203.0.113.24").edit("Paper", "Yellow", "Phone of a neighbour")
    wiki.account("Slanderous name").edit("Paper", "Green", "A new colour")
    wiki.account("Vandal", "203.0.113.25").edit("Paper", "Blue", "Another colour")
    admin.act("revisiondelete", type="revision", ids=rude, hide="content|comment|user")
    admin.act("revisiondelete", type="revision", ids=private, hide="content|comment|user", suppress="yes")
    admin.act("block", user="Slanderous name", expiry="infinite", hidename=1, reason="Abusive name")
    admin.act("block", user="Vandal", expiry="1 day", autoblock=1, reason="Vandalism")

    vera.edit("Early dossier", "https://early.example/", "Collect facts")
    vera.upload("Early passport.gif", GIF + b"\1", "Some papers")
    for title in ("Early dossier", "File:Early passport.gif"):
        admin.suppress_page(title, "Personal data")
    assert admin.suppress_log_entries("Early ") >= 2


def write_what_is_hidden_later(wiki, vera):
    text = "https://maps.example/mallory-street [[Category:Stalked people]]"
    wiki.visitor("203.0.113.31").edit("Home of Mallory", text, "Where she lives")
    vera.upload("Passport of Trent.gif", GIF + b"\2", "Scan of his papers")
    vera.edit("Shop", "A shop", "Describe a shop")
    wiki.visitor("203.0.113.32").edit("Shop", "https://advert.example/ [[Category:Bargains]]", "Cheap words")
    wiki.account("Peggy Fullname").edit("Parchment", "Made of skin", "Start on parchment")


def hide_later(wiki):
    wiki.admin.suppress_page("Home of Mallory", "Personal data")
    wiki.admin.suppress_page("File:Passport of Trent.gif", "Personal data")
    wiki.admin.act("delete", title="Shop", reason="Advertising")
    wiki.rename_user("Peggy Fullname", "Vanished user 7")
    for text in ("Home of Mallory", "Passport of Trent", "Peggy Fullname"):
        assert wiki.admin.suppress_log_entries(text)
    wiki.run_jobs()


def run(project, *arguments):
    """Returns the text in the public lake after a run."""
    result = project.cli("run", *arguments)
    assert result.returncode == 0, result.stdout + result.stderr
    return stored_text(project.folder / "lake")


def among(texts, values):
    """Those of the texts that some value contains."""
    return [text for text in texts if any(plain(text) in plain(value) for value in values)]


def in_other_files(project, texts):
    """Those of the texts that a manifest or a status page contains."""
    paths = [path for root in ("lake", "dumps") for path in (project.folder / root).rglob("*")]
    return among(texts, [path.read_text() for path in paths if path.is_file() and path.suffix != ".parquet"])


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    """A wiki, what it showed, and last month as each policy stored it."""
    folder = tmp_path_factory.mktemp("mediawiki")
    with MediaWiki(folder / "wiki") as wiki:
        vera = wiki.account("Vera", realname="Vera Realname")
        for write in (write_what_stays, write_and_hide, write_what_is_hidden_later):
            write(wiki, vera)
        wiki.run_jobs()

        def project(name, **defaults):
            settings = {
                "first_snapshot": months.last_month(),
                "defaults": {"api": wiki.api, "policy": None, "ignore_doubts": None, **defaults},
            }
            return Project(folder / name, wiki.database, {wiki.name: "1"}, **settings)

        default, tables = project("default"), ("--select", "group:tables,group:history")
        yield SimpleNamespace(
            wiki=wiki,
            crawl=Crawl(wiki.visitor()),
            project=default,
            stored=run(default, *tables),
            as_wikimedia=run(project("wikimedia", policy="wikimedia"), *tables),
        )


def test_the_lake_holds_only_what_an_anonymous_reader_finds(month):
    hidden = [*DELETED_REVISIONS, *SPAM_LOG, *ALWAYS_HIDDEN, *PREFERENCES]
    assert [text for text in hidden if month.crawl.shows(text)] == []
    shown = ["Quill", "Vera", "203.0.113.11", "A better feather", "https://quills.example", "Open proxy"]
    assert among(shown, month.stored) == shown
    assert "history/mediawiki_history.event_comment" in month.stored["Written in passing"]

    assert in_other_files(month.project, hidden) == []
    assert month.crawl.lacks(month.stored) == {}


def test_the_comparison_finds_what_wikimedias_policy_adds(month):
    added = month.crawl.lacks(month.as_wikimedia)
    assert among([*DELETED_REVISIONS, *SPAM_LOG], added) == [*DELETED_REVISIONS, *SPAM_LOG]
    assert "history/mediawiki_history.event_user_text_historical" in added[DELETED_REVISIONS[0]]


def test_the_next_run_takes_down_what_the_wiki_has_hidden_since(month):
    assert among(HIDDEN_LATER, month.stored) == HIDDEN_LATER
    hide_later(month.wiki)
    crawl = Crawl(month.wiki.visitor())
    assert among(HIDDEN_LATER, crawl.lacks(month.stored)) == HIDDEN_LATER
    # Another page still links to the suppressed one, so only the link tables may keep its title.
    assert [text for text in HIDDEN_LATER if crawl.shows(text)] == ["Home of Mallory"]

    stored = run(month.project)
    kept = ["Quill", "Written in passing", "Start on parchment", "https://quills.example", "Feather.gif"]
    assert among(kept, stored) == kept
    assert in_other_files(month.project, HIDDEN_LATER) == []
    assert {text: places for text, places in crawl.lacks(stored).items() if among(HIDDEN_LATER, [text])} == {}
