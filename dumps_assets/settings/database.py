"""Where a wiki's tables are. These values travel to workers, so they hold no password."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal
from urllib.parse import parse_qsl, unquote, urlsplit

from dumps_assets.errors import Fault, describe

_FORMS = "write mysql://user@host:port/database or sqlite:///path"
_STAND_INS: dict[Path, Path] = {}


@dataclass(frozen=True)
class Address:
    engine: Literal["mysql", "sqlite"]
    database: str  # for SQLite, the file
    user: str = ""
    host: str = ""
    port: int = 3306
    socket: str | None = None

    @property
    def server(self) -> str:
        return self.socket or f"{'127.0.0.1' if self.host == 'localhost' else self.host}:{self.port}"


def parse_address(url: str, root: Path) -> Address:
    """Raises ValueError, whose text never repeats the URL: it might hold a password."""
    if url.startswith("sqlite:///"):
        return Address("sqlite", os.path.normpath(root / url.removeprefix("sqlite:///")))
    if ":" in url.partition("://")[2].rpartition("@")[0]:
        raise ValueError("take the password out of the URL and put it in password_file")
    parts = urlsplit(url)
    if parts.scheme not in ("mysql", "mariadb") or not parts.username or len(parts.path) < 2:
        raise ValueError(_FORMS)
    options = dict(parse_qsl(parts.query))
    socket = options.pop("unix_socket", None) or options.pop("socket", None)
    if options:
        raise ValueError("the URL's only option is ?unix_socket=PATH")
    try:
        port = parts.port or 3306
    except ValueError:
        raise ValueError(f"the port is not a number; {_FORMS}") from None
    return Address(
        "mysql",
        unquote(parts.path[1:]),
        unquote(parts.username),
        parts.hostname or "localhost",
        port,
        socket and str(root / socket),
    )


@dataclass(frozen=True)
class Limits:
    slots: Path
    max_connections: int
    max_lag: float
    max_lag_wait: float
    lag_query: str | None
    query_timeout: float


@dataclass(frozen=True)
class Tls:
    mode: Literal["required", "verify-ca", "verify-identity"]
    ca: Path | None = None
    cert: Path | None = None
    key: Path | None = None


@dataclass(frozen=True)
class Placement:
    """The database that holds a table, and the table's name there."""

    table: str
    name: str
    address: Address
    password_file: Path | None


@dataclass(frozen=True)
class Source:
    address: Address
    password_file: Path | None
    tls: Tls | None
    prefix: str
    shared_database: str
    shared_prefix: str
    shared_tables: tuple[str, ...]
    limits: Limits
    placements: tuple[Placement, ...] = ()  # of the tables in virtual domains
    home: Address | None = None  # the wiki's own database, where `address` is that of a virtual domain

    def _placement(self, table: str) -> Placement | None:
        return next((each for each in self.placements if each.table == table), None)

    def locate(self, table: str) -> tuple[str, str]:
        """The database and the name there of a MediaWiki table."""
        if placement := self._placement(table):
            return placement.address.database, placement.name
        if table in self.shared_tables:
            return self.shared_database, self.shared_prefix + table
        return self.address.database, self.prefix + table

    def server_of(self, table: str) -> str:
        placement = self._placement(table)
        return (placement.address if placement else self.home or self.address).server

    def identity(self, table: str) -> tuple[str, str, str]:
        """Equal for two wikis exactly when they use the same copy of a table."""
        return self.server_of(table), *self.locate(table)

    def by_server(self) -> dict[str, "Source"]:
        """The source to log in with on each server. The first account that is named for a server is used."""
        found = {self.address.server: self}
        for each in self.placements:
            there = replace(self, address=each.address, password_file=each.password_file, home=self.address)
            found.setdefault(each.address.server, there)
        return found

    def secrets(self) -> dict[Path, bytes]:
        """The files that a login needs, less those that cannot be read, which the login then names."""
        tls = (self.tls.ca, self.tls.cert, self.tls.key) if self.tls else ()
        found = {}
        for path in filter(None, (*(each.password_file for each in self.by_server().values()), *tls)):
            with suppress(OSError):
                found[path] = path.read_bytes()
        return found

    def holding(self, table: str) -> "Source":
        """A source that needs only the server of this table."""
        server = self.server_of(table)
        placements = tuple(each for each in self.placements if each.address.server == server)
        return replace(self.by_server()[server], placements=placements)


@contextmanager
def standing_in(copies: Mapping[Path, Path]) -> Iterator[None]:
    """On a machine that lacks the driver's password and TLS files: read these copies in their place."""
    _STAND_INS.update(copies)
    try:
        yield
    finally:
        _STAND_INS.clear()


def on_this_machine(path: Path) -> Path:
    return _STAND_INS.get(path, path)


def read_password(path: Path | None) -> str:
    if path is None:
        return ""
    try:
        return on_this_machine(path).read_text(encoding="utf-8-sig").strip("\r\n")
    except OSError as error:
        raise Fault(f"cannot read password_file: {describe(error)}") from None
    except UnicodeDecodeError:
        raise Fault(f"password_file is not UTF-8: {path}") from None
