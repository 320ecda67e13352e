"""Text as RDF terms: every escape and number format of the mapping."""

import re
from codecs import charmap_encode
from json.encoder import encode_basestring_ascii
from urllib.parse import quote

_SHORT_ESCAPES = {'"': '\\"', "\\": "\\\\", "\b": "\\b", "\t": "\\t", "\n": "\\n", "\f": "\\f", "\r": "\\r"}
_NOT_IN_IRI = re.compile(r'[\x00- `"<>\\^|{}]')
_is_wiki_safe = re.compile(r"[A-Za-z0-9_.~;@$!*(),/:-]*").fullmatch


def _escape(char: str) -> str:
    code = ord(char)
    if char in _SHORT_ESCAPES or " " <= char <= "~":
        return _SHORT_ESCAPES.get(char, char)
    return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}"


def _percent_table(safe: str) -> list[str]:
    return [quote(bytes([byte]), safe) for byte in range(256)]


_ESCAPES = tuple(_escape(chr(code)).encode() for code in range(0x10000))
_STRICT = _percent_table("")
_WIKI = ["+" if each == "%20" else each for each in _percent_table(";@$!*(),/:")]


def literal(text: str) -> str:
    # Quick for text that needs no escapes. JSON spells the others differently.
    if text.isascii() and "\\" not in (quoted := encode_basestring_ascii(text)):
        return quoted
    try:
        return f'"{charmap_encode(text, "strict", _ESCAPES)[0].decode()}"'
    except UnicodeEncodeError:  # a character beyond the table
        return f'"{"".join(map(_escape, text))}"'


def iri(text: str) -> str:
    return f"<{_NOT_IN_IRI.sub(lambda match: f'%{ord(match[0]):02X}', text)}>"


def trim(text: str) -> str:
    """PHP's trim(), which knows no Unicode spaces."""
    return text.strip(" \t\n\r\v\0")


def strict_encode(text: str) -> str:
    return text.encode().decode("latin-1").translate(_STRICT)


def wiki_encode(text: str) -> str:
    return text if _is_wiki_safe(text) else text.encode().decode("latin-1").translate(_WIKI)


def _php_exponent(text: str, letter: str) -> str:
    digits, found, exponent = text.partition("e")
    if not found:
        return text.removesuffix(".0")
    return f"{digits}{'' if '.' in digits else '.0'}{letter}{int(exponent):+d}"


def float_text(number: float) -> str:
    """A float as PHP prints it."""
    return _php_exponent(f"{number:.14g}", "E")


def json_float(number: float) -> str:
    """A float as PHP's json_encode() writes it."""
    return _php_exponent(repr(float(number)), "e")
