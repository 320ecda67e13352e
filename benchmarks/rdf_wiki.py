"""A seeded Wikibase of any size: 15 to 40 statements an item, deflated in external storage."""

import hashlib
import random
import re
import uuid
import zlib
from itertools import accumulate
from pathlib import Path

import orjson

SCHEMA = Path(__file__).parents[1] / "dumps_assets_tests/fixtures/wikibase/wikidatawiki.sql.gz"
ENTITY = "http://www.wikidata.org/entity/"

# For each datatype: its properties, and its share of statements in percent.
DATATYPES = {
    "wikibase-item": (40, 38),
    "external-id": (60, 30),
    "string": (11, 9),
    "quantity": (10, 6),
    "time": (8, 7),
    "monolingualtext": (4, 4),
    "commonsMedia": (3, 2),
    "url": (3, 2),
    "globe-coordinate": (1, 2),
}
SYLLABLES = re.findall(r"\w+", "an bel dra el fen gar ith ka lo mi ny os pe qui ren sha tu ul vor zo")
LATIN = re.findall(r"\w+", "en de fr es it nl pt pl sv cs fi hu ro id vi tr da ca nb sl")
# Other languages, and where the letters of their script start.
SCRIPTS = {"ar": 0x627, "fa": 0x62A, "he": 0x5D0, "hi": 0x915, "ja": 0x30A2}
SCRIPTS |= {"ko": 0xAC00, "ru": 0x430, "uk": 0x430, "zh": 0x5C71, "el": 0x3B1}
SITES = ["enwiki", "dewiki", "frwiki", "jawiki", "commonswiki"]


class Entities:
    def __init__(self, items, seed=1):
        self.random = random.Random(seed)
        kinds = [kind for kind, (count, _) in DATATYPES.items() for _ in range(count)]
        self.types = {f"P{number}": kind for number, kind in enumerate(kinds, 1)}
        self.properties = list(self.types)
        self.weights = list(accumulate(DATATYPES[kind][1] / DATATYPES[kind][0] for kind in kinds))
        # Two distinct references for each item, and each is cited about six times.
        self.references = [self.reference() for _ in range(2 * items)]
        self.imports = [self.cite(self.snak("P40", self.item_value(n))) for n in range(1, 120)]

    def words(self, least, most, language="en"):
        pick, choose = self.random.randint, self.random.choices
        letters = [chr(SCRIPTS[language] + n) for n in range(12)] if language in SCRIPTS else SYLLABLES
        sizes = (3, 7) if language in SCRIPTS else (2, 4)
        text = " ".join("".join(choose(letters, k=pick(*sizes))) for _ in range(pick(least, most)))
        return text.replace("e", "é", 1) if self.random.random() < 0.2 else text

    def item_value(self, number):
        return "wikibase-entityid", {"entity-type": "item", "numeric-id": number, "id": f"Q{number}"}

    def time_value(self, first, last, precision=11):
        pick = self.random.randint
        day = f"{pick(1, 12):02}-{pick(1, 28):02}" if precision == 11 else "00-00"
        time = {"time": f"+{pick(first, last)}-{day}T00:00:00Z", "timezone": 0, "before": 0, "after": 0}
        return "time", time | {"precision": precision, "calendarmodel": ENTITY + "Q1985727"}

    def value(self, kind):
        pick, chance = self.random.randint, self.random.random()
        if kind == "wikibase-item":
            return self.item_value(pick(1, 500) if chance < 0.4 else pick(1, 100_000_000))
        if kind == "external-id":
            return "string", f"n{pick(1, 10**7)}" if chance < 0.7 else f"{self.words(1, 1)}/{pick(1, 9999)}"
        if kind == "time":
            return self.time_value(1700, 2023, 9 if chance < 0.35 else 11)
        if kind == "quantity":
            amount, unit = pick(2, 99_999), self.random.choice(["1", ENTITY + "Q11573", ENTITY + "Q712226"])
            if chance < 0.6:
                return kind, {"amount": f"+{amount / 100:.2f}", "unit": unit}
            bounds = {"upperBound": f"+{amount + 1}", "lowerBound": f"+{amount - 1}"}
            return kind, {"amount": f"+{amount}", "unit": unit, **bounds}
        if kind == "monolingualtext":
            language = self.random.choice([*LATIN, *SCRIPTS])
            return kind, {"text": self.words(3, 7, language), "language": language}
        if kind == "globe-coordinate":
            place = {
                "latitude": pick(-(9 * 10**7), 9 * 10**7) / 1e6,
                "longitude": pick(-(18 * 10**7), 18 * 10**7) / 1e6,
            }
            return "globecoordinate", place | {"altitude": None, "precision": 1e-6, "globe": ENTITY + "Q2"}
        if kind == "url":
            host, path = ("".join(self.random.choices(SYLLABLES, k=3)) for _ in range(2))
            return "string", f"https://{host}.example/{path}?id={pick(1, 10**6)}"
        return "string", self.words(3, 3).capitalize() + ".jpg" if kind == "commonsMedia" else self.words(
            2, 2
        ).title()

    def snak(self, property_id, value=None):
        head = {"property": property_id, "hash": self.random.randbytes(20).hex()}
        if value is None and self.random.random() < 0.005:
            return {"snaktype": self.random.choice(["somevalue", "novalue"]), **head}
        kind, content = value or self.value(self.types[property_id])
        return {"snaktype": "value", **head, "datavalue": {"value": content, "type": kind}}

    def cite(self, *snaks):
        by_property = {each["property"]: [each] for each in snaks}
        return {
            "hash": self.random.randbytes(20).hex(),
            "snaks": by_property,
            "snaks-order": list(by_property),
        }

    def reference(self):
        chance, retrieved = self.random.random(), self.snak("P122", self.time_value(2015, 2023))
        if chance < 0.35:
            return self.cite(self.snak("P139"), retrieved)
        stated = self.snak("P40", self.item_value(self.random.randint(1, 180)))
        identifier = [self.snak(f"P{self.random.randint(41, 100)}")] if chance < 0.69 else []
        return self.cite(stated, *identifier, retrieved)

    def some_properties(self, count):
        return self.random.choices(self.properties, cum_weights=self.weights, k=count)

    def statement(self, entity_id, property_id):
        choose = self.random.choices
        guid = str(uuid.UUID(bytes=self.random.randbytes(16))).upper()
        statement = {"mainsnak": self.snak(property_id), "type": "statement"}
        if qualifiers := {
            each: [self.snak(each)] for each in self.some_properties(choose((0, 1, 2), (79, 14, 7))[0])
        }:
            statement |= {"qualifiers": qualifiers, "qualifiers-order": list(qualifiers)}
        statement |= {
            "id": f"{entity_id}${guid}",
            "rank": choose(("normal", "preferred", "deprecated"), (96, 3, 1))[0],
        }
        pools = choose((self.references, self.imports), (72, 28), k=choose((0, 1, 2), (42, 47, 11))[0])
        return statement | ({"references": [self.random.choice(pool) for pool in pools]} if pools else {})

    def item(self, entity_id):
        pick, name = self.random.randint, self.words(2, 2).title()
        languages = self.random.sample([*LATIN, *SCRIPTS], int(self.random.triangular(10, 31, 12)))
        claims = {}
        for property_id in self.some_properties(int(self.random.triangular(15, 41, 17))):
            claims.setdefault(property_id, []).append(self.statement(entity_id, property_id))

        def term(language, text):
            return {"language": language, "value": text}

        return {
            "type": "item",
            "id": entity_id,
            "labels": {
                each: term(each, self.words(2, 2, each) if each in SCRIPTS else name) for each in languages
            },
            "descriptions": {each: term(each, self.words(2, 5, each)) for each in languages},
            "aliases": {each: [term(each, self.words(2, 2, each))] for each in languages[: pick(0, 2)]} or [],
            "claims": claims,
            "sitelinks": {
                site: {"site": site, "title": f"{name} ({entity_id})", "badges": []}
                for site in SITES[: pick(0, 3)]
            }
            or [],
        }


