"""The tables that history reads and writes, declared once. `wiki_db` stands in paths, not in files."""

from dataclasses import dataclass
from typing import NamedTuple

TEXT, LONG, INT, FLAG, LIST, MAP = (
    "VARCHAR",
    "BIGINT",
    "INTEGER",
    "BOOLEAN",
    "VARCHAR[]",
    "MAP(VARCHAR, VARCHAR)",
)


def _typed(**names: str) -> dict[str, str]:
    types = {"text": TEXT, "long": LONG, "int": INT, "flag": FLAG}
    return {name: types[kind] for kind, listed in names.items() for name in listed.split()}


INPUTS = {
    "logging": _typed(
        long="log_id log_actor log_page log_comment_id",
        int="log_namespace log_deleted",
        text="log_type log_action log_timestamp log_title log_params",
    ),
    "revision": _typed(
        long="rev_id rev_page rev_parent_id rev_actor rev_comment_id rev_len",
        int="rev_deleted",
        text="rev_timestamp rev_sha1",
        flag="rev_minor_edit",
    ),
    "archive": _typed(
        long="ar_id ar_rev_id ar_page_id ar_parent_id ar_actor ar_len",
        int="ar_namespace ar_deleted",
        text="ar_title ar_timestamp ar_sha1",
        flag="ar_minor_edit",
    ),
    "page": _typed(
        long="page_id page_latest",
        int="page_namespace",
        text="page_title page_touched",
        flag="page_is_redirect",
    ),
    "user": _typed(long="user_id", text="user_name user_registration", flag="user_is_temp"),
    "user_groups": _typed(long="ug_user", text="ug_group ug_expiry"),
    "actor": _typed(long="actor_id actor_user", text="actor_name"),
    "comment": _typed(long="comment_id", text="comment_text"),
    "slots": _typed(long="slot_revision_id slot_content_id", int="slot_role_id"),
    "slot_roles": _typed(int="role_id", text="role_name"),
    "content": _typed(long="content_id", int="content_model", text="content_sha1"),
    "content_models": _typed(int="model_id", text="model_name"),
    "change_tag": _typed(long="ct_rev_id ct_tag_id"),
    "change_tag_def": _typed(long="ctd_id", text="ctd_name"),
}


class HistoryColumn(NamedTuple):
    name: str
    type: str
    description: str


@dataclass(frozen=True)
class HistoryTable:
    name: str
    description: str
    columns: tuple[HistoryColumn, ...]
    parts: tuple[str, ...]
    """The relations that hold its rows. A column that a part lacks is NULL there."""


def _then_and_now(name: str, type: str, what: str) -> list[HistoryColumn]:
    return [
        HistoryColumn(f"{name}_historical", type, f"{what}, at that time"),
        HistoryColumn(name, type, f"{what}, today"),
    ]


def _ids(prefix: str, who: str) -> list[HistoryColumn]:
    return [
        HistoryColumn(f"{prefix}_id", LONG, f"Local id of {who}"),
        HistoryColumn(f"{prefix}_central_id", LONG, "Always NULL: the lake has no CentralAuth tables"),
    ]


def _origin(prefix: str, who: str) -> list[HistoryColumn]:
    return [
        HistoryColumn(f"{prefix}created_by_self", FLAG, f"Whether {who} signed up"),
        HistoryColumn(f"{prefix}created_by_system", FLAG, f"Whether {who} was created automatically"),
        HistoryColumn(f"{prefix}created_by_peer", FLAG, f"Whether another user created {who}"),
    ]


def _kinds(pattern: str, who: str) -> list[HistoryColumn]:
    kinds = {
        "anonymous": "an IP address or an imported name",
        "temporary": "a temporary account",
        "permanent": "an ordinary account",
    }
    return [
        HistoryColumn(pattern.format(kind), FLAG, f"Whether {who} is {what}") for kind, what in kinds.items()
    ]


def _dates(prefix: str, who: str) -> list[HistoryColumn]:
    return [
        HistoryColumn(
            f"{prefix}_registration_timestamp", TEXT, f"When {who} registered, by the `user` table"
        ),
        HistoryColumn(f"{prefix}_creation_timestamp", TEXT, f"When {who} was created, by the log"),
        HistoryColumn(f"{prefix}_first_edit_timestamp", TEXT, f"When {who} first edited"),
    ]


