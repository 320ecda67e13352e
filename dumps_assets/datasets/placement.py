"""Stored data follows its declaration. What is no longer declared gets no takedown, so it is not public."""

from functools import cache, partial

from dumps_assets.datasets.build import Build
from dumps_assets.datasets.queries import QueryBuilder
from dumps_assets.datasets.registry import Job, Registry
from dumps_assets.lake.layout import WikiMonth
from dumps_assets.privacy.hiding import Change
from dumps_assets.settings.wiki import Wiki


def jobs_of(registry: Registry, wiki_month: WikiMonth) -> list[Job]:
    """The registry's jobs, and one without datasets for each commit that none of them owns."""
    others = sorted(wiki_month.commits().tags.keys() - registry.jobs.keys())
    return [*registry.jobs.values(), *map(_undeclared, others)]


@cache
def _undeclared(name: str) -> Job:
    return Job(name, "", "", (), partial(QueryBuilder, ()))


def due_moves(registry: Registry, wiki: Wiki, wiki_month: WikiMonth) -> dict[Job, list[Change]]:
    """What enters or leaves the public lake when each job's month is next opened."""
    moves: dict[Job, list[Change]] = {}
    for job in jobs_of(registry, wiki_month) if wiki_month.zone == "public" else ():
        build = Build(job, wiki, wiki_month)
        for name in (each for each in build.misplaced() if build.entry(each).published):
            if name not in build.datasets:
                effect = "is no longer declared, and moves out of the public lake"
            elif build.datasets[name].is_public:
                effect = "is now public, as its settings say"
            else:
                effect = "moves out of the public lake"
            moves.setdefault(job, []).append(Change(name, withdrawal=effect))
    return moves
