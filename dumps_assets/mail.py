"""Sends plain-text mail."""

import smtplib
import ssl
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from pathlib import Path

from dumps_assets.errors import Fault, describe
from dumps_assets.farm.operation_settings import Mail
from dumps_assets.farm.source import read_password

_TIMEOUT_SECONDS = 30


def send_mail(mail: Mail, root: Path, subject: str, body: str) -> None:
    message = EmailMessage()
    message["From"], message["To"] = mail.sender, ", ".join(mail.to)
    message["Subject"] = " ".join(subject.split())
    message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain="dumps-assets")
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(body)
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
