"""The download site equals the lake, in a real browser, and costs little to keep so."""

import gzip
import json
import os
import re
import shutil
import threading
import time
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import duckdb
import fsspec
import httpx
import pandas
import pyoxigraph
import pytest
from playwright.sync_api import expect

from dumps_assets.datasets.life_cycle import materialize
from dumps_assets.errors import UsageError
from dumps_assets.lake.store import LocalStore
from dumps_assets.operations.retention import keep_house
from dumps_assets.operations.run import run_month
from dumps_assets.operations.status_page import live
from dumps_assets.operations.status_page.board import update_pages
from dumps_assets.operations.status_page.guide import recipe_for
from dumps_assets.operations.takedown import withdraw
from dumps_assets.work.progress import Progress, Reporter
from dumps_assets_tests.commands.sample import Sample
from dumps_assets_tests.faults.conftest import SUPPRESSED_LEXEME, cut
from dumps_assets_tests.faults.memory_store import Killed
from dumps_assets_tests.faults.month import monthly_datasets
from dumps_assets_tests.support.jobs import redact_wiki
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER, Project, file_bytes
from dumps_assets_tests.support.ui import browser_page, wait_until

SIMPLE, DATA = "simplewiki", "wikidatawiki"
SITE_NAME = '<img src=x onerror="alert(1)"> Wörter'


class Site(Sample):
    def __init__(self, folder):
        super().__init__(folder, {SIMPLE: "1", DATA: "1"})
        self.config["wikibase"]["wikidata"] |= {"formats": ["nt"], "compressions": ["gz"]}
        self.config["wikis"][DATA] |= {"xml": [], "history_tsv": False}

    def build(self, month, datasets=None, **options):
        """As a run does it, without Dagster."""
        task = self.task(month, **options)
        with closing(task.api), closing(live.LivePage(task)):
            run_month(task, datasets or monthly_datasets(task.scope.registry))

    def url(self, page="index.html"):
        return (self.folder / "dumps" / page).as_uri()

    def pages(self):
        dumps = self.folder / "dumps"
        return file_bytes(dumps / "status") | {"index": (dumps / "index.html").read_bytes()}

    def names(self, text):
        return any(text.encode() in content for content in self.pages().values())


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Site(tmp_path_factory.mktemp("site"))
    reply = json.loads((path := project.folder / "siteinfo" / f"{SIMPLE}.json").read_text())
    reply["query"]["general"] |= {"sitename": SITE_NAME, "base": "javascript:alert(1)"}
    path.write_text(json.dumps(reply))
    for month in (OCTOBER, NOVEMBER):
        project.build(month)
    return project


@pytest.fixture
def site(built, tmp_path):
    project = Site(tmp_path)
    shutil.copytree(built.folder, tmp_path, symlinks=True, dirs_exist_ok=True)
    return project


@pytest.fixture(scope="module")
def page():
    with browser_page() as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: errors.append(dialog.message))
        expect.set_options(timeout=20_000)
        yield page
        assert errors == []


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def start(folder):
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=folder)))
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}/"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def crawl(page, roots):
    """Follow every link. Returns the pages and the files, as paths; `roots` has each server's folder."""
    start = next(iter(roots))
    waiting, seen, loaded = [f"{start}index.html"], set(), []
    page.on("request", note := lambda request: loaded.append(request.url))
    with httpx.Client(trust_env=False) as client:
        while waiting:
            if (url := waiting.pop()) in seen or url.startswith("https://data.wikis.example/"):
                continue
            seen.add(url)
            assert url.startswith(tuple(roots)) and client.head(url).status_code == 200, url
            if url.endswith(".html"):
                page.goto(url)
                waiting += page.eval_on_selector_all(
                    "a", "links => links.map(link => link.href.split('#')[0])"
                )
    page.remove_listener("request", note)
    assert [url for url in loaded if not url.startswith(start)] == []
    return {
        folder / unquote(urlsplit(url).path[1:])
        for url in seen
        for root, folder in roots.items()
        if url.startswith(root)
    }


def states(page):
    return {each.get_attribute("data-job"): each.inner_text() for each in page.locator("h2 .state").all()}


