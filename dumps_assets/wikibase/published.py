"""What operators do with dumps once they are made: find, accept and catalogue them."""

from dumps_assets.lake import publish
from dumps_assets.lake.dumps import DumpShelf, DumpStore
from dumps_assets.lake.locks import locked
from dumps_assets.settings.model import Settings
from dumps_assets.wikibase.catalog import catalog
from dumps_assets.wikibase.project import Project, projects


def shelves(settings: Settings, snapshot: str) -> dict[DumpShelf, list[str]]:
    """Each project's shelf for a month and the datasets that belong on it, as `standings` takes them."""
    return {
        each.store.shelf(snapshot): [f"rdf/{dump}" for dump in each.config.dump_names]
        for each in projects(settings)
    }


def write_catalog(project: Project, store: DumpStore) -> None:
    """Bring the catalogue in step with the files. The caller holds the store's lock."""
    publisher = project.config.publisher or project.settings.rdf.publisher
    files = store.files() if store.realm == "public" else []
    store.write_catalog(
        catalog(project.name, project.config, publisher, files) if publisher and files else None
    )


def accept(settings: Settings, snapshot: str, wiki: str, reason: str, by: str | None = None) -> list[str]:
    """Publish a wiki's dumps that only size and growth checks hold. Returns their datasets."""
    accepted = []
    for project in projects(settings, [wiki]):
        shelf = project.store.shelf(snapshot)
        if publish.held_on(shelf):
            with locked([shelf.lock]):
                accepted += publish.accept(shelf, reason, by)
                shelf.store.release()
                write_catalog(project, shelf.store)
    return accepted