def _save(cursor, entities, revisions):
    """Store revisions of items, given as pairs of page id and revision id."""
    for start in range(0, len(revisions), 500):
        rows = {"blobs_cluster1": [], "text": [], "content": [], "slots": [], "revision": []}
        for page, rev in revisions[start : start + 500]:
            json = orjson.dumps(entities.item(f"Q{page}")).replace(b"/", b"\\/")
            rows["blobs_cluster1"].append((rev, zlib.compress(json, 6, -15)))
            rows["text"].append((rev, f"DB://cluster1/{rev}", "utf-8,gzip,external"))
            rows["content"].append((rev, len(json), hashlib.sha1(json).hexdigest()[:31], 2, f"tt:{rev}"))
            rows["slots"].append((rev, 1, rev, rev))
            rows["revision"].append(
                (rev, page, f"2026{1 + rev % 9:02}{1 + rev % 28:02}{rev % 23:02}{rev % 59:02}00")
            )
        for table, values in rows.items():
            columns = "(rev_id, rev_page, rev_timestamp)" if table == "revision" else ""
            cursor.executemany(
                f"INSERT INTO {table} {columns} VALUES ({', '.join(['%s'] * len(values[0]))})", values
            )
    cursor.executemany(
        "REPLACE INTO page (page_id, page_namespace, page_title, page_latest) VALUES (%s, %s, %s, %s)",
        [(page, 0, f"Q{page}", rev) for page, rev in revisions],
    )


def create(server, database, items):
    """Fill a new database. Gives the generator, for `edit`."""
    entities = Entities(items)
    server.load(database, SCHEMA)
    with server.connect(database) as connection, connection.cursor() as cursor:
        for table in ("page", "revision", "slots", "content", "text", "blobs_cluster1", "wb_property_info"):
            cursor.execute(f"TRUNCATE {table}")
        for number, (property_id, kind) in enumerate(entities.types.items(), 1):
            info = {"type": kind}
            if kind == "external-id" and number % 3 == 0:
                info["canonicalURI"] = f"https://{property_id.lower()}.example/id/$1"
            cursor.execute(
                "INSERT INTO wb_property_info VALUES (%s, %s, %s)", (number, kind, orjson.dumps(info))
            )
        _save(cursor, entities, [(page, page) for page in range(1, items + 1)])
    return entities


def edit(server, database, entities, share):
    """Replace the content of a share of the items, chosen at random."""
    [(items, newest)] = server.sql("SELECT COUNT(*), MAX(page_latest) FROM page", database)
    pages = entities.random.sample(range(1, items + 1), round(share * items))
    with server.connect(database) as connection, connection.cursor() as cursor:
        _save(cursor, entities, [(page, newest + number) for number, page in enumerate(pages, 1)])
