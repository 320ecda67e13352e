"""Whether anyone at all can read a private root, which is learned by asking without credentials."""

from collections.abc import Callable
from contextlib import suppress

from dumps_assets.errors import Fault
from dumps_assets.lake.address import Address
from dumps_assets.lake.bucket import client
from dumps_assets.lake.store import in_threads

# A policy may open one prefix alone, so each of these folders is tried even while it is empty.
_DATA_FOLDERS = ("internal", "tables", "_held", "_staged", "_text", "_hidden")
_PROBE = "_closed"


def refuse_open_root(root: Address) -> None:
    """A request that is neither answered nor denied raises too, as it proves nothing."""
    client.put(root / _PROBE, b"", guard=lambda: None)
    present = {name for name, info in client.list_shallow(root).items() if info is None}

    def exposure(folder: Address) -> str | None:
        if _is_allowed(lambda: client.first_file(folder, anonymous=True)):
            return f"list {folder}"
        file = client.first_file(folder) if folder.name in present and folder != root else None
        # Where a reader may read but not list, S3 denies a missing file too. Only a real one proves anything.
        if not file and folder != root:
            client.put(folder / _PROBE, b"", guard=lambda: None)
        try:
            is_open = _is_allowed(lambda: client.head(file or folder / _PROBE, anonymous=True))
        finally:
            client.delete([] if file or folder == root else [folder / _PROBE])
        return f"read the files in {folder}" if is_open else None

    folders = [root, *(root / name for name in sorted(present.union(_DATA_FOLDERS)))]
    if found := next(filter(None, in_threads(exposure, folders)), None):
        raise Fault(
            f"paths.private_lake is open: anyone can {found} without credentials; "
            "remove that from the bucket's policy and ACL, or give private files a bucket of their own"
        )


def _is_allowed(request: Callable[[], object]) -> bool:
    with suppress(client.Denied):
        return request() is not None
    return False
