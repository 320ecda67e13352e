"""A dump has no `archive`, so a deleted page just vanishes from it. This tells deletion from loss."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from dumps_assets.lake.id_sets import NO_IDS, Ids

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

COMPARED = ("revision", "page", "user")
# A suppressed page leaves no public log entry, so a few pages may vanish without one.
UNLOGGED_PAGES = 10
UNLOGGED_SHARE = 0.05
SHARE_WITHOUT_LOG = 0.2  # for a dump that has no log at all

_GONE = """
CREATE TABLE gone AS
WITH logged AS (
    SELECT log_namespace AS page_namespace, log_title AS page_title FROM logging
    WHERE log_type IN ('delete', 'move') AND log_timestamp >= (
        SELECT max(rev_timestamp) FROM earlier_revision WHERE rev_timestamp <= $earlier_time
    )
)
SELECT
    rev_page AS page_id, count(*) AS revisions,
    rev_page NOT IN (SELECT id FROM xml_pages) AS is_whole,
    rev_page IN (SELECT page_id FROM earlier_page SEMI JOIN logged USING (page_namespace, page_title))
        AS is_logged
FROM earlier_revision
ANTI JOIN xml_revisions ON id = rev_id
GROUP BY rev_page
"""


@dataclass(frozen=True)
class Deleted:
    """Since the baseline month."""

    revisions: int = 0
    pages: Ids = field(default_factory=lambda: NO_IDS)
    accounts: int = 0  # that were known by those revisions alone


def deleted_since(
    database: "DuckDBPyConnection", earlier: Mapping[str, Sequence[Path]], time: str, has_log: bool
) -> Deleted:
    """The files of `COMPARED` and the time are the baseline's. The database has this month's records."""
    from dumps_assets.lake.scratch_database import read_files

    for table, files in earlier.items():
        rows = read_files(files) if files else f'FROM "{table}" LIMIT 0'
        database.execute(f"CREATE VIEW earlier_{table} AS {rows}")
    database.execute(_GONE, {"earlier_time": time})
    [(unlogged, before)] = database.sql(
        "SELECT count(*), (SELECT count(DISTINCT rev_page) FROM earlier_revision) FROM gone "
        "WHERE is_whole AND NOT is_logged"
    ).fetchall()
    are_few = unlogged <= max(UNLOGGED_PAGES, before * (UNLOGGED_SHARE if has_log else SHARE_WITHOUT_LOG))
    deleted = database.sql(f"FROM gone WHERE is_logged OR (is_whole AND {are_few})")
    [(count,)] = deleted.sum("revisions").fetchall()
    pages = deleted.filter("is_whole").to_arrow_table()["page_id"].to_numpy()
    [(accounts,)] = database.sql(
        'SELECT count(*) FROM earlier_user ANTI JOIN "user" USING (user_id)'
    ).fetchall()
    return Deleted(int(count or 0), pages, min(accounts, int(count or 0)))
