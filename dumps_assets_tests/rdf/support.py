"""A project on the two Wikibase wikis, and ways to compare what it dumps."""

import gzip
import json
import re
import shutil
import subprocess
import uuid
import zlib
from collections import defaultdict
from pathlib import Path

import pyoxigraph
import zstandard

from dumps_assets.datasets.life_cycle import materialize, opened
from dumps_assets.datasets.status import wiki_statuses
from dumps_assets.lake.dumps import DumpPartition, WikiDumps, date_of
from dumps_assets.lake.store import LocalStore
from dumps_assets.operations.accept import accept, discard
from dumps_assets.operations.verify import verify
from dumps_assets.wikibase.catalog import RDF_JOB
from dumps_assets_tests.support.jobs import redact_wiki
from dumps_assets_tests.support.project import SHARED, Project

FIXTURES = Path(__file__).parents[1] / "fixtures/wikibase"
OUTSIDE = SHARED / "fixtures/wikibase"
WIKIS = ("wikidatawiki", "commonswiki")
DUMPS = ("all", "truthy", "lexemes", "mediainfo")
PUBLISHER = {
    "name": "Keepers <of> & Lights",
    "homepage": "https://lights.example/",
    "email": "keeper@lights.example",
    "dumps_url": "https://dumps.lights.example",
    "themes": [2191],
}

_READERS = {".gz": "zcat", ".bz2": "bzcat"}
_COPIED = (
    "page revision slots slot_roles content content_models text blobs_cluster1 blobs_cluster2 "
    "wb_property_info sites image redirect archive logging "
    "actor user ipblocks pagelinks change_tag_def comment filearchive oldimage"
)


def text_of(path):
    if path.suffix == ".zst":
        return zstandard.open(path).read()
    return subprocess.run(
        [_READERS[path.suffix]], input=path.read_bytes(), capture_output=True, check=True
    ).stdout


def graph(text, form="nt"):
    """A set of triples, without the dump's time, in which each blank node is named by its surroundings."""
    syntax = pyoxigraph.RdfFormat.TURTLE if form == "ttl" else pyoxigraph.RdfFormat.N_TRIPLES
    triples = {tuple(map(str, quad.triple)) for quad in pyoxigraph.parse(text, syntax, lenient=True)}
    around = defaultdict(list)
    for triple in triples:
        for term in triple:
            if term.startswith("_:"):
                around[term].append(" ".join(each for each in triple if each != term))
    names, twins = {}, defaultdict(int)
    for label, edges in around.items():
        place = "|".join(sorted(edges))
        twins[place] += 1
        names[label] = f"_:{place}#{twins[place]}"
    return {
        tuple(names.get(term, term) for term in triple)
        for triple in triples
        if not (triple[0].endswith("#Dump>") and triple[1].endswith("dateModified>"))
    }


def graph_of(path):
    return graph(text_of(path), path.name.split(".")[-2])


def wikibase_graph(name, folder=FIXTURES):
    return graph(gzip.decompress((folder / f"{name}.nt.gz").read_bytes()))


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


def about(triples, entity_id):
    return {triple for triple in triples if re.search(rf"/{entity_id}>$", triple[0])}


