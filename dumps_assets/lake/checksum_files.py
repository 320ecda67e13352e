"""The `md5sums.txt` and `sha1sums.txt` of a dated folder of dumps. Other tools may add lines of their own."""

from collections.abc import Collection
from pathlib import Path

from dumps_assets.lake.files import remove, write_bytes
from dumps_assets.lake.manifest import Manifest

DIGESTS = ("md5", "sha1")


def wrong_sums(
    folder: Path, manifests: Collection[Manifest], gone: Collection[str] = ()
) -> dict[Path, bytes]:
    """The files that lack a line for these manifests, or have one for what is gone, with their right text."""
    due: dict[Path, dict[bytes, bytes | None]] = {}
    for digest in DIGESTS:
        sums: dict[str, str | None] = dict.fromkeys(gone)
        for manifest in manifests:
            sums |= manifest.stats[digest]
        for name, value in sums.items():
            project = name.rpartition(f"-{folder.name}-")[0]
            lines = due.setdefault(folder / f"{project}-{folder.name}-{digest}sums.txt", {})
            lines[name.encode()] = f"{value}  {name}\n".encode() if value else None
    wrong = {}
    for path, ours in due.items():
        stored = _lines(path)
        if any(stored.get(name) != line for name, line in ours.items()):
            wrong[path] = b"".join(line for _, line in sorted((stored | ours).items()) if line)
    return wrong


def _lines(path: Path) -> dict[bytes, bytes]:
    """The whole lines, by the file that each is about."""
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return {name: line + b"\n" for line in lines if (name := line.partition(b" ")[2].lstrip(b" *"))}


def write_sums(folder: Path, manifests: Collection[Manifest], gone: Collection[str] = ()) -> None:
    for path, text in wrong_sums(folder, manifests, gone).items():
        if text:
            write_bytes(path, text)
        else:
            remove(path)
