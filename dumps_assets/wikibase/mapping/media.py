"""What a mediainfo entity says of its file."""

import math
from typing import Any, NamedTuple

from dumps_assets.wikibase.mapping import hashes
from dumps_assets.wikibase.mapping.context import Options
from dumps_assets.wikibase.mapping.terms import float_text, literal, strict_encode
from dumps_assets.wikibase.mapping.values import file_iri
from dumps_assets.wikibase.mapping.vocabulary import DURATION, INTEGER, T

_CLASSES = {"BITMAP": "Image", "DRAWING": "Image", "AUDIO": "Audio", "VIDEO": "Video"}
_DJVU = ("image/vnd.djvu", "image/x.djvu", "image/x-djvu")
_ANIMATED = ("image/gif", "image/png", "image/apng")
_OGG = ("application/ogg", "audio/ogg", "video/ogg")


class File(NamedTuple):
    name: str
    media_type: str
    mime: str
    size: int
    width: int
    height: int
    measure: float  # pages or seconds


def _is_paged(mime: str, options: Options) -> bool:
    return mime == "application/pdf" or mime in _DJVU or (mime == "image/tiff" and options.paged_tiff)


def metadata_key(mime: str, options: Options) -> str | None:
    """The one key of a file's metadata that gives its pages or its duration."""
    if _is_paged(mime, options):
        return "data" if mime in _DJVU else "page_count" if mime == "image/tiff" else "Pages"
    if mime in _ANIMATED:
        return "duration"
    if mime in _OGG:
        return "length"
    return "playtime_seconds" if mime.startswith(("audio/", "video/")) else None


def measure(mime: str, value: Any) -> float:
    """Pages or seconds, from the value of `metadata_key`. Zero if it gives neither."""
    try:
        number = float(len(value["pages"]) if mime in _DJVU else value)
    except (LookupError, TypeError, ValueError, OverflowError):
        return 0.0
    return number if math.isfinite(number) else 0.0


def file_pairs(file: File, options: Options) -> list[str]:
    digest = hashes.md5(file.name)
    folders = "".join(f"{digest[: level + 1]}/" for level in range(options.upload_hash_levels))
    pairs = [
        f"{T['schema:encodingFormat']} {literal(file.mime)}",
        f"{T['schema:contentUrl']} <{options.upload_url.rstrip('/')}/{folders}{strict_encode(file.name)}>",
        f"{T['schema:url']} {file_iri(file.name.replace('_', ' '))}",
    ]
    if file.media_type in _CLASSES:
        pairs.append(T[f"a schema:{_CLASSES[file.media_type]}Object"])
    numbers = {"schema:contentSize": file.size}
    if _is_paged(file.mime, options):
        numbers["schema:numberOfPages"] = int(file.measure)
    else:
        numbers |= {"schema:width": file.width, "schema:height": file.height}
        if file.measure > 0:
            pairs.append(f'{T["schema:duration"]} "PT{float_text(file.measure)}S"{DURATION}')
    return pairs + [f'{T[name]} "{number}"{INTEGER}' for name, number in numbers.items() if number > 0]
