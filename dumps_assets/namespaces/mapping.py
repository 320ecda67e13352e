"""The rows of `namespace_mapping`: Wikimedia's columns, then the aliases and the wiki's time zone."""

from typing import Any
from urllib.parse import urlsplit

from dumps_assets.datasets.registry import Dataset
from dumps_assets.errors import Fault
from dumps_assets.settings.wiki import Wiki

COLUMNS = {
    "hostname": "string",
    "language": "string",
    "sitename": "string",
    "dbname": "string",
    "home_page": "string",
    "mw_version": "string",
    "case_setting": "string",
    "namespace": "int",
    "namespace_canonical_name": "string",
    "namespace_localized_name": "string",
    "namespace_case_setting": "string",
    "namespace_is_content": "int",
    "wiki_is_closed": "boolean",
    "wiki_has_cloud_replica": "boolean",
    "namespace_aliases": "array<string>",
    "wiki_timezone": "string",
}
_MEANINGS = {
    "hostname": "The wiki's host name",
    "language": "Code of its content language",
    "sitename": "Its name, as readers see it",
    "dbname": "Its name in the wiki list",
    "home_page": "URL of its main page",
    "mw_version": "The MediaWiki version that it runs",
    "case_setting": "How it treats titles: `first-letter` or `case-sensitive`",
    "namespace": "Number of the namespace",
    "namespace_canonical_name": "The English name, which works on every wiki",
    "namespace_localized_name": "The name on this wiki",
    "namespace_case_setting": "How this namespace treats titles",
    "namespace_is_content": "1 if its pages count as content",
    "wiki_is_closed": "Whether the settings mark the wiki as `closed`",
    "wiki_has_cloud_replica": "Always false; there so that queries written for Wikimedia's lake run",
    "namespace_aliases": "Every other name that the wiki accepts for it",
    "wiki_timezone": "The wiki's time zone",
}
NAMESPACE_MAPPING = Dataset(
    "namespace_mapping",
    "One row for each namespace of each wiki, with every name that the wiki accepts for it.",
    COLUMNS,
    _MEANINGS,
    {"integrity": "Every wiki answered with MediaWiki's core namespaces, and none has lost a namespace."},
)


def namespace_rows(wiki: Wiki, siteinfo: dict[str, Any]) -> list[dict[str, Any]]:
    try:
        general = siteinfo["general"]
        aliases: dict[int, list[str]] = {}
        for alias in siteinfo["namespacealiases"]:
            aliases.setdefault(alias["id"], []).append(_text(alias, "alias"))
        site = {
            "hostname": general.get("servername") or urlsplit(general["base"] or "").hostname,
            "language": general["lang"],
            "sitename": general["sitename"],
            "dbname": wiki.name,
            "home_page": general["base"],
            "mw_version": general["generator"],
            "case_setting": general["case"],
            "wiki_is_closed": wiki.closed,
            "wiki_has_cloud_replica": False,
            "wiki_timezone": general.get("timezone", "UTC"),
        }
        rows = [
            site | _namespace(each, aliases.get(each["id"], [])) for each in siteinfo["namespaces"].values()
        ]
        return sorted(rows, key=lambda row: row["namespace"])
    except (KeyError, TypeError, AttributeError) as error:
        lack = f"lacks {error}" if isinstance(error, KeyError) else "has the wrong shape"
        raise Fault(f"the siteinfo {lack}; ask with siprop=general|namespaces|namespacealiases") from None


def _namespace(namespace: dict[str, Any], aliases: list[str]) -> dict[str, Any]:
    name, canonical = _text(namespace, "name"), namespace.get("canonical", "")
    return {
        "namespace": namespace["id"],
        "namespace_canonical_name": canonical,
        "namespace_localized_name": name,
        "namespace_case_setting": namespace["case"],
        # Format version 1 marks a true flag with an empty string, and leaves a false one out.
        "namespace_is_content": int(namespace.get("content", False) is not False),
        "namespace_aliases": [alias for alias in dict.fromkeys(aliases) if alias not in (name, canonical)],
    }


def _text(member: dict[str, Any], key: str) -> str:
    return str(member["*"] if "*" in member else member[key])
