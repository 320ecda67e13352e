"""What the start of an XML dump says about its wiki."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from dumps_assets.sources.dump_files.compression import BadFile
from dumps_assets.sources.dump_files.shares import Share
from dumps_assets.sources.dump_files.xml_tree import ended_elements

_SUBJECTS = {2: "User", 4: "Project", 6: "File", 8: "MediaWiki", 10: "Template", 12: "Help", 14: "Category"}
CORE_NAMESPACES = {-2: "Media", -1: "Special", 0: "", 1: "Talk"} | {
    number + is_talk: f"{name} talk" if is_talk else name
    for number, name in _SUBJECTS.items()
    for is_talk in (0, 1)
}
_CORE_ALIASES = [{"id": 6, "alias": "Image"}, {"id": 7, "alias": "Image talk"}]
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"


@dataclass(frozen=True)
class XmlHeader:
    database: str  # empty before schema 0.9
    has_parent_ids: bool
    siteinfo: dict[str, Any]  # in the form of the API's reply


def xml_header(path: Path) -> XmlHeader:
    with closing(ended_elements(Share(path))) as stretches:
        first = next(stretches)
    site = Element("siteinfo") if first.siteinfo is None else first.siteinfo
    general = {name: site.findtext(f"{{*}}{name}") for name in ("sitename", "base", "generator", "case")}
    general |= {"lang": first.root.get(_LANGUAGE), "case": general["case"] or "first-letter"}
    try:
        version = tuple(map(int, first.root.get("version", "0.11").split(".")))
        listed = {int(each.attrib["key"]): each for each in site.iterfind("{*}namespaces/{*}namespace")}
    except (KeyError, ValueError):
        raise BadFile(path, "is damaged: its schema version or a namespace's key is no number") from None
    names = CORE_NAMESPACES | {number: each.text or "" for number, each in listed.items()}
    namespaces = {
        str(number): {
            "id": number,
            "name": name,
            "canonical": CORE_NAMESPACES.get(number, name),
            "case": listed.get(number, site).get("case", general["case"]),
            "content": number == 0,
        }
        for number, name in names.items()
    }
    siteinfo = {"general": general, "namespaces": namespaces, "namespacealiases": _CORE_ALIASES}
    return XmlHeader(site.findtext("{*}dbname") or "", version >= (0, 7), siteinfo)
