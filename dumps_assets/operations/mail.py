"""Sends plain-text mail. Each mail waits in a private outbox until every recipient has it.

A mail is addressed when it is sent, so waiting mail follows a correction of the settings.
"""

import smtplib
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from email import message_from_bytes, policy
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from pathlib import Path

from dumps_assets.errors import Fault, describe
from dumps_assets.lake.files import as_json, from_json
from dumps_assets.lake.outbox import Outbox
from dumps_assets.lake.store import Store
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
    _outbox(settings, mail).send(bytes(message))


def send_waiting(settings: Settings, mail: Mail) -> None:
    _outbox(settings, mail).send_waiting()


def _outbox(settings: Settings, mail: Mail) -> Outbox:
    def deliver(path: Path) -> str | None:
        with _server(mail, settings.root) as server:
            return _send(server, mail, settings.lake.store, path)

    return Outbox(settings.lake, ".eml", _cannot_send(mail), deliver)


def _send(server: smtplib.SMTP, mail: Mail, store: Store, path: Path) -> str | None:
    """Sends a waiting mail to the recipients that lack it, and returns the refusal if there is one."""
    message = message_from_bytes(store.read(path) or b"", policy=policy.default)
    del message["From"], message["To"]
    message["From"], message["To"] = mail.sender, ", ".join(mail.to)
    record = path.with_suffix(".reached")
    reached = from_json(store.read(record)) or []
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
        store.write(record, as_json([address for address in mail.to if address not in refused]))
        return _refused_recipients(refused)
    store.delete(record)
    return None


def _refused_recipients(replies: dict[str, tuple[int, bytes]]) -> str:
    listed = ", ".join(f"{address} ({_reply(*reply)})" for address, reply in replies.items())
    return f"the server refused {listed}; check `to` under [mail]"


def _reply(code: int, text: bytes | str) -> str:
    words = (text.decode(errors="replace") if isinstance(text, bytes) else text).split()
    return f"{code} {' '.join(words)[:200]}"


def _cannot_send(mail: Mail) -> str:
    return f"cannot send mail through {mail.host}:{mail.port}"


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
    except smtplib.SMTPAuthenticationError as error:
        reply = _reply(error.smtp_code, error.smtp_error)
        cause = f"the login of {mail.user} was refused ({reply}); check `user` and `password_file`"
        raise Fault(f"{_cannot_send(mail)}: {cause}") from None
    except UnicodeEncodeError:
        raise Fault(f"{_cannot_send(mail)}: the user, password and addresses must be in ASCII") from None
    except OSError as error:
        raise Fault(f"{_cannot_send(mail)}: {describe(error)}") from None


def _connect(mail: Mail) -> smtplib.SMTP:
    if mail.security == "tls":
        return smtplib.SMTP_SSL(
            mail.host, mail.port, timeout=_TIMEOUT_SECONDS, context=ssl.create_default_context()
        )
    return smtplib.SMTP(mail.host, mail.port, timeout=_TIMEOUT_SECONDS)
