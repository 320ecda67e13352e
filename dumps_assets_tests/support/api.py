"""A site API on loopback that gives scripted replies."""

import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def self_signed(folder, address="127.0.0.1"):
    """A certificate for an IP address. Its key lies beside it, with the suffix `.key`."""
    file = folder / f"{address}.pem"
    request = f"req -x509 -newkey ed25519 -nodes -days 2 -subj /CN=api -addext subjectAltName=IP:{address}"
    command = ["openssl", *request.split(), "-keyout", file.with_suffix(".key"), "-out", file]
    subprocess.run(command, check=True, capture_output=True)
    return file


@contextmanager
def scripted_api(*replies, certificate=None):
    """Each reply is (status, headers, body); the last one repeats. Yields the URL and the requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = replies[min(len(requests), len(replies) - 1)]
            requests.append((time.monotonic(), self.path, self.headers["User-Agent"]))
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}/w/api.php", requests
        server.shutdown()
