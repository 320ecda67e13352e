"""Projects that read dump files, small invented dumps, and a dump server on loopback."""

import gzip
import json
import re
import shutil
import threading
import time
from contextlib import contextmanager, suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

from dumps_assets_tests.support.project import FARM, Project

DUMPS = FARM.parent / "dumps"
SINGLE = DUMPS / "single"
HEADER = '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11">\n'


def files_project(folder, place, *wikis, defaults=None, **config):
    own = {"dump_files": str(place), "ignore_doubts": [], "policy": "stock", **(defaults or {})}
    return Project(folder / "project", "", dict.fromkeys(wikis, "1"), defaults=own, **config)


def mirror(folder):
    """A copy of the fixture runs, to damage."""
    return Path(shutil.copytree(DUMPS, folder / "mirror"))


def set_job(run, job, status):
    content = json.loads((run / "dumpstatus.json").read_text())
    content["jobs"][job]["status"] = status
    (run / "dumpstatus.json").write_text(json.dumps(content))


def revision(number, user=1, comment="<comment>edit</comment>", text='<text bytes="5" id="1" />', parent=0):
    return (
        f"<revision><id>{number}</id><parentid>{parent}</parentid><timestamp>2020-01-02T03:04:05Z</timestamp>"
        f"<contributor><username>User {user}</username><id>{user}</id></contributor>{comment}{text}"
        f"<sha1>{number:031}</sha1></revision>\n"
    )


def page(number, revisions):
    return f"<page><title>Page {number}</title><ns>0</ns><id>{number}</id>\n{''.join(revisions)}</page>\n"


def deletion(number):
    return (
        f"<logitem><id>{number}</id><timestamp>2026-11-20T00:00:00Z</timestamp>"
        "<contributor><username>User 1</username><id>1</id></contributor><type>delete</type>"
        f"<action>delete</action><logtitle>Page {number}</logtitle><params>a:0:{{}}</params></logitem>\n"
    )


def document(records):
    return f"{HEADER}{''.join(records)}</mediawiki>\n".encode()


def write_run(folder, date, pages, log_items):
    (folder / date).mkdir(parents=True)
    for kind, records in (("stub-meta-history", pages), ("pages-logging", log_items)):
        (folder / date / f"wiki-{date}-{kind}.xml.gz").write_bytes(gzip.compress(document(records)))


@contextmanager
def dump_server(folder):
    """Serves a folder, with ranges. `faults[ending]` lists how the next requests for such a file go wrong."""
    state = SimpleNamespace(requests=[], faults={}, delay=0, open=0, most_open=0)

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

        def do_GET(self):
            state.requests.append((time.monotonic(), self.path, self.headers["Range"]))
            state.open += 1
            state.most_open = max(state.most_open, state.open)
            time.sleep(state.delay)
            state.open -= 1
            if not (path := Path(self.translate_path(self.path))).is_file():
                super().do_GET()
                return
            fault = next(
                (each.pop(0) for end, each in state.faults.items() if self.path.endswith(end) and each), ""
            )
            if fault.startswith("busy"):
                self.send_response(429)
                self.send_header("Retry-After", fault.split()[1])
                self.end_headers()
                return
            body = whole = path.read_bytes()
            asked = fault != "no range" and re.match(r"bytes=(\d+)-(\d*)", self.headers["Range"] or "")
            self.send_response(206 if asked else 200)
            if asked:
                start, last = int(asked[1]), int(asked[2] or len(whole) - 1)
                body = whole[start : last + 1]
                self.send_header("Content-Range", f"bytes {start}-{last}/{len(whole)}")
            self.send_header("Accept-Ranges", "bytes")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write({"drop": body[: len(body) // 2], "garble": body[::-1]}.get(fault, body))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        state.url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield state
        finally:
            server.shutdown()
