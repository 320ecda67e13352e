"""The tables that `[tables.NAME]` declares, which are read, checked and taken down as the others are."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from dumps_assets.datasets.registry import PATH_COLUMNS, Job, Registry
from dumps_assets.errors import Fault, UsageError
from dumps_assets.privacy.rules import ForeignKey, HideById, HideByName, KeepReferenced, Rule, to_title
from dumps_assets.settings.model import Settings
from dumps_assets.settings.tables import INTEGERS, TableSettings
from dumps_assets.tables.catalog import TABLES, TABLES_JOB, dataset_of
from dumps_assets.tables.declaration import VOLATILE, Column, Table

if TYPE_CHECKING:
    from dumps_assets.tables.selection import Selection

_IDS = {"page": "page_id", "revision": "rev_id", "actor": "actor_id"}
# These hold what a wiki hides, by rules that a declaration cannot state.
_NEVER_PUBLIC = """
    abuse_filter abuse_filter_history abuse_filter_log bot_passwords cu_log cu_log_event cu_private_event
    cu_useragent filearchive ip_changes job log_search oathauth_devices oathauth_users objectcache oldimage
    recentchanges revision_actor_temp revision_comment_temp searchindex text uploadstash user_newtalk
    account_credentials account_requests echo_event echo_notification globaluser loginnotify_seen_net
    oauth_accepted_consumer oauth_registered_consumer securepoll_voters securepoll_votes watchlist_expiry
    """.split()  # noqa: SIM905
_WHOLE = re.compile(r"(unsigned )?(tiny|small|medium|big)?int(eger)?\b|bool")
_FRACTIONAL = re.compile("float|double|real|decimal|numeric")


def own_tables(settings: Settings) -> tuple[Table, ...]:
    return tuple(
        Table(
            name,
            declared.description,
            {
                column: Column(kind, description="As in the database")
                for column, kind in declared.columns.items()
            },
            declared.key,
            VOLATILE,
            tuple(_rules(declared)),
            adapt=_check_types,
            implied=_is_denied,
            is_own=True,
            layout="hive" if declared.public else "internal",
        )
        for name, declared in settings.tables.items()
    )


def _rules(declared: TableSettings) -> Iterator[Rule]:
    columns = {referent: column for column, referent in declared.refers_to.items()}
    for column, referent in declared.refers_to.items():
        if referent in _IDS:
            yield KeepReferenced(column, (ForeignKey(referent, _IDS[referent]),))
        elif referent == "user":
            yield HideById(column, "users")
        elif referent == "title":
            yield from to_title(column, columns["namespace"])


def _is_denied(select: "Selection") -> bool:
    """A wiki may lack the extension, but a table that we may not see is a fault."""
    return select.schema.is_denied(select.table.name)


def _check_types(select: "Selection") -> None:
    """A database would make a number of any text, in silence."""
    table = select.table
    select.require(*table.key, *(str(rule.namespace) for rule in table.rules if isinstance(rule, HideByName)))
    for name, found in select.schema.tables[table.name].columns.items():
        if not (column := table.columns.get(name)) or not found.type:  # SQLite lets a column have no type
            continue
        is_whole = bool(_WHOLE.match(found.type))
        is_number = is_whole or bool(_FRACTIONAL.match(found.type))
        if column.is_text:
            fits = not (is_number and name == table.split)  # ranges of keys follow the database's order
        else:
            fits = is_whole if column.type in (*INTEGERS, "boolean") else is_number
        if not fits:
            better = "bigint" if is_whole else "double" if is_number else "string"
            raise Fault(
                f"tables.{table.name}.columns.{name} is {column.type}, and the database has "
                f'{found.type}; write "{better}"'
            )


def tables_job(settings: Settings) -> Job:
    """With the settings' own tables."""
    own = (replace(dataset_of(each), joins_later=True) for each in own_tables(settings))
    return replace(TABLES_JOB, datasets=(*TABLES_JOB.datasets, *own)) if settings.tables else TABLES_JOB


def check_declarations(settings: Settings, built_in: Registry) -> None:
    views = {each.short_name for job in built_in.jobs.values() for each in job.datasets if each.is_parquet}
    for name, declared in settings.tables.items():
        place = f"{settings.file}: tables.{name}"
        if name in TABLES:
            raise UsageError(f"{place}: this table is read already; remove the declaration")
        if name in views or name == "all":
            raise UsageError(f"{place}: this name is taken")
        if declared.public and name in _NEVER_PUBLIC:
            raise UsageError(f"{place}: this table holds what a wiki hides, so it cannot be public")
        for column in (each for each in declared.columns if each.lower() in PATH_COLUMNS):
            raise UsageError(f"{place}.columns: {column} comes from the folder's name; leave it out")