def _account(prefix: str, who: str) -> list[HistoryColumn]:
    return [
        *_ids(prefix, who),
        *_then_and_now(f"{prefix}_text", TEXT, f"Name of {who}"),
        *_then_and_now(f"{prefix}_blocks", LIST, f"Flags of the block on {who}"),
        *_then_and_now(f"{prefix}_groups", LIST, f"Sorted groups of {who}"),
        *_then_and_now(f"{prefix}_is_bot_by", LIST, f"What marks {who} as a bot (`name`, `group`)"),
        *_origin(f"{prefix}_is_", who),
        *_kinds(f"{prefix}_is_{{}}", who),
    ]


def _counts(prefix: str, whose: str) -> list[HistoryColumn]:
    return [
        HistoryColumn(f"{prefix}_revision_count", LONG, f"Position, from 1, among {whose} revisions"),
        HistoryColumn(
            f"{prefix}_seconds_since_previous_revision", LONG, f"Seconds since {whose} previous revision"
        ),
    ]


def _cause(types: str) -> list[HistoryColumn]:
    return [
        HistoryColumn("start_timestamp", TEXT, "When the state began, inclusive; NULL if unknown"),
        HistoryColumn("end_timestamp", TEXT, "When the state ended, exclusive; NULL if it still holds"),
        HistoryColumn("caused_by_event_type", TEXT, types),
        *_ids("caused_by_user", "the performer"),
        HistoryColumn("caused_by_user_text", TEXT, "Name of the performer, today"),
        *_kinds("caused_by_{}_user", "the performer"),
    ]


_SOURCE = [
    HistoryColumn("source_log_id", LONG, "The log row behind the state"),
    HistoryColumn("source_log_comment", TEXT, "Its comment"),
    HistoryColumn("source_log_params", MAP, "Its parameters; legacy text is under `unparsed`"),
]
_PAGE_IDS = [
    HistoryColumn("page_id", LONG, "Id of the page; NULL if unknown"),
    HistoryColumn(
        "page_artificial_id", TEXT, "Names a deleted page that has no id, or whose id a later page took"
    ),
]
_PAGE_DATES = [
    HistoryColumn("page_creation_timestamp", TEXT, "Start of the page's `create` row"),
    HistoryColumn("page_first_edit_timestamp", TEXT, "Time of its first revision, which can be earlier"),
]
_PAGE_STATE = [
    *_then_and_now("page_title", TEXT, "Title, with underscores and no namespace"),
    HistoryColumn("page_namespace_historical", INT, "Namespace, at that time"),
    HistoryColumn("page_namespace_is_content_historical", FLAG, "Whether that namespace holds content today"),
    HistoryColumn("page_namespace", INT, "Namespace, today"),
    HistoryColumn("page_namespace_is_content", FLAG, "Whether that namespace holds content today"),
    HistoryColumn("page_is_redirect", FLAG, "Whether the page is a redirect today; NULL if it is deleted"),
    HistoryColumn("page_is_deleted", FLAG, "Whether the page is deleted today"),
]

