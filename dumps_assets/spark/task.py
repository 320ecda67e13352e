"""The executor's side of a piece."""

from collections.abc import Iterable

from dumps_assets.lake.exchange import Ticket
from dumps_assets.work.pieces import attempt, overhearing


def run_ticket(tickets: Iterable[Ticket]) -> list[None]:
    for ticket in tickets:
        with overhearing(ticket.say):
            outcome = ticket.redeem(attempt)
        if outcome.error or outcome.notes:
            # This process may still hold a stalled connection. Spark ends one that leaves input unread.
            break
    return []
