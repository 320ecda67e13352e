"""Reads the facts of a log row, in every form that MediaWiki has written them."""

import ipaddress
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple

import pyarrow as pa

from dumps_assets import months
from dumps_assets.history.expiry import UnreadableError, block_expiry, from_digits
from dumps_assets.history.site import WikiContext
from dumps_assets.sources.php import unserialize

USER_NAMESPACE = 2
MAX_PARAMS = 1 << 20  # characters; MariaDB's column holds 64 KiB

_SERIALIZED = re.compile(r"a:\d+:\{")
_LINK = re.compile(r"\[\[([^\[\]|]+)(?:\|([^\[\]]*))?\]\]")
_ID = re.compile(r"[0-9]{1,18}")
_IPV4_OR_AUTOBLOCK = re.compile(r"(\d{1,3}\.){3}(\d{1,3}|xxx)(/\d{1,2})?|#\d+", re.ASCII)
_GROUP_CHANGE = re.compile(r"([-+])(\w[\w-]*)")
_GROUP_CHANGES = re.compile(r"[-+]\w[\w-]*(?:[ ,]+[-+]\w[\w-]*)*")
_GROUP_SET = re.compile(r"= *(?:[\w-]+(?: *, *[\w-]+)*)?")


class LogRow(NamedTuple):
    log_id: int
    event_type: str
    log_action: str
    ts: int
    log_title: str | None
    log_params: str | None
    params_are_hidden: bool
    log_comment: str | None


@dataclass(slots=True)
class Facts:
    """What one row says. With an `error`, it is still an event if it is `usable`."""

    log_id: int
    params: list[tuple[str, str | None]] = field(default_factory=list)
    error: str | None = None
    usable: bool = True
    user_id: int | None = None
    name: str | None = None
    name_is_from_title: bool = False
    name_may_be_no_account: bool = False
    old_name: str | None = None
    # The groups or block flags from now on. With `removed`, groups to add to the present ones.
    members: list[str] | None = None
    removed: list[str] | None = None
    # When each member ends, or the block. With None, groups that stay keep their expiry.
    expiries: list[int | None] | None = None
    block_expiration: str | None = None
    target_namespace: int | None = None
    target_title: str | None = None


FACTS = pa.schema(
    {
        "log_id": pa.int64(),
        "params": pa.map_(pa.string(), pa.string()),
        "error": pa.string(),
        "usable": pa.bool_(),
        "user_id": pa.int64(),
        "name": pa.string(),
        "name_is_from_title": pa.bool_(),
        "name_may_be_no_account": pa.bool_(),
        "old_name": pa.string(),
        "members": pa.list_(pa.string()),
        "removed": pa.list_(pa.string()),
        "expiries": pa.list_(pa.int64()),
        "block_expiration": pa.string(),
        "target_namespace": pa.int32(),
        "target_title": pa.string(),
    }
)


@dataclass(slots=True)
class _Entry:
    """A row's parameters: `keys` if they are serialized, `lines` if they are legacy text."""

    row: LogRow
    site: WikiContext
    keys: dict[str, Any] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    damage: str | None = None

    def text(self, key: str) -> str | None:
        value = self.keys.get(key)
        return str(value) if type(value) in (str, int) else None

    def unreadable(self, what: str) -> UnreadableError:
        hidden = "the parameters are hidden" if self.row.params_are_hidden else None
        return UnreadableError(hidden or self.damage or f"the row names no {what}")


def read_logs(rows: Iterable[LogRow], site: WikiContext) -> Iterator[tuple[Any, ...]]:
    """One row of `FACTS` for each log row."""
    values = attrgetter(*FACTS.names)
    return (values(read_log(row, site)) for row in rows)


def read_log(row: LogRow, site: WikiContext) -> Facts:
    facts, entry = Facts(row.log_id), _Entry(row, site)
    if row.log_params is not None:
        facts.params = [("unparsed", row.log_params)]
        if len(row.log_params) > MAX_PARAMS:
            entry.damage = f"the parameters are longer than {MAX_PARAMS} characters"
        elif _SERIALIZED.match(row.log_params):
            try:
                entry.keys = unserialize(row.log_params.encode())
                facts.params = [(key, _as_text(value)) for key, value in entry.keys.items()]
            except ValueError as error:
                entry.damage = str(error)
        elif row.log_params:
            entry.lines = row.log_params.split("\n")
    if reader := _READERS.get(row.event_type):
        try:
            reader(entry, facts)
        except UnreadableError as error:
            facts.error, facts.usable = str(error), False
    return facts


def _as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    return json.dumps(_with_lists(value), ensure_ascii=False, separators=(",", ":"))


def _with_lists(value: object) -> object:
    if not isinstance(value, dict):
        return value
    if all(key == str(position) for position, key in enumerate(value)):
        return [_with_lists(item) for item in value.values()]
    return {key: _with_lists(item) for key, item in value.items()}


