"""Our own XML dumps, as the source of another project."""

import pytest

from dumps_assets_tests.dump_files.support import files_project
from dumps_assets_tests.support.project import OCTOBER
from dumps_assets_tests.xml_dumps.support import publish


@pytest.mark.parametrize("kind", ["stubs", "history"])
def test_our_own_dumps_give_the_same_revisions(one_wiki, tmp_path, kind):
    writer = one_wiki("arwiki", defaults={"xml": [kind, "logging"]})
    publish(writer, OCTOBER, kind, "logging")
    reader = files_project(tmp_path / "reader", writer.folder / "dumps" / "{wiki}", "wiki")
    assert reader.snapshot(OCTOBER) == {}

    def revisions(project):
        rows = {table: project.rows(table, OCTOBER, "wiki") for table in ("revision", "actor", "comment")}
        actors = {row["actor_id"]: (row["actor_user"], row["actor_name"]) for row in rows["actor"]}
        comments = {row["comment_id"]: row["comment_text"].replace("\r", "") for row in rows["comment"]}
        return {
            row["rev_id"]: row
            | {
                "rev_actor": actors.get(row["rev_actor"]),
                "rev_comment_id": comments.get(row["rev_comment_id"]),
                "rev_deleted": row["rev_deleted"] & 7,  # XML does not show suppression
            }
            for row in rows["revision"]
        }

    assert len(found := revisions(reader)) > 100
    assert found == revisions(writer)
