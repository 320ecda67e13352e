"""One wiki's settings: `[defaults]`, overridden by `[wikis.<name>]`."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from dumps_assets.errors import Fault
from dumps_assets.settings.database import Address, Limits, Placement, Source, Tls, parse_address

Prefix = Annotated[str, Field(pattern=r"^[\w$-]*$")]
Share = Annotated[float, Field(ge=0, le=1)]
_NO_DATABASE = "none:"  # of a wiki that is read from dump files
_DUMP_CONNECTIONS = 2  # dump servers turn away clients that open many


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


def _valid_address(url: str) -> str:
    if url != _NO_DATABASE:
        parse_address(url, Path())
    return url


def is_url(place: str) -> bool:
    return bool(re.match("https?://", place, re.I))


def valid_dump_place(place: str) -> str:
    place = place.strip()
    if not place or "\0" in place or (re.match(r"[A-Za-z][\w+.-]+:/", place) and not is_url(place)):
        raise ValueError("give a folder, an https address, or one XML file")
    if is_url(place) and not re.fullmatch(r"\w+://([\w.{}-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/[^?#]*)?", place):
        raise ValueError("write the address as https://host/folder, with no account, password or query")
    return place


def _known_encoding(name: str) -> str:
    try:
        b"a".decode(name, "ignore")
    except (LookupError, ValueError):
        raise ValueError(f"{name!r} is not a known encoding; write one such as windows-1252") from None
    return name


DatabaseUrl = Annotated[str, AfterValidator(_valid_address)]


class ExternalStore(Section):
    table: str = "blobs"
    database: str | None = None


# Redaction compares these tables with each other, in one transaction.
_INSEPARABLE = {"archive", "block", "block_target", "ipblocks", "logging", "page", "revision"}


class VirtualDomain(Section):
    """Tables in a database of their own, as in `$wgVirtualDomainsMapping`."""

    database: DatabaseUrl
    tables: tuple[str, ...] = Field(min_length=1)
    password_file: str | None = None
    table_prefix: Prefix | None = None


class CheckOverrides(Section):
    """Replaces single thresholds of a table's declaration."""

    max_fall: Share | None = None
    min_fall_rows: int | None = Field(None, ge=0)
    max_rise: float | None = Field(None, ge=0)
    max_bytes_fall: Share | None = None
    min_rows: int | None = Field(None, ge=0)
    min_bytes: int | None = Field(None, ge=0)


class WikiSettings(Section):
    database: DatabaseUrl
    dump_files: Annotated[str, AfterValidator(valid_dump_place)] | None = None  # in place of database and api
    password_file: str | None = None
    visibility: Literal["public", "internal"]
    policy: Literal["stock", "wikimedia"] = "stock"
    api: str
    ignore_doubts: tuple[str, ...] = ()
    closed: bool = False
    table_prefix: Prefix = ""

    shared_database: str | None = None
    shared_prefix: Prefix | None = None
    shared_tables: tuple[str, ...] = ()
    absent_tables: tuple[str, ...] = ()
    external_store: dict[str, ExternalStore] = {}
    legacy_encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    virtual_domains: dict[str, VirtualDomain] = {}

    tls: Literal[True, False, "verify-ca", "required"] = False
    tls_ca: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None
    max_connections: int = Field(4, ge=1, le=256)
    max_lag: float = Field(300, gt=0)
    max_lag_wait: float = Field(3600, ge=0)
    lag_query: str | None = None
    query_timeout: float = Field(600, gt=0)

    exclude_tables: tuple[str, ...] = ()
    add_log_types: tuple[str, ...] = ()
    remove_log_types: tuple[str, ...] = ()
    publish_real_names: bool = False
    checks: dict[str, CheckOverrides] = {}
    move_log_page_since: str = Field("20140926000000", pattern=r"^\d{14}$")

    xml: tuple[Literal["stubs", "history", "current", "articles", "logging"], ...] = ()
    history_tsv: bool = False

    private_database: DatabaseUrl | None = None
    private_password_file: str | None = None
    private_emails: bool = False

    @model_validator(mode="before")
    @classmethod
    def _without_database(cls, raw: Any) -> Any:
        """`dump_files` sets aside what `[defaults]` says of databases, and of the XML dumps that need one."""
        if not isinstance(raw, dict) or not raw.get("dump_files"):
            return raw
        unused = (
            "private_database",
            "shared_database",
            "shared_prefix",
            "shared_tables",
            "virtual_domains",
            "xml",
        )
        kept = {key: value for key, value in raw.items() if key not in unused}
        return {"max_connections": _DUMP_CONNECTIONS} | kept | {"database": _NO_DATABASE, "api": ""}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if "suppress" in (kind.strip().lower() for kind in self.add_log_types):
            raise ValueError("add_log_types: the suppression log is never published")
        if bool(self.shared_tables) != (self.shared_database is not None or self.shared_prefix is not None):
            raise ValueError("shared_tables and shared_database (or shared_prefix) go together")
        if self.tls == "verify-ca" and not self.tls_ca:
            raise ValueError('tls = "verify-ca" needs tls_ca, the authority that signed the certificate')
        if self.tls_key and not self.tls_cert:
            raise ValueError("tls_key needs tls_cert")
        placed = list(self.shared_tables)
        for name, domain in self.virtual_domains.items():
            if any(
                url.startswith("sqlite:")
                for url in (self.database, self.private_database or "", domain.database)
            ):
                raise ValueError(f"virtual_domains.{name}: only MariaDB and MySQL have virtual domains")
            for table in domain.tables:
                if table in _INSEPARABLE:
                    raise ValueError(f"virtual_domains.{name}: {table} must stay in the wiki's own database")
                if table in placed:
                    raise ValueError(f"virtual_domains.{name}: {table} is listed twice, or in shared_tables")
                placed.append(table)
        return self


