"""How a project declares a dataset of its own, which is one SQL query."""

import re
from collections.abc import Iterator, Mapping
from functools import partial

from dumps_assets.datasets.queries import Check, QueryBuilder, query_of
from dumps_assets.datasets.registry import PATH_COLUMNS, Dataset, Job, Registry
from dumps_assets.errors import UsageError, suggestion
from dumps_assets.lake.parquet import arrow_schema

__all__ = ["Check", "derived_dataset"]

_WORD = "[a-z][a-z0-9_]*"
# Dagster's graph has these, although no job of the registry does.
_RESERVED_GROUPS = ("private", "summary", "snapshot_complete")


def derived_dataset(
    name: str,
    description: str,
    *,
    columns: Mapping[str, tuple[str, str]],
    inputs: tuple[str, ...],
    query: str,
    checks: Mapping[str, Check],
    first_month: str = "",
) -> Job:
    """`name` is `group/name`, and each column has a Hive type and a meaning.

    The query, in DuckDB's SQL, reads each input by its short name.
    """
    declared = query_of(name, description, columns, inputs, query, checks, first_month)
    dataset = declared.dataset
    return Job(
        name.replace("/", "_"),
        name.partition("/")[0],
        dataset.short_name.replace("_", " ").capitalize(),
        (dataset,),
        partial(QueryBuilder, [declared]),
        validate=partial(_validate, dataset),
    )


def _validate(dataset: Dataset, registry: Registry) -> None:
    if fault := next(_faults(dataset, registry), None):
        raise UsageError(f"dataset_files: {dataset.name}: {fault}")


def _faults(dataset: Dataset, registry: Registry) -> Iterator[str]:
    if not re.fullmatch(f"{_WORD}/{_WORD}", dataset.name):
        yield "this is no name for a dataset; write group/name, in lower case, digits and underscores"
    built_in = [job for job in registry.jobs.values() if not job.validate]
    folders = (each.name.partition("/")[0] for job in built_in for each in job.datasets)
    taken = {*_RESERVED_GROUPS, *folders, *(name for job in built_in for name in job.groups)}
    if (group := dataset.name.partition("/")[0]) in taken:
        yield f"the group {group} is taken; choose another, such as reports"
    for other in (*registry.datasets(), *registry.datasets(private=True)):
        if other.is_parquet and other is not dataset and other.short_name == dataset.short_name:
            yield f"its view in `sql` would be {dataset.short_name}, and {other.name} has that view"
    for word in (*dataset.columns, *dataset.checks):
        if not re.fullmatch(_WORD, word):
            yield f"{word!r} is no name for a column or check; write lower case, digits and underscores"
    for column, kind in dataset.columns.items():
        if column in PATH_COLUMNS:
            yield f"the column {column} comes from the folder's name; leave it out"
        try:
            arrow_schema({column: kind})
        except KeyError:
            nearest = suggestion(kind, ("bigint", "int", "string", "boolean"))
            yield f"{column}: there is no type {kind!r}{nearest}"
    if not (dataset.columns and dataset.inputs):
        yield "it needs an input and a column"
    for name in set(dataset.inputs).difference(each.name for each in registry.tabular()):
        yield f"its input {name} is not one of the lake's redacted Parquet datasets"
