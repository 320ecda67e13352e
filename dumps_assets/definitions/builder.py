"""The farm as a part of another Dagster project."""

from os import PathLike
from pathlib import Path

import dagster as dg

from dumps_assets.definitions.graph import build_definitions
from dumps_assets.definitions.names import FARM_STATUS, MONTH_TOTALS, PRIVATE, SUMMARY, Names
from dumps_assets.definitions.partitions import build_partitions, month_partitions
from dumps_assets.errors import UsageError, suggestion
from dumps_assets.project import load_settings, registry_of
from dumps_assets.settings.operations import checked_prefix


class DumpsAssets:
    """`config` defaults to `$DUMPS_ASSETS_CONFIG` or `./dumps.toml`, and `key_prefix` to the setting."""

    def __init__(self, config: str | PathLike[str] | None = None, key_prefix: str | None = None) -> None:
        settings = load_settings(Path(config) if config else None)
        if key_prefix is not None:
            try:
                dagster = settings.dagster.model_copy(update={"key_prefix": checked_prefix(key_prefix)})
            except ValueError as error:
                raise UsageError(f"key_prefix: {error}") from None
            settings = settings.model_copy(update={"dagster": dagster})
        self._settings, self._registry = settings, registry_of(settings)

    def definitions(self) -> dg.Definitions:
        """Assets, checks, jobs, schedules, sensors and resources, for `Definitions.merge`."""
        return build_definitions(self._settings)

    def key(self, asset: str) -> dg.AssetKey:
        """The key of an asset such as `tables/page`, with the prefix."""
        known = [SUMMARY, f"{PRIVATE}/{SUMMARY}", FARM_STATUS, MONTH_TOTALS]
        known += [each.name for each in self._registry.datasets() if each.has_asset]
        known += [f"{PRIVATE}/{each.name}" for each in self._registry.datasets(True) if each.has_asset]
        if asset not in known:
            raise UsageError(f"there is no asset {asset!r}{suggestion(asset, known)}")
        return Names(self._settings.dagster.key_prefix).key(asset)

    @property
    def months(self) -> dg.MonthlyPartitionsDefinition:
        """For a downstream asset that takes all groups of a month together."""
        return month_partitions(self._settings)

    @property
    def partitions(self) -> dg.MultiPartitionsDefinition:
        """The farm's own: month by wiki group."""
        return build_partitions(self._settings)
