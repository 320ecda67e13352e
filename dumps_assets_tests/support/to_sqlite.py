"""Copies a wiki from MariaDB to SQLite, stored as MediaWiki stores it there. The sample was made this way."""

import sqlite3
from contextlib import closing
from itertools import groupby

_AFFINITY = {"int": "INTEGER", "double": "REAL", "float": "REAL"}


def to_sqlite(mariadb, database, file, leave_empty=()):
    with closing(sqlite3.connect(file)) as target:
        for (table,) in mariadb.sql("SHOW TABLES", database):
            columns = [row[:3] for row in mariadb.sql(f"SHOW COLUMNS FROM `{table}`", database)]
            kinds = [
                next((a for name, a in _AFFINITY.items() if name in kind), "BLOB") for _, kind, _ in columns
            ]
            declared = (
                f"`{name}` {kind}{' NOT NULL' if nullable == 'NO' else ''}"
                for (name, _, nullable), kind in zip(columns, kinds, strict=True)
            )
            target.execute(f"CREATE TABLE `{table}` ({', '.join(declared)})")
            indexes = mariadb.sql(f"SHOW INDEX FROM `{table}`", database)
            for index, parts in groupby(indexes, lambda row: row[2]):
                names = [row[4] for row in parts]
                if index == "PRIMARY" or names[0].endswith(("timestamp", "rev_id")):
                    target.execute(f"CREATE INDEX `{table}_{index}` ON `{table}` ({', '.join(names)})")
            if table.removeprefix("mw_") in leave_empty:
                continue
            selected = ", ".join(
                f"DATE_FORMAT(`{name}`, '%Y%m%d%H%i%s')" if kind == "timestamp" else f"`{name}`"
                for name, kind, _ in columns
            )
            marks = ", ".join("CAST(? AS TEXT)" if kind == "BLOB" else "?" for kind in kinds)
            rows = mariadb.sql(f"SELECT {selected} FROM `{table}`", database)
            target.executemany(f"INSERT INTO `{table}` VALUES ({marks})", rows)
        target.commit()
        target.execute("VACUUM")
