"""Where wikis share their accounts, whoever one of them hides is hidden on all."""

from collections.abc import Collection
from dataclasses import dataclass

from dumps_assets.errors import Fault
from dumps_assets.privacy.hiding import Hiding
from dumps_assets.privacy.observe import OBSERVED_TABLES, hidden_users
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wiki import Wiki
from dumps_assets.sources.database import connect
from dumps_assets.sources.schema import Schema
from dumps_assets.work.pieces import Piece
from dumps_assets.work.runner import Runner


def sharing(settings: Settings, snapshot: str) -> dict[str, dict[str, list[str]]]:
    """For each wiki, its shared tables, each with all the listed wikis that use that copy."""
    found: dict[str, dict[str, list[str]]] = {}
    tables = {table for wiki in settings.wikis.values() for table in wiki.shared_tables}
    sources = (
        {name: wiki.source(snapshot) for name, wiki in settings.wikis.items() if not wiki.dump_files}
        if tables
        else {}
    )
    for table in tables:
        users: dict[tuple[str, str, str], list[str]] = {}
        for name, source in sources.items():
            users.setdefault(source.identity(table), []).append(name)
        for names in users.values():
            # The wiki that owns the copy shares it too, though its settings do not say so.
            if any(table in sources[name].shared_tables for name in names):
                for name in names:
                    found.setdefault(name, {})[table] = names
    return found


@dataclass(frozen=True)
class FindHiddenUsers(Piece[Hiding]):
    wiki: Wiki
    snapshot: str

    @property
    def family(self) -> str:
        return f"{self.wiki.name}:hidden users"

    def run(self) -> Hiding:
        with connect(self.wiki.source(self.snapshot)) as session:
            return hidden_users(Schema.of(session, OBSERVED_TABLES, self.wiki.absent_tables)).only(["users"])


def hidden_by_neighbours(
    settings: Settings, snapshot: str, runner: Runner, wikis: Collection[str]
) -> dict[str, Hiding | Fault]:
    """For each wiki, the users that are hidden anywhere among its neighbours, or why we cannot tell."""
    shared = sharing(settings, snapshot)
    neighbours = {wiki: shared.get(wiki, {}).get("user", []) for wiki in wikis}
    names = sorted({name for each in neighbours.values() for name in each})
    pieces = [FindHiddenUsers(settings.wikis[name], snapshot) for name in names]
    with runner.progress("hidden users") as progress:
        found = {piece.wiki.name: outcome for piece, outcome in runner.run(pieces, progress)}

    def hidden_by(names: list[str]) -> Hiding | Fault:
        hiding = Hiding()
        for name in names:
            if error := found[name].error:
                return Fault(f"cannot learn whom {name} hides, and it shares these accounts: {error}")
            hiding |= found[name].value or Hiding()
        return hiding

    return {wiki: hidden_by(names) for wiki, names in neighbours.items()}
