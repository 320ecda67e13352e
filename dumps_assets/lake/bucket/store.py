"""The store of a lake that has any root in object storage. Its local roots stay with `LocalStore`."""

import hashlib
import logging
import socket
import time
import uuid
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

from dumps_assets.errors import Fault
from dumps_assets.lake.address import SCHEMES, Address
from dumps_assets.lake.bucket import bundles, client
from dumps_assets.lake.bucket.copies import Copies, folder_of_process
from dumps_assets.lake.bucket.exposure import refuse_open_root
from dumps_assets.lake.bucket.leases import Leases
from dumps_assets.lake.bucket.listings import Listings
from dumps_assets.lake.files import copy_file, read_json, remove, write_json
from dumps_assets.lake.locks import locked
from dumps_assets.lake.manifest import MANIFEST
from dumps_assets.lake.store import FileInfo, LocalStore, in_threads

if TYPE_CHECKING:
    from dumps_assets.lake.bucket.s3 import S3

T = TypeVar("T")
R = TypeVar("R")

_SMALL_BYTES = 8 * 2**20  # such a file keeps its local copy after an upload, and is copied from that
_ABANDONED_SECONDS = 2 * 86400


@dataclass(frozen=True)
class BucketStore(LocalStore):
    """A folder is many objects, which arrive and leave one by one. Its manifest is the last to arrive and
    the first to leave, so a folder that has one is whole.
    """

    is_remote = True

    roots: tuple[Path, ...]
    private: Path
    local: Path  # as `Lake.local`
    all_copies: Path  # as `Lake.copies`
    copies: Path | None = None  # a worker is told its driver's folder of copies

    def __reduce__(self) -> Any:
        """A worker starts with no listing and no lease."""
        return BucketStore, (self.roots, self.private, self.local, self.all_copies, self._copies.folder)

    def with_copies_in(self, folder: Path) -> "BucketStore":
        return replace(self, copies=folder)

    @cached_property
    def _copies(self) -> Copies:
        return Copies(self.copies or folder_of_process(self.all_copies))

    @cached_property
    def _listings(self) -> Listings:
        return Listings(by_month=self.copies is None)

    @cached_property
    def _holder(self) -> str:
        return uuid.uuid4().hex

    @cached_property
    def _place(self) -> str:
        """The same for exactly those runs that see each other's local locks."""
        path = self.local / "_locks" / "place"
        self.local.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked([path.with_suffix(".lock")]):
            if not (token := read_json(path)):
                write_json(path, token := uuid.uuid4().hex)
        facts = f"{socket.gethostname()} {path} {path.stat().st_ino} {token}"
        return uuid.uuid5(uuid.NAMESPACE_URL, facts).hex

    @cached_property
    def _leases(self) -> Leases:
        return Leases(self._holder, self._place)

    @cached_property
    def _s3(self) -> "S3":
        from dumps_assets.lake.bucket.s3 import S3  # boto3 is slow to load, and workers seldom need it

        return S3()

    def _guard(self) -> None:
        if "_leases" in vars(self):
            self._leases.check()

    def each(self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        _ = self._listings  # made here, so that the threads share it
        return in_threads(function, items)

    def forget(self, folder: Path) -> None:
        if isinstance(folder, Address):
            self._listings.forget(folder)

    def moves_whole(self, folder: Path) -> bool:
        return not isinstance(folder, Address)

    def info(self, path: Path) -> FileInfo | None:
        return self._listings.info(path) if isinstance(path, Address) else super().info(path)

    def names(self, folder: Path) -> list[str]:
        return (
            sorted(self._listings.entries(folder)) if isinstance(folder, Address) else super().names(folder)
        )

    def read(self, path: Path) -> bytes | None:
        if isinstance(path, Address):
            return found[0] if (found := client.get(path)) else None
        return super().read(path)

    def fetch(self, path: Path) -> Path:
        if not isinstance(path, Address):
            return path
        info = self.info(path)
        copy = self._copies.place(path, info.tag if info else "")
        if info and not copy.exists():
            with suppress(FileNotFoundError):
                self._copies.save(path, info.tag, client.chunks(path))
        return copy

    def checksum(self, path: Path) -> str | None:
        if (
            not isinstance(path, Address)
            or not (info := self.info(path))
            or self._copies.place(path, info.tag).exists()
        ):
            return super().checksum(path)
        digest = hashlib.sha256()
        with suppress(FileNotFoundError):
            for chunk in client.chunks(path):
                digest.update(chunk)
            return digest.hexdigest()
        return None

    def open(self, path: Path) -> IO[bytes]:
        if not isinstance(path, Address):
            return super().open(path)
        [system] = [each for each in self.file_systems() if path.parts[0] == f"{each.protocol}:"]
        file: IO[bytes] = system.open(str(path))
        return file

    def file_systems(self) -> list[Any]:
        from dumps_assets.lake.bucket.reading import BucketFiles  # only queries pay for loading fsspec

        return [BucketFiles(self, scheme) for scheme in SCHEMES if self._roots_on(scheme)]

    def drop_copies(self, path: Path) -> None:
        if isinstance(path, Address):
            self._copies.drop(path)

    def _written(self, path: Address, size: int, tag: str) -> None:
        self._listings.written(path, FileInfo(size, time.time(), tag))

    def write(self, path: Path, content: bytes) -> None:
        if isinstance(path, Address):
            self._written(path, len(content), client.put(path, content, self._guard))
        else:
            self._guard()
            super().write(path, content)

    def write_if_unchanged(self, path: Path, content: bytes) -> None:
        if not isinstance(path, Address):
            return self.write(path, content)
        before = self.info(path)
        if (tag := client.put_over(path, content, before.tag if before else None, self._guard)) is None:
            self._listings.forget()
            raise Fault(f"another run has written {path} meanwhile; run again")
        return self._written(path, len(content), tag)

    def _put(self, local: Path, path: Address, **metadata: str) -> None:
        size, tag = local.stat().st_size, client.put(path, local, self._guard, **metadata)
        self._written(path, size, tag)
        self._copies.drop(path)
        if size < _SMALL_BYTES:
            (copy := self._copies.place(path, tag)).parent.mkdir(parents=True, exist_ok=True)
            copy_file(local, copy)

    def _copy(self, source: Path, target: Address, **metadata: str) -> None:
        is_large = (info := self.info(source)) and info.bytes >= _SMALL_BYTES
        if is_large and isinstance(source, Address) and source.parts[0] == target.parts[0] == "s3:":
            self._s3.copy(source, target, self._guard, **metadata)
            if found := client.head(target):
                self._listings.written(target, found[0])
        else:
            self._put(self.fetch(source), target, **metadata)

    def upload(self, local: Path, folder: Path) -> None:
        if isinstance(folder, Address):
            self._copy_folder(local, folder)
            remove(local)
        else:
            super().upload(local, folder)

    def stage(self, folders: Mapping[str, Path], place: Path) -> None:
        """Small folders share one object. A root on a disk takes only files that were synced there."""
        small = {name: each for name, each in folders.items() if bundles.is_small(each)}
        if not small or not all(isinstance(root, Address) for root in self.roots):
            return super().stage(folders, place)
        bundle = self._copies.new_folder() / f"{uuid.uuid4().hex}{bundles.ENDING}"
        try:
            bundles.pack(small, bundle)
            self._copy(bundle, Address(place / bundle.name))
        finally:
            remove(bundle.parent)
        for folder in small.values():
            remove(folder)
        return super().stage({name: each for name, each in folders.items() if name not in small}, place)

    def staged(self, place: Path) -> dict[str, Path]:
        found = super().staged(place)
        for name in self.names(place):
            if name.endswith(bundles.ENDING):
                bundle = self.fetch(place / name)  # what lies beside this copy goes when `place` does
                found |= bundles.unpack(bundle, bundle.with_name(uuid.uuid4().hex))
        return found

    def _copy_folder(self, source: Path, target: Address) -> None:
        """The old files go before the new ones come, so that no reader gets rows of both."""
        self.delete(target)
        names = self.names(source)
        for step in ([name for name in names if name != MANIFEST], {MANIFEST}.intersection(names)):
            self.each(lambda name: self._copy(source / name, target / name), step)

    def move(self, source: Path, target: Path, may_stay: bool = False) -> None:
        if not isinstance(source, Address) and not isinstance(target, Address):
            self._guard()
            return super().move(source, target)
        is_folder = bool(self.names(source))
        if not is_folder and not self.info(source):
            raise FileNotFoundError(2, "No such file", str(source))
        # After a kill, this is what a half deleted source and its finished copy look like.
        if not (is_folder and self.info(target / MANIFEST) and not self.info(source / MANIFEST)):
            if isinstance(target, Address):
                (self._copy_folder if is_folder else self._copy)(source, target)
            else:
                self._download(source, target, is_folder)
        return None if may_stay else self.delete(source)

    def _download(self, source: Path, target: Path, is_folder: bool) -> None:
        arriving = self._copies.new_folder()
        files = [source / name for name in self.names(source)] if is_folder else [source]
        self.each(lambda file: copy_file(self.fetch(file), arriving / file.name), files)
        self._guard()
        super().upload(arriving if is_folder else arriving / source.name, target)
        remove(arriving)

    def delete(self, path: Path) -> None:
        if not isinstance(path, Address):
            self._guard()
            return super().delete(path)
        files = [path] if self.info(path) else self._files_in(path)
        for is_manifest in (True, False):
            if step := [file for file in files if (file.name == MANIFEST) == is_manifest]:
                self._guard()
                client.delete(step)
            for file in step:
                self._listings.deleted(file)
        return self._copies.drop(path) if files else None

    def _files_in(self, folder: Address) -> list[Address]:
        is_there = folder.name in self._listings.entries(folder.parent) or folder.name.startswith("wiki_db=")
        return list(self._listings.files(folder)) if is_there else []

    def remove_empty(self, folder: Path, deep: bool = False) -> None:
        if not isinstance(folder, Address):
            super().remove_empty(folder, deep)

    def recover(self, folder: Path) -> None:
        if not isinstance(folder, Address):
            super().recover(folder)

    def alias(self, path: Path, target: Path) -> None:
        """A copy, which notes what it is a copy of."""
        if not isinstance(path, Address):
            super().alias(path, target)
        elif info := self.info(target):
            self._copy(target, path, original=info.tag.strip('"'))

    def is_alias(self, path: Path, target: Path) -> bool:
        if not isinstance(path, Address):
            return super().is_alias(path, target)
        copy, original = self.info(path), self.info(target)
        if not copy or not original or copy.bytes != original.bytes:
            return False
        if copy.tag == original.tag:
            return True
        found = client.head(path)
        return found is not None and found[1].get("original") == original.tag.strip('"')

    def try_local_lock(self, path: Path) -> AbstractContextManager[object] | None:
        self.local.mkdir(mode=0o700, parents=True, exist_ok=True)
        return super().try_lock(self.local / path.relative_to(self.private).as_posix())

    def try_lock(self, path: Path) -> AbstractContextManager[object] | None:
        if (local := self.try_local_lock(path)) is None:
            return None
        with ExitStack() as stack:
            stack.enter_context(local)
            since = self._listings.oldest()
            if isinstance(path, Address):
                if (was_used := self._leases.take(path, since)) is None:
                    return None
                stack.callback(self._leases.free, path)
            else:
                was_used = self._note_holder(path.with_name(f"{path.name}.holder"), since, stack)
            if was_used:
                self._listings.forget()
            self._listings.forget_wiki(path.name)
            return stack.pop_all()

    def _note_holder(self, note: Path, since: float, stack: ExitStack) -> bool:
        """For a local lock: whether another run may have had it after the time `since`."""
        holder, freed = read_json(note) or (self._holder, None)
        write_json(note, [self._holder, None])
        stack.callback(lambda: write_json(note, [self._holder, time.time()]))
        return bool(holder != self._holder and (freed is None or freed >= since - 2))

    def is_locked(self, path: Path) -> bool:
        if (local := self.try_local_lock(path)) is None:
            return True
        with local:
            return isinstance(path, Address) and self._leases.is_held_elsewhere(path)

    def prepare(self) -> None:
        _ = self._prepared

    @cached_property
    def _prepared(self) -> None:
        _ = self._listings, self._holder, self._copies  # made before any thread asks for them
        if isinstance(self.private, Address):
            _ = self._leases
            with locked([self.local / "_locks" / "probe"]):
                refuse_open_root(self.private, self._place)
        try:
            self._abort_dead_uploads()
        except client.Denied as denied:
            logging.getLogger("dumps_assets").warning(str(denied))

    def _abort_dead_uploads(self) -> None:
        """Whoever uploads holds a lock. So if none is held after an upload was listed, its run is dead."""
        if uploads := [upload for root in self._roots_on("s3") for upload in self._s3.uploads(root)]:
            is_busy = any(map(self.is_locked, self._locks()))
            for upload in uploads:
                if not is_busy or time.time() - upload.began.timestamp() > _ABANDONED_SECONDS:
                    self._s3.abort(upload)

    def _locks(self) -> list[Path]:
        if isinstance(self.private, Address):
            return [*self._leases.claimed_in(self.private / "_locks")]
        return [note.with_suffix("") for note in (self.private / "_locks").rglob("*.holder")]

    def _roots_on(self, scheme: str) -> list[Address]:
        return [root for root in self.roots if isinstance(root, Address) and root.parts[0] == f"{scheme}:"]

    def erase_versions(self, wikis: Collection[str]) -> None:
        names = {name for wiki in wikis for name in (wiki, f"wiki_db={wiki}", f"{wiki}.json")}
        names |= {"index.html", "running.js", "_transit"}  # these may have held something of any wiki
        for root in self._roots_on("s3"):
            self._s3.erase_versions(root, lambda key: not names.isdisjoint(key.split("/")))
        for root in (*self._roots_on("gs"), *self._roots_on("az")):
            raise Fault(
                f"old versions can be erased on S3 alone; make sure that {root} keeps none, "
                f"and then remove {self.private / '_unerased'}"
            )
