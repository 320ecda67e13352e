"""A throwaway MariaDB server on loopback."""

import getpass
import gzip
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pymysql

PASSWORD = "s3cr3t p@ss/w:rd#%"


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
            install = ["--skip-test-db", "--auth-root-authentication-method=normal"]
            subprocess.run(
                [program("mariadb-install-db"), *self._common(), *install], check=True, capture_output=True
            )
        self.start()
        self.sql("SET SESSION sql_log_bin = 0; DELETE FROM mysql.global_priv WHERE user = ''")
        self.sql("FLUSH PRIVILEGES")
        self.account("reader", "SELECT ON *.*")
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def _common(self):
        # A server that starts deletes every temporary table in its tmpdir, even those of another installer.
        places = [f"--datadir={self.data}", f"--tmpdir={self.folder}"]
        return ["--no-defaults", *places, f"--user={getpass.getuser()}"]

    def start(self):
        self.process = subprocess.Popen(
            [
                program("mariadbd"),
                *self._common(),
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
        self.sql(f"CREATE OR REPLACE USER '{name}'@'%%' IDENTIFIED BY %s", args=[PASSWORD])
        for grant in grants:
            self.sql(f"GRANT {grant} TO '{name}'@'%'")

    def load(self, database, dump):
        """Make `database` anew from a gzipped SQL dump."""
        self.sql(f"CREATE OR REPLACE DATABASE `{database}` CHARACTER SET binary")
        client = [program("mariadb"), "--no-defaults", "-uroot", f"--socket={self.socket}", database]
        subprocess.run(client, input=gzip.decompress(Path(dump).read_bytes()), check=True)

    def copy(self, database, name):
        tables = [table for (table,) in self.sql("SHOW TABLES", database)]
        self.sql(f"CREATE OR REPLACE DATABASE `{name}` CHARACTER SET binary")
        each = "CREATE TABLE `{0}` LIKE `{1}`.`{0}`; INSERT INTO `{0}` SELECT * FROM `{1}`.`{0}`"
        self.sql(";".join(each.format(table, database) for table in tables), name)

    def url(self, database="{wiki}", user="reader"):
        return f"mysql://{user}@127.0.0.1:{self.port}/{database}"
