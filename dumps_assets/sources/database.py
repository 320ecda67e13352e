"""The way into a wiki's database, whichever engine it runs on."""

from contextlib import AbstractContextManager
from pathlib import Path

from dumps_assets.settings.database import Source
from dumps_assets.sources import mysql, sqlite
from dumps_assets.sources.session import Session


def connect(source: Source) -> AbstractContextManager[Session]:
    """A session that respects the host's connection cap and the replica's lag. Open one at a time."""
    return sqlite.connect(source) if source.address.engine == "sqlite" else mysql.connect(source)


def for_long_read(source: Source, folder: Path) -> Source:
    """A source whose readers keep no writer waiting: for SQLite, a copy in a private `folder`."""
    return sqlite.copy(source, folder) if source.address.engine == "sqlite" else source
