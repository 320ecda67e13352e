"""Farms as people set them up: views, narrow grants, shared tables, sockets and TLS."""

import subprocess

import pytest

from dumps_assets.tables.catalog import TABLES
from dumps_assets_tests.support.mariadb import MariaDB
from dumps_assets_tests.support.project import FARM, OCTOBER, Project, canaries_in, contents, file_bytes
from dumps_assets_tests.support.versions import redacting_views


def tables_of(project, wiki="wiki"):
    found = contents(project.folder / "lake" / "tables")
    return {
        name.split("/")[0]: rows for name, rows in found.items() if name.endswith(f"{OCTOBER}/wiki_db={wiki}")
    }


@pytest.mark.parametrize("fixture", ["enwiki", "arwiki"])
def test_redacting_views_give_the_same_snapshot_as_tables(one_wiki, farm, mariadb, pieces, fixture):
    project = one_wiki(fixture, pieces=pieces)
    views = redacting_views(mariadb, project.database)
    mariadb.account("viewer", f"SELECT ON {views}.*")
    project.config["defaults"]["database"] = mariadb.url(views, "viewer")
    assert project.snapshot(OCTOBER) == {}
    assert tables_of(project) == tables_of(farm, fixture)


def grant_by_column(project, mariadb, without=()):
    """Only what a public snapshot needs: no credentials, and no table that the wiki lacks."""
    grants = []
    for (table,) in project.sql("SHOW TABLES"):
        if table not in without and (table == "revision_comment_temp" or table in TABLES):
            unread = {
                *(TABLES[table].unread if table == "user" else ()),
                "user_email",
                "user_touched",
                *without,
            }
            columns = [row[0] for row in project.sql(f"SHOW COLUMNS FROM `{table}`") if row[0] not in unread]
            grants.append(f"SELECT ({', '.join(columns)}) ON {project.database}.`{table}`")
    mariadb.account("narrow", *grants)
    project.config["defaults"]["database"] = mariadb.url(project.database, "narrow")


@pytest.mark.parametrize("fixture", ["dewiki", "arwiki"])
def test_column_level_grants(one_wiki, farm, mariadb, pieces, fixture):
    project = one_wiki(fixture, pieces=pieces)
    grant_by_column(project, mariadb)
    assert project.snapshot(OCTOBER) == {}
    assert tables_of(project) == tables_of(farm, fixture)


@pytest.mark.parametrize(
    ("fixture", "denied", "failed", "withheld"),
    [
        ("dewiki", "langlinks", "langlinks", None),
        ("dewiki", "page_lang", "page", None),
        ("dewiki", "linktarget", "linktarget", None),
        ("dewiki", "revision_comment_temp", "revision", "comment"),
        ("dewiki", "ipblocks", "ipblocks", "user"),
        ("arwiki", "user_is_temp", "user", None),
        ("arwiki", "block", "block", "actor"),
        ("arwiki", "block_target", "block_target", "user"),
    ],
)
def test_what_is_denied_fails_and_a_rerun_redoes_only_that(
    one_wiki, farm, mariadb, fixture, denied, failed, withheld
):
    project = one_wiki(fixture)
    grant_by_column(project, mariadb, [denied])
    lacking = project.snapshot(OCTOBER)
    assert f"{denied} is denied" in lacking[f"wiki:{failed}"].cause
    assert f"wiki:{withheld}" in lacking if withheld else len(lacking) == 1
    before = file_bytes(project.folder / "lake")
    grant_by_column(project, mariadb)
    assert project.snapshot(OCTOBER) == {}
    assert before.items() < file_bytes(project.folder / "lake").items()
    assert tables_of(project) == tables_of(farm, fixture)


def test_a_stale_ipblocks_does_not_stand_in_for_denied_blocks(one_wiki, farm, mariadb):
    project = one_wiki("arwiki")
    project.sql(f"CREATE TABLE ipblocks SELECT * FROM `{OCTOBER}_dewiki`.ipblocks WHERE NOT ipb_deleted")
    grant_by_column(project, mariadb, ["block", "block_target"])
    assert "block is denied" in project.snapshot(OCTOBER)["wiki:user"].cause