def test_every_link_leads_to_a_file_and_every_file_has_a_link(site, page, serve):
    roots = {serve(site.folder / name): site.folder / name for name in ("dumps", "lake")}
    site.config["paths"] = {"lake_url": list(roots)[1]}

    def check():
        linked = crawl(page, roots)
        stored = {path for path in (site.folder / "dumps").rglob("*") if path.is_file()}
        for path in (site.folder / "lake").rglob("*.parquet"):
            if json.loads(path.with_name("_manifest.json").read_text())["applicable"]:
                stored |= {path, path.with_name("_manifest.json")}
        assert linked == {path for path in stored if path.parent.name != "-"}
        return {str(path.relative_to(site.folder)) for path in linked}

    site.config["keep_snapshots"] = 1
    keep_house(site.task(NOVEMBER, wikis=[DATA]))
    linked = check()
    assert [name for name in linked if OCTOBER in name] == [f"dumps/status/{DATA}/{OCTOBER}.html"]
    assert f"dumps/{SIMPLE}/latest/{SIMPLE}-latest-md5sums.txt" in linked
    page.goto(site.url(f"status/{DATA}/{OCTOBER}.html"))
    assert states(page) == {"rdf": "done"}

    site.change(DATA, NOVEMBER, SUPPRESSED_LEXEME)
    before = site.partition("rdf/lexemes", OCTOBER, DATA).manifest().files[0].sha256
    assert site.names(before)
    assert redact_wiki(site.task(NOVEMBER, wikis=[DATA])).faults() == []
    assert site.names(site.partition("rdf/lexemes", OCTOBER, DATA).manifest().files[0].sha256)
    assert not site.names(before)
    check()

    for path in site.partition("rdf/all", OCTOBER, DATA).folder.iterdir():
        os.utime(path, (0, 0))  # so that the next run prunes it
    site.build(NOVEMBER, wikis=[DATA])
    withdraw(site.task(NOVEMBER), site.settings.wiki(SIMPLE))
    assert [name for name in check() if OCTOBER in name or "20261101" in name or SIMPLE in name] == []
    assert not site.names(SIMPLE)


def test_each_line_of_code_opens_its_files(built, page):
    opened = set()
    for wiki in built.wikis:
        page.goto(built.url(f"status/{wiki}/{NOVEMBER}.html"))
        lines = page.eval_on_selector_all(
            "pre", "all => all.map(each => [each.closest('details').id, each.textContent])"
        )
        assert len(lines) == page.locator("details[id]").count()
        for dataset, code in lines:
            if dataset in opened:
                continue
            opened.add(dataset)
            frame = eval(code, {"pandas": pandas}) if code.startswith("pandas") else duckdb.sql(code).df()
            assert len(frame) == built.partition(dataset, NOVEMBER, wiki).manifest().files[0].rows, code
            assert "parquet" in code or frame.iloc[:, 0].astype(bool).all(), code
    assert {"tables/page", "history/tsv", "xml/history", "xml/logging", "rdf/all", "json/all"} <= opened


@pytest.mark.parametrize(
    ("dataset", "name"),
    [
        ("rdf/lexemes", "lexemes.nt.bz2"),
        ("rdf/lexemes", "lexemes.ttl.gz"),
        ("xml/logging", "pages-logging.xml.zst"),
        ("xml/logging", "pages-logging1.xml.gz"),
    ],
)
def test_other_forms_of_a_dump_have_a_line_too(built, tmp_path, dataset, name):
    partition = built.partition(dataset, NOVEMBER, SIMPLE if "xml" in dataset else DATA)
    [file] = partition.manifest().files
    text = gzip.decompress((partition.folder / file.name).read_bytes())  # N-Triples are Turtle too
    for stream in (text[:500], text[500:]):
        with fsspec.open(path := tmp_path / name, "ab", compression="infer") as target:
            target.write(stream)
    recipe = recipe_for(built.task(NOVEMBER).scope.registry[dataset], [name])
    tools = {"pandas": pandas, "fsspec": fsspec, "pyoxigraph": pyoxigraph}
    opened = eval(f"{recipe.before}'{path}'{recipe.after}", tools)
    assert len(list(opened) if recipe.tool == "Python" else opened[opened.columns[0]].dropna()) == file.rows
    assert recipe.is_partial == ("1.xml" in name)


