"""A throwaway PostgreSQL server on loopback, from Debian's package."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from dumps_assets_tests.support.mariadb import free_port


@contextmanager
def postgres():
    """Yields the URL of an empty database."""
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    assert programs, "postgresql is not installed; `make test` installs it"
    # It refuses to run as root, and its own account cannot enter pytest's folders.
    folder, account = Path(tempfile.mkdtemp(prefix="postgres-")), "postgres" if os.geteuid() == 0 else None
    if account:
        shutil.chown(folder, account)

    def run(program, *arguments):
        command = [programs[-1] / program, "--pgdata", folder / "data", *arguments]
        subprocess.run(command, user=account, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    port = free_port()
    run("initdb", "--username=dagster", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
    options = f"-h 127.0.0.1 -p {port} -k {folder} -c fsync=off"
    run("pg_ctl", "start", "--log", folder / "log", "--options", options)
    try:
        yield f"postgresql+psycopg2://dagster@127.0.0.1:{port}/postgres"
    finally:
        run("pg_ctl", "stop", "--mode=immediate")
        shutil.rmtree(folder)
