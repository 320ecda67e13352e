"""An operator's own Parquet table of revisions, brought into the lake's shape."""

import glob
from pathlib import Path

import duckdb

from dumps_assets.errors import Fault
from dumps_assets.lake.scratch_database import scratch_database, write_parquet

# Our names first, then those of Wikimedia's event and content tables.
_NAMES = {
    "rev_id": ("rev_id", "revision_id"),
    "rev_page": ("rev_page", "page_id"),
    "rev_timestamp": ("rev_timestamp", "revision_timestamp", "revision_dt", "rev_dt"),
    "rev_deleted": ("rev_deleted",),
    "rev_len": ("rev_len", "revision_size", "rev_size", "revision_text_bytes"),
    "rev_sha1": ("rev_sha1", "revision_sha1", "revision_text_sha1"),
}
_WIKI_NAMES = ("wiki_db", "wiki_id", "database", "wiki")


def copy_revisions(path: Path, wiki: str, alone: bool, label: str, target: Path) -> list[str]:
    """Write one wiki's rows, sorted by id, to `target`. Returns the lake columns that the table has.

    A table without a wiki column is taken for this wiki's, if it is compared `alone`.
    """
    if not path.exists():
        raise Fault(f"{path} does not exist")
    pattern = glob.escape(str(path)) + ("/**/*.parquet" if path.is_dir() else "")
    try:
        with scratch_database(target.with_suffix(".spill"), threads=1) as database:
            database.read_parquet(pattern, hive_partitioning=True, union_by_name=True).create_view("theirs")
            types = {name.lower(): kind for name, kind, *_ in database.execute("DESCRIBE theirs").fetchall()}
            found = {
                ours: name for ours, names in _NAMES.items() for name in reversed(names) if name in types
            }
            if "rev_id" not in found:
                raise Fault(f"{path} has no column rev_id or revision_id")
            owner = next((name for name in _WIKI_NAMES if name in types), None)
            if not owner and not alone:
                raise Fault(f"{path} has no column wiki_db; add one, or name its wiki with --wiki")
            # Wiki names and month labels hold no quote.
            conditions = [f'"{found["rev_id"]}" IS NOT NULL']
            conditions += [f"CAST(\"{owner}\" AS VARCHAR) = '{wiki}'"] if owner else []
            labels = (
                database.execute("SELECT DISTINCT CAST(snapshot AS VARCHAR) FROM theirs").fetchall()
                if "snapshot" in types
                else []
            )
            if len(labels) > 1:
                if (label,) not in labels:
                    raise Fault(f"{path} holds several snapshots, and {label} is not among them")
                conditions.append(f"CAST(snapshot AS VARCHAR) = '{label}'")
            columns = ", ".join(f"{_value(ours, found.get(ours))} AS {ours}" for ours in _NAMES)
            write_parquet(
                database, f"SELECT {columns} FROM theirs WHERE {' AND '.join(conditions)} ORDER BY 1", target
            )
    except duckdb.Error as error:
        raise Fault(f"cannot read {path}: {str(error).splitlines()[0]}") from None
    return list(found)


def _value(ours: str, name: str | None) -> str:
    column = f'"{name}"' if name else "NULL"
    if ours == "rev_sha1":
        return f"CAST({column} AS VARCHAR)"
    if ours != "rev_timestamp":
        return f"CAST({column} AS BIGINT)"
    text = f"CAST({column} AS VARCHAR)"
    zoned = f"regexp_matches({text}, ':\\d\\d(\\.\\d+)?[+-]\\d\\d(:?\\d\\d)?$')"
    time = f"IF({zoned}, make_timestamp(epoch_us(CAST({text} AS TIMESTAMPTZ))), CAST({text} AS TIMESTAMP))"
    digits = f"regexp_full_match({text}, '[0-9]{{14}}')"
    return f"CASE WHEN {digits} THEN {text} ELSE strftime({time}, '%Y%m%d%H%M%S') END"
