"""The jobs that end a hold: `accept_hold` and `discard_refresh`. Each has a short form in the launchpad."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import dagster as dg
from pydantic import Field

from dumps_assets.datasets.status import short_names, status_lines, wiki_statuses
from dumps_assets.datasets.task import Task
from dumps_assets.definitions.farm_status import update_farm_status
from dumps_assets.definitions.month_totals import update_month_totals
from dumps_assets.definitions.names import SUMMARY
from dumps_assets.definitions.partitions import partition_key
from dumps_assets.definitions.record import GroupRecord
from dumps_assets.definitions.report import Events, as_events, failure
from dumps_assets.definitions.resources import Deployment
from dumps_assets.definitions.takedown import tell_of_takedowns
from dumps_assets.errors import Fault, UsageError
from dumps_assets.months import MONTH
from dumps_assets.operations.accept import (
    accept,
    build_what_waited,
    checked_reason,
    discard,
    follow_hiding_first,
)
from dumps_assets.operations.open_faults import watch
from dumps_assets.settings.wiki import Wiki


class HoldForm(dg.Config):
    snapshot: str = Field(default="", description="The month, such as 2026-11.")
    wiki: str = Field(default="", description="The wiki that is held.")
    private: bool = Field(default=False, description="The hold is in the private snapshot.")


class AcceptForm(HoldForm):
    reason: str = Field(default="", description="Why the change is real. It is as public as the data.")
    by: str = Field(default="", description="Who accepts. By default, the account that runs Dagster.")


def review_jobs(deployment: Deployment) -> list[dg.JobDefinition]:
    @deployment.op()
    def accept_and_build(context: dg.OpExecutionContext, config: AcceptForm) -> Events:
        def end_holds(task: Task, wiki: Wiki) -> list[str]:
            reason = checked_reason(config.reason)
            _take_down_first(deployment, context, task, wiki, accepting=True)
            return accept(task, wiki, reason, config.by)

        nothing = "no size or growth check holds anything"
        yield from _review(deployment, context, config, end_holds, "published", nothing)

    @deployment.op()
    def discard_held(context: dg.OpExecutionContext, config: HoldForm) -> Events:
        def end_holds(task: Task, wiki: Wiki) -> list[str]:
            _take_down_first(deployment, context, task, wiki, accepting=False)
            return discard(task, wiki)

        nothing = "no refresh is held"
        yield from _review(deployment, context, config, end_holds, "kept the earlier copy of", nothing)

    return [
        deployment.job(
            "accept_hold",
            "Publishes what a size or growth check holds of one wiki's month, and builds what waited for it.",
            accept_and_build,
            config=_form(AcceptForm, accept_and_build),
        ),
        deployment.job(
            "discard_refresh",
            "Deletes a held refresh of one wiki's month, and keeps the published copy.",
            discard_held,
            config=_form(HoldForm, discard_held),
        ),
    ]


def _form(fields: type[HoldForm], op: dg.OpDefinition) -> dg.ConfigMapping:
    """The launchpad shows these fields alone."""

    def run_config(values: dict[str, Any]) -> dict[str, Any]:
        return {"ops": {op.name: {"config": values}}}

    return dg.ConfigMapping(run_config, fields.to_fields_dict())


def _take_down_first(
    deployment: Deployment, context: dg.OpExecutionContext, task: Task, wiki: Wiki, accepting: bool
) -> None:
    reports = follow_hiding_first(task, wiki, accepting)
    tell_of_takedowns(deployment, context, task, reports)
    if any(task.scope.wiki_month(wiki) in each.unfinished for each in reports):
        done = "accepted" if accepting else "discarded"
        raise Fault(f"{wiki.name}: nothing is {done} until the takedown of this month is finished")


def _review(
    deployment: Deployment,
    context: dg.OpExecutionContext,
    form: HoldForm,
    end_holds: Callable[[Task, Wiki], list[str]],
    done: str,
    nothing: str,
) -> Events:
    with deployment.task(context, form.snapshot, form.private) as (task, log):
        if not MONTH.fullmatch(form.snapshot) or not form.wiki:
            raise UsageError(
                "fill in the form: `snapshot` is a month, such as 2026-11, and `wiki` a wiki's name"
            )
        wiki = task.settings.wiki(form.wiki)
        task, scope = replace(task, wikis=[wiki]), task.scope
        if not (ended := end_holds(task, wiki)):
            faults = (each for each in wiki_statuses(scope, wiki) if each.state in ("held", "failed"))
            lines = [f"this does not lift: {line}" for line in status_lines(faults)]
            raise failure([f"{wiki.name}: {nothing} in {scope.snapshot}", *lines], [], scope)
        log.info(f"{wiki.name}: {done} {short_names(ended)}")
        watch(task.settings, [scope.wiki_month(wiki)])
        with log.showing(task):
            touched = [*ended, *build_what_waited(task, wiki, ended)]
        yield from _record(deployment, context, task, touched)
        found = wiki_statuses(scope, wiki)
        update_farm_status(deployment, context, [scope.wiki_month(wiki)], found)
    # Another hold of this wiki needs a decision of its own.
    if left := [
        each
        for each in found
        if each.state == "held" or (each.dataset in touched and each.state != "published")
    ]:
        raise failure([], left, scope)


def _record(deployment: Deployment, context: dg.OpExecutionContext, task: Task, touched: list[str]) -> Events:
    """Materializes the partitions that are whole now, and evaluates their checks again."""
    settings, scope, [wiki] = task.settings, task.scope, task.wikis
    if not settings.first_snapshot <= scope.snapshot <= settings.latest_snapshot:
        return
    keys = {name: deployment.names.key(name, scope.private) for name in (*touched, SUMMARY)}
    checks = {
        dg.AssetCheckKey(keys[name], check) for name in touched for check in scope.registry[name].checks
    }
    partition = partition_key(scope.snapshot, wiki.group)
    record = GroupRecord(deployment, task, wiki.group, set(keys.values()), checks)
    yield from as_events(record.results(), partition)
    if record.is_complete and not scope.private:
        update_month_totals(deployment, context.instance, scope)