def test_wikis_in_one_database_over_a_socket(one_wiki, farm, mariadb, pieces):
    project = one_wiki(pieces=pieces)
    mariadb.copy(f"{OCTOBER}_jawiki", "ja_copy")
    for (table,) in mariadb.sql("SHOW TABLES", "ja_copy"):
        mariadb.sql(f"RENAME TABLE ja_copy.{table} TO {project.database}.{table}")
    project.wikis["second"] = "1"
    socket = f"mysql://reader@localhost:1/{project.database}?unix_socket={mariadb.socket}"
    project.config["wikis"] = {"second": {"table_prefix": "mw_", "database": socket}}
    assert project.snapshot(OCTOBER) == {}
    assert tables_of(project) == tables_of(farm, "dewiki")
    assert tables_of(project, "second") == tables_of(farm, "jawiki")


def test_shared_users(one_wiki, scratch, mariadb, pieces):
    project = one_wiki(pieces=pieces)
    neighbour = scratch("dewiki", name="neighbour")
    ((author,),) = project.sql(
        "SELECT actor_user FROM revision JOIN actor ON actor_id = rev_actor "
        "WHERE actor_user > 1 AND NOT rev_deleted LIMIT 1"
    )
    project.sql(
        "INSERT INTO user (user_id, user_name) VALUES (9000, 'Only elsewhere');"
        "INSERT INTO actor VALUES (9000, 9000, 'Only elsewhere'); INSERT INTO user_properties VALUES (9000, 'gender', 'f')"
    )
    mariadb.sql(
        "UPDATE user SET user_name = CONCAT('Stale ', user_id);"
        f"INSERT INTO ipblocks (ipb_address, ipb_user, ipb_deleted) VALUES ('Hidden next door', {author}, 1)",
        neighbour,
    )
    project.wikis["neighbour"] = "2"
    shared = {"shared_database": project.database, "shared_tables": ["user", "user_properties", "actor"]}
    project.config["wikis"] = {
        "neighbour": {"database": mariadb.url(neighbour), "visibility": "internal", **shared}
    }
    assert project.snapshot(OCTOBER, group="1") == {}
    assert project.snapshot(OCTOBER, group="2") == {}
    for wiki in project.wikis:
        for table, column in (("user", "user_id"), ("actor", "actor_user"), ("user_properties", "up_user")):
            users = {row[column] for row in project.rows(table, OCTOBER, wiki)}
            assert users
            assert users.isdisjoint({9000, author}), (wiki, table)
        assert not any(row["user_name"].startswith("Stale") for row in project.rows("user", OCTOBER, wiki))
    assert canaries_in(project.folder / "lake", "canaries.txt") == []

    mariadb.sql("DROP TABLE ipblocks", neighbour)
    lacking = project.snapshot(OCTOBER, group="1", refresh=True)
    assert "cannot learn whom neighbour hides" in lacking["wiki:user"].cause
    assert "wiki:page" not in lacking


def certificate(folder, name, *options):
    command = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-days",
        "2",
        "-subj",
        f"/CN={name}",
    ]
    subprocess.run(
        [*command, "-keyout", f"{name}.key", "-out", f"{name}.pem", *options],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    return folder / f"{name}.pem"


def test_a_host_of_its_own_with_verified_tls(farm, mariadb, tmp_path):
    authority, stranger = certificate(tmp_path, "authority"), certificate(tmp_path, "stranger")
    signed = ["-CA", "authority.pem", "-CAkey", "authority.key", "-addext", "basicConstraints=CA:FALSE"]
    own = certificate(tmp_path, "server", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    with MariaDB(f"--ssl-cert={own}", f"--ssl-key={tmp_path / 'server.key'}") as secure:
        secure.load("dewiki", FARM / OCTOBER / "dewiki.sql.gz")
        secure.sql("ALTER USER reader REQUIRE SSL")
        overrides = {
            "trusting": {"database": secure.url("dewiki"), "tls_ca": authority},
            "doubting": {"database": secure.url("dewiki"), "tls_ca": stranger},
            "misnamed": {
                "database": secure.url("dewiki").replace("127.0.0.1", "localhost"),
                "tls_ca": authority,
            },
            "downgraded": {"tls_ca": authority},
        }
        wikis = dict.fromkeys(["plain", *overrides], "1")
        project = Project(
            tmp_path / "project",
            mariadb.url(f"{OCTOBER}_arwiki"),
            wikis,
            overrides=overrides,
            pieces={"batch_rows": 2000},
        )
        lacking = project.snapshot(OCTOBER)
        assert {name.split(":")[0] for name in lacking} == {"doubting", "misnamed", "downgraded"}
        assert "certificate verify failed" in lacking["doubting:page"].cause
        assert "certificate verify failed" in lacking["misnamed:page"].cause
        assert tables_of(project, "trusting") == tables_of(farm, "dewiki")
        assert tables_of(project, "plain") == tables_of(farm, "arwiki")
