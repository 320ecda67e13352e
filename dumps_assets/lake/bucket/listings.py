"""What a store remembers of its buckets' folders, so that most questions cost no request.

A wiki's folder is listed whole, in one request. On the driver so is a dataset's month, for all wikis at once.
The store's own changes are entered here. Another run's show when a lease or the age of a listing says so.
"""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from dumps_assets.lake.address import Address
from dumps_assets.lake.bucket import client
from dumps_assets.lake.store import FileInfo

_SECONDS = 20  # for which a listing is believed

Entries = dict[str, FileInfo | None]  # None for a subfolder
_Parts = tuple[str, ...]


@dataclass
class _Listing:
    lock: threading.Lock = field(default_factory=threading.Lock)
    folders: dict[_Parts, Entries] = field(default_factory=dict)
    taken: float | None = None
    asked: float | None = None  # while its request is under way

    @property
    def is_fresh(self) -> bool:
        return self.taken is not None and 0 <= time.time() - self.taken < _SECONDS


class Listings:
    def __init__(self, by_month: bool) -> None:
        self._whole = ("wiki_db=", "snapshot=") if by_month else ("wiki_db=",)
        self._listings: dict[_Parts, _Listing] = {}

    def _listed_at(self, folder: _Parts) -> _Parts:
        """The folder whose listing covers this one."""
        depths = (depth for depth, name in enumerate(folder, 1) if name.startswith(self._whole))
        return folder[: next(depths, None)]

    def entries(self, folder: Address) -> Entries:
        return self._read(folder.parts, dict)

    def info(self, path: Address) -> FileInfo | None:
        return self._read(path.parts[:-1], lambda found: {path.name: found.get(path.name)})[path.name]

    def _read(self, folder: _Parts, take: Callable[[Entries], Entries]) -> Entries:
        top = self._listed_at(folder)
        listing = self._listings.setdefault(top, _Listing())
        with listing.lock:
            if not listing.is_fresh:
                self._list(top, listing)
            return take(listing.folders.get(folder, {}))

    def _list(self, top: _Parts, listing: _Listing) -> None:
        listing.asked, listing.taken, listing.folders = time.time(), None, {}
        try:
            if top[-1].startswith(self._whole):
                for name, info in client.list_deep(Address(*top)).items():
                    _enter(listing, top, (*top, *name.split("/")), info)
            else:
                listing.folders[top] = client.list_shallow(Address(*top))
            listing.taken = listing.asked
        finally:
            listing.asked = None

    def files(self, folder: Address) -> Iterator[Address]:
        """At any depth."""
        for name, info in self.entries(folder).items():
            yield from [folder / name] if info else self.files(folder / name)

    def _above(self, path: _Parts) -> Iterator[tuple[_Parts, _Listing]]:
        """The listings that a file shows in, nearest first, each while it is locked."""
        for depth in range(len(self._listed_at(path[:-1])), 1, -1):
            if listing := self._listings.get(path[:depth]):
                with listing.lock:
                    yield path[:depth], listing

    def written(self, path: Address, info: FileInfo) -> None:
        for top, listing in self._above(path.parts):
            if top == self._listed_at(path.parts[:-1]):
                _enter(listing, top, path.parts, info)
            else:
                listing.folders.setdefault(top, {})[path.parts[len(top)]] = None

    def deleted(self, path: Address) -> None:
        for top, listing in self._above(path.parts):
            if top != self._listed_at(path.parts[:-1]):
                listing.taken = None  # only a new listing can say whether the subfolder is gone
                continue
            for depth in range(len(path.parts) - 1, len(top) - 1, -1):
                (entries := listing.folders.get(path.parts[:depth], {})).pop(path.parts[depth], None)
                if entries and listing.is_fresh:
                    return

    def oldest(self) -> float:
        """When the oldest listing that is still believed, or is still to arrive, was asked for."""
        times = [each.asked or (each.is_fresh and each.taken) for each in list(self._listings.values())]
        return min(filter(None, times), default=time.time())

    def forget(self, folder: Address | None = None) -> None:
        if folder is None:
            self._listings = {}
        else:
            self._listings.pop(self._listed_at(folder.parts), None)

    def forget_wiki(self, name: str) -> None:
        """The folders that hold all months of a wiki, such as that of its commits.

        `name` is `wiki_db=<wiki>`. Any other stands for all wikis.
        """
        tops = [top for top in list(self._listings) if top[-1].startswith("wiki_db=")]
        for top in (top for top in tops if top[-1] == name or not name.startswith("wiki_db=")):
            self._listings.pop(top, None)


def _enter(listing: _Listing, top: _Parts, path: _Parts, info: FileInfo) -> None:
    for depth in range(len(top), len(path)):
        listing.folders.setdefault(path[:depth], {})[path[depth]] = info if depth == len(path) - 1 else None
