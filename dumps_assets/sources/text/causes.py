"""Why a text cannot be read."""

from enum import StrEnum


class Cause(StrEnum):
    """The kinds of unreadable text, worded so that a check can count by them."""

    LOST = "text marked as lost"  # a `bad:` address, which MediaWiki reads as empty text
    FLAGGED = "text flagged as an error"
    BAD_ADDRESS = "malformed or unsupported text address"
    UNKNOWN_CLUSTER = "external cluster not in the settings"
    MISSING = "missing text"
    DAMAGED = "damaged text"
    TOO_LARGE = "text over a limit"


class UnreadableText(Exception):
    """One text cannot be read. The message says what is wrong with it, and quotes none of it."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(cause, message)
        self.cause, self.message = cause, message

    def __str__(self) -> str:
        return self.message
