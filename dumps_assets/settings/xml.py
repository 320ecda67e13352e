"""The `[xml]` table of the settings."""

from typing import Literal

from pydantic import Field

from dumps_assets.settings.wiki import Section, Share


class XmlSettings(Section):
    compressions: tuple[Literal["bz2", "zst", "gz"], ...] = Field(("bz2",), min_length=1)
    gzip_level: int = Field(4, ge=1, le=9)
    zstd_level: int = Field(3, ge=1, le=19)
    part_bytes: int = Field(2_000_000_000, ge=1000)
    formats: dict[str, str] = Field(default_factory=dict)  # by content model, for those of extensions
    max_missing: int = Field(10, ge=0)
    max_missing_share: Share = 0.001
    max_shrink: Share = 0.2
    max_growth: float = Field(1.0, ge=0)
    growth_slack: int = Field(1000, ge=0)
