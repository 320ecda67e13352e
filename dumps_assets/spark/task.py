"""The executor's side of a piece."""

from collections.abc import Iterable

from dumps_assets.lake.exchange import Ticket
from dumps_assets.work.pieces import attempt, overhearing


def run_ticket(tickets: Iterable[Ticket]) -> list[None]:
    for ticket in tickets:
        with overhearing(ticket.say):
            ticket.redeem(attempt)
    return []
