"""Where the pages lie, and how they link to stored files."""

from pathlib import Path
from urllib.parse import quote

from dumps_assets.lake.layout import Lake
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wiki import is_url

INDEX = "index.html"
SHARED = "-"  # the folder of styles and scripts; no wiki can have this name
TO_ROOT = "../../"  # from a wiki's pages to the dumps root


def pages_folder(lake: Lake) -> Path:
    """It has a folder for each wiki."""
    return lake.dumps / "status"


def folder_address(settings: Settings, folder: Path) -> str | None:
    """As seen from a wiki's pages, with a final slash. None if readers cannot reach it."""
    lake, url = settings.lake, settings.paths.lake_url
    if url and folder.is_relative_to(lake.public) and not _is_dump(lake, folder):
        root = url if is_url(url) or url.startswith("/") else TO_ROOT + url
        return f"{root}{_quoted(folder, lake.public)}/"
    return f"{TO_ROOT}{_quoted(folder, lake.dumps)}/" if folder.is_relative_to(lake.dumps) else None


def _is_dump(lake: Lake, folder: Path) -> bool:
    """One public root may lie in the other."""
    return folder.is_relative_to(lake.dumps) and not lake.public.is_relative_to(lake.dumps)


def _quoted(path: Path, root: Path) -> str:
    return quote(str(path.relative_to(root)), safe="/=")
