"""Sends plain-text mail. Each mail waits in a private outbox until every recipient has it.

A mail is addressed when it is sent, so waiting mail follows a correction of the settings.
"""

import json
import smtplib
import ssl
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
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
    """Sends a mail, after any that wait. Raises if the server does not take this one."""
    message = EmailMessage()
    message["Subject"] = " ".join(subject.split())
    message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain="dumps-assets")
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(body)
    settings.lake.prepare()
    path = _outbox(settings) / f"{time.time_ns()}.eml"
    write_bytes(path, bytes(message))
    if refusal := _send_outbox(settings, mail).get(path):
        raise Fault(f"{_cannot_send(mail, refusal)}; the mail waits in {path}")


def send_waiting(settings: Settings, mail: Mail) -> None:
    """Tries every mail that waits. Raises if the server does not take them all."""
    if refusals := _send_outbox(settings, mail):
        causes = "; ".join(list(dict.fromkeys(refusals.values()))[:3])
        raise Fault(f"{_cannot_send(mail, causes)}; mails that wait in {_outbox(settings)}: {len(refusals)}")


def _outbox(settings: Settings) -> Path:
    return settings.lake.local / "_outbox"


def _send_outbox(settings: Settings, mail: Mail) -> dict[Path, str]:
    """Returns the mails that were refused, each with the cause. One that is refused holds up no other."""
    if not any(_outbox(settings).glob("*.eml")):
        return {}
    refusals = {}
    with locked([_outbox(settings) / "lock"]):
        for path in sorted(_outbox(settings).glob("*.eml")):
            with _server(mail, settings.root) as server:
                if refusal := _send(server, mail, path):
                    refusals[path] = refusal
    return refusals


def _send(server: smtplib.SMTP, mail: Mail, path: Path) -> str | None:
    """Sends a waiting mail to the recipients that lack it, and returns the refusal if there is one."""
    message = message_from_bytes(path.read_bytes(), policy=policy.default)
    del message["From"], message["To"]
    message["From"], message["To"] = mail.sender, ", ".join(mail.to)
    record = path.with_suffix(".reached")
    reached = json.loads(record.read_bytes()) if record.exists() else []
    lacking = [address for address in mail.to if address not in reached]
    try:
        refused = server.send_message(message, to_addrs=lacking) if lacking else {}
    except smtplib.SMTPRecipientsRefused as error:
        return _refused_recipients(error.recipients)
    except smtplib.SMTPResponseException as error:
        return f"the mail was refused ({_reply(error.smtp_code, error.smtp_error)})"
    except OSError as error:
        return describe(error)
    if refused:
        write_bytes(record, json.dumps([address for address in mail.to if address not in refused]).encode())
        return _refused_recipients(refused)
    remove(path)
    remove(record)
    return None


def _refused_recipients(replies: dict[str, tuple[int, bytes]]) -> str:
    listed = ", ".join(f"{address} ({_reply(*reply)})" for address, reply in replies.items())
    return f"the server refused {listed}; check `to` under [mail]"


def _reply(code: int, text: bytes | str) -> str:
    words = (text.decode(errors="replace") if isinstance(text, bytes) else text).split()
    return f"{code} {' '.join(words)[:200]}"


def _cannot_send(mail: Mail, cause: str) -> str:
    return f"cannot send mail through {mail.host}:{mail.port}: {cause}"


@contextmanager
def _server(mail: Mail, root: Path) -> Iterator[smtplib.SMTP]:
    try:
        with closing(_connect(mail)) as server:
            if mail.security == "starttls":
                server.starttls(context=ssl.create_default_context())
            if mail.user:
                server.login(
                    mail.user, read_password(root / mail.password_file if mail.password_file else None)
                )
            yield server
            with suppress(OSError):  # some servers hang up after a refusal
                server.quit()
    except OSError as error:
        raise Fault(_cannot_send(mail, describe(error))) from None


def _connect(mail: Mail) -> smtplib.SMTP:
    if mail.security == "tls":
        return smtplib.SMTP_SSL(
            mail.host, mail.port, timeout=_TIMEOUT_SECONDS, context=ssl.create_default_context()
        )
    return smtplib.SMTP(mail.host, mail.port, timeout=_TIMEOUT_SECONDS)
