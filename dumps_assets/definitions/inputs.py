"""The IO manager through which a downstream asset takes one of the farm's as its input."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
from pydantic import ValidationError

from dumps_assets.datasets.registry import Dataset
from dumps_assets.datasets.status import Status, published_status, status_lines, wiki_statuses
from dumps_assets.datasets.task import Scope
from dumps_assets.definitions.partitions import snapshot_and_group
from dumps_assets.definitions.resources import Deployment
from dumps_assets.errors import Fault, UsageError, describe, suggestion
from dumps_assets.settings.wiki import Section

_LINES = 5


class InputOptions(Section):
    """The `metadata` of an `AssetIn`."""

    columns: list[str] | None = None
    wikis: list[str] | None = None
    public_only: bool = False
    allow_missing_partitions: bool = False


class LakeInputs(dg.IOManager):
    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        """The farm's own assets have no value to store, as their jobs write the lake."""
        raise dg.Failure("this IO manager only reads the lake; give your asset another", allow_retries=False)

    def load_input(self, context: dg.InputContext) -> Any:
        try:
            return self._load(context)
        except (Fault, OSError) as error:
            cause = f"{context.asset_key.to_user_string()}: {describe(error)}"
        raise dg.Failure(cause, allow_retries=False)

    def _load(self, context: dg.InputContext) -> Any:
        (dataset, private), options = self._dataset(context.asset_key), _options(context)
        if options.public_only and (private or not dataset.is_public):
            raise UsageError("no wiki publishes it; leave out public_only")
        if options.columns is not None and not dataset.is_parquet:
            raise UsageError("it is given as the paths of its files; leave out columns")
        by_month: dict[str, list[Status]] = {}
        for month, found in self._partitions(context, dataset, private, options):
            by_month.setdefault(month, []).extend(found)
        if dataset.is_parquet:
            return self._rows(dataset, private, by_month, options, context.dagster_type.typing_type)
        return [
            str(each.partition.folder / file.name)
            for found in by_month.values()
            for each in found
            if each.partition and each.manifest
            for file in each.manifest.files
        ]

    def _dataset(self, key: dg.AssetKey) -> tuple[Dataset, bool]:
        for private in (False, True):
            for each in self._deployment.registry.datasets(private):
                if self._deployment.names.key(each.name, private) == key:
                    return each, private
        raise UsageError("it has no rows or files to load; name it under `deps`")

    def _partitions(
        self, context: dg.InputContext, dataset: Dataset, private: bool, options: InputOptions
    ) -> Iterator[tuple[str, list[Status]]]:
        """Each one's month and wikis, oldest first. A wiki that lacks the data is never left out alone."""
        settings, registry = self._deployment.settings, self._deployment.registry
        named = None if options.wikis is None else {settings.wiki(name).name for name in options.wikis}
        for month, group in sorted(map(snapshot_and_group, context.asset_partition_keys)):
            scope = Scope(settings, registry, month, private)
            found = [
                _of_published_copy(each)
                for wiki in scope.wikis(group)
                if named is None or wiki.name in named
                if wiki.visibility == "public" or not options.public_only
                for each in wiki_statuses(scope, wiki, [dataset.name])
            ]
            lacking = [each for each in found if each.state != "published"]
            if not lacking:
                yield month, found
            elif options.allow_missing_partitions:
                context.log.warning(f"{dataset.name}: {month}|{group} is left out, as it is not whole")
            else:
                raise Fault(f"{month}|{group} is not whole: {'; '.join(status_lines(lacking)[:_LINES])}")

    def _rows(
        self,
        dataset: Dataset,
        private: bool,
        by_month: dict[str, list[Status]],
        options: InputOptions,
        wanted: object,
    ) -> Any:
        # Only a run with such an input pays for loading pandas and DuckDB.
        import pandas as pd
        import pyarrow as pa

        from dumps_assets.api import Project, as_pandas

        if wanted not in (Any, pd.DataFrame, pa.Table):
            raise UsageError("annotate the parameter as pandas.DataFrame or pyarrow.Table")
        project = Project(self._deployment.settings, self._deployment.registry)
        tables = [
            project.arrow(dataset.name, month, wikis, columns=options.columns, private=private)
            for month, found in by_month.items()
            if (wikis := [each.wiki for each in found])
        ]
        rows = pa.concat_tables(
            tables or [project.empty(dataset.name, columns=options.columns, private=private)]
        )
        return rows if wanted is pa.Table else as_pandas(rows)


def _of_published_copy(status: Status) -> Status:
    """An earlier copy serves while its refresh is held or has failed, unless it is stale or damaged."""
    if status.state == "published" or not (partition := status.partition):
        return status
    earlier = published_status(partition, partition.wiki_month.commits())
    return earlier if earlier.state == "published" else status


def _options(context: dg.InputContext) -> InputOptions:
    """Keys with a slash are Dagster's, or another library's."""
    given = {key: value for key, value in (context.definition_metadata or {}).items() if "/" not in key}
    for key in given.keys() - InputOptions.model_fields.keys():
        raise UsageError(
            f"its AssetIn has the unknown metadata {key}{suggestion(key, InputOptions.model_fields)}"
        )
    try:
        return InputOptions.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"its AssetIn's metadata {first['loc'][0]}: {first['msg']}") from None
