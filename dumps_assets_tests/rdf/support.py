"""A project on the two Wikibase wikis, and ways to compare what it dumps."""

import gzip
import json
import re
import subprocess
import uuid
import zlib
from collections import defaultdict
from pathlib import Path

import pyoxigraph
import zstandard
from dumps_assets.lake.state import standings

from dumps_assets.lake.dumps import date_of
from dumps_assets.lake.manifest import damage
from dumps_assets.sources.site_api import SiteApi
from dumps_assets.wikibase import job, published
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
    "wb_property_info sites image redirect archive logging"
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
        job.run(task, datasets, SiteApi(task.settings))
        return {
            status.dataset.removeprefix("rdf/"): status
            for wiki_month, wanted in published.wiki_months(task.settings, month).items()
            for status in standings(wiki_month, [dataset for dataset in wanted if dataset in datasets])
        }

    def publish(self, *dumps, **options):
        """Run the job, see that it all gets published, and give each dump's counts."""
        found = self.run(*dumps, **options)
        assert {(each.state, each.cause) for each in found.values()} == {("published", "")}
        return {dump: each.manifest.stats for dump, each in found.items()}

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


def damage_in(store):
    return [found for date, _, manifest in store.published() for found in damage(store.root / date, manifest)]
