"""What the lake holds, found by looking: wikis and tables that are no longer listed included."""

from collections.abc import Collection, Iterator

from dumps_assets.lake.layout import REALMS, Lake, Partition, Realm, names_in


def stored_datasets(lake: Lake, realm: Realm) -> list[str]:
    root = lake.root(realm)

    def below(dataset: str) -> Iterator[str]:
        names = names_in(root / dataset)
        if any(name.startswith("snapshot=") for name in names):
            yield dataset
        elif "/" not in dataset:
            yield from (
                found
                for name in names
                if (root / dataset / name).is_dir()
                for found in below(f"{dataset}/{name}")
            )

    tops = (
        name
        for name in names_in(root)
        if name[0] not in "._" and name != "internal" and (root / name).is_dir()
    )
    return [dataset for name in tops for dataset in below(name)]


def stored_partitions(
    lake: Lake, snapshot: str | None = None, wikis: Collection[str] | None = None
) -> Iterator[Partition]:
    for realm in REALMS:
        for dataset in stored_datasets(lake, realm):
            for label in lake.snapshots(realm, dataset):
                month = lake.month(realm, label)
                for name in names_in(month.folder(dataset)) if snapshot in (None, label) else ():
                    key, _, wiki = name.partition("=")
                    if key == "wiki_db" and (wikis is None or wiki in wikis):
                        yield month.wiki(wiki).partition(dataset)
