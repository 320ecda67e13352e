"""Sends plain-text mail."""

import smtplib
import ssl
import time
from email import message_from_bytes, policy
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from pathlib import Path

from dumps_assets.errors import Fault, describe
from dumps_assets.lake.files import remove, write_bytes
from dumps_assets.lake.locks import locked
from dumps_assets.settings.database import read_password
from dumps_assets.settings.model import Settings
from dumps_assets.settings.operations import Mail

_TIMEOUT_SECONDS = 30


def send_mail(settings: Settings, mail: Mail, subject: str, body: str) -> None:
    """The mail waits in a private outbox until the server has taken it."""
    message = EmailMessage()
    message["From"], message["To"] = mail.sender, ", ".join(mail.to)
    message["Subject"] = " ".join(subject.split())
    message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain="dumps-assets")
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(body)
    settings.lake.prepare()
    write_bytes(_outbox(settings) / f"{time.time_ns()}.eml", bytes(message))
    send_waiting(settings, mail)


def _outbox(settings: Settings) -> Path:
    return settings.lake.private / "_outbox"


def send_waiting(settings: Settings, mail: Mail) -> None:
    if any(_outbox(settings).glob("*.eml")):
        with locked([_outbox(settings) / "lock"]):
            for path in sorted(_outbox(settings).glob("*.eml")):
                _send(mail, settings.root, message_from_bytes(path.read_bytes(), policy=policy.default))
                remove(path)


def _send(mail: Mail, root: Path, message: EmailMessage) -> None:
    try:
        with _connect(mail) as server:
            if mail.security == "starttls":
                server.starttls(context=ssl.create_default_context())
            if mail.user:
                server.login(
                    mail.user, read_password(root / mail.password_file if mail.password_file else None)
                )
            server.send_message(message)
    except OSError as error:
        raise Fault(f"cannot send mail through {mail.host}:{mail.port}: {describe(error)}") from None


def _connect(mail: Mail) -> smtplib.SMTP:
    if mail.security == "tls":
        return smtplib.SMTP_SSL(
            mail.host, mail.port, timeout=_TIMEOUT_SECONDS, context=ssl.create_default_context()
        )
    return smtplib.SMTP(mail.host, mail.port, timeout=_TIMEOUT_SECONDS)
