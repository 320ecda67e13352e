"""The wikis whose replaced and deleted files a versioned bucket may still keep, although they must go."""

from collections.abc import Collection

from dumps_assets.lake.layout import Lake
from dumps_assets.lake.locks import holding

_FOLDER = "_unerased"


def owe_erasure(lake: Lake, wiki: str) -> None:
    """Call this before a takedown changes anything, so that the debt outlives a kill."""
    if lake.store.is_remote and not lake.store.info(lake.private / _FOLDER / wiki):
        with holding(lake.store, lake.locks / "unerased" / f"wiki_db={wiki}"):
            lake.store.write(lake.private / _FOLDER / wiki, b"")


def owed_erasures(lake: Lake) -> list[str]:
    return lake.store.names(lake.private / _FOLDER) if lake.store.is_remote else []


def erase_old_versions(lake: Lake, wikis: Collection[str]) -> None:
    if wikis:
        lake.store.erase_versions(wikis)
        lake.store.each(lake.store.delete, [lake.private / _FOLDER / wiki for wiki in wikis])
