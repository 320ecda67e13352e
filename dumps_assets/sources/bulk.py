"""The fast path: one bounded query from MariaDB or MySQL into Arrow, through connectorx."""

import os
import re
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from urllib.parse import quote, urlencode

import connectorx
import pyarrow as pa

from dumps_assets.errors import Transient
from dumps_assets.lake.locks import slot
from dumps_assets.settings.database import Source, read_password
from dumps_assets.sources.mysql import SESSION_SETTINGS, server_fault


def read_arrow(source: Source, sql: str) -> pa.Table:
    """The whole result, so the query must bound its rows and bytes. It runs in a transaction of its own."""
    limits = source.limits
    password = quote(read_password(source.password_file), safe="")
    result: Future[pa.Table] = Future()

    def read() -> None:
        try:
            url = _url(source, password)
            result.set_result(
                connectorx.read_sql(url, sql, return_type="arrow", pre_execution_query=SESSION_SETTINGS)
            )
        except BaseException as error:  # a Rust panic is no Exception
            text = str(error).replace(f":{password}@", ":@")
            answer = re.search(r"ERROR (\d+) \(\w+\): (.*?)( \})?$", text)
            code, message = (int(answer[1]), answer[2]) if answer else (0, f"the read broke off: {text}")
            result.set_exception(server_fault(source, code, message))

    with slot(limits.slots, source.address.server, limits.max_connections), _silenced():
        # connectorx has no read timeout, so a stalled read is left behind in its thread.
        threading.Thread(target=read, daemon=True).start()
        try:
            return result.result(limits.query_timeout)
        except TimeoutError:
            raise Transient(
                f"{source.address.server}: the query timed out (query_timeout = {limits.query_timeout:g})"
            ) from None


def _url(source: Source, password: str) -> str:
    address = source.address
    options = {"prefer_socket": "false", "max_allowed_packet": str(2**30)}
    if address.socket:
        options["socket"] = address.socket
    elif source.tls:
        options["ssl-mode"] = "VERIFY_IDENTITY"
        if source.tls_ca:
            options["ssl-ca"] = str(source.tls_ca)
    host = f"[{address.host}]" if ":" in address.host else address.host
    return (
        f"mysql://{quote(address.user, safe='')}:{password}@{host}:{address.port}"
        f"/{quote(address.database, safe='')}?{urlencode(options, quote_via=quote)}"
    )


@contextmanager
def _silenced() -> Iterator[None]:
    """Keep Rust's traces off standard error. Their cause reaches us as an exception."""
    with open(os.devnull, "wb") as nowhere, open(os.dup(2), "wb") as original:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original.fileno(), 2)
