"""One lake schema for every MediaWiki version, mixed in one group."""

import pytest

from dumps_assets.operations.sql_views import lake_connection
from dumps_assets.project import registry_of
from dumps_assets_tests.support import versions
from dumps_assets_tests.support.project import OCTOBER, Project, canaries_in

SHAPES = {
    "v135": ("dewiki", versions.TO_1_35),
    "half": ("dewiki", versions.TO_HALF_MIGRATED),
    "v148": ("arwiki", versions.TO_1_48),
}
SAME = {
    "revision": "* EXCLUDE (rev_sha1, wiki_db)",
    **dict.fromkeys(["actor", "comment", "user", "page", "ipblocks", "externallinks"], "* EXCLUDE (wiki_db)"),
    "pagelinks": "pl_from, pl_namespace, pl_title",
    "templatelinks": "tl_from, tl_namespace, tl_title",
    "categorylinks": "cl_from, cl_to, cl_timestamp",
    "imagelinks": "il_from, il_to",
}


@pytest.fixture(scope="module")
def shapes(farm_server):
    for name, (fixture, change) in SHAPES.items():
        farm_server.copy(f"{OCTOBER}_{fixture}", f"{OCTOBER}_{name}")
        farm_server.sql(change, f"{OCTOBER}_{name}")
    return farm_server


def query(project, sql):
    with lake_connection(project.settings, registry_of(project.settings), sql) as connection:
        return connection.execute(sql).fetchall()


def test_every_version_gives_the_same_rows_and_link_titles(shapes, pieces, tmp_path):
    project = Project(
        tmp_path,
        shapes.url("{snapshot}_{wiki}"),
        dict.fromkeys([*SHAPES, "dewiki", "arwiki"], 1),
        pieces=pieces,
    )
    assert project.snapshot(OCTOBER) == {}
    for table, columns in SAME.items():
        rows = {}
        for wiki, *row in query(project, f'SELECT wiki_db, {columns} FROM "{table}" ORDER BY ALL'):
            rows.setdefault(wiki, []).append(row)
        for name, (fixture, _) in SHAPES.items():
            assert rows[name] == rows[fixture], (name, table)
    assert query(project, "SELECT count(*) FROM pagelinks WHERE pl_title IS NULL") == [(0,)]
    assert query(project, "SELECT wiki_db, exl_title FROM existencelinks") == [("v148", "Only_tested")]
    assert {row["tl_target_id"] for row in project.rows("templatelinks", OCTOBER, "v135")} == {None}
    for table, link, title, lookup, key, name in (
        ("categorylinks", "cl_target_id", "cl_to", "linktarget", "lt_id", "lt_title"),
        ("imagelinks", "il_target_id", "il_to", "linktarget", "lt_id", "lt_title"),
        ("pagelinks", "pl_target_id", "pl_title", "linktarget", "lt_id", "lt_title"),
        ("templatelinks", "tl_target_id", "tl_title", "linktarget", "lt_id", "lt_title"),
        ("categorylinks", "cl_collation_id", "cl_collation", "collation", "collation_id", "collation_name"),
    ):
        joined = f"wmf_raw.mediawiki_{table} JOIN wmf_raw.mediawiki_{lookup} USING (snapshot, wiki_db) WHERE {link} = {key}"
        titles = query(project, f"SELECT wiki_db, {title} FROM {table} ORDER BY ALL")
        assert query(project, f"SELECT wiki_db, {name} FROM {joined} ORDER BY ALL") == titles != [], link
    assert canaries_in(project.folder / "lake", "canaries.txt") == []
    for path in (project.folder / "lake" / "tables").rglob("_manifest.json"):
        assert '"warning"' not in path.read_text(), path


def test_file_tables_are_redacted(one_wiki, pieces):
    project = one_wiki("arwiki", pieces=pieces)
    project.sql(versions.TO_1_48)
    project.sql(
        """
        INSERT INTO comment (comment_id, comment_hash, comment_text) SELECT 90000 + seq, 0, seq FROM seq_1_to_4;
        INSERT INTO actor SELECT 90000 + seq, NULL, CONCAT('192.0.2.', 200 + seq) FROM seq_1_to_4;
        INSERT INTO file VALUES (1, 'Shown.png', 1, 1, 0), (2, 'Deleted.png', 4, 1, 1);
        INSERT INTO filerevision (fr_id, fr_file, fr_metadata, fr_description_id, fr_actor, fr_deleted) VALUES
            (1, 1, REPEAT('x', 3200), 90001, 90001, 0), (2, 1, REPEAT('x', 3201), 90002, 90002, 0),
            (3, 1, 'x', 90003, 90003, 7), (4, 2, 'x', 90004, 90004, 0);
        """
    )
    assert project.snapshot(OCTOBER) == {}
    columns = "fr_metadata, fr_metadata_byte_len, fr_size, fr_description_id, fr_actor"
    assert query(project, f"SELECT {columns} FROM filerevision ORDER BY fr_id") == [
        ("x" * 3200, 3200, 9, 90001, 90001),
        ('{"too_big": 1}', 3201, 9, 90002, 90002),
        (None, None, None, 0, None),
    ]
    assert query(project, "SELECT file_name FROM file") == [("Shown.png",)]
    for table in ("actor", "comment"):
        assert query(project, f"SELECT {table}_id FROM {table} WHERE {table}_id > 90000 ORDER BY 1") == [
            (90001,),
            (90002,),
        ]


def test_hidden_users_are_looked_for_in_both_shapes_of_blocks(one_wiki, farm_server):
    project = one_wiki()
    project.sql(versions.TO_HALF_MIGRATED)
    project.sql(
        """
        UPDATE ipblocks SET ipb_user = 2, ipb_deleted = 1 ORDER BY ipb_id LIMIT 1;
        INSERT INTO block_target (bt_id, bt_user, bt_user_text) VALUES (1, 3, 'Hidden'), (2, 4, 'Blocked');
        INSERT INTO block (bl_id, bl_target, bl_deleted) VALUES (501, 1, 1), (502, 2, 0);
        """
    )
    assert project.snapshot(OCTOBER) == {}
    assert query(project, 'SELECT user_id FROM "user" WHERE user_id IN (2, 3, 4)') == [(4,)]
    assert query(project, "SELECT ipb_id, ipb_address FROM ipblocks") == [(502, "Blocked")]
