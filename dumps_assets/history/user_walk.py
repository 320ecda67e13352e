"""Gives log rows to accounts, by walking a group of connected names from today backwards."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import pyarrow as pa

from dumps_assets.history.ordering import reorder
from dumps_assets.history.site import WikiContext


class UserEvent(NamedTuple):
    """A log row, or with no `log_id` one of today's accounts. Accounts come first, then the newest row."""

    component: int
    ts: int
    log_id: int | None
    event_type: str
    user_id: int | None
    name: str
    name_is_from_title: bool
    old_name: str
    members: list[str] | None
    removed: list[str] | None
    expiries: list[int | None] | None


# A row with no user_id stands for a log row that matched no account.
USER_ROWS = pa.schema(
    {
        "user_id": pa.int64(),
        "log_id": pa.int64(),
        "event_type": pa.string(),
        "inferred_from": pa.string(),
        "starts": pa.int64(),
        "name": pa.string(),
        "user_groups": pa.list_(pa.string()),
        "blocks": pa.list_(pa.string()),
        "ends": pa.int64(),
        "last_blocks": pa.list_(pa.string()),
    }
)


class _State(NamedTuple):
    log_id: int | None
    event_type: str
    inferred_from: str | None
    starts: int | None
    name: str
    groups: list[str]
    blocks: list[str]


@dataclass(slots=True)
class _Account:
    user_id: int
    name_today: str
    name: str
    events: list[tuple[UserEvent, str]] = field(default_factory=list)


def walk_users(events: Iterable[UserEvent], site: WikiContext) -> Iterator[tuple[Any, ...]]:
    for _, connected in groupby(events, attrgetter("component")):
        yield from _UserWalk(site.as_of).run(connected)


class _UserWalk:
    def __init__(self, as_of: int) -> None:
        self.as_of = as_of
        self.open: dict[int, _Account] = {}
        self.named_today: dict[str, _Account] = {}
        self.holders: dict[str, _Account] = {}

    def run(self, events: Iterable[UserEvent]) -> Iterator[tuple[Any, ...]]:
        for _, second in groupby(events, attrgetter("ts")):
            for event in reorder(list(second), self._takes, lambda event: event.old_name):
                if event.log_id is None and event.user_id:
                    account = _Account(event.user_id, event.name, event.name)
                    self.open[account.user_id] = self.named_today[event.name] = account
                    self.holders[event.name] = account
                else:
                    yield from self._apply(event)
        for account in list(self.open.values()):
            yield from self._close(account, None, "unclosed")

    def _takes(self, event: UserEvent) -> list[str]:
        # The row's own title will not do: a later rename has rewritten it.
        account = self._find(event) if event.event_type == "create" else None
        return [account.name] if account else []

    def _find(self, event: UserEvent) -> _Account | None:
        if event.user_id:
            return self.open.get(event.user_id)
        today = self.named_today.get(event.name) if event.name_is_from_title else None
        return today or self.holders.get(event.name)

    def _apply(self, event: UserEvent) -> Iterator[tuple[Any, ...]]:
        account = self._find(event)
        later_owner = self.holders.get(event.old_name)
        if later_owner and later_owner is not account:
            yield from self._close(later_owner, event, "conflict")
        if not account:
            yield None, event.log_id, *[None] * (len(USER_ROWS) - 2)
        elif event.event_type == "create":
            yield from self._close(account, event, None)
        else:
            account.events.append((event, account.name))
            if event.event_type == "rename":
                del self.holders[account.name]
                account.name = event.old_name
                self.holders[account.name] = account

    def _close(
        self, account: _Account, cause: UserEvent | None, inferred_from: str | None
    ) -> Iterator[tuple[Any, ...]]:
        del self.open[account.user_id]
        for index, name in (self.holders, account.name), (self.named_today, account.name_today):
            if index.get(name) is account:
                del index[name]
        log_id, at = (cause.log_id, cause.ts) if cause else (None, None)
        timeline = _Timeline(_State(log_id, "create", inferred_from, at, account.name, [], []))
        for event, name in reversed(account.events):
            timeline.lapse(min(event.ts, self.as_of))
            timeline.add(event, name)
        timeline.lapse(self.as_of)
        states = timeline.states
        for state, ends in zip(states, [*(state.starts for state in states[1:]), None], strict=True):
            yield account.user_id, *state, ends, states[-1].blocks


class _Timeline:
    """Carries one account's groups and block forward, and ends them when they expire."""

    def __init__(self, first: _State) -> None:
        self.states = [first]
        self.group_expiries: dict[str, int] = {}
        self.block_expiry: int | None = None

    def add(self, event: UserEvent, name: str) -> None:
        groups, blocks = self.states[-1].groups, self.states[-1].blocks
        members = event.members or []
        expiries = [None if expiry is None else max(expiry, event.ts) for expiry in event.expiries or ()]
        if event.event_type == "altergroups":
            kept = set() if event.removed is None else set(groups).difference(event.removed, members)
            groups = sorted(kept.union(members))
            same = groups if event.expiries is None else kept
            self.group_expiries = {group: at for group, at in self.group_expiries.items() if group in same}
            self.group_expiries.update(
                (group, at) for group, at in zip(members, expiries, strict=False) if at
            )
        elif event.event_type == "alterblocks":
            blocks, self.block_expiry = members, expiries[0] if expiries else None
        self.states.append(_State(event.log_id, event.event_type, None, event.ts, name, groups, blocks))

    def lapse(self, until: int) -> None:
        for at in sorted(
            {at for at in (*self.group_expiries.values(), self.block_expiry) if at and at <= until}
        ):
            if at in self.group_expiries.values():
                groups = [group for group in self.states[-1].groups if self.group_expiries.get(group) != at]
                self.group_expiries = {group: end for group, end in self.group_expiries.items() if end != at}
                self._insert(at, event_type="altergroups", inferred_from="group-expiry", groups=groups)
            if at == self.block_expiry:
                self.block_expiry = None
                self._insert(at, event_type="alterblocks", inferred_from="unblock", blocks=[])

    def _insert(self, at: int, **changes: Any) -> None:
        self.states.append(self.states[-1]._replace(starts=at, **changes))
