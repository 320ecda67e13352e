"""The runs that Wikimedia's programs wrote of the fixture farm, against its databases."""

import pytest

from dumps_assets.tables.catalog import table_names
from dumps_assets_tests.dump_files.support import DUMPS, files_project
from dumps_assets_tests.support.jobs import build_history
from dumps_assets_tests.support.project import FARM, NOVEMBER, OCTOBER, Project, canaries_in

WIKIS = ("enwiki", "jawiki")
NOT_CARRIED = {"rev_actor", "rev_comment_id", "log_actor", "log_comment_id", "log_page", "slot_content_id"}
NOT_CARRIED |= {"actor_id", "user_editcount", "user_registration", "model_id", "content_id", "content_model"}
ONLY_IN_SQL = {"page_random", "page_touched", "page_links_updated", "page_is_new", "rd_fragment"}
FROM_XML = {"revision", "logging", "page", "redirect", "slots", "slot_roles", "content", "content_models"}
FROM_XML |= {"actor", "comment", "user"}


def database_project(server, folder):
    defaults = {"policy": "stock", "api": str(FARM / "siteinfo" / "{wiki}.json")}
    overrides = {"jawiki": {"table_prefix": "mw_"}}
    return Project(
        folder,
        server.url("{snapshot}_{wiki}"),
        dict.fromkeys(WIKIS, "1"),
        defaults=defaults,
        overrides=overrides,
    )


@pytest.fixture(scope="module")
def both(farm_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("both")
    projects = (
        files_project(folder, DUMPS / "{wiki}", *WIKIS, pieces={"batch_rows": 1000}),
        database_project(farm_server, folder / "database"),
    )
    for project in projects:
        assert project.snapshot(NOVEMBER) == {}
        build_history(project.task(NOVEMBER))
    return projects


@pytest.mark.parametrize("wiki", WIKIS)
def test_tables_equal_the_databases_in_every_column_that_files_carry(both, wiki):
    lost = NOT_CARRIED | (ONLY_IN_SQL if wiki == "jawiki" else set())

    def carried(project, table):
        rows = project.rows(table, NOVEMBER, wiki)
        shown = [
            repr(
                [
                    value & 7 if name.endswith("_deleted") else value
                    for name, value in row.items()
                    if name not in lost
                ]
            )
            for row in rows
        ]
        return (
            set(shown) if table == "content" else sorted(shown)
        )  # which the database shares between revisions

    applicable = {
        name for name in table_names() if both[0].partition(name, NOVEMBER, wiki).manifest().applicable
    }
    assert applicable >= FROM_XML and len(applicable) == {"enwiki": 26, "jawiki": 11}[wiki]
    for table in [*sorted(applicable - {"comment"}), "namespace_mapping"]:
        assert carried(both[0], table) == carried(both[1], table), table


@pytest.mark.parametrize(("wiki", "count"), [("enwiki", 2832), ("jawiki", 497)])
def test_every_edit_has_the_same_author_page_time_summary_hash_and_title(both, wiki, count):
    fields = (
        "event_user_id event_user_text event_user_text_historical page_id event_timestamp revision_text_sha1"
    )
    fields += " page_title page_title_historical page_namespace_historical"

    def edits(project):
        return {
            # XML has no carriage returns.
            row["revision_id"]: [
                *map(row.get, fields.split()),
                row["event_comment"] and row["event_comment"].replace("\r", ""),
            ]
            for row in project.rows("history/mediawiki_history", NOVEMBER, wiki)
            if row["event_entity"] == "revision"
        }

    assert len(found := edits(both[0])) == count
    assert found == edits(both[1])


def test_the_hashes_of_hidden_text_are_not_published(both):
    assert canaries_in(both[0].folder / "lake", "canaries.txt", "canaries-2026-11.txt") == []


def test_invented_ids_never_join_real_ones(both):
    def column(table, name):
        return {row[name] for row in both[0].rows(table, NOVEMBER, "enwiki")}

    for real, table, invented in (
        ("img_actor", "actor", "actor_id"),
        ("img_description_id", "comment", "comment_id"),
    ):
        assert max(column("image", real)) < 2**40 < min(column(table, invented))
        assert max(column(table, invented)) < 2**53


def test_a_dump_may_follow_a_month_from_the_database(farm_server, tmp_path):
    project = database_project(farm_server, tmp_path)
    project.wikis, project.config["wikis"] = {"enwiki": "1"}, {}
    assert project.snapshot(OCTOBER) == {}
    project.config["wikis"] = {"enwiki": {"dump_files": str(DUMPS / "enwiki")}}
    assert project.snapshot(NOVEMBER, ["revision", "page", "content", "user", "pagelinks"]) == {}
    assert project.partition("revision", NOVEMBER, "enwiki").manifest().baseline == OCTOBER
