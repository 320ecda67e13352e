"""Local scratch files, which a run can always make again. Stored data goes through the store."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson


def names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def write_bytes(path: Path, content: bytes) -> None:
    """Replace a file in one step. Its writers take turns, as they share one scratch name."""
    scratch = path.with_name(f".{path.name}.new")
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch.write_bytes(content)
    scratch.replace(path)


def read_range(path: Path, start: int, length: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(length)


def as_json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def from_json(text: bytes | None) -> Any:
    """None if there is no text, or it is damaged."""
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(text or b"")
    return None


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, as_json(value))


def read_json(path: Path) -> Any:
    """None if there is no such file, or it is damaged."""
    with suppress(FileNotFoundError):
        return from_json(path.read_bytes())
    return None


def remove(path: Path) -> None:
    """Remove a file or a tree, if it is there."""
    with suppress(FileNotFoundError):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def remove_empty(folder: Path) -> None:
    """Remove the folders of a tree that hold no file."""
    for parent, _, _ in os.walk(folder, topdown=False):
        with suppress(OSError):
            os.rmdir(parent)


def fresh_folder(folder: Path) -> Path:
    remove(folder)
    folder.mkdir(parents=True)
    return folder


def move_file(path: Path, target: Path) -> None:
    """Rename a file within one mount."""
    target.parent.mkdir(parents=True, exist_ok=True)
    path.rename(target)


def move_folder(folder: Path, target: Path) -> None:
    """To any mount."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(folder, target)


def copy_file(path: Path, target: Path) -> None:
    """Stored files never change, so a hard link is as good as a copy, where one can be made."""
    try:
        os.link(path, target)
    except OSError:
        shutil.copyfile(path, target)


def write_json_lines(path: Path, values: list[Any]) -> None:
    write_bytes(path, b"".join(orjson.dumps(each, option=orjson.OPT_APPEND_NEWLINE) for each in values))
