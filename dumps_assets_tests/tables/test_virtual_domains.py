"""Tables that live in another database, or on another server."""

from contextlib import closing

import pytest

from dumps_assets.errors import UsageError
from dumps_assets.work.pool import Pool
from dumps_assets_tests.support.project import FARM, OCTOBER
from dumps_assets_tests.tables.test_installations import tables_of

LINKS = ["pagelinks", "templatelinks", "categorylinks", "linktarget"]


@pytest.mark.parametrize("where", ["mysql", "mariadb"], ids=["another server", "the same server"])
def test_link_tables_elsewhere(one_wiki, farm, pieces, where, request):
    project = one_wiki("arwiki", pieces=pieces, defaults={"max_connections": 1})
    other = request.getfixturevalue(where)
    other.load("links_wiki", FARM / OCTOBER / "arwiki.sql.gz")
    other.sql("DELETE FROM page; DELETE FROM revision", "links_wiki")
    project.sql("DROP TABLE linktarget, templatelinks; DELETE FROM pagelinks LIMIT 50")  # a stale copy stays
    domain = {"database": other.url("links_{wiki}"), "tables": LINKS}
    project.config["defaults"]["virtual_domains"] = {"links": domain}
    with closing(Pool(2)) as project.engine:
        assert project.snapshot(OCTOBER) == {}
    assert tables_of(project) == tables_of(farm, "arwiki")
    if not pieces:
        project.config["defaults"]["ignore_doubts"] = ["wiki_id"]  # the saved API reply is of another wiki
        report = project.cli("doctor", "--snapshot", OCTOBER).stdout
        assert "errors: 0" in report
        assert f"127.0.0.1:{other.port} takes writes" in report


def test_tables_that_cannot_be_elsewhere(one_wiki, mysql):
    project = one_wiki()
    mysql.load("apart", FARM / OCTOBER / "dewiki.sql.gz")

    def snapshot(table):
        domain = {"database": mysql.url("apart"), "tables": [table]}
        project.config["defaults"]["virtual_domains"] = {"apart": domain}
        return project.snapshot(OCTOBER)

    with pytest.raises(UsageError, match="archive must stay"):
        snapshot("archive")
    assert "did you mean pagelinks?" in snapshot("pagelink")["wiki:pagelinks"].cause
    assert "is read with tables on" in snapshot("revision_comment_temp")["wiki:revision"].cause
