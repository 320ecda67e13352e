"""Small files that appear whole or not at all, and folders that vanish."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson


def write_bytes(path: Path, content: bytes) -> None:
    """Replace a file in one step. Its writers take turns, as they share one scratch name."""
    scratch = path.with_name(f".{path.name}.new")
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch.write_bytes(content)
    scratch.replace(path)


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def read_json(path: Path) -> Any:
    """None if there is no such file, or it is damaged. So keep in it only what a run can make again."""
    with suppress(FileNotFoundError, orjson.JSONDecodeError):
        return orjson.loads(path.read_bytes())
    return None


def remove(path: Path) -> None:
    """Remove a file or a tree, if it is there."""
    with suppress(FileNotFoundError):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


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
    path.rename(target)