def _user_name(text: str | None) -> str | None:
    return (text or "").replace("_", " ").strip(" \r\n") or None


def _is_address(name: str) -> bool:
    if ":" not in name:
        return bool(_IPV4_OR_AUTOBLOCK.fullmatch(name))
    try:
        ipaddress.IPv6Network(name, strict=False)
    except ValueError:
        return False
    return True


def _members(listed: object) -> list[str]:
    """Groups or flags, from an array or a comma-separated text. A word in brackets stands for none."""
    items = listed.values() if isinstance(listed, dict) else str(listed or "").split(",")
    return [name for item in items if (name := str(item or "").strip()) and not name.startswith("(")]


def _name_from_title(entry: _Entry, facts: Facts) -> None:
    facts.name, facts.name_is_from_title = _user_name(entry.row.log_title), True
    if not facts.name:
        raise UnreadableError("the row names no account")
    facts.name_may_be_no_account = "@" in facts.name or _is_address(facts.name)


def _linked_names(comment: str) -> list[str]:
    """The labels that repeat their link's page name. A reason's other links are no names."""
    return [
        name
        for target, label in _LINK.findall(comment)
        if (name := _user_name(label)) and (_user_name(target) or "").lower().endswith(name.lower())
    ]


def _rename(entry: _Entry, facts: Facts) -> None:
    forms: list[Sequence[str | None]] = [
        [entry.text("4::olduser"), entry.text("5::newuser")],
        entry.lines,
        [entry.row.log_title, *entry.lines],
        _linked_names(entry.row.log_comment or ""),
    ]
    for form in forms:
        old, new, *_ = map(_user_name, [*form[:2], None, None])
        if old and new:
            facts.old_name, facts.name, facts.name_may_be_no_account = old, new, _is_address(new)
            return
    raise entry.unreadable("old and new name")


def _creation(entry: _Entry, facts: Facts) -> None:
    logged_id = entry.text("4::userid") or "".join(entry.lines[:1]).strip()
    if _ID.fullmatch(logged_id) and int(logged_id):
        facts.user_id, facts.name = int(logged_id), _user_name(entry.row.log_title)
        return
    if link := _LINK.search(entry.row.log_comment or ""):
        namespace, title = entry.site.title(link[1])
        if namespace == USER_NAMESPACE and title:
            facts.name = _user_name(title)
            return
    _name_from_title(entry, facts)


def _groups(entry: _Entry, facts: Facts) -> None:
    _name_from_title(entry, facts)
    groups, metadata = entry.keys.get("5::newgroups"), entry.keys.get("newmetadata")
    comment = "" if entry.row.log_params else (entry.row.log_comment or "").strip()
    if isinstance(groups, dict | str):
        facts.members = _members(groups)
        if isinstance(metadata, dict):
            facts.expiries = [_group_expiry(detail) for detail in metadata.values()]
        elif entry.row.log_action != "autopromote":  # which lists every group, but changes no expiry
            facts.expiries = []
    elif len(entry.lines) >= 2:
        facts.members = _members(entry.lines[1])
    elif _GROUP_SET.fullmatch(comment):
        facts.members = _members(comment[1:])
    elif _GROUP_CHANGES.fullmatch(comment):
        signs = {group: sign for sign, group in _GROUP_CHANGE.findall(comment)}
        facts.members = [group for group, sign in signs.items() if sign == "+"]
        facts.removed = [group for group, sign in signs.items() if sign == "-"]
    else:
        raise entry.unreadable("groups")


def _group_expiry(detail: object) -> int | None:
    if isinstance(detail, dict) and len(digits := str(detail.get("expiry"))) == 14:
        with suppress(ValueError):
            return int(from_digits(digits).timestamp())
    return None


def _block(entry: _Entry, facts: Facts) -> None:
    _name_from_title(entry, facts)
    facts.members = []
    if entry.row.log_action == "unblock":
        return
    duration: str | None
    if entry.keys or entry.damage or entry.row.params_are_hidden:
        duration, flags = entry.text("5::duration"), entry.keys.get("6::flags")
    else:
        duration, flags, *_ = *entry.lines, "", ""
    facts.members = _members(flags)
    try:
        if duration is None:
            raise entry.unreadable("duration")
        end = block_expiry(duration, entry.row.ts, entry.site.zone)
    except UnreadableError as error:
        facts.error = str(error)
        return
    facts.block_expiration = months.stamp(end) if end else "indefinite"
    facts.expiries = [int(end.timestamp())] if end else None


def _move(entry: _Entry, facts: Facts) -> None:
    namespace, title = entry.site.title(entry.text("4::target") or "".join(entry.lines[:1]))
    if not title:
        raise entry.unreadable("target")
    facts.target_namespace, facts.target_title = namespace, title


_READERS: dict[str, Callable[[_Entry, Facts], None]] = {
    "rename": _rename,
    "create": _creation,
    "altergroups": _groups,
    "alterblocks": _block,
    "move": _move,
}
