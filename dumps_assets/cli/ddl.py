"""`ddl`: the lake's tables, under Wikimedia's names."""

import re
from argparse import Namespace
from collections.abc import Iterator, Mapping

from dumps_assets.datasets.registry import PATH_COLUMNS, Registry
from dumps_assets.errors import UsageError
from dumps_assets.lake.address import Address
from dumps_assets.lake.layout import Zone
from dumps_assets.operations.wikimedia_names import wikimedia_database, wikimedia_table
from dumps_assets.operations.wikimedia_views import NAMESPACE_MAP, NO_WIKIS, wikimedia_views
from dumps_assets.project import load_settings, registry_of


def run(arguments: Namespace) -> int:
    if arguments.database is not None and not re.fullmatch(r"\w+", arguments.database, re.ASCII):
        raise UsageError(f"--database {arguments.database!r}: write letters, digits and underscores only")
    settings = load_settings(arguments.config)
    lake = settings.lake
    place = lake.root(arguments.zone)
    # Hadoop takes a path unescaped, so this is no `as_uri`. Its name for S3 is s3a.
    url = str(place).replace("s3:", "s3a:", 1) if isinstance(place, Address) else f"file://{place}"
    root = arguments.location or url
    for statement in statements(
        registry_of(settings), arguments.database, root, arguments.zone, arguments.dialect
    ):
        print(f"{statement};\n")
    return 0


def statements(
    registry: Registry, database: str | None, root: str, zone: Zone, dialect: str
) -> Iterator[str]:
    """They may be run again, which finds new months and wikis."""
    private = zone == "private"
    homes = [
        (database or wikimedia_database(dataset, private), dataset) for dataset in registry.tabular_in(zone)
    ]
    for home in dict.fromkeys(home for home, _ in homes):
        yield f"CREATE DATABASE IF NOT EXISTS `{home}`"
    for home, dataset in homes:
        table = f"`{home}`.`{wikimedia_table(dataset, private)}`"
        if dialect == "hive":
            form = f"{_columns(dataset.columns)}\nPARTITIONED BY {_columns(PATH_COLUMNS)}\nSTORED AS PARQUET"
        else:
            columns = _columns({**dataset.columns, **PATH_COLUMNS})
            form = f"{columns}\nUSING PARQUET\nPARTITIONED BY ({', '.join(PATH_COLUMNS)})"
        location = _text(f"{root.rstrip('/')}/{dataset.name}")
        yield f"CREATE EXTERNAL TABLE IF NOT EXISTS {table} {form}\nLOCATION {location}"
        yield f"MSCK REPAIR TABLE {table} SYNC PARTITIONS"
    if dialect == "spark" and not (database or private):
        views = wikimedia_views(NAMESPACE_MAP if zone == "public" else NO_WIKIS)
        for home in dict.fromkeys(name.partition(".")[0] for name in views):
            yield f"CREATE DATABASE IF NOT EXISTS `{home}`"
        yield from (f"CREATE VIEW IF NOT EXISTS {name} AS\n{query}" for name, query in views.items())


def _columns(types: Mapping[str, str]) -> str:
    return "(\n" + ",\n".join(f"  `{name}` {kind}" for name, kind in types.items()) + "\n)"


def _text(value: str) -> str:
    return "'" + re.sub(r"['\\;]", r"\\\g<0>", value) + "'"
