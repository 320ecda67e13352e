"""Buckets as a read-only fsspec file system, so that DuckDB fetches only the bytes that a query needs."""

from datetime import UTC, datetime
from typing import Any

from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from dumps_assets.lake.address import Address
from dumps_assets.lake.bucket import client
from dumps_assets.lake.store import Store

_BLOCK_BYTES = 2**18  # a small file takes one request


class BucketFiles(AbstractFileSystem):  # type: ignore[misc]
    """It lists through the store, and so shares its credentials, its errors and what it remembers."""

    cachable = False

    def __init__(self, store: Store, scheme: str) -> None:
        super().__init__()
        self._store, self.protocol = store, scheme

    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        return path.rpartition("://")[2].rstrip("/")

    def address(self, path: str) -> Address:
        return Address(f"{self.protocol}:", self._strip_protocol(path))

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        if not (found := self._store.info(self.address(path))):
            raise FileNotFoundError(2, "No such file", path)
        return {
            "name": self._strip_protocol(path),
            "type": "file",
            "size": found.bytes,
            "time": found.modified,
        }

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(self.info(path)["time"], UTC)

    def _open(self, path: str, mode: str = "rb", **_: Any) -> AbstractBufferedFile:
        size = self.info(path)["size"]
        return _File(self, path, "rb", _BLOCK_BYTES, cache_type="all" if size <= _BLOCK_BYTES else "none")


class _File(AbstractBufferedFile):  # type: ignore[misc]
    def _fetch_range(self, start: int, end: int) -> bytes:
        return (
            client.get_range(self.fs.address(self.path), start, min(end, self.size)) if start < end else b""
        )
