"""What MediaWiki does to text before it goes into XML, and how it hashes it."""

import codecs
import hashlib
import re
import unicodedata
from functools import cache, reduce

import numpy as np

_PLAIN_ASCII = b"\t\n\r" + bytes(range(0x20, 0x80))
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# These, and the combining marks that can join an ASCII letter.
_NEEDS_CLEANING = re.compile("[\x00-\x1f\u0300-\u036f\ufffe\uffff]")
_BAD_SEQUENCE = re.compile(
    rb"[\xc0-\xdf][\x80-\xbf]?|[\xe0-\xef][\x80-\xbf]{0,2}|[\xf0-\xf7][\x80-\xbf]{0,3}"
    rb"|[\xf8-\xfb][\x80-\xbf]{0,4}|[\xfc\xfd][\x80-\xbf]{0,5}"
)
# The languages that MediaWiki treats as Arabic.
_ARABIC = ("ar", "aeb-arab", "arq", "ary", "arz")
_CHILLUS = dict(zip("ണനരലളക", "ൺൻർൽൾൿ", strict=True))


def _replace_sequence(error: UnicodeError) -> tuple[str, int]:
    """One replacement character for a whole bad sequence, where Python gives one for each byte."""
    assert isinstance(error, UnicodeDecodeError)
    match = _BAD_SEQUENCE.match(error.object, error.start)
    return "\ufffd", match.end() if match else error.start + 1


codecs.register_error("mediawiki", _replace_sequence)


def clean(stored: bytes) -> bytes:
    """Valid UTF-8 in NFC, without the characters that XML forbids."""
    if not (unusual := stored.translate(None, _PLAIN_ASCII)):
        return stored
    try:
        stored.decode()
        # Looking at these characters alone is several times faster for Latin scripts.
        text = unusual.decode()
        if not _NEEDS_CLEANING.search(text) and unicodedata.is_normalized("NFC", text):
            return stored
    except UnicodeDecodeError:
        pass
    return unicodedata.normalize("NFC", _FORBIDDEN.sub("\ufffd", stored.decode(errors="mediawiki"))).encode()


def escape(text: bytes) -> bytes:
    return text.replace(b"&", b"&amp;").replace(b"<", b"&lt;").replace(b">", b"&gt;")


@cache
def _folds(language: str) -> tuple[re.Pattern[bytes], dict[bytes, bytes]] | None:
    if language in _ARABIC:
        forms = map(chr, (*range(0xFB50, 0xFE00), *range(0xFE70, 0xFEFD)))
        pairs = {form: unicodedata.normalize("NFKC", form) for form in forms} | {"\ufbdd": "\u0677"}
        pattern = rb"\xef[\xad-\xbb][\x80-\xbf]"
    elif language == "ml":
        pairs = {f"{letter}\u0d4d\u200d": chillu for letter, chillu in _CHILLUS.items()}
        pattern = "|".join(pairs).encode()
    else:
        return None
    return re.compile(pattern), {old.encode(): new.encode() for old, new in pairs.items()}


def fold(text: bytes, language: str) -> bytes:
    """Arabic wikis replace presentation forms, and Malayalam wikis the old spelling of six letters."""
    if not (folds := _folds(language)):
        return text
    pattern, pairs = folds
    return pattern.sub(lambda match: pairs.get(match[0], match[0]), text)


def _sha1(content: bytes) -> int:
    return int.from_bytes(hashlib.sha1(content, usedforsecurity=False).digest())


def text_hash(content: bytes) -> str:
    """SHA-1 in base 36."""
    return np.base_repr(_sha1(content), 36).lower().zfill(31)


def has_hash(content: bytes, expected: str) -> bool:
    try:
        return _sha1(content) == int(expected, 36)
    except ValueError:
        return False


def revision_hash(slot_hashes: list[str]) -> str:
    """From those of its slots, in the order of their roles' names."""
    return reduce(lambda so_far, following: text_hash((so_far + following).encode()), slot_hashes)
