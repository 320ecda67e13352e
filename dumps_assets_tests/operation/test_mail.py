"""Mail that a server refuses, and mail over TLS with a login."""

import email
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from dumps_assets.errors import Fault
from dumps_assets.operations.mail import send_mail, send_waiting
from dumps_assets.settings.operations import Mail
from dumps_assets_tests.support.api import self_signed
from dumps_assets_tests.support.inboxes import mail_server, server_context
from dumps_assets_tests.support.mariadb import PASSWORD, free_port
from dumps_assets_tests.support.project import Project

OPS, ADA, TYPO = "ops@wikis.example", "ada@wikis.example", "typo@wikis.example"


@pytest.fixture
def post(tmp_path):
    """A project, and a server that refuses the address TYPO and the subject "spam" for good."""
    received = []

    class Inbox:
        async def handle_RCPT(self, server, session, envelope, address, options):
            if address == TYPO:
                return "550 no such user"
            envelope.rcpt_tos.append(address)
            return "250 OK"

        async def handle_DATA(self, server, session, envelope):
            message = email.message_from_bytes(envelope.content)
            if message["Subject"] == "spam" or envelope.mail_from == TYPO:
                return "554 not wanted"
            assert all(address in message["To"] for address in envelope.rcpt_tos)
            received.extend((address, message["Subject"]) for address in envelope.rcpt_tos)
            return "250 OK"

    port = free_port()
    controller = Controller(Inbox(), "127.0.0.1", port, server_hostname="localhost", ready_timeout=60)
    controller.start()
    settings = Project(tmp_path, "sqlite:///none", {"wiki": "1"}).settings
    yield SimpleNamespace(
        to=lambda *to, **more: (settings, Mail(to=to, host="127.0.0.1", port=port, **more)),
        received=received,
        outbox=settings.lake.private / "_outbox",
    )
    controller.stop()


def test_waiting_mail_goes_to_the_corrected_address(post):
    with pytest.raises(Fault, match=rf"{TYPO} \(550 no such user\)"):
        send_mail(*post.to(TYPO), "first", "")
    with pytest.raises(Fault, match="554 not wanted"):
        send_mail(*post.to(OPS, sender=TYPO), "second", "")
    send_mail(*post.to(OPS), "third", "")
    assert post.received == [(OPS, "first"), (OPS, "second"), (OPS, "third")]
    assert list(post.outbox.glob("*.*")) == []


def test_a_mail_that_is_refused_for_good_is_kept_and_told_but_blocks_no_other(post):
    with pytest.raises(Fault, match="554 not wanted"):
        send_mail(*post.to(OPS), "spam", "the only copy")
    send_mail(*post.to(OPS), "later", "")
    with pytest.raises(Fault, match=r"554 not wanted.*_outbox: 1"):
        send_waiting(*post.to(OPS))
    assert post.received == [(OPS, "later")]
    (kept,) = post.outbox.glob("*.eml")
    assert "the only copy" in kept.read_text()


def test_each_recipient_gets_a_mail_once(post):
    with pytest.raises(Fault, match=TYPO):
        send_mail(*post.to(OPS, TYPO), "news", "")
    with pytest.raises(Fault, match=TYPO):
        send_waiting(*post.to(OPS, TYPO))
    send_waiting(*post.to(OPS, ADA))
    assert post.received == [(OPS, "news"), (ADA, "news")]
    assert list(post.outbox.glob("*.*")) == []


def test_mail_that_0_2_0_addressed_is_addressed_anew(post):
    post.outbox.mkdir(parents=True)
    (post.outbox / "1.eml").write_text(f"From: {TYPO}\nTo: {TYPO}\nSubject: old\n\ntext\n")
    send_waiting(*post.to(OPS))
    assert post.received == [(OPS, "old")]


@pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS", "ignore:Session.login_data")
@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_tls_is_verified_before_the_login_and_a_wrong_password_is_named(tmp_path, monkeypatch, security):
    settings, logins = Project(tmp_path, "sqlite:///none", {"wiki": "1"}).settings, []

    def authenticator(server, session, envelope, mechanism, login):
        logins.append(login.password.decode())
        return AuthResult(
            success=(login.login, login.password) == (b"dumps", PASSWORD.encode()), handled=False
        )

    context = server_context(certificate := self_signed(tmp_path))
    # aiosmtpd does not count a connection that starts with TLS as encrypted.
    tls = {
        "starttls": {"tls_context": context, "require_starttls": True},
        "tls": {"ssl_context": context, "auth_require_tls": False},
    }
    with mail_server(authenticator=authenticator, auth_required=True, **tls[security]) as (port, received):
        mail = Mail(
            to=OPS, host="127.0.0.1", port=port, security=security, user="dumps", password_file="smtp"
        )
        (tmp_path / "smtp").write_text("not the password\n")
        with pytest.raises(Fault, match="CERTIFICATE_VERIFY_FAILED"):
            send_mail(settings, mail, "news", "text")
        assert logins == []
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with pytest.raises(Fault, match="the login of dumps was refused") as refused:
            send_waiting(settings, mail)
        assert "not the password" not in str(refused.value) and received == []
        (tmp_path / "smtp").write_text(PASSWORD + "\n")
        send_waiting(settings, mail)
    assert [each["Subject"] for each in received] == ["news"]
