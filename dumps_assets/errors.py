"""Errors that users read. Each is one line, and holds no password and no row value."""

from collections.abc import Iterable
from difflib import get_close_matches


class Fault(Exception):
    """A failure whose message names its cause. Trying again would not help."""


class Transient(Fault):
    """A failure that may pass, so its piece is tried again."""


class Unsafe(Fault):
    """We cannot tell what a wiki hides, so nothing new of it is published."""


class UsageError(Fault):
    """Bad arguments or settings."""


def describe(error: BaseException) -> str:
    """One line for any exception."""
    if isinstance(error, Fault):
        text = str(error)
    elif isinstance(error, OSError) and error.strerror:
        text = f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    else:
        text = f"{type(error).__name__}: {error}"
    return " ".join(text.split())


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, if any is near."""
    known = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word.lower(), known, n=1, cutoff=0.5)
    return f"; did you mean {known[nearest[0]]}?" if nearest else ""