def test_search_charts_and_a_narrow_screen(built, page):
    page.set_viewport_size({"width": 390, "height": 800})
    for name in ("index.html", f"status/{DATA}/index.html", f"status/{DATA}/{NOVEMBER}.html"):
        page.goto(built.url(name))
        assert page.evaluate("document.documentElement.scrollHeight") < 3000
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.goto(built.url())
    box = page.locator(f"[data-wiki={DATA}] [data-job=rdf]").bounding_box()
    assert 0 < box["x"] < box["x"] + box["width"] < 390
    page.get_by_role("searchbox").fill("WORTER simple")
    expect(page.locator("#wikis > li:visible")).to_have_count(1)
    expect(page.locator("#found")).to_have_text("1 of 2 match")
    page.get_by_role("link", name=SITE_NAME).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(SITE_NAME)
    assert not built.names("javascript:") and not built.names("<img")

    rows = sorted(built.rows("metrics/wiki_month", NOVEMBER, SIMPLE), key=lambda row: row["month"])
    for column in ("edits", "editors"):
        chart = page.locator("figure", has_text=f"{column} by month")
        expect(chart).to_contain_text(f"{rows[-1][column]:,} in {NOVEMBER}")
        chart.get_by_role("img").hover(position={"x": 1, "y": 50})
        expect(chart).to_contain_text(f"{rows[0][column]:,} in {rows[0]['month']}")
    expect(page.get_by_role("img", name=f"Size of finished months, {OCTOBER} to {NOVEMBER}")).to_be_visible()


def test_a_failure_shows_without_its_cause_and_hides_no_good_file(site, page):
    site.wikis |= {"lostwiki": "1", "secretwiki": "1", "closedwiki": "1"}
    site.config["wikis"]["secretwiki"] = {"visibility": "internal"}
    for name in ("lostwiki", "secretwiki"):
        shutil.copy(site.folder / "siteinfo" / f"{DATA}.json", site.folder / "siteinfo" / f"{name}.json")
    shutil.copy(site.database(SIMPLE, NOVEMBER), site.database("secretwiki", NOVEMBER))
    (site.folder / "siteinfo" / "closedwiki.json").write_text('{"error": {"code": "readapidenied"}}')
    site.build(NOVEMBER, ["tables/page"])
    page.goto(site.url())
    expect(page.locator("[data-wiki=lostwiki]")).to_contain_text("Tables: failed")
    assert [
        text for text in ("secretwiki", "closedwiki", "sqlite", str(site.folder)) if site.names(text)
    ] == []

    site.config["auto_redact"] = False
    database = site.database(DATA, NOVEMBER)
    aside = database.rename(site.folder / "aside")
    site.build(NOVEMBER, ["rdf/all"], wikis=[DATA], refresh=True)
    page.goto(site.url(f"status/{DATA}/{NOVEMBER}.html"))
    assert states(page)["rdf"] == "failed"
    expect(page.locator("[id='rdf/all'] a")).to_have_count(1)
    page.goto(site.url(f"status/{DATA}/index.html"))
    expect(page.get_by_role("img", name="Size of finished months")).to_have_count(0)

    aside.rename(database)
    site.build(NOVEMBER, wikis=[DATA])
    page.goto(site.url(f"status/{DATA}/{NOVEMBER}.html"))
    assert set(states(page).values()) == {"done"}

    damaged = cut(next(site.partition("rdf/all", NOVEMBER, DATA).folder.glob("*-all-*")))
    assert site.cli("run", "--snapshot", NOVEMBER, "--select", "key:rdf/all").returncode == 1
    page.reload()
    assert states(page)["rdf"] == "failed" and not site.names(damaged.name)

    site.config["wikis"][DATA]["visibility"] = "internal"
    site.build(NOVEMBER, ["tables/page"], wikis=[SIMPLE])
    assert not site.names(DATA)


