"""What the lake holds, found by looking: wikis and tables that are no longer listed included."""

from collections.abc import Collection, Iterator

from dumps_assets.lake.layout import REALMS, REDACTED, Lake, Month, Partition, Realm, Shelf, names_in
from dumps_assets.lake.roster import recorded_months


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


def stored_wikis(month: Month, dataset: str) -> list[str]:
    names = names_in(month.folder(dataset))
    return [name.removeprefix("wiki_db=") for name in names if name.startswith("wiki_db=")]


def stored_partitions(
    lake: Lake, snapshot: str | None = None, wikis: Collection[str] | None = None
) -> Iterator[Partition]:
    for realm in REALMS:
        for dataset in stored_datasets(lake, realm):
            for label in lake.snapshots(realm, dataset):
                labelled = [lake.month(realm, label), *([lake.findings(label)] if realm == "private" else [])]
                for month in labelled if snapshot in (None, label) else ():
                    if wikis is None:
                        yield from (
                            month.wiki(wiki).partition(dataset) for wiki in stored_wikis(month, dataset)
                        )
                    else:
                        asked = (month.wiki(wiki).partition(dataset) for wiki in sorted(wikis))
                        yield from (each for each in asked if each.folder.exists())


def taken_months(lake: Lake, private: bool = False) -> list[Month]:
    """The private or the redacted months that were ever run, oldest first."""
    realms: tuple[Realm, ...] = ("private",) if private else REDACTED
    taken = (lake.month(realm, snapshot) for realm in realms for snapshot in recorded_months(lake, realm))
    return sorted(taken, key=lambda month: month.snapshot)


def stored_shelves(lake: Lake, wiki: str) -> list[Shelf]:
    """The redacted months in which anything of a wiki is published or held, oldest first."""
    shelves = {
        each.shelf for each in stored_partitions(lake, None, [wiki]) if each.shelf.month.realm != "private"
    }
    shelves.update(month.wiki(wiki) for month in taken_months(lake) if month.wiki(wiki).held.exists())
    return sorted(shelves, key=lambda shelf: (shelf.month.snapshot, shelf.month.realm))
