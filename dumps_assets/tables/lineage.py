"""Which tables decide the published rows of which others, on any wiki of a farm."""

from dumps_assets.privacy.sharing import sharing
from dumps_assets.settings.model import Settings
from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.policy import TablePolicy


def deciding_tables(settings: Settings) -> dict[str, set[str]]:
    """By dataset. Private snapshots redact nothing, so they have none."""
    month = settings.latest_snapshot
    shared = sharing(settings, month)
    policies = (
        TablePolicy(wiki, month, shared=frozenset(shared.get(name, ())))
        for name, wiki in settings.wikis.items()
    )
    # A large farm has many wikis, but few different sets of rules.
    distinct = {(each.privacy, each.shared, bool(each.wiki.dump_files)): each for each in policies}
    found: dict[str, set[str]] = {}
    for policy in distinct.values():
        for table in policy.rules:
            for source in policy.sources(table):
                found.setdefault(TABLES[table].dataset, set()).add(TABLES[source].dataset)
    return found