def test_a_run_shows_while_it_lives_and_not_after_a_kill(site, page, monkeypatch):
    def die(*_):
        raise Killed

    shutil.rmtree(site.partition("history/mediawiki_history", NOVEMBER, SIMPLE).folder)
    task = site.task(NOVEMBER, wikis=[SIMPLE])
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(site.engine, "ran", type("Deadly", (list,), {"append": die})())
        materialize(task, ["history/mediawiki_history"])

    monkeypatch.setattr(live, "_SECONDS_BETWEEN_BEATS", 0.05)
    monkeypatch.setattr(live, "_BEATS_UNTIL_EXPIRY", 1200)
    announced = site.folder / "dumps/status/-/running.js"
    with closing(live.LivePage(task)) as run:
        for title in ("history", "secretwiki <script>"):
            progress = Progress(title, 4, Reporter())
            progress.advance()
            run.show(progress, line_is_due=True)
        wait_until(lambda: "25%" in announced.read_text())
        left_by_a_kill = announced.read_text()
        page.goto(site.url())
        expect(page.locator("#runs")).to_contain_text(
            f"{NOVEMBER} is running: Edit history, 25% done, ETA 0:"
        )
        expect(page.locator(f"[data-wiki={SIMPLE}]")).to_contain_text("Edit history: running")
    assert SIMPLE not in announced.read_text()

    announced.write_text(re.sub(r'"until":[\d.]+', f'"until":{time.time() - 1}', left_by_a_kill))
    with page.expect_request_finished(lambda request: "running.js" in request.url):
        page.reload()
    expect(page.locator("script[src*=running]")).to_have_count(0)
    expect(page.locator(f"[data-wiki={SIMPLE}]")).to_contain_text("Edit history: unfinished")
    assert "running" not in page.locator("main").inner_text()


def test_a_takedown_that_is_killed_in_its_rebuild_leaves_no_dead_link(site, page, monkeypatch):
    def die(*_):
        raise Killed

    site.change(SIMPLE, NOVEMBER, "UPDATE revision SET rev_deleted = 2 WHERE rev_id = 12")
    monkeypatch.setattr("dumps_assets.datasets.takedown.materialize", die)
    with pytest.raises(Killed):
        redact_wiki(site.task(NOVEMBER, wikis=[SIMPLE]), "automatic")
    page.goto(site.url(f"status/{SIMPLE}/{OCTOBER}.html"))
    assert [states(page)[job] for job in ("tables", "history", "xml")] == ["done", "waiting", "waiting"]
    for file in (site.folder / "dumps/status" / SIMPLE).iterdir():
        links = re.findall(r'href="([^"#?:]+)"', file.read_text())
        assert links and [link for link in links if not (file.parent / unquote(link)).exists()] == []


def test_only_what_changed_is_read_and_written(site, monkeypatch):
    task, calls = site.task(NOVEMBER), []
    whole = site.pages()

    def noting(real):
        def noted(store, path, *rest):
            calls.append((real.__name__, str(path.relative_to(site.folder))))
            return real(store, path, *rest)

        return noted

    for method in ("read", "fetch", "write", "delete", "names"):
        monkeypatch.setattr(LocalStore, method, noting(getattr(LocalStore, method)))

    def update():
        calls.clear()
        update_pages(task.scope, task.wikis)
        assert site.pages() == whole
        return [path for method, path in calls if method in ("write", "delete")]

    assert update() == ["private/_site.json"]  # a copy's commits have other tags
    assert update() == []
    assert [call for call in calls if call[0] != "names"] == [("read", "private/_site.json")]
    assert len(calls) <= 3 + 4 * len(site.wikis)

    lost = [f"dumps/status/{SIMPLE}/{OCTOBER}.html", "dumps/status/-/site.css", "dumps/index.html"]
    for name in lost:
        (site.folder / name).unlink()
    assert update()[:3] == lost
    cut(site.folder / "private/_site.json")
    assert update() == ["private/_site.json"]


def test_without_lake_url_the_lake_is_named_and_not_linked(site):
    assert site.names('href="../../../lake/tables/page/')
    site.config["paths"] = {}
    keep_house(site.task(NOVEMBER, wikis=[DATA]))
    assert not site.names("lake/tables") and not site.names('.parquet">')
    assert site.names(f"<code>tables/page/snapshot={OCTOBER}/wiki_db={SIMPLE}/</code>")


@pytest.mark.parametrize(
    "url", ["javascript:alert(1)", "s3://open/lake", "https://me:pw@host/", "//host", ""]
)
def test_lake_url_is_an_address_that_a_browser_can_follow(tmp_path, url):
    project = Project(tmp_path, "sqlite:///none", {"wiki": "1"}, paths={"lake_url": url})
    with pytest.raises(UsageError, match=r"lake_url.*where readers find the lake"):
        project.task(NOVEMBER)
