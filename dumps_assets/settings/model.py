"""The settings file, `dumps.toml`."""

import os
import re
from dataclasses import replace
from functools import cached_property
from itertools import permutations
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from dumps_assets import months
from dumps_assets.errors import UsageError, suggestion
from dumps_assets.lake.address import Address, has_scheme, parse_address
from dumps_assets.lake.layout import Lake
from dumps_assets.settings.history import HistorySettings
from dumps_assets.settings.operations import Dagster, Mail, Schedules, Webhook
from dumps_assets.settings.tables import TableName, TableSettings
from dumps_assets.settings.wiki import Section, Wiki
from dumps_assets.settings.wikibase import RdfSettings, WikibaseSettings, check_projects, with_preset
from dumps_assets.settings.xml import XmlSettings


def _month(text: str) -> str:
    if not months.MONTH.fullmatch(text):
        raise ValueError('write a month, such as "2026-10"')
    return text


Month = Annotated[str, AfterValidator(_month)]


def _folder_url(text: str) -> str:
    """It is published, so it may hold no account."""
    if not re.fullmatch(r"(https?://[\w.:\[\]-]+(?=/|$)|(?!//))[\w.~%+=/-]*", text) or not text:
        raise ValueError(
            'write where readers find the lake, such as "https://data.example.org/lake/" or "../lake/"'
        )
    return text.removesuffix("/") + "/"


class Paths(Section):
    lake: Path = Path("lake")
    private_lake: Path = Path("private")
    dumps: Path = Path("dumps")
    temp: Path | None = None
    logs: Path | None = None
    lake_url: Annotated[str, AfterValidator(_folder_url)] | None = None

    @field_validator("lake", "private_lake", "dumps", "temp", "logs", mode="wrap")
    @classmethod
    def _place(cls, raw: Any, as_folder: ValidatorFunctionWrapHandler, about: ValidationInfo) -> Any:
        if not (isinstance(raw, str) and has_scheme(raw)):
            return as_folder(raw)
        if about.field_name in ("temp", "logs"):
            raise ValueError(
                "give a local folder; only lake, dumps and private_lake may be in object storage"
            )
        return parse_address(raw)


class Pieces(Section):
    batch_rows: int = Field(500_000, ge=2, le=5_000_000)
    batch_bytes: int = Field(256_000_000, ge=10_000, le=400_000_000)
    whole_wiki_rows: int = Field(100_000, ge=0)
    tries: int = Field(3, ge=1)
    retry_wait: float = Field(2, ge=0)


class Settings(Section):
    file: Path
    wikis: dict[str, Wiki]
    defaults: dict[str, Any] = Field(default_factory=dict)  # as written
    dataset_files: tuple[Path, ...] = ()
    wiki_file: Path = Path("wikis.csv")
    first_snapshot: Month
    last_snapshot: Month | None = None
    workers: int = Field(default_factory=lambda: os.cpu_count() or 1, ge=1)
    engine: Literal["local", "spark"] = "local"
    allow_late: bool = False
    auto_redact: bool = True
    metrics: bool | None = None  # by default, unless an earlier release began the lake
    private_snapshots: bool = False
    contact: str | None = Field(None, pattern=r"^[ -~]+$")
    keep_snapshots: int | None = Field(None, ge=1)
    site_matrix: str | None = None
    ignore_wikis: tuple[str, ...] = ()
    schedules: Schedules = Schedules()
    dagster: Dagster = Dagster()
    mail: Mail | None = None
    webhook: Webhook | None = None
    paths: Paths = Paths()
    pieces: Pieces = Pieces()
    history: HistorySettings = HistorySettings()
    rdf: RdfSettings = RdfSettings()
    xml: XmlSettings = XmlSettings()
    wikibase: dict[str, WikibaseSettings] = Field(default_factory=dict)
    tables: dict[TableName, TableSettings] = Field(default_factory=dict)
    spark: dict[str, Any] = Field(default_factory=dict)

    @field_validator("wikibase", mode="before")
    @classmethod
    def _presets(cls, raw: Any) -> Any:
        if not isinstance(raw, dict):
            return raw
        return {
            name: with_preset(name, part) if isinstance(part, dict) else part for name, part in raw.items()
        }

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_projects(self.wikibase)
        for name in ("other", "status", "wikibase"):
            if name in self.wikis and self.wikis[name].xml:
                raise ValueError(f"wikis.{name}.xml: paths.dumps has a folder of this name; set xml = []")
        for name, project in self.wikibase.items():
            if project.wiki not in self.wikis:
                raise ValueError(f"wikibase.{name}.wiki: {project.wiki} is not in the wiki list")
            if self.wikis[project.wiki].dump_files:
                raise ValueError(
                    f"wikibase.{name}.wiki: {project.wiki} has dump_files, and this needs its database"
                )
        if self.last_snapshot and self.last_snapshot < self.first_snapshot:
            raise ValueError("last_snapshot is before first_snapshot")
        lake = self.lake
        roots = {"lake": lake.public, "dumps": lake.dumps}
        private = {"private_lake": lake.private, "temp": lake.temp, "logs": lake.logs}
        private |= {} if lake.local == lake.private else {"private_lake (its local folder)": lake.local}
        for (outer, outer_path), (inner, inner_path) in permutations((roots | private).items(), 2):
            if (outer in roots) != (inner in roots) and inner_path.is_relative_to(outer_path):
                raise ValueError(f"paths.{inner} lies in paths.{outer}; keep public and private apart")
        for name, path in (roots | private).items():
            if self.file.is_relative_to(path):
                raise ValueError(f"paths.{name} holds the settings; give it a folder of its own")
        return self

    @property
    def root(self) -> Path:
        return self.file.parent

    @cached_property
    def lake(self) -> Lake:
        return lake_at(self.root, self.paths)

    @cached_property
    def groups(self) -> list[str]:
        return list(dict.fromkeys(wiki.group for wiki in self.wikis.values()))

    @property
    def latest_snapshot(self) -> str:
        return min(months.last_month(), self.last_snapshot or "9999")

    def wiki(self, name: str) -> Wiki:
        if name not in self.wikis:
            raise UsageError(f"{name!r} is not in {self.wiki_file}{suggestion(name, self.wikis)}")
        return self.wikis[name]


def lake_at(root: Path, paths: Paths) -> Lake:
    def place(path: Path) -> Path:
        return path if isinstance(path, Address) else (root / path.expanduser()).resolve()

    roots = public, private, dumps = place(paths.lake), place(paths.private_lake), place(paths.dumps)
    local = place(Paths().private_lake) if isinstance(private, Address) else private
    temp, logs = place(paths.temp or local / "_work"), place(paths.logs or local / "_logs")
    lake = Lake(public, private, dumps, temp, logs, local)
    if not any(isinstance(each, Address) for each in roots):
        return lake
    from dumps_assets.lake.bucket.store import BucketStore  # a local lake does not pay for loading it

    return replace(lake, store=BucketStore(roots, private, local, lake.copies))