class Farm(Project):
    def __init__(self, folder, server, engine):
        super().__init__(folder, "", dict.fromkeys(WIKIS, "wikibase"), first_snapshot="2026-01")
        self.server, self.engine, self.prefix = server, engine, "rdf"
        self.wikidata = {"wiki": "wikidatawiki", "compressions": ["gz"], "formats": ["nt"]}
        self.commons = {**self.wikidata, "wiki": "commonswiki", "properties_from": "wikidata"}
        self.rdf = {}
        clusters = {f"cluster{n}": {"table": f"blobs_cluster{n}"} for n in (1, 2)}
        self.config |= {
            "wikis": {wiki: {"external_store": dict(clusters)} for wiki in WIKIS},
            "wikibase": {"wikidata": self.wikidata, "commons": self.commons},
            "rdf": self.rdf,
        }

    def write(self):
        self.config["defaults"]["database"] = self.server.url(self.prefix + "_{wiki}")
        return super().write()

    def run(self, *dumps, month="2026-10", **options):
        """Run the job, and give each dump's status."""
        task, datasets = self.task(month, **options), [f"rdf/{dump}" for dump in dumps or DUMPS]
        materialize(task, datasets)
        return {
            status.dataset.removeprefix("rdf/"): status
            for wiki in task.wikis
            for status in wiki_statuses(task.scope, wiki, datasets)
        }

    def publish(self, *dumps, **options):
        """Run the job, see that it all gets published, and give each dump's counts."""
        found = self.run(*dumps, **options)
        assert {(each.state, each.cause) for each in found.values()} == {("published", "")}
        return {dump: each.manifest.stats for dump, each in found.items()}

    def discard(self, month):
        task = self.task(month)
        return discard(task, task.wikis[0])

    def accept(self, month, reason, by=""):
        task = self.task(month, wikis=["wikidatawiki"])
        return accept(task, task.wikis[0], reason, by)

    def withdraw(self, month, dump):
        """As a takedown does with a dump that is too damaged to cut."""
        task = self.task(month, wikis=["wikidatawiki"])
        with opened(task, RDF_JOB, task.wikis[0], task.scope.wiki_month(task.wikis[0])) as build:
            build.remove([f"rdf/{dump}"], "withdrawn")

    def hide(self, revision):
        """Suppress a revision's text, by giving its id to a suppressed row of `archive`."""
        self.sql(
            f"""DELETE FROM revision WHERE rev_id = {revision};
            UPDATE archive SET ar_rev_id = {revision}, ar_deleted = 15 WHERE ar_rev_id < 10000 LIMIT 1"""
        )

    def redact(self, mode="manual"):
        """What a takedown of wikidatawiki changes, as lines."""
        report = redact_wiki(self.task("2026-11", wikis=["wikidatawiki"]), mode)
        assert report.faults() == [], report.faults()
        return report.lines()

    def root(self, dump="all"):
        return self.folder / "dumps/wikibase" / ("commonswiki" if dump == "mediainfo" else "wikidatawiki")

    def latest(self, dump, ending="nt.gz"):
        return self.root(dump) / f"latest-{dump}.{ending}"

    def dated(self, month, dump="all"):
        return self.root(dump) / date_of(month)

    def from_nothing(self, name="fresh"):
        """The same settings and databases, with no earlier dump."""
        other = Farm(self.folder / name, self.server, self.engine)
        other.prefix, other.config = self.prefix, self.config
        return other

    def with_all_tables(self):
        """Move to a whole copy of wikidatawiki, which is slower to make than those of `sql`."""
        self.prefix = f"whole{uuid.uuid4().hex[:8]}"
        self.server.load(f"{self.prefix}_wikidatawiki", FIXTURES / "wikidatawiki.sql.gz")

    def sql(self, statements, args=None, wiki="wikidatawiki"):
        if self.prefix == "rdf":
            self.prefix = f"rdf{uuid.uuid4().hex[:8]}"
            for name in WIKIS:
                copies = (
                    f"CREATE TABLE {t} ENGINE=MyISAM SELECT * FROM rdf_{name}.{t}" for t in _COPIED.split()
                )
                copy = f"{self.prefix}_{name}"
                self.server.sql(
                    f"CREATE DATABASE {copy} CHARACTER SET binary; USE {copy}; {';'.join(copies)}"
                )
        return self.server.sql(statements, f"{self.prefix}_{wiki}", args)

    def edit(self, title, content, flags="utf-8,gzip", address=None):
        """Save a new revision of an entity page, from an entity or from stored bytes. Gives its id."""
        if isinstance(content, dict):
            content = zlib.compress(json.dumps(content).encode(), wbits=-15)
        [(new,)] = self.sql("SELECT GREATEST(MAX(rev_id) + 1, 10000) FROM revision")
        self.sql(
            f"""INSERT INTO text (old_id, old_text, old_flags) VALUES ({new}, %s, %s);
            INSERT INTO content (content_id, content_sha1, content_address, content_model)
                SELECT {new}, 'sha{new}', %s, model_id FROM content_models WHERE model_name = 'wikibase-item';
            INSERT INTO slots SELECT {new}, role_id, {new}, {new} FROM slot_roles WHERE role_name = 'main';
            INSERT INTO revision (rev_id, rev_page, rev_timestamp)
                SELECT {new}, page_id, '20261015000000' FROM page WHERE page_title = %s;
            UPDATE page SET page_latest = {new} WHERE page_title = %s""",
            [content, flags, address or f"tt:{new}", title, title],
        )
        return int(new)


def item(entity_id, label="edited", **more):
    return {"type": "item", "id": entity_id, "labels": {"en": {"language": "en", "value": label}}, **more}


def snak(property_id, value, kind="string"):
    return {"snaktype": "value", "property": property_id, "datavalue": {"type": kind, "value": value}}


def claims(entity_id, *snaks, **more):
    found = {}
    for number, each in enumerate(snaks):
        statement = {"id": f"{entity_id}${number}", "mainsnak": each, "rank": "normal", **more}
        found.setdefault(each["property"], []).append(statement)
    return found


def published_dumps(project):
    """Each of wikidatawiki's public dumps, with its manifest."""
    dumps = WikiDumps(project.settings.lake, "public", "wikidatawiki")
    every = (
        DumpPartition(dumps.month(month), f"rdf/{dump}") for month in dumps.snapshots() for dump in DUMPS
    )
    return [(each, manifest) for each in every if (manifest := each.manifest())]


def damage_in(project):
    return [found for each, manifest in published_dumps(project) for found in each.damage(manifest)]


def faults_of(project):
    """What `verify` finds."""
    task = project.task("2026-10")
    files, faults = verify(task.settings, task.scope.registry, None, None, task.runner)
    assert files or faults
    return faults


def lose_commits(project):
    """The manifests are then all that describes the lake, as in format 1."""
    shutil.rmtree(project.settings.lake.commits)


def full_disk_at(patch, ending, error=None):
    """Makes the writing of a small file fail, if its name has this ending."""
    write = LocalStore.write

    def failing(store, path, content):
        if path.name.endswith(ending):
            raise error or OSError(28, "No space left on device")
        write(store, path, content)

    patch.setattr(LocalStore, "write", failing)
