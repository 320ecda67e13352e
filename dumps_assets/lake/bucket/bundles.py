"""Many small folders as one file, as each object costs a request whatever its size."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from dumps_assets.lake.files import names_in

ENDING = ".bundle"
_SMALL_BYTES = 2**18


def is_small(folder: Path) -> bool:
    return sum((folder / name).stat().st_size for name in names_in(folder)) <= _SMALL_BYTES


def pack(folders: Mapping[str, Path], bundle: Path) -> None:
    content = {
        name: {file: (folder / file).read_bytes() for file in names_in(folder)}
        for name, folder in folders.items()
    }
    bundle.write_bytes(msgspec.msgpack.encode(content))


def unpack(bundle: Path, parent: Path) -> dict[str, Path]:
    """A damaged bundle gives no folder, as if they had never arrived."""
    try:
        content = msgspec.msgpack.decode(bundle.read_bytes(), type=dict[str, dict[str, bytes]])
    except msgspec.DecodeError:
        return {}
    for name, files in content.items():
        (parent / name).mkdir(parents=True)
        for file, text in files.items():
            (parent / name / file).write_bytes(text)
    return {name: parent / name for name in content}
