"""Views in which links name their target and collation both by id and by name, on every MediaWiki version.

A name that the wiki has given no id gets a negative one, made from its hash, so it joins no stored row.
"""

from collections.abc import Callable
from typing import NamedTuple

from dumps_assets.tables.catalog import TABLES

_IMPLIED_NAMESPACES = {"categorylinks": "14", "imagelinks": "6"}


class _Reference(NamedTuple):
    table: str
    id: str
    names: tuple[str, ...]  # columns or constants, in the order of the lookup table's names


class _Lookup(NamedTuple):
    """A table that gives ids to names."""

    table: str
    id: str
    names: tuple[str, ...]
    references: list[_Reference]


def _lookups() -> list[_Lookup]:
    links = [
        _Reference(name, target.id, (target.namespace or _IMPLIED_NAMESPACES[name], target.title))
        for name, table in TABLES.items()
        if (target := table.link_target)
    ]
    collations = [_Reference("categorylinks", "cl_collation_id", ("cl_collation",))]
    return [
        _Lookup("linktarget", "lt_id", ("lt_namespace", "lt_title"), links),
        _Lookup("collation", "collation_id", ("collation_name",), collations),
    ]


def completed(table: str, scan: Callable[[str], str]) -> str:
    """The query of a table's view. `scan` gives the query of any table's stored rows."""
    query = scan(table)
    for lookup in _lookups():
        if table == lookup.table:
            return _with_unlisted_names(lookup, scan)
        for reference in lookup.references:
            if reference.table == table:
                query = _with_ids_and_names(query, reference, lookup, scan(lookup.table))
    return query


def _made_up_id(lookup: _Lookup, names: tuple[str, ...]) -> str:
    kind = TABLES[lookup.table].columns[lookup.id].type
    text = " || ':' || ".join(f"{name}::VARCHAR" for name in names)
    return f"(-1 - (md5_number_lower({text}) >> {1 if kind == 'bigint' else 33})::{kind})"


def _with_unlisted_names(lookup: _Lookup, scan: Callable[[str], str]) -> str:
    names = ", ".join(lookup.names)
    used = " UNION ALL ".join(
        f"SELECT {', '.join(each.names)}, snapshot, wiki_db FROM ({scan(each.table)}) "
        f"WHERE COALESCE({each.id}, 0) = 0 AND {each.names[-1]} IS NOT NULL"
        for each in lookup.references
        if each.names[-1] in TABLES[each.table].columns
    )
    made_up = _made_up_id(lookup, lookup.names)
    return (
        f"{scan(lookup.table)} UNION ALL BY NAME SELECT {made_up} AS {lookup.id}, * "
        f"FROM (SELECT DISTINCT * FROM ({used}) AS used({names}, snapshot, wiki_db)) AS used "
        f"ANTI JOIN ({scan(lookup.table)}) AS listed USING ({names}, snapshot, wiki_db)"
    )


def _with_ids_and_names(query: str, reference: _Reference, lookup: _Lookup, listed: str) -> str:
    stored = TABLES[reference.table].columns
    pairs = list(zip(reference.names, lookup.names, strict=True))
    replaced = [f"COALESCE(by_id.{theirs}, {own}) AS {own}" for own, theirs in pairs if own in stored]
    added = [f", by_id.{theirs} AS {own}" for own, theirs in pairs if own not in stored and not own.isdigit()]
    joins = f"LEFT JOIN ({listed}) AS by_id ON by_id.{lookup.id} = {reference.id} AND {_same_month('by_id')}"
    if replaced:
        made_up = _made_up_id(lookup, reference.names)
        replaced.append(f"COALESCE(NULLIF({reference.id}, 0), by_name.id, {made_up}) AS {reference.id}")
        ids = f"SELECT min({lookup.id}) AS id, {', '.join(lookup.names)}, snapshot, wiki_db FROM ({listed})"
        same_name = " AND ".join(f"by_name.{theirs} = {own}" for own, theirs in pairs)
        joins += f" LEFT JOIN ({ids} GROUP BY ALL) AS by_name ON {same_name} AND {_same_month('by_name')}"
    replace = f" REPLACE ({', '.join(replaced)})" if replaced else ""
    return (
        f"SELECT link.* EXCLUDE (snapshot, wiki_db){replace}{''.join(added)}, link.snapshot, link.wiki_db "
        f"FROM ({query}) AS link {joins}"
    )


def _same_month(alias: str) -> str:
    return f"{alias}.snapshot = link.snapshot AND {alias}.wiki_db = link.wiki_db"
