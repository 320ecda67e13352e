"""Where wikis share their accounts, whoever one of them hides is hidden on all."""

from collections.abc import Collection
from dataclasses import dataclass

from dumps_assets.errors import Fault
from dumps_assets.sources.database import connect
from dumps_assets.tables.hidden import find_hidden
from dumps_assets.tables.id_sets import Ids, distinct
from dumps_assets.tables.policy import Policy, sharing
from dumps_assets.tables.selection import Schema
from dumps_assets.work.pieces import Piece
from dumps_assets.work.progress import Progress
from dumps_assets.work.task import Task


@dataclass(frozen=True)
class FindHiddenUsers(Piece[Ids]):
    policy: Policy

    @property
    def family(self) -> str:
        return f"{self.policy.wiki.name}:hidden users"

    def run(self) -> Ids:
        with connect(self.policy.wiki.source(self.policy.snapshot)) as session:
            return find_hidden(Schema.of(session), self.policy).users


def hidden_by_neighbours(task: Task, wikis: Collection[str], progress: Progress) -> dict[str, Ids | Fault]:
    """For each wiki, the users that are hidden anywhere among its neighbours, or why we cannot tell."""
    shared = sharing(task.settings, task.scope.snapshot)
    neighbours = {wiki: shared.get(wiki, {}).get("user", []) for wiki in wikis}
    names = sorted({name for each in neighbours.values() for name in each})
    pieces = [FindHiddenUsers(Policy(task.settings.wikis[name], task.scope.snapshot)) for name in names]
    progress.total += len(pieces)
    found = {piece.policy.wiki.name: outcome for piece, outcome in task.runner.run(pieces, progress)}

    def hidden_by(names: list[str]) -> Ids | Fault:
        for name in names:
            if error := found[name].error:
                return Fault(f"cannot learn whom {name} hides, and it shares these accounts: {error}")
        return distinct(ids for name in names if (ids := found[name].value) is not None)

    return {wiki: hidden_by(names) for wiki, names in neighbours.items()}
