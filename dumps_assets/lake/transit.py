"""How scratch files and sealed messages pass between machines that share only the store."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from dumps_assets.errors import Fault
from dumps_assets.lake.files import copy_file, remove, write_bytes
from dumps_assets.lake.layout import Lake
from dumps_assets.lake.locks import holding
from dumps_assets.lake.store import Store

# A small file's bytes, which travel in the message, or the place of a larger one in the store.
Parcel = bytes | Path

FOLDER = "_transit"
_SMALL_BYTES = 2**20
_NONCE_BYTES = 12


@dataclass(frozen=True)
class Transit:
    """One driver's folder under the private root. It holds the key, so only who can read there can unseal."""

    store: Store
    folder: Path

    def on_machine(self, copies: Path) -> "Transit":
        return replace(self, store=self.store.with_copies_in(copies))

    def key(self) -> "Key":
        if not (secret := self.store.read(self.folder / "key")):
            raise Fault(f"{os.uname().nodename} does not see {self.folder}, or its run has ended")
        return Key(secret)

    def send(self, file: Path, inline: bool = True) -> Parcel:
        """The file stays where it is."""
        if inline and file.stat().st_size <= _SMALL_BYTES:
            return file.read_bytes()
        # In a folder of its own, which no store can have listed before.
        place = self.folder / (name := uuid.uuid4().hex) / "file"
        copy_file(file, link := file.with_name(f".{name}"))
        try:
            self.store.move(link, place)
        finally:
            remove(link)
        return place

    def receive(self, parcel: Parcel, target: Path) -> None:
        if isinstance(parcel, bytes):
            write_bytes(target, parcel)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            copy_file(self.store.fetch(parcel), arriving := target.with_name(f".{uuid.uuid4().hex}"))
            arriving.replace(target)
            remove(arriving)  # a rename does nothing if both are links to one file

    def discard(self, parcel: Parcel) -> None:
        if isinstance(parcel, Path):
            self.store.delete(parcel)
            self.store.remove_empty(parcel.parent)


class Key:
    def __init__(self, secret: bytes) -> None:
        self._cipher = AESGCM(secret)

    def seal(self, message: bytes) -> bytes:
        return (nonce := os.urandom(_NONCE_BYTES)) + self._cipher.encrypt(nonce, message, None)

    def unseal(self, sealed: bytes) -> bytes:
        try:
            return self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
        except InvalidTag:
            raise Fault("a message between the driver and an executor was changed on its way") from None


@contextmanager
def transit_of(lake: Lake) -> Iterator[Transit]:
    """The folders of drivers that were killed are removed."""
    lake.prepare()
    store, root, locks = lake.store, lake.private / FOLDER, lake.locks / "transit"
    for name in store.names(root):
        if lock := store.try_lock(locks / name):
            with lock:
                store.delete(root / name)
            store.delete(locks / name)
    folder = root / uuid.uuid4().hex
    try:
        with holding(store, locks / folder.name):
            try:
                store.write(folder / "key", AESGCM.generate_key(256))
                yield Transit(store, folder)
            finally:
                store.forget(folder)
                store.delete(folder)
    finally:
        store.forget(locks)
        store.delete(locks / folder.name)
