"""The assets of the `rdf` group."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from dumps_assets.definitions.factory import asset_key, check_specs, perform
from dumps_assets.definitions.partitions import build_partitions, snapshot_and_group
from dumps_assets.definitions.previews import TRIPLE, dump_preview
from dumps_assets.definitions.report import materialization, table
from dumps_assets.definitions.resources import Farm
from dumps_assets.definitions.schemas import column_schema
from dumps_assets.lake.state import Standing, standings
from dumps_assets.settings.model import Settings
from dumps_assets.wikibase import job, published

_DUMPS = {
    "rdf/all": "Items and properties as RDF, with every statement, qualifier, reference and sitelink.",
    "rdf/truthy": "Items and properties as RDF, with their terms and the values of their best statements.",
    "rdf/lexemes": "Lexemes as RDF, with their forms, senses and statements.",
    "rdf/mediainfo": "The structured data of files as RDF.",
}
_CHECKS = {
    "integrity": "Every entity is accounted for, few are unreadable, and each file decompresses whole.",
    "size": "The dump has its minimum of entities and bytes.",
    "growth": "Entities, triples and bytes have changed within bounds since the last dump.",
}
_COUNTS = {
    "dagster/row_count": "triples",
    "entities": "entities",
    "reused entities": "reused",
    "unreadable entities": "failures",
    "unparsable values": "broken_values",
    "terms that strict parsers reject": "strict_rejects",
}


def rdf_assets(settings: Settings) -> list[dg.AssetsDefinition]:
    specs = [
        dg.AssetSpec(
            asset_key(dataset),
            description=f"{description} One row is a triple. Read straight from the wiki's database.",
            group_name="rdf",
            partitions_def=build_partitions(settings),
            kinds={"python", "rdf"},
            skippable=True,
            metadata=column_schema(TRIPLE),
        )
        for dataset, description in _DUMPS.items()
    ]

    @dg.multi_asset(
        specs=specs,
        check_specs=[check for spec in specs for check in check_specs(spec.key, _CHECKS, settings)],
        can_subset=True,
        required_resource_keys={"farm"},
    )
    def rdf(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None]]:
        farm: Farm = context.resources.farm
        task = farm.task(context)
        snapshot, group = snapshot_and_group(context.partition_key)
        selected = [dataset for dataset in _DUMPS if asset_key(dataset) in context.selected_asset_keys]
        perform(lambda: job.run(task, selected, farm.api))
        members = {wiki.name for wiki in task.scope.wikis(group)}
        everything = [
            standing
            for shelf, datasets in published.shelves(farm.settings, snapshot).items()
            if shelf.wiki in members
            for standing in standings(shelf, datasets)
        ]
        for dataset in selected:
            found = [standing for standing in everything if standing.dataset == dataset]
            checks = context.selected_asset_check_keys
            metadata = dump_preview(task.scope, found) | _metadata(found)
            yield materialization(asset_key(dataset), _CHECKS, found, task, checks, metadata)

    return [rdf]


def _metadata(group: Sequence[Standing]) -> dict[str, Any]:
    manifests = [each.manifest for each in group if each.state == "published" and each.manifest]
    files = [
        (file.name, file.bytes, each.stats["sha1"][file.name]) for each in manifests for file in each.files
    ]
    counts = {label: sum(each.stats[name] for each in manifests) for label, name in _COUNTS.items()}
    return {**counts, "files": table(("file", "bytes", "sha1"), files)} if files else {}
