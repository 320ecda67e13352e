"""Publishes ready-made files as a wiki's tables, for tests and benchmarks that read no database."""

import pyarrow.parquet as pq

from dumps_assets.lake.commit import Entry
from dumps_assets.lake.files import fresh_folder
from dumps_assets.lake.manifest import Manifest, describe_file, part_name
from dumps_assets.lake.partition import Partition
from dumps_assets.lake.writer import Writer
from dumps_assets.tables.catalog import TABLES_JOB


def plant(wiki_month, files, read_at):
    """`files` maps each dataset to its Parquet files, which are moved into the lake."""
    wiki_month.lake.prepare()
    writer, entries = Writer(wiki_month, TABLES_JOB.name), {}
    for dataset, paths in files.items():
        folder = fresh_folder(Partition(wiki_month, dataset).work)
        moved = [path.rename(folder / part_name(number)) for number, path in enumerate(paths)]
        manifest = Manifest(read_at, [describe_file(path, pq.read_metadata(path).num_rows) for path in moved])
        writer.stage(dataset, folder, manifest, held=False)
        entries[dataset] = Entry(published=manifest)
    writer.update(entries, {})
