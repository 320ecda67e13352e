"""Gives log rows to pages, by walking a group of connected titles from today backwards."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import pyarrow as pa

from dumps_assets.history.ordering import reorder
from dumps_assets.history.site import Title, WikiContext


class PageEvent(NamedTuple):
    """A log row, or with no `log_id` a live page. Pages come first, then the newest row."""

    component: int
    ts: int
    log_id: int
    event_type: str | None
    page_id: int | None
    """The row's `log_page`, where it is usable."""
    namespace: int
    title: str
    target_namespace: int
    target_title: str
    buried_id: int | None
    """For a delete, the page in the archive that it removed."""
    paired_delete: int | None
    """For a restore, the log id of the delete that it undoes."""


# A page known from the log alone, without an id, has its delete's log id as a negative page_key.
# A row with no page_key stands for a log row that matched no page.
PAGE_ROWS = pa.schema(
    {
        "page_key": pa.int64(),
        "log_id": pa.int64(),
        "event_type": pa.string(),
        "inferred_from": pa.string(),
        "starts": pa.int64(),
        "ends": pa.int64(),
        "conflict_at": pa.int64(),
        "namespace": pa.int32(),
        "title": pa.string(),
        "last_namespace": pa.int32(),
        "last_title": pa.string(),
    }
)


@dataclass(slots=True)
class _Page:
    key: int
    title: Title
    last_title: Title
    origin: str
    origin_log_id: int | None = None
    oldest_at: int | None = None
    oldest_is_restore: bool = False
    paired_delete: int | None = None


def walk_pages(events: Iterable[PageEvent], _: WikiContext) -> Iterator[tuple[Any, ...]]:
    for _component, connected in groupby(events, attrgetter("component")):
        yield from _PageWalk().run(connected)


def _takes(event: PageEvent) -> list[Hashable]:
    """A move outranks a delete of its target unless both have an id."""
    if event.event_type != "move":
        return []
    target = event.target_namespace, event.target_title
    return [(target, False)] if event.page_id else [(target, False), (target, True)]


def _frees(event: PageEvent) -> Hashable:
    return ((event.namespace, event.title), bool(event.page_id)) if event.event_type == "delete" else None


class _PageWalk:
    def __init__(self) -> None:
        self.open: dict[int, _Page] = {}
        self.closed: set[int] = set()
        self.holders: dict[Title, _Page] = {}
        self.rows: list[tuple[Any, ...]] = []

    def run(self, events: Iterable[PageEvent]) -> Iterator[tuple[Any, ...]]:
        for _, second in groupby(events, attrgetter("ts")):
            for event in reorder(list(second), _takes, _frees):
                title = event.namespace, event.title
                if event.event_type is None and event.page_id:
                    page = _Page(event.page_id, title, title, "original-live-state")
                    self.open[page.key] = self.holders[title] = page
                elif not self._apply(event, title):
                    self.rows.append((None, event.log_id, *[None] * (len(PAGE_ROWS) - 2)))
            yield from self.rows
            self.rows.clear()
        for page in list(self.open.values()):
            origin = "unclosed" if page.oldest_at is None else page.origin
            self._close(page, origin, page.origin_log_id, None)
            yield self.rows.pop()

    def _apply(self, event: PageEvent, title: Title) -> bool:
        """Take the walk past one log row, and say whether it matched a page."""
        if event.event_type == "delete":
            return self._delete(event, title)
        sought = (event.target_namespace, event.target_title) if event.event_type == "move" else title
        page = self.open.get(event.page_id) if event.page_id else self.holders.get(sought)
        if event.event_type == "move":
            if page and self.holders.get(title) is page:
                return False
            self._evict(title, event, "move-conflict")
        if not page:
            return False
        self._record(page, event)
        if event.event_type == "move":
            self._hold(page, title)
        elif event.event_type == "create-page":
            self._close(page, page.origin, page.origin_log_id, event.ts)
        elif event.paired_delete:
            page.paired_delete = event.paired_delete
            self._release(page)
        return True

    def _delete(self, event: PageEvent, title: Title) -> bool:
        key = event.page_id or event.buried_id or -event.log_id
        page = self.open.get(key)
        if key in self.closed or (page and page.paired_delete != event.log_id):
            return False
        if page:
            self._release(page)
        elif event.buried_id:
            page = self.open[key] = _Page(key, title, title, "original-deleted-state")
        else:
            page = self.open[key] = _Page(key, title, title, "delete", event.log_id)
        self._evict(title, event, "delete-conflict")
        self._hold(page, title)
        self._record(page, event)
        return True

    def _evict(self, title: Title, event: PageEvent, conflict: str) -> None:
        """Whoever holds the title cannot have had it before this event."""
        if page := self.holders.get(title):
            self._close(
                page, conflict, event.log_id, page.oldest_at if page.oldest_is_restore else event.ts, event.ts
            )

    def _hold(self, page: _Page, title: Title) -> None:
        self._release(page)
        page.title = title
        self.holders[title] = page

    def _release(self, page: _Page) -> None:
        if self.holders.get(page.title) is page:
            del self.holders[page.title]

    def _record(self, page: _Page, event: PageEvent) -> None:
        times = event.ts, page.oldest_at, None
        self.rows.append(
            (page.key, event.log_id, event.event_type, None, *times, *page.title, *page.last_title)
        )
        page.oldest_at, page.oldest_is_restore = event.ts, event.event_type == "restore"

    def _close(
        self,
        page: _Page,
        inferred_from: str,
        log_id: int | None,
        at: int | None,
        conflict_at: int | None = None,
    ) -> None:
        times = at, page.oldest_at, conflict_at
        self.rows.append((page.key, log_id, "create", inferred_from, *times, *page.title, *page.last_title))
        self._release(page)
        del self.open[page.key]
        self.closed.add(page.key)
