"""A loopback proxy before the test's own S3 server, which counts requests, and can delay, refuse or drop them."""

import re
import socket
import threading
import time
from contextlib import suppress

_REQUEST = re.compile(rb"(GET|PUT|HEAD|POST|DELETE) (/\S*) HTTP/1\.1\r\n")
_BODY = b"<Error><Code>SlowDown</Code></Error>"
_SLOW_DOWN = b"HTTP/1.1 503 Slow Down\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%b" % (
    len(_BODY),
    _BODY,
)


class S3Proxy:
    """`fault(method, path)` may answer "throttle", "drop" (within the request) or "lose answer"."""

    def __init__(self, port, delay=0, fault=lambda method, path: None):
        self.target, self.delay, self.fault = ("127.0.0.1", port), delay, fault
        self.requests, self.faults = [], []
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.port = self.listener.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self.listener.accept()[0]], daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, socket.create_connection(self.target) as server:
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            deaf = threading.Event()
            threading.Thread(target=self._answers, args=[server, client, deaf], daemon=True).start()
            while data := client.recv(2**18):
                if request := _REQUEST.match(data):
                    self.requests.append(asked := (request[1].decode(), request[2].decode()))
                    time.sleep(self.delay)
                    if fault := self.fault(*asked):
                        self.faults.append(fault)
                    if fault == "throttle":
                        client.sendall(_SLOW_DOWN)
                        client.shutdown(socket.SHUT_WR)
                        while client.recv(2**18):
                            pass
                        break
                    if fault == "drop":
                        server.sendall(data[:-1])
                        break
                    if fault == "lose answer":
                        deaf.set()
                server.sendall(data)
            server.shutdown(socket.SHUT_RDWR)

    def _answers(self, server, client, deaf):
        with suppress(OSError):
            while (data := server.recv(2**18)) and not deaf.is_set():
                client.sendall(data)
        with suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)
