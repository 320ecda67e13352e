"""A dump has no `archive`, so a deleted page just vanishes from it. This tells deletion from loss."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from dumps_assets import months
from dumps_assets.lake.id_sets import NO_IDS, Ids

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

COMPARED = ("revision", "page", "user")
# A suppressed page leaves no public log entry, so a few pages may vanish without one.
UNLOGGED_PAGES = 10
UNLOGGED_SHARE = 0.05
SHARE_WITHOUT_LOG = 0.2  # for a dump that has no log at all

_GONE = """
CREATE OR REPLACE TABLE gone AS
WITH logged AS (
    SELECT log_namespace AS page_namespace, log_title AS page_title FROM logging
    WHERE log_type IN ('delete', 'move') AND log_timestamp >= (
        SELECT max(rev_timestamp) FROM earlier_revision WHERE rev_timestamp <= $earlier_time
    )
)
SELECT
    rev_page AS page_id, count(*) AS revisions,
    rev_page NOT IN (SELECT DISTINCT rev_page FROM revision) AS is_whole,
    rev_page IN (SELECT page_id FROM earlier_page SEMI JOIN logged USING (page_namespace, page_title))
        AS is_logged
FROM earlier_revision
ANTI JOIN revision USING (rev_id)
GROUP BY rev_page
"""
_NO_ROWS = {
    "revision": "0 AS rev_id, 0 AS rev_page, '' AS rev_timestamp, 0 AS rev_deleted",
    "page": "0 AS page_id, 0 AS page_namespace, '' AS page_title",
    "user": "0 AS user_id",
    "logging": "0 AS log_id, 0 AS log_deleted, '' AS log_type, '' AS log_timestamp, "
    "0 AS log_namespace, '' AS log_title",
}


@dataclass(frozen=True)
class Deleted:
    """Since an earlier month."""

    revisions: int = 0
    pages: Ids = field(default_factory=lambda: NO_IDS)
    accounts: int = 0  # that were known by those revisions alone
    lost_pages: int = 0  # that vanished with no log entry, if they are too many to have been suppressed


def add_view(database: "DuckDBPyConnection", table: str, files: Sequence[Path], prefix: str = "") -> None:
    """A view of a stored table, which is empty if there are no files."""
    from dumps_assets.lake.scratch_database import read_files

    rows = read_files(files) if files else f"SELECT {_NO_ROWS[table]} LIMIT 0"
    database.execute(f'CREATE OR REPLACE VIEW "{prefix}{table}" AS {rows}')


def deleted_since(database: "DuckDBPyConnection", read_at: str, unlogged_share: float) -> Deleted:
    """Compares `revision`, `logging` and `user` with the month of `read_at`.

    That month's `COMPARED` tables must be views whose names start with `earlier_`.
    Leaves a view `deleted`, of the pages whose revisions were deleted.
    """
    database.execute(_GONE, {"earlier_time": months.stamp(datetime.fromisoformat(read_at))})
    [(unlogged, before)] = database.sql(
        "SELECT count(*), (SELECT count(DISTINCT rev_page) FROM earlier_revision) FROM gone "
        "WHERE is_whole AND NOT is_logged"
    ).fetchall()
    are_few = unlogged <= max(UNLOGGED_PAGES, before * unlogged_share)
    database.execute(
        f"CREATE OR REPLACE VIEW deleted AS FROM gone WHERE is_logged OR (is_whole AND {are_few})"
    )
    [(count,)] = database.sql("SELECT coalesce(sum(revisions), 0) FROM deleted").fetchall()
    pages = database.sql("FROM deleted WHERE is_whole").to_arrow_table()["page_id"].to_numpy()
    [(accounts,)] = database.sql(
        'SELECT count(*) FROM earlier_user ANTI JOIN "user" USING (user_id)'
    ).fetchall()
    return Deleted(int(count), pages, min(accounts, int(count)), 0 if are_few else unlogged)