class Wiki(WikiSettings):
    """A listed wiki. `root` is where its relative paths start, and `slots` where connections are counted."""

    name: str
    group: str
    root: Path
    slots: Path
    overrides: dict[str, Any] = {}  # its `[wikis.NAME]`, as written

    def fill(self, template: str, snapshot: str) -> str:
        return template.replace("{wiki}", self.name).replace("{snapshot}", snapshot)

    def dump_place(self, snapshot: str) -> str:
        """`dump_files`, as a URL or an absolute path."""
        place = self.fill(self.dump_files or "", snapshot)
        return place.rstrip("/") if is_url(place) else os.path.normpath(self.root / os.path.expanduser(place))

    def source(self, snapshot: str, private: bool = False) -> Source:
        """The database that holds this wiki for a month."""
        if self.dump_files:
            raise Fault(f"{self.name} is read from dump files, and this needs its database")
        url = (private and self.private_database) or self.database
        password_file = (private and self.private_password_file) or self.password_file
        address = parse_address(self.fill(url, snapshot), self.root)
        return Source(
            address=address,
            password_file=self._path(password_file, snapshot),
            tls=self._tls(snapshot),
            prefix=self.table_prefix,
            shared_database=self._shared_database(address, snapshot),
            shared_prefix=self.table_prefix if self.shared_prefix is None else self.shared_prefix,
            shared_tables=self.shared_tables,
            limits=Limits(
                self.slots,
                self.max_connections,
                self.max_lag,
                self.max_lag_wait,
                self.lag_query,
                self.query_timeout,
            ),
            placements=tuple(
                Placement(
                    table,
                    (self.table_prefix if domain.table_prefix is None else domain.table_prefix) + table,
                    parse_address(self.fill(domain.database, snapshot), self.root),
                    self._path(domain.password_file or self.password_file, snapshot),
                )
                for domain in self.virtual_domains.values()
                for table in domain.tables
            ),
        )

    def _tls(self, snapshot: str) -> Tls | None:
        files = [self._path(each, snapshot) for each in (self.tls_ca, self.tls_cert, self.tls_key)]
        if not self.tls and not any(files):
            return None
        return Tls("verify-identity" if isinstance(self.tls, bool) else self.tls, *files)

    def _path(self, template: str | None, snapshot: str) -> Path | None:
        return self.root / Path(self.fill(template, snapshot)).expanduser() if template else None

    def _shared_database(self, address: Address, snapshot: str) -> str:
        if self.shared_database is None:
            return address.database
        if address.engine == "sqlite":
            return str(self._path(self.shared_database, snapshot))
        return self.fill(self.shared_database, snapshot)
