"""A mail server and a chat's webhook, on loopback."""

import email
import email.policy
import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller

from dumps_assets_tests.support.mariadb import free_port

TOKEN = "T0-s3cr3t-hook"


def server_context(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return context


@contextmanager
def mail_server(**options):
    """Yields its port, and the list of what it has received."""
    received = []

    class Inbox:
        async def handle_DATA(self, server, session, envelope):
            received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    controller = Controller(
        Inbox(), "127.0.0.1", free_port(), server_hostname="localhost", ready_timeout=60, **options
    )
    controller.start()
    try:
        yield controller.port, received
    finally:
        controller.stop()


@contextmanager
def chat_server(certificate=None):
    """Answers with `status`. As some real ones do, it repeats the secret address in a refusal."""
    chat = SimpleNamespace(status=200, received=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if (status := chat.status if self.path == f"/hooks/{TOKEN}" else 404) == 200:
                chat.received.append(message)
            self.send_response(status, f"about {self.path}")
            self.send_header("Location", self.path)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            server.socket = server_context(certificate).wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        chat.url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}/hooks/{TOKEN}"
        try:
            yield chat
        finally:
            server.shutdown()
