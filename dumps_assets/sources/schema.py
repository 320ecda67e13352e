"""The tables and columns that a wiki's database shows to our account."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from dumps_assets.errors import Fault, Unsafe
from dumps_assets.sources.session import Denied, Session, SourceTable


@dataclass(frozen=True)
class Schema:
    """It is valid while `session` is open."""

    session: Session
    tables: Mapping[str, SourceTable]
    absent: Collection[str] = ()  # tables that the settings say the wiki lacks

    @staticmethod
    def of(session: Session, names: Collection[str], absent: Collection[str] = ()) -> "Schema":
        """Of the named tables, among which must be `page` and `revision`."""
        schema = Schema(session, session.describe(names), absent)
        database, name = session.source.locate("page")
        if schema.tables.keys().isdisjoint({"page", "revision", "logging"}) and not session.is_denied("page"):
            raise Fault(
                f"{database} has no MediaWiki tables, such as {name}; check `database` and table_prefix"
            )
        if schema.has("revision", "rev_user_text") and not schema.has("revision", "rev_actor"):
            raise Fault(
                f"the schema of {database} is older than MediaWiki 1.35, the oldest that can be read; "
                "upgrade the wiki, and run MediaWiki's update.php"
            )
        return schema

    def exists(self, table: str) -> bool:
        return table in self.tables

    def has(self, table: str, *columns: str) -> bool:
        return self.exists(table) and all(column in self.tables[table].columns for column in columns)

    def has_rows(self, table: str) -> bool:
        session = self.session.holding(table)
        return self.exists(table) and bool(session.rows(f"SELECT 1 FROM {session.table(table)} LIMIT 1"))

    def is_denied(self, table: str) -> bool:
        """Whether a table that we do not see might exist all the same."""
        return (
            not self.exists(table)
            and table not in self.absent
            and self.session.holding(table).is_denied(table)
        )

    def denied(self, table: str) -> Fault:
        return Denied(
            f"SELECT on {'.'.join(self.session.source.locate(table))} is denied; "
            "grant it, or list it in absent_tables if this wiki has no such table"
        )

    def missing(self, table: str) -> Fault:
        if self.is_denied(table):
            return self.denied(table)
        return Fault(f"the table {'.'.join(self.session.source.locate(table))} does not exist")

    def require(self, table: str, *columns: str, kind: type[Fault] = Fault) -> None:
        if not self.exists(table):
            raise self.missing(table)
        for column in columns:
            if not self.has(table, column):
                state = "is denied" if self.session.holding(table).is_denied(table, column) else "is missing"
                need = ", and redaction needs it" if kind is Unsafe else ""
                raise kind(f"the column {table}.{column} {state}{need}")

    @property
    def is_since_1_41(self) -> bool:
        return self.has("user", "user_is_temp") or self.has("pagelinks", "pl_target_id")

    @property
    def uses_new_blocks(self) -> bool:
        """From 1.42, `block` may be the live table, whatever `ipblocks` still holds."""
        return not self.exists("ipblocks") or (self.is_since_1_41 and self.is_denied("block"))
