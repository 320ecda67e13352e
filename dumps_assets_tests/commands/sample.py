"""Some wikis of the sample as a project, and what Dagster's record says of them."""

import sqlite3
import tomllib
from contextlib import closing

import dagster as dg

from dumps_assets.cli import main
from dumps_assets.cli.instance import open_instance
from dumps_assets.definitions.partitions import build_partitions, partition_key
from dumps_assets_tests.support.project import OCTOBER, Project


class Sample(Project):
    """`wikis` maps each wiki to its group."""

    def __init__(self, folder, wikis, **changes):
        assert main(["init", str(folder), "--sample", "--quiet"]) == 0
        config = tomllib.loads((folder / "dumps.toml").read_text()) | changes
        overrides = {wiki: each for wiki, each in config.pop("wikis").items() if wiki in wikis}
        config["wikibase"] = {
            name: each for name, each in config["wikibase"].items() if each["wiki"] in wikis
        }
        super().__init__(folder, "", wikis, overrides=overrides, **config)

    def main(self, *arguments):
        """A command's exit status. It runs in this process, which has loaded Dagster already."""
        return main(["--config", str(self.write()), *arguments])

    def run(self, select, month=OCTOBER, *arguments):
        return self.main("run", "--snapshot", month, "--select", select, *arguments)

    def database(self, wiki, month=OCTOBER):
        return self.folder / "wikis" / month / f"{wiki}.sqlite"

    def change(self, wiki, month, statements):
        with closing(sqlite3.connect(self.database(wiki, month))) as database:
            database.executescript(statements)

    def shown(self, asset, month=OCTOBER, group="1"):
        """The partition's status, as the UI and "Backfill only failed and missing" have it."""
        partition = partition_key(month, group)
        with open_instance(self.settings) as instance:
            found = instance.get_status_by_partition(
                dg.AssetKey.from_user_string(asset), [partition], build_partitions(self.settings)
            )
        return found[partition].name if found[partition] else "MISSING"

    def materializations(self, asset):
        """Oldest first."""
        with open_instance(self.settings) as instance:
            found = instance.fetch_materializations(dg.AssetKey.from_user_string(asset), 100, ascending=True)
        return [each.asset_materialization for each in found.records]

    def versions(self, asset):
        return [each.tags["dagster/data_version"] for each in self.materializations(asset)]

    def last_checks(self):
        """Whether each check that the newest run evaluated has passed, by asset and name."""
        with open_instance(self.settings) as instance:
            run = instance.get_runs(limit=1)[0]
            events = instance.all_logs(run.run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION)
        checks = (each.dagster_event.event_specific_data for each in events)
        return {(each.asset_key.to_user_string(), each.check_name): each.passed for each in checks}
