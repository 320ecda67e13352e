"""The jobs that a person or a schedule launches."""

from typing import Any

import dagster as dg


def build_jobs() -> list[Any]:
    groups = dg.AssetSelection.groups
    return [
        dg.define_asset_job(
            "monthly_snapshot",
            groups("tables", "history", "summary"),
            description="Takes one group through a month: tables, namespaces, history and checks.",
        ),
        dg.define_asset_job("monthly_rdf", groups("rdf"), description="One group's Wikibase RDF dumps."),
        dg.define_asset_job(
            "private_snapshot", groups("private"), description="The same, unredacted, under the private root."
        ),
    ]
