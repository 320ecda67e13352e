"""Tells the operators, by mail and in chat. One that fails does not keep the other from being tried."""

from collections.abc import Callable
from functools import partial

from dumps_assets.errors import Fault, describe
from dumps_assets.operations.mail import send_mail, send_waiting
from dumps_assets.operations.webhook import post, post_waiting
from dumps_assets.settings.model import Settings


def alert(settings: Settings, subject: str, body: str) -> None:
    subject = f"[dumps-assets] {subject}"
    _try_all(
        partial(send_mail, settings, settings.mail, subject, body) if settings.mail else None,
        partial(post, settings, settings.webhook, subject, body) if settings.webhook else None,
    )


def alert_again(settings: Settings) -> None:
    """Sends what a server did not take at first."""
    _try_all(
        partial(send_waiting, settings, settings.mail) if settings.mail else None,
        partial(post_waiting, settings, settings.webhook) if settings.webhook else None,
    )


def _try_all(*senders: Callable[[], None] | None) -> None:
    causes = []
    for send in filter(None, senders):
        try:
            send()
        except (Fault, OSError) as error:
            causes.append(describe(error))
    if causes:
        raise Fault("; ".join(causes))
