"""Real MediaWiki loads our history dump."""

from dumps_assets_tests.support.mediawiki import MediaWiki
from dumps_assets_tests.support.project import OCTOBER
from dumps_assets_tests.xml_dumps.support import dump_file, publish, root_of


def contents(path):
    return {
        page.findtext("title"): [
            (each.findtext("timestamp"), each.findtext("comment") or "", each.findtext("text"))
            for each in page.iter("revision")
        ]
        for page in root_of(path)[1:]
    }


def test_import_dump_gives_an_empty_wiki_the_same_pages_and_text(one_wiki, tmp_path):
    source = one_wiki("enwiki", defaults={"xml": ["history"]}, xml={"compressions": ["gz"]})
    # Importing is slow, so only some pages stay: the first ones, and those with anything hidden.
    source.sql(
        "DELETE FROM page WHERE page_id = 1 OR page_id > 12 AND page_id NOT IN (SELECT rev_page FROM revision WHERE rev_deleted & 1);"
        "DELETE FROM revision WHERE rev_page NOT IN (SELECT page_id FROM page)"
    )
    publish(source, OCTOBER, "history")
    dump = dump_file(source, OCTOBER, "pages-meta-history.xml.gz")
    with MediaWiki(tmp_path / "empty") as wiki:
        wiki.maintain("maintenance/importDump.php", "--no-updates", "--username-prefix=old", dump)
        wiki.maintain("maintenance/dumpBackup.php", "--full", f"--output=gzip:{tmp_path}/theirs.xml.gz")
    ours, theirs = contents(dump), contents(tmp_path / "theirs.xml.gz")
    assert theirs.pop("Main Page")
    assert sum(map(len, ours.values())) > 100
    assert {title: sorted(each) for title, each in theirs.items()} == {
        title: sorted(each) for title, each in ours.items()
    }
