"""`redact`: apply today's hiding to every stored month of a wiki, or unpublish it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from dumps_assets.errors import Fault
from dumps_assets.history.catalog import CHECK_ERRORS, HISTORY_DATASETS
from dumps_assets.history.job import build_history, write_check_errors
from dumps_assets.lake.dumps import DumpStore, stores_of
from dumps_assets.lake.files import remove, remove_empty
from dumps_assets.lake.inventory import stored_datasets, stored_partitions, stored_shelves
from dumps_assets.lake.layout import Partition, Shelf
from dumps_assets.lake.publish import accept, move_into_place, unpublish
from dumps_assets.lake.roster import make_internal, mark_success, recorded
from dumps_assets.lake.state import writing
from dumps_assets.project import runs_wikibase
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wiki import Wiki
from dumps_assets.tables.catalog import FIRST, TABLES
from dumps_assets.tables.hiding import FindHiding, Hiding
from dumps_assets.tables.id_sets import NO_IDS, Ids
from dumps_assets.tables.neighbours import hidden_by_neighbours
from dumps_assets.tables.policy import Policy, sharing
from dumps_assets.takedown.stored_tables import Rewrite, StoredMonth
from dumps_assets.wikibase import takedown as dumps
from dumps_assets.wikibase.revisions import Tainted, hidden_revisions
from dumps_assets.work.progress import Progress
from dumps_assets.work.task import Scope, Task

# Is shown the changes, and says whether to make them.
Confirm = Callable[[list[str]], bool]

_DATASETS = [TABLES[name].dataset for name in FIRST]
_HISTORY = [dataset.name for dataset in HISTORY_DATASETS]


class Redaction(NamedTuple):
    done: list[Scope]
    left: list[str]  # each month that could not be redacted, with the cause


def redact_wiki(task: Task, confirm: Confirm) -> Redaction | None:
    """The task's month says which database is today's. None if declined."""
    (wiki,), settings, runner = task.wikis, task.settings, task.runner
    shelves = stored_shelves(settings.lake, wiki.name)
    shared = frozenset(sharing(settings, task.scope.snapshot).get(wiki.name, ()))
    # Excluding a table concerns new reads, and empties no stored one.
    rules = wiki.model_copy(update={"exclude_tables": ()})
    with writing(shelves, _DATASETS, runner.reporter.info):
        stored = [StoredMonth(shelf, Policy(rules, shelf.month.snapshot, shared=shared)) for shelf in shelves]
        rewrites, left = {}, []
        try:
            with runner.progress("redact", 1) as progress:
                hiding = _todays_hiding(task, wiki, progress)
                for month in stored:
                    try:
                        rewrites[month.shelf] = month.prepare(hiding, runner, progress)
                    except Fault as fault:
                        left.append(
                            f"{month.shelf.month.snapshot} is NOT redacted: {fault}; then redact again"
                        )
            entities = _hidden_entities(task, wiki, hiding)
            tainted = dumps.tainted_dumps(settings, wiki.name, entities)
            if (changes := _changes(rewrites, tainted)) and not confirm(changes):
                return None
            passed = {shelf for shelf in rewrites if shelf.partition(_HISTORY[0]).folder.exists()}
            if len(entities):
                dumps.withdraw(settings, wiki.name, tainted)
            for shelf, found in rewrites.items():
                _apply(shelf, found)
        finally:
            for month in stored:
                remove(month.work)
                remove_empty(month.shelf.work)
    # Oldest first, as each month's history is the next one's baseline.
    done = [_rebuild(task, shelf, shelf in passed and bool(found)) for shelf, found in rewrites.items()]
    return Redaction(done, left)


def _changes(rewrites: dict[Shelf, list[Rewrite]], tainted: list[Tainted]) -> list[str]:
    return [
        *(_worded(shelf, each) for shelf, found in rewrites.items() for each in found),
        *(
            f"dump {copy.dump} of {copy.date}: withdrawn{damage and ', as it cannot be searched: '}{damage}"
            for copy, _, damage in tainted
        ),
        *(
            f"{shelf.month.snapshot} {each.dataset}: a held refresh is dropped"
            for shelf in rewrites
            for each in _held_refreshes(shelf)
        ),
        *(["history is rebuilt for those months"] if any(rewrites.values()) else []),
    ]


def _rebuild(task: Task, shelf: Shelf, was_published: bool) -> Scope:
    scope = Scope(task.settings, shelf.month.snapshot, as_recorded=True)
    # The month may be from before a change of visibility.
    wiki = task.wikis[0].model_copy(update={"visibility": shelf.month.realm})
    rebuild = replace(task, scope=scope, wikis=[wiki])
    build_history(rebuild)
    if was_published:
        with rebuild.writing(_HISTORY):
            accept(shelf, "rebuilt after redaction, from a history that was published", only="history/")
    write_check_errors(rebuild)
    return scope


def _todays_hiding(task: Task, wiki: Wiki, progress: Progress) -> Hiding:
    elsewhere = hidden_by_neighbours(task, [wiki.name], progress)[wiki.name]
    if isinstance(elsewhere, Fault):
        raise elsewhere
    ((_, outcome),) = task.runner.run([FindHiding(Policy(wiki, task.scope.snapshot), elsewhere)], progress)
    hiding: Hiding | None = outcome.value
    if hiding is None:
        raise Fault(f"{wiki.name}: {outcome.error}")
    return hiding


def _hidden_entities(task: Task, wiki: Wiki, hiding: Hiding) -> Ids:
    stored = any(store.dates() for store in stores_of(task.settings.lake, wiki.name))
    if not stored and not runs_wikibase(task.settings, wiki.name):
        return NO_IDS
    return hidden_revisions(wiki.source(task.scope.snapshot), hiding)


def _worded(shelf: Shelf, rewrite: Rewrite) -> str:
    counts = {"blanked in part": rewrite.blanked, "removed": rewrite.removed}
    effects = ", ".join(f"{count:,} rows {effect}" for effect, count in counts.items() if count)
    return f"{shelf.month.snapshot} {rewrite.table}: {effects}"


def _held_refreshes(shelf: Shelf) -> list[Partition]:
    """Accepting one later could bring hidden rows back."""
    return [each for each in map(shelf.partition, _DATASETS) if each.held.exists() and each.folder.exists()]


def _apply(shelf: Shelf, rewrites: list[Rewrite]) -> None:
    """Safe to repeat after a kill: history goes first, and each table is judged afresh."""
    for partition in _held_refreshes(shelf):
        remove(partition.held)
    if rewrites:
        for dataset in _HISTORY:
            unpublish(shelf.partition(dataset))
            remove(shelf.partition(dataset).held)
    for rewrite in rewrites:
        move_into_place(rewrite.staged, rewrite.folder)


def withdraw_wiki(settings: Settings, wiki: str, confirm: Confirm, say: Callable[[str], None]) -> bool:
    """Move a wiki's tables and history from the public root to the internal one, and remove its dumps."""
    lake = settings.lake
    shelves = [shelf for shelf in stored_shelves(lake, wiki) if shelf.month.realm == "public"]
    with writing(shelves, (), say):
        public = [
            each for each in stored_partitions(lake, None, [wiki]) if each.shelf.month.realm == "public"
        ]
        counts = Counter(each.shelf.month.snapshot for each in public)
        changes = [
            f"{month}: {count} datasets move to {lake.root('internal')}"
            for month, count in sorted(counts.items())
        ]
        copies = (each for each in DumpStore(lake, "public", wiki).copies() if not each.held)
        changes += [f"{each.folder / name}: removed" for each in copies for name in each.files]
        if changes and not confirm(changes):
            return False
        dumps.unpublish(settings, wiki)
        for partition in public:
            internal = (
                lake.month("internal", partition.shelf.month.snapshot).wiki(wiki).partition(partition.dataset)
            )
            if not internal.sound_manifest():
                move_into_place(partition.folder, internal.folder)
            unpublish(partition)
        for shelf in shelves:
            unpublish(shelf.partition(CHECK_ERRORS))
            for path in (shelf.held, shelf.work, shelf.journal):
                remove(path)
            make_internal(shelf.month, wiki)
            if others := [name for name in recorded(shelf.month) if name in settings.wikis]:
                mark_success(shelf.month, stored_datasets(lake, "public"), others)
    return True
