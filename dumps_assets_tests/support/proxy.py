"""A loopback proxy before the test's own MariaDB, which counts connections and round trips, and can break them."""

import select
import socket
import threading
from contextlib import suppress


def _is_open(client):
    """Asks the kernel, which knows of a hang-up before the thread that reads the socket does."""
    if (descriptor := client.fileno()) < 0:
        return False
    poll = select.poll()
    poll.register(descriptor, select.POLLRDHUP)
    return not poll.poll(0)


def _announcing(greeting, version):
    payload = greeting[4:5] + version + greeting[greeting.index(0, 5) :]
    return len(payload).to_bytes(4, "little") + payload


class Proxy:
    """The first `times` replies to a query that contains `trigger` are cut, or stalled, after some bytes.

    With `version`, the proxy announces that version in place of the server's, as ProxySQL does.
    """

    def __init__(self, port, trigger=None, times=1, stall=False, after=2000, version=None):
        self.target = ("127.0.0.1", port)
        self.trigger, self.times, self.stall, self.after = trigger, times, stall, after
        self.version = version
        self.open, self.most_open = [], 0
        self.connections = self.round_trips = 0
        self.closed = threading.Event()
        self.lock = threading.Lock()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def url(self, database):
        return f"mysql://reader@127.0.0.1:{self.port}/{database}"

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self.listener.accept()[0]], daemon=True).start()

    def _serve(self, client):
        with client, socket.create_connection(self.target) as server:
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            state = {"asked": True}  # connecting is a round trip too
            with self.lock:
                self.connections += 1
            threading.Thread(target=self._requests, args=[client, server, state], daemon=True).start()
            with suppress(OSError):
                version = self.version
                while data := server.recv(65536):
                    if version:
                        data, version = _announcing(data, version), None
                    with self.lock:
                        self.round_trips += state.pop("asked", False)
                    if "budget" in state:
                        data = data[: state["budget"]]
                        state["budget"] -= len(data)
                    client.sendall(data)
                    if state.get("budget") == 0:
                        self.closed.wait(60 if self.stall else 0)
                        break
                client.shutdown(socket.SHUT_RDWR)

    def _requests(self, client, server, state):
        counted = False
        with suppress(OSError):
            while data := client.recv(65536):
                with self.lock:
                    state["asked"] = True
                    # A connection counts from its first query, by when the last one's goodbye has arrived.
                    if not counted and b"SELECT" in data:
                        counted = True
                        self.open = [*filter(_is_open, self.open), client]
                        self.most_open = max(self.most_open, len(self.open))
                    if self.trigger and self.trigger in data and self.times:
                        self.times -= 1
                        state["budget"] = self.after
                server.sendall(data)
        with suppress(OSError):
            server.shutdown(socket.SHUT_RDWR)