USER_HISTORY = HistoryTable(
    "mediawiki_user_history",
    "One row for each state of an account: its name, groups and block between two events.",
    (
        *_ids("user", "the account"),
        *_then_and_now("user_text", TEXT, "Name"),
        *_then_and_now("user_groups", LIST, "Sorted groups"),
        *_then_and_now("user_blocks", LIST, "Block flags"),
        *_then_and_now("is_bot_by", LIST, "What marks the account as a bot (`name`, `group`)"),
        *_dates("user", "the account"),
        *_origin("", "the account"),
        *_kinds("is_{}", "the account"),
        *_cause("`create`, `rename`, `altergroups` or `alterblocks`"),
        HistoryColumn(
            "caused_by_block_expiration", TEXT, "On a block's own row, `YYYYMMDDHHMMSS` or `indefinite`"
        ),
        HistoryColumn(
            "inferred_from", TEXT, "NULL if logged; else `unclosed`, `conflict`, `unblock` or `group-expiry`"
        ),
        *_SOURCE,
    ),
    ("user_states",),
)
PAGE_HISTORY = HistoryTable(
    "mediawiki_page_history",
    "One row for each state of a page: its title between two events.",
    (
        *_PAGE_IDS,
        *_PAGE_DATES,
        *_PAGE_STATE,
        *_cause("`create`, `create-page`, `move`, `delete`, `restore` or `merge`"),
        HistoryColumn("inferred_from", TEXT, "On a `create` row, how the page's beginning was found"),
        *_SOURCE,
    ),
    ("page_states",),
)
HISTORY = HistoryTable(
    "mediawiki_history",
    "One row for each revision, user event and page event, with its user and page then and now.",
    (
        HistoryColumn("event_log_id", LONG, "The log row behind a user or page event; not unique"),
        HistoryColumn("event_entity", TEXT, "`revision`, `user` or `page`"),
        HistoryColumn("event_type", TEXT, "`create` for a revision; else the state's `caused_by_event_type`"),
        HistoryColumn("event_timestamp", TEXT, "When it happened; NULL if unknown"),
        HistoryColumn("event_comment", TEXT, "Summary of a live revision"),
        *_account("event_user", "the actor"),
        HistoryColumn(
            "event_user_is_cross_wiki", FLAG, "Whether the actor is a name imported from another wiki"
        ),
        *_dates("event_user", "the actor"),
        *_counts("event_user", "the actor's"),
        *_PAGE_IDS,
        *_PAGE_STATE,
        *_PAGE_DATES,
        *_counts("page", "the page's"),
        *_account("user", "the account acted upon"),
        *_dates("user", "the account acted upon"),
        HistoryColumn("revision_id", LONG, "Id of the revision; an archived edit can share it with another"),
        HistoryColumn("revision_parent_id", LONG, "Id of its parent, as stored"),
        HistoryColumn("revision_minor_edit", FLAG, "Whether it is marked as minor"),
        HistoryColumn("revision_deleted_parts", LIST, "Which of `text`, `comment` and `user` are hidden"),
        HistoryColumn(
            "revision_deleted_parts_are_suppressed", FLAG, "Whether they are hidden from administrators too"
        ),
        HistoryColumn("revision_text_bytes", LONG, "Length"),
        HistoryColumn(
            "revision_text_bytes_diff", LONG, "Length less the parent's; NULL if either is unknown"
        ),
        HistoryColumn("revision_text_sha1", TEXT, "SHA-1 of all slots, in base 36"),
        HistoryColumn("revision_content_model", TEXT, "Content model of the main slot"),
        HistoryColumn("revision_content_format", TEXT, "Always NULL: MediaWiki no longer stores it"),
        HistoryColumn("revision_is_deleted_by_page_deletion", FLAG, "Whether it is in the archive"),
        HistoryColumn("revision_deleted_by_page_deletion_timestamp", TEXT, "When it went there"),
        HistoryColumn(
            "revision_is_identity_reverted", FLAG, "Whether a later revision restored a text from before it"
        ),
        HistoryColumn("revision_first_identity_reverting_revision_id", LONG, "The first revision that did"),
        HistoryColumn("revision_seconds_to_identity_revert", LONG, "Seconds until that revision"),
        HistoryColumn("revision_is_identity_revert", FLAG, "Whether it restores an earlier text of its page"),
        HistoryColumn("revision_is_from_before_page_creation", FLAG, "Whether it is older than its page"),
        HistoryColumn("revision_tags", LIST, "Sorted change tags; NULL if none"),
    ),
    ("revision_events", "user_state_events", "page_state_events"),
)
STATS = HistoryTable(
    "history_stats",
    "One row for each count taken while history was built. Compare months to locate a fault.",
    (HistoryColumn("statistic", TEXT, "What was counted"), HistoryColumn("value", LONG, "The count")),
    ("statistics",),
)

_ERROR_COLUMNS = (
    HistoryColumn("error_type", TEXT, "`parsing`, `matching` or `zipping`"),
    HistoryColumn("log_id", LONG, "The log row concerned"),
    HistoryColumn("revision_id", LONG, "The revision concerned"),
    HistoryColumn("reason", TEXT, "What went wrong"),
)
ERRORS = (
    HistoryTable(
        "user_history_errors", "Log rows that gave no account a state.", _ERROR_COLUMNS, ("user_errors",)
    ),
    HistoryTable(
        "page_history_errors", "Log rows that gave no page a state.", _ERROR_COLUMNS, ("page_errors",)
    ),
    HistoryTable(
        "history_errors", "Events whose user or page has no history.", _ERROR_COLUMNS, ("zipping_errors",)
    ),
)
TABLES = (USER_HISTORY, PAGE_HISTORY, HISTORY)
PUBLISHED = (*TABLES, STATS)
