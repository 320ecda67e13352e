"""Builds a table's query for one wiki, from the declaration and the columns that the wiki has."""

from dumps_assets.errors import Fault, Unsafe, suggestion
from dumps_assets.privacy.rules import Blank, HideById, KeepReferenced
from dumps_assets.sources.schema import Schema
from dumps_assets.sources.session import Denied, Session, SourceColumn, quote
from dumps_assets.tables.declaration import Column, S, Table
from dumps_assets.tables.drift import SIDE_TABLES
from dumps_assets.tables.policy import TablePolicy
from dumps_assets.tables.query import Expression, Query

_BYTES = {"varbinary", "binary", "tinyblob", "blob", "mediumblob", "longblob"}


def schema_of(session: Session, policy: TablePolicy) -> Schema:
    known = [*policy.tables, *SIDE_TABLES]
    # With a mistyped name, a stale copy in the wiki's own database would be read without an error.
    for name in {each.table for each in session.source.placements}.difference(known):
        raise Fault(f"virtual_domains: there is no table {name}{suggestion(name, known)}")
    return Schema.of(session, known, policy.wiki.absent_tables)


class Selection:
    """A query in the making. MediaWiki's column names are unique across tables, so none is qualified."""

    def __init__(self, table: Table, schema: Schema, policy: TablePolicy) -> None:
        self.table = table
        self.policy = policy
        self.session = schema.session.holding(table.name)
        self.schema = schema
        self._tables = schema.tables
        self._base = table.name
        self._joins: dict[str, str] = {}
        self._conditions: list[str] = []
        self._expressions: dict[str, Expression] = {}
        self._sqlite = self.session.source.address.engine == "sqlite"

    def has(self, column: str, table: str | None = None) -> bool:
        return self.schema.has(table or self._base, column)

    def require(self, *columns: str, table: str | None = None, kind: type[Fault] = Fault) -> None:
        self.schema.require(table or self._base, *columns, kind=kind)

    def read_from(self, table: str) -> None:
        self._base = table

    def join(self, table: str, on: str, *columns: str) -> None:
        self.require(*columns, table=table)
        self._joins[table] = f" LEFT JOIN {self.session.table(table)} ON {on}"

    def where(self, condition: str) -> None:
        self._conditions.append(condition)

    def as_bytes(self, sql: str) -> str:
        return f"CAST({sql} AS {'BLOB' if self._sqlite else 'BINARY'})"

    def copy(self, name: str, column: str) -> None:
        found = self._column(column)
        self._select(name, quote(column), found.type, found.width, quote(column))

    def derive(self, name: str, sql: str, like: str | None = None, width: int | None = None) -> None:
        self._select(name, sql, "", self._column(like).width if like else width, sql)

    def _column(self, name: str) -> SourceColumn:
        for table in (self._base, *self._joins):
            if self.has(name, table):
                return self._tables[table].columns[name]
        raise Fault(f"the column {self._base}.{name} is missing or denied")

    def _select(self, name: str, sql: str, source_type: str, width: int | None, bare: str) -> None:
        column = self._declared(name)
        if column.is_text:
            sql = sql if source_type in _BYTES and not self._sqlite else self.as_bytes(sql)
            width = 19 if source_type in ("timestamp", "datetime") else width
        elif column.type in ("double", "float"):
            # As text, a FLOAT would arrive with six digits only.
            sql, width = f"{sql} + 0e0", 8
        else:
            # SQLite lets any column hold any type.
            sql, width = f"CAST({sql} AS INTEGER)" if self._sqlite and name != self.table.split else sql, 8
        self._expressions[name] = Expression(sql, bare, column.type, width, self._sqlite)

    def _declared(self, name: str) -> Column:
        return self.table.columns.get(name) or (S if name == "_el_index" else Column("int"))

    def query(self) -> Query | None:
        """None if this wiki has no such table, and need not have."""
        table = self.table
        if table.implied and not self.schema.exists(table.name):
            if table.implied(self):
                raise self.schema.missing(table.name)
            return None
        if table.adapt:
            table.adapt(self)
        self.require()
        absent = self._copy_declared()
        self._serve_rules()
        key = self._expressions.get(table.split)
        if key is None:
            raise Fault(f"the column {table.name}.{table.split} is missing or denied")
        self._cut_off()
        return Query(
            table=table.name,
            base=self._base,
            base_sql=self.session.table(self._base),
            joins="".join(self._joins.values()),
            conditions=tuple(self._conditions),
            expressions={name: self._expressions[name] for name in sorted(self._expressions)},
            key_nullable=self._column(key.bare.strip("`")).nullable,
            drift=tuple(self._drift(absent)),
            own=table if table.is_own else None,
        )

    def _copy_declared(self) -> list[str]:
        """Select the columns that the adapter left alone. Returns the expected ones that the wiki lacks."""
        absent = []
        for name, column in self.table.columns.items():
            unread = column.presence == "null" or (column.presence == "private" and not self.policy.private)
            if unread or column.bytes_of or name in self._expressions:
                continue
            if self.has(name):
                self.copy(name, name)
            elif column.presence != "versioned":
                if self.session.is_denied(self._base, name):
                    raise Denied(f"SELECT on the column {self._base}.{name} is denied")
                absent.append(name)
        return absent

    def _serve_rules(self) -> None:
        """Make sure of the columns that rules look at, and add those that they need from `user`."""
        rules = self.policy.rules[self.table.name]
        decisive = [rule.column for rule in rules if not isinstance(rule, Blank)]
        decisive += [each.column for each in self.policy.references_into(self.table.name)]
        for name in decisive:
            if name not in self._expressions and self.table.columns[name].presence != "versioned":
                self.require(name, kind=Unsafe)
        owner = next((r.column for r in rules if isinstance(r, HideById) and r.kind == "users"), None)
        # A view of `user` leaves out hidden accounts, and the blocks that would name them are left out too.
        concealing = self.schema.exists("user") and self._tables["user"].is_view and self.table.name != "user"
        if owner and (concealing or any(isinstance(r, KeepReferenced) and r.or_accounts for r in rules)):
            account = self._expressions[owner].bare
            self.join("user", f"user_id = {account}", "user_id")
            self.derive("_has_account", "CASE WHEN user_id IS NULL THEN 0 ELSE 1 END")
            if concealing:
                self.derive("_concealed", f"CASE WHEN {account} > 0 AND user_id IS NULL THEN 1 ELSE 0 END")

    def _cut_off(self) -> None:
        if self.policy.until and self.table.timestamp:
            if self.table.timestamp not in self._expressions:
                self.require(self.table.timestamp)
            # Digits only, and MariaDB reads them as a time where the column is one.
            self.where(f"{self._expressions[self.table.timestamp].bare} < '{int(self.policy.until)}'")

    def _drift(self, absent: list[str]) -> list[str]:
        known = {*self.table.columns, *self.table.unread, *self.policy.tables[self._base].columns}
        unknown = [
            name for name in self._tables[self._base].columns if name not in known and not self.table.is_own
        ]
        return [f"{name} is missing, and left NULL" for name in absent] + [
            f"{name} is unknown, and not exported" for name in unknown
        ]
