"""The order of log rows within one second, where log ids can mislead."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Event = TypeVar("Event")


def reorder(
    events: list[Event],
    takes: Callable[[Event], Iterable[Hashable]],
    frees: Callable[[Event], Hashable],
) -> list[Event]:
    """In a list that runs from newest to oldest, put what frees a name behind what takes it."""
    if len(events) == 1:
        return events
    taken = {name: position for position, event in enumerate(events) for name in takes(event)}

    def place(position: int) -> tuple[int, bool]:
        taker = taken.get(frees(events[position]), -1)
        return max(position, taker), taker > position

    return [events[position] for position in sorted(range(len(events)), key=place)]
