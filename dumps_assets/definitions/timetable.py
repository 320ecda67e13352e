"""What runs when: the scheduled asset jobs, and the freshness that their schedules promise."""

from dataclasses import dataclass
from datetime import timedelta

import dagster as dg

from dumps_assets.datasets.registry import Registry
from dumps_assets.definitions.names import SUMMARY
from dumps_assets.definitions.resources import Deployment
from dumps_assets.reconciliation.catalog import ALL_TIME, RECENT
from dumps_assets.settings.model import Settings
from dumps_assets.wikibase.catalog import RDF_JOB


@dataclass(frozen=True)
class Routine:
    """A job over some assets, for one month and group."""

    name: str
    description: str
    setting: str  # its key under [schedules]
    assets: list[str]
    groups: list[str]  # of wikis, for which it is scheduled
    why_no_groups: str = ""
    private: bool = False
    takes_newest: bool = False  # the newest month in the lake, and not the one that has ended


def routines(settings: Settings, registry: Registry) -> list[Routine]:
    every = settings.groups
    monthly = [job for job in registry.jobs.values() if job.is_monthly and job.name != RDF_JOB.name]
    with_wikibase = {settings.wikis[project.wiki].group for project in settings.wikibase.values()}
    return [
        Routine(
            "monthly_snapshot",
            "One group's tables, namespaces, history, metrics and XML dumps.",
            "snapshot",
            [*(each.name for job in monthly for each in job.datasets_in(False) if each.has_asset), SUMMARY],
            every,
        ),
        Routine(
            "monthly_rdf",
            "One group's Wikibase dumps, as RDF and JSON.",
            "rdf",
            [each.name for each in RDF_JOB.datasets],
            [group for group in every if group in with_wikibase],
            "the settings have no [wikibase]",
        ),
        Routine(
            "private_snapshot",
            "Tables and history, unredacted, under the private root.",
            "private_snapshot",
            [*(each.name for each in registry.datasets(private=True) if each.has_asset), SUMMARY],
            every if settings.private_snapshots else [],
            "private_snapshots is false",
            private=True,
        ),
        Routine(
            "full_reconciliation",
            "Compares every revision with the database.",
            "reconciliation",
            [ALL_TIME.name],
            every,
            takes_newest=True,
        ),
        Routine(
            "recent_reconciliation",
            "Compares the last day, and looks for what was hidden since.",
            "recent_reconciliation",
            [RECENT.name],
            every,
            takes_newest=True,
        ),
    ]


def cron_of(settings: Settings, setting: str) -> str:
    cron: str = getattr(settings.schedules, setting)
    return cron


def freshness_policy(deployment: Deployment, asset: str, private: bool) -> dg.FreshnessPolicy | None:
    """Overdue once its schedule's period and the grace have passed. What no schedule makes has none."""
    settings = deployment.settings
    found = routines(settings, deployment.registry)
    routine = next((each for each in found if each.private == private and asset in each.assets), None)
    if settings.last_snapshot or not (routine and routine.groups):
        return None
    if not (cron := cron_of(settings, routine.setting)):
        return None
    period = _longest_wait(cron)
    grace = min(period, timedelta(days=settings.dagster.grace_days))
    return dg.FreshnessPolicy.time_window(period + grace, period + grace / 2)


def _longest_wait(cron: str) -> timedelta:
    """A bound on the time between two ticks, from the coarsest field that the line restricts."""
    _, _, day, month, weekday = cron.split()
    if month != "*":
        return timedelta(days=366)
    if day != "*":
        return timedelta(days=61 if day in ("29", "30", "31") else 31)
    return timedelta(days=1 if weekday == "*" else 7)
