"""Small wikis written by hand, and their history as short lines of text.

A number given as a time is a day: 5 is midnight UTC on 5 January 2021.
"""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq

from dumps_assets.history import columns, local
from dumps_assets.history.source import WikiInputs

ARROW = {"BIGINT": pa.int64(), "INTEGER": pa.int32(), "VARCHAR": pa.string(), "BOOLEAN": pa.bool_()}
NAMESPACES = {0: "", 1: "Talk", 2: "User", 4: "Project", 118: "Draft"}
ADMIN = 900  # an actor with no account


def moment(day):
    return day if isinstance(day, datetime) else datetime(2020, 12, 31, tzinfo=UTC) + timedelta(days=day)


def second(count):
    return moment(1) + timedelta(seconds=count)


def digits(day):
    return None if day is None else f"{moment(day):%Y%m%d%H%M%S}"


def written(day):
    return f"{moment(day):%Y-%m-%d %H:%M:%S}.0"


def php(value):
    match value:
        case None:
            return "N;"
        case bool():
            return f"b:{value:d};"
        case int():
            return f"i:{value};"
        case str():
            return f's:{len(value.encode())}:"{value}";'
        case list():
            return php(dict(enumerate(value)))
    return f"a:{len(value)}:{{{''.join(php(key) + php(item) for key, item in value.items())}}}"


def split(title):
    prefix, _, rest = title.partition(":")
    return next(((n, rest) for n, name in NAMESPACES.items() if n and name == prefix), (0, title))


def namespace_rows(zone="UTC"):
    return [
        {
            "namespace": number,
            "namespace_canonical_name": name,
            "namespace_localized_name": {2: "Benutzer", 4: "Elm Wiki"}.get(number, name),
            "namespace_aliases": ["WP"] if number == 4 else [],
            "namespace_is_content": int(number == 0),
            "wiki_timezone": zone,
        }
        for number, name in NAMESPACES.items()
    ]


class Sketch:
    def __init__(self, as_of=33, zone="UTC", **options):
        self.as_of, self.zone, self.options = as_of, zone, options
        self.rows = defaultdict(list)
        self.add("slot_roles", role_id=1, role_name="main")
        self.add("slot_roles", role_id=2, role_name="mediainfo")
        self.add("content_models", model_id=1, model_name="wikitext")
        self.add("actor", actor_id=ADMIN, actor_name="Maintenance script")

    def add(self, table, **row):
        assert row.keys() <= columns.INPUTS[table].keys()
        self.rows[table].append(row)
        return row

    def _next(self, *tables):
        return 1 + sum(len(self.rows[table]) for table in tables)

    def user(self, id, name, registered=None, groups=(), temporary=False):
        """An account, whose actor has the same id."""
        self.add(
            "user", user_id=id, user_name=name, user_registration=digits(registered), user_is_temp=temporary
        )
        self.add("actor", actor_id=id, actor_user=id, actor_name=name)
        for group in groups:
            self.add("user_groups", ug_user=id, ug_group=group)

    def comment(self, text):
        return text and self.add("comment", comment_id=self._next("comment"), comment_text=text)["comment_id"]

    def slot(self, revision, sha1, role=1):
        content = self.add("content", content_id=self._next("content"), content_sha1=sha1, content_model=1)
        self.add("slots", slot_revision_id=revision, slot_role_id=role, slot_content_id=content["content_id"])

    def edit(
        self,
        page,
        day,
        actor=ADMIN,
        id=None,
        parent=0,
        size=1,
        bits=0,
        sha1=None,
        summary=None,
        archived=None,
    ):
        """A revision; with `archived`, the title under which the archive holds it."""
        id = id or self._next("revision", "archive")
        shared = {"timestamp": digits(day), "actor": actor, "parent_id": parent, "len": size, "deleted": bits}
        if archived is None:
            own = {"id": id, "page": page, "comment_id": self.comment(summary)}
            self.add("revision", **{f"rev_{key}": value for key, value in (shared | own).items()})
        else:
            namespace, title = split(archived)
            own = {
                "id": self._next("archive"),
                "rev_id": id,
                "page_id": page,
                "namespace": namespace,
                "title": title,
            }
            self.add("archive", **{f"ar_{key}": value for key, value in (shared | own).items()})
        if sha1:
            self.slot(id, sha1)
        return id

    def page(self, id, title, *edits):
        namespace, text = split(title)
        self.add("page", page_id=id, page_namespace=namespace, page_title=text, page_is_redirect=False)
        for day in edits:
            self.edit(id, day)

    def buried(self, id, title, *edits):
        for day in edits:
            self.edit(id, day, archived=title)

    def log(self, day, kind, title, params="", page=0, comment=None, actor=ADMIN, bits=0, id=None):
        type, _, action = kind.partition("/")
        namespace, text = split(title.replace(" ", "_"))
        self.add(
            "logging",
            log_id=id or self._next("logging"),
            log_type=type,
            log_action=action or type,
            log_timestamp=digits(day),
            log_namespace=namespace,
            log_title=text,
            log_page=page,
            log_params=php(params) if isinstance(params, dict) else params,
            log_comment_id=self.comment(comment),
            log_actor=actor,
            log_deleted=bits,
        )

    def signup(self, day, name, id=None, action="create"):
        self.log(day, f"newusers/{action}", f"User:{name}", {"4::userid": id} if id else "")

    def rename(self, day, old, new):
        self.log(day, "renameuser", f"User:{old}", {"4::olduser": old, "5::newuser": new})

    def rights(self, day, name, **expiries):
        metadata = [{"expiry": digits(expiry)} for expiry in expiries.values()]
        self.log(day, "rights", f"User:{name}", {"5::newgroups": list(expiries), "newmetadata": metadata})

    def block(self, day, name, duration, flags="", action="block"):
        self.log(day, f"block/{action}", f"User:{name}", {"5::duration": duration, "6::flags": flags})

    def create(self, day, title, page):
        self.log(day, "create", title, {"associated_rev_id": 1}, page)

    def move(self, day, old, new, page, action="move"):
        self.log(day, f"move/{action}", old, {"4::target": new, "5::noredir": "0"}, page)

    def delete(self, day, title, page, action="delete"):
        self.log(day, f"delete/{action}", title, {}, page)

    def restore(self, day, title, page):
        self.delete(day, title, page, "restore")

    def complete(self):
        """Add the comments, slots and `page_latest` that the story left out, so that no reference dangles."""
        empty = self.add("comment", comment_id=self._next("comment"), comment_text="")["comment_id"]
        for table, column in ("revision", "rev_comment_id"), ("logging", "log_comment_id"):
            for row in self.rows[table]:
                row[column] = row[column] or empty
        ids = {row.get("rev_id") or row["ar_rev_id"] for row in self.rows["revision"] + self.rows["archive"]}
        for id in sorted(ids - {row["slot_revision_id"] for row in self.rows["slots"]}):
            self.slot(id, f"text{id}")
        latest = {row["rev_page"]: row["rev_id"] for row in self.rows["revision"]}
        for row in self.rows["page"]:
            row["page_latest"] = latest.get(row["page_id"])
        return self

    def source(self, folder, name="elmwiki"):
        folder.mkdir(parents=True, exist_ok=True)
        tables = {}
        for table, types in columns.INPUTS.items():
            tables[table] = [folder / f"{table}.parquet"] if self.rows[table] else []
            schema = pa.schema({column: ARROW[type] for column, type in types.items()})
            for path in tables[table]:
                pq.write_table(pa.Table.from_pylist(self.rows[table], schema), path)
        mapping = folder / "namespace_mapping.parquet"
        pq.write_table(pa.Table.from_pylist(namespace_rows(self.zone)), mapping)
        return WikiInputs(
            name, "2021-01", moment(self.as_of), tables, [mapping], folder / "out", **self.options
        )


