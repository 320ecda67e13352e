"""The reply of the site API that a run keeps."""

from contextlib import closing
from pathlib import Path
from typing import Any

import orjson

from dumps_assets.sources.dump_files.compression import BadFile, chunks
from dumps_assets.sources.site_api import MAX_REPLY_BYTES


def saved_siteinfo(path: Path) -> dict[str, Any]:
    """It may lack the member `general`."""
    with closing(chunks(path, size=MAX_REPLY_BYTES)) as content:
        text = next(content, b"")
        if next(content, None):
            raise BadFile(path, f"has more than {MAX_REPLY_BYTES:,} bytes, the limit for a siteinfo")
    try:
        query = dict(orjson.loads(text)["query"])
        return query | ({"general": dict(query["general"])} if "general" in query else {})
    except (KeyError, TypeError, ValueError):
        raise BadFile(path, "is damaged, or is not a reply of api.php") from None
