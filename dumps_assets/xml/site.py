"""What a dump says of its wiki: the `<siteinfo>` header, and the names of namespaces."""

import re
from dataclasses import dataclass
from html import escape as escape_attribute
from typing import Any

from dumps_assets.errors import Fault
from dumps_assets.xml.characters import clean, escape

FOOTER = b"</mediawiki>\n"

_SCHEMA = "http://www.mediawiki.org/xml/export-0.11"
_REDIRECT = re.compile(r"\s*[^\s\[]{1,50}\s*:?\s*\[\[\s*:?([^\[\]{}<>|#\n]{1,500})[^\]\n]*\]\]")


def _text(value: str) -> str:
    return escape(clean(value.encode())).decode()


@dataclass(frozen=True)
class XmlSite:
    namespaces: list[dict[str, Any]]  # the rows of `namespace_mapping`

    def __post_init__(self) -> None:
        if not self.namespaces:
            raise Fault("namespace_mapping has no rows, so no title can be written")

    @property
    def language(self) -> str:
        return str(self.namespaces[0]["language"])

    def header(self) -> bytes:
        site = self.namespaces[0]
        columns = {
            "sitename": "sitename",
            "dbname": "dbname",
            "base": "home_page",
            "generator": "mw_version",
            "case": "case_setting",
        }
        lines = [
            f'<mediawiki xmlns="{_SCHEMA}/" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" '
            f'xsi:schemaLocation="{_SCHEMA}/ {_SCHEMA}.xsd" version="0.11" '
            f'xml:lang="{escape_attribute(self.language)}">',
            "  <siteinfo>",
            *(f"    <{tag}>{_text(site[column])}</{tag}>" for tag, column in columns.items()),
            "    <namespaces>",
        ]
        for row in self.namespaces:
            name, case = row["namespace_localized_name"], escape_attribute(row["namespace_case_setting"])
            ending = f">{_text(name)}</namespace>" if name else " />"
            lines.append(f'      <namespace key="{row["namespace"]}" case="{case}"{ending}')
        return "\n".join([*lines, "    </namespaces>", "  </siteinfo>", ""]).encode()

    def siteinfo(self) -> dict[str, Any]:
        """The content of `siteinfo-namespaces.json`: as much of the API's reply as the lake keeps."""
        site, namespaces, aliases = self.namespaces[0], {}, []
        for row in self.namespaces:
            number, canonical = row["namespace"], row["namespace_canonical_name"]
            namespaces[str(number)] = {
                "id": number,
                "case": row["namespace_case_setting"],
                **({"canonical": canonical} if canonical else {}),
                **({"content": ""} if row["namespace_is_content"] else {}),
                "*": row["namespace_localized_name"],
            }
            aliases += [{"id": number, "*": alias} for alias in row["namespace_aliases"] or ()]
        columns = {
            "base": "home_page",
            "sitename": "sitename",
            "generator": "mw_version",
            "case": "case_setting",
            "lang": "language",
            "timezone": "wiki_timezone",
            "servername": "hostname",
            "wikiid": "dbname",
        }
        general = {key: site[column] for key, column in columns.items()}
        query = {"namespaces": namespaces, "namespacealiases": aliases, "general": general}
        return {"batchcomplete": "", "query": query}

    def redirect_target(self, wikitext: str) -> tuple[int, str] | None:
        """The namespace and title that a redirect's text names."""
        if not (match := _REDIRECT.match(wikitext)):
            return None
        title = " ".join(match[1].replace("_", " ").split())
        prefix, colon, rest = title.partition(":")
        found = next((row for row in self.namespaces if row["namespace"] == 0), self.namespaces[0])
        for row in self.namespaces if colon else ():
            names = row["namespace_localized_name"], row["namespace_canonical_name"]
            if prefix.strip().lower() in map(str.lower, (*names, *(row["namespace_aliases"] or ()))):
                found, title = row, rest.strip()
        if found["namespace_case_setting"] == "first-letter":
            title = title[:1].upper() + title[1:]
        return found["namespace"], title
