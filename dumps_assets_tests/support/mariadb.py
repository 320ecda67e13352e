"""Throwaway MariaDB and MySQL servers on loopback."""

import getpass
import gzip
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pymysql
import pytest

PASSWORD = "s3cr3t p@ss/w:rd#%"
on_both_servers = pytest.mark.parametrize("server", ["mariadb", "mysql"], indirect=True)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    assert found, f"{name} is not installed; `make test` installs it"
    return found


class MariaDB:
    """`root` writes through the socket; `reader` may only SELECT."""

    def __init__(self, *options, data=None):
        # Socket paths are limited to about 100 bytes, so this folder stays out of pytest's.
        self.folder = Path(tempfile.mkdtemp(prefix="mariadb-"))
        self.socket = str(self.folder / "socket")
        self.port = free_port()
        self.data = data or self.folder / "data"
        self.options = options

    def __enter__(self):
        if not self.data.exists():
            subprocess.run(self._installer(), check=True, capture_output=True)
        self.start()
        self._drop_anonymous_accounts()
        self.account("reader", "SELECT ON *.*")
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def _installer(self):
        install = ["--skip-test-db", "--auth-root-authentication-method=normal"]
        return [program("mariadb-install-db"), *self._common(), *install]

    def _server(self):
        return [program("mariadbd"), *self._common()]

    def _drop_anonymous_accounts(self):
        self.sql("SET SESSION sql_log_bin = 0; DELETE FROM mysql.global_priv WHERE user = ''")
        self.sql("FLUSH PRIVILEGES")

    def _common(self):
        # A server that starts deletes every temporary table in its tmpdir, even those of another installer.
        places = [f"--datadir={self.data}", f"--tmpdir={self.folder}"]
        return ["--no-defaults", *places, f"--user={getpass.getuser()}"]

    def start(self):
        self.process = subprocess.Popen(
            [
                *self._server(),
                f"--socket={self.socket}",
                f"--port={self.port}",
                f"--log-error={self.folder}/error.log",
                "--bind-address=127.0.0.1",
                "--skip-name-resolve",
                "--max-allowed-packet=128M",
                "--innodb-flush-log-at-trx-commit=0",
                "--innodb-file-per-table=0",  # makes tables several times faster
                "--default-time-zone=+05:00",
                *self.options,
            ],
            stderr=subprocess.DEVNULL,
        )
        deadline = time.monotonic() + 120
        while True:
            try:
                self.connect().close()
                return
            except pymysql.OperationalError:
                alive = self.process.poll() is None and time.monotonic() < deadline
                assert alive, (self.folder / "error.log").read_text()
                time.sleep(0.1)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def connect(self, database=None):
        return pymysql.connect(
            unix_socket=self.socket,
            user="root",
            database=database,
            autocommit=True,
            ssl_disabled=True,
            client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS,
            init_command="SET time_zone = '+00:00', sql_mode = ''",
        )

    def sql(self, statements, database=None, args=None):
        """Run statements as root, and return the rows of the last."""
        with self.connect(database) as connection, connection.cursor() as cursor:
            cursor.execute(statements, args)
            rows = cursor.fetchall()
            while cursor.nextset():
                rows = cursor.fetchall()
            return list(rows)

    def account(self, name, *grants):
        self.sql(
            f"DROP USER IF EXISTS '{name}'@'%%'; CREATE USER '{name}'@'%%' IDENTIFIED BY %s", args=[PASSWORD]
        )
        for grant in grants:
            self.sql(f"GRANT {grant} TO '{name}'@'%'")

    def load(self, database, dump):
        """Make `database` anew from a gzipped SQL dump."""
        self.sql(f"DROP DATABASE IF EXISTS `{database}`; CREATE DATABASE `{database}` CHARACTER SET binary")
        client = [program("mariadb"), "--no-defaults", "-uroot", f"--socket={self.socket}", database]
        subprocess.run(client, input=gzip.decompress(Path(dump).read_bytes()), check=True)

    def copy(self, database, name):
        tables = [table for (table,) in self.sql("SHOW TABLES", database)]
        self.sql(f"CREATE OR REPLACE DATABASE `{name}` CHARACTER SET binary")
        each = "CREATE TABLE `{0}` LIKE `{1}`.`{0}`; INSERT INTO `{0}` SELECT * FROM `{1}`.`{0}`"
        self.sql(";".join(each.format(table, database) for table in tables), name)

    def url(self, database="{wiki}", user="reader"):
        return f"mysql://{user}@127.0.0.1:{self.port}/{database}"


class MySQL(MariaDB):
    """Oracle's server, which `make test` puts in the virtual environment. It makes its own TLS certificate."""

    def _installer(self):
        return [*self._server(), "--initialize-insecure"]

    def _server(self):
        mysqld = Path(sys.prefix) / "mysql" / "mysqld"
        assert mysqld.exists(), f"{mysqld} is not installed; `make test` installs it"
        lean = ["--mysqlx=0", "--skip-log-bin", "--performance-schema=0", "--innodb-doublewrite=0"]
        return [mysqld, *self._common(), *lean, "--secure-file-priv=NULL"]

    def _drop_anonymous_accounts(self):
        """MySQL makes none."""