def build(sketches, folder):
    """The history of each sketch, from one shared run."""
    sources = [sketch.source(folder / str(number)) for number, sketch in enumerate(sketches)]
    return [History(built) for built in local.build(sources, folder / "spill")]


def _day(text):
    if text is None:
        return "-"
    return f"{(datetime.fromisoformat(text + 'Z') - moment(0)) / timedelta(days=1):g}"


def _line(row, name, extra=""):
    span = f"[{_day(row['start_timestamp'])},{_day(row['end_timestamp'])})"
    return " ".join(filter(None, [row["caused_by_event_type"], name, span, extra, row["inferred_from"]]))


def in_order(rows):
    return sorted(
        rows,
        key=lambda row: (
            row["start_timestamp"] or "",
            row["end_timestamp"] or "9",
            row["caused_by_event_type"] != "create",
            row["source_log_id"] or 0,
        ),
    )


class History:
    def __init__(self, built):
        self.built, self.totals = built, built.counts.totals
        self.users = in_order(self.read("mediawiki_user_history"))
        self.pages = in_order(self.read("mediawiki_page_history"))
        self.events = self.read("mediawiki_history")
        self.revisions = {row["revision_id"]: row for row in self.events if row["event_entity"] == "revision"}

    def read(self, output):
        return [row for path in self.built.files[output] for row in pq.ParquetFile(path).read().to_pylist()]

    def errors(self, output):
        return sorted((row["error_type"], row["log_id"] or row["revision_id"]) for row in self.read(output))

    def user(self, id):
        return [row for row in self.users if row["user_id"] == id]

    def page(self, id):
        return [row for row in self.pages if row["page_id"] == id]

    def user_lines(self):
        lines = defaultdict(list)
        for row in self.users:
            sets = {"G": row["user_groups_historical"], "B": row["user_blocks_historical"]}
            extra = " ".join(f"{letter}{{{','.join(items)}}}" for letter, items in sets.items() if items)
            lines[row["user_id"]].append(_line(row, row["user_text_historical"], extra))
        return {id: "; ".join(each) for id, each in lines.items()}

    def page_lines(self):
        """Keyed by page id or artificial id; a deleted page's key is in a tuple with `deleted`."""
        lines = defaultdict(list)
        for row in self.pages:
            id = row["page_id"] or row["page_artificial_id"]
            title = f"{NAMESPACES[row['page_namespace_historical']]}:{row['page_title_historical']}"
            lines[(id, "deleted") if row["page_is_deleted"] else id].append(
                _line(row, title.removeprefix(":"))
            )
        return {id: "; ".join(each) for id, each in lines.items()}
