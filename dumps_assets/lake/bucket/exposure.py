"""Whether anyone at all can read a private root, which is learned by asking without credentials."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from dumps_assets.errors import Fault
from dumps_assets.lake.address import Address
from dumps_assets.lake.bucket import client
from dumps_assets.lake.store import in_threads

# A policy may open one prefix alone, so each of these folders is tried even while it is empty.
_DATA_FOLDERS = ("internal", "tables", "_held", "_staged", "_text", "_hidden", "_transit")


def refuse_open_root(root: Address, asker: str) -> None:
    """A request that is neither answered nor denied raises too, as it proves nothing.

    No two callers at once may give the same `asker`, or one would remove the files that the other tries.
    """
    present = {name for name, info in client.list_shallow(root).items() if info is None}
    # S3 denies a missing file to a reader who may read but not list, so only a real one proves anything.
    name = f"_probe-{asker}.parquet"  # a policy may open files by their ending
    folders = [root, *(root / each for each in sorted(present.union(_DATA_FOLDERS)))]

    def exposure(folder: Address) -> str | None:
        stored = client.first_file(folder) if folder.name in present and folder != root else None
        client.put(folder / name, b"", guard=lambda: None)
        # Who may list the whole bucket sees the root's names too.
        for listed in (folder, Address(root.bucket)) if folder == root else (folder,):
            if _is_allowed(partial(client.first_file, listed, anonymous=True)):
                return f"list {listed}"
        for file in filter(None, (folder / name, stored)):  # a stored file may have an ACL of its own
            if _is_allowed(partial(client.head, file, anonymous=True)):
                return f"read the files in {folder}"
        return None

    try:
        found = next(filter(None, in_threads(exposure, folders)), None)
    finally:
        with suppress(Fault):  # the first fault is the one to name
            client.delete([folder / name for folder in folders])
    if found:
        raise Fault(
            f"paths.private_lake is open: anyone can {found} without credentials; "
            "remove that from the bucket's policy and ACL, or give private files a bucket of their own"
        )


def _is_allowed(request: Callable[[], object]) -> bool:
    with suppress(client.Denied):
        return request() is not None
    return False
