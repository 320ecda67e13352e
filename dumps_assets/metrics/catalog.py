"""The metrics as datasets of the lake."""

from functools import partial
from importlib.resources import files

from dumps_assets.datasets.queries import Check, Query, QueryBuilder, query_of
from dumps_assets.datasets.registry import Job
from dumps_assets.history import columns
from dumps_assets.history.catalog import FOLDER
from dumps_assets.lake.origin import is_upgraded
from dumps_assets.settings.model import Settings

_MONTH = {"month": ("string", "The month in UTC, as `YYYY-MM`")}


def _script(name: str) -> str:
    return (files("dumps_assets.metrics") / "sql" / f"{name}.sql").read_text(encoding="utf-8")


def _metric(name: str, description: str, declared: dict[str, tuple[str, str]], check: Check) -> Query:
    text = f"WITH\n{_script('edits')},\n{_script(name)}"
    history = f"{FOLDER}/{columns.HISTORY.name}"
    return query_of(f"metrics/{name}", description, _MONTH | declared, (history,), text, {"integrity": check})


def _counts(**meanings: str) -> dict[str, tuple[str, str]]:
    return {name: ("bigint", meaning) for name, meaning in meanings.items()}


def _adds_up(total: str, condition: str) -> str:
    return f"""
        SELECT 1 FROM this HAVING coalesce(sum({total}), 0) <> (
            SELECT count(*) FROM mediawiki_history
            WHERE event_entity = 'revision' AND event_timestamp < getvariable('snapshot') || '-32'
                AND {condition}
        )
    """


_WIKI_MONTH = _metric(
    "wiki_month",
    "One row for each month of a wiki, from its first to the snapshot's, with its edits, editors and pages.",
    _counts(
        edits="Edits to pages that still exist, redirects included",
        editors="Accounts and IP addresses that made one of those edits, bots included",
        active_editors="Permanent accounts, other than bots, with 5 or more of `content_edits`",
        new_accounts="Permanent accounts that signed up themselves, by the log",
        new_pages="Pages begun that still exist and are not redirects today",
        new_content_pages="Those of `new_pages` that are in a content namespace today",
        reverts="Those of `edits` that restored an earlier text of their page",
        reverted_edits="Those of `edits` that a revert has undone, in this month or later",
        content_edits="Those of `edits` whose page was then in a content namespace",
        bot_edits="Those of `edits` by an account that was then or is now a bot, by name or group",
        anonymous_edits="Those of `edits` by an IP address, an imported name or a temporary account",
        deleted_edits="Edits to deleted pages, where history has them. No other column counts these",
    ),
    Check("Every edit up to the month's end is counted once.", _adds_up("edits + deleted_edits", "TRUE")),
)
_EDITOR_MONTH = _metric(
    "editor_month",
    "One row for each account and month in which it edited, up to the snapshot's month.",
    {
        "user_id": ("bigint", "Local id of the account"),
        "user_name": ("string", "Its name today"),
        **_counts(
            edits="Its edits, with those to deleted pages where history has them",
            content_edits="Those whose page was then in a content namespace",
            mobile_web_edits="Those tagged `mobile web edit`",
            mobile_app_edits="Those tagged `mobile app edit`",
            visual_edits="Those tagged `visualeditor`",
            wikitext_2017_edits="Those tagged `visualeditor-wikitext`",
            first_30_days_edits="Those made before the account was 30 days old; 0 if it was created "
            "automatically, or not logged",
            second_30_days_edits="Likewise, those made in the 30 days after that",
        ),
        "is_bot": ("boolean", "Whether it was then or is now a bot, by name or group"),
        "is_temporary": ("boolean", "Whether it is a temporary account"),
        "user_registration": ("string", "When it was created, by the log"),
    },
    Check(
        "Every edit by an account up to the month's end is counted once.",
        _adds_up("edits", "event_user_id > 0"),
    ),
)
WIKI_MONTH, EDITOR_MONTH = _WIKI_MONTH.dataset, _EDITOR_MONTH.dataset


def _chosen(settings: Settings, _: str) -> list[str]:
    is_on = not is_upgraded(settings.lake) if settings.metrics is None else settings.metrics
    return [WIKI_MONTH.name, EDITOR_MONTH.name] if is_on else []


METRICS_JOB = Job(
    "metrics",
    "metrics",
    "Metrics",
    (WIKI_MONTH, EDITOR_MONTH),
    partial(QueryBuilder, [_WIKI_MONTH, _EDITOR_MONTH]),
    applies=_chosen,
    setting="metrics = true",
)
