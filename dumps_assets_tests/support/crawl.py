"""Compares the text in a lake with what a wiki's API shows an anonymous reader. It uses none of our code."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from ipaddress import ip_address

import pyarrow.parquet as pq

# Pages, edits, logs, users, blocks and files. Deleted revisions are not asked for: the API lists some of their
# metadata to anyone, but the wiki's pages do not.
_RECORDS = [
    {"meta": "siteinfo", "siprop": "general|namespaces|namespacealiases|usergroups|restrictions"},
    {
        "list": "allrevisions",
        "arvprop": "user|comment|tags|contentmodel|roles",
        "arvslots": "*",
        "arvlimit": "max",
    },
    {"list": "logevents", "leprop": "title|type|user|comment|details|tags", "lelimit": "max"},
    {"list": "allusers", "auprop": "groups", "aulimit": "max"},
    {"list": "blocks", "bkprop": "user|by|reason|range|restrictions", "bklimit": "max"},
    {"list": "tags", "tglimit": "max"},
    {
        "generator": "allimages",
        "prop": "imageinfo",
        "iiprop": "user|comment|mime|mediatype|archivename",
        "iilimit": "max",
    },
]
# What pages link to. A title may be here although its page is hidden.
_LINKS = {
    "prop": "links|templates|images|categories|extlinks|iwlinks|langlinks|pageprops|redirects",
    "clprop": "sortkey",
    "rdprop": "title|fragment",
    **{f"{prefix}limit": "max" for prefix in ("pl", "tl", "im", "cl", "el", "iw", "ll", "rd")},
}
_LINK_TABLES = re.compile(r"tables/(\w+links|linktarget|category|redirect|page_props)")
# Every other column of text is compared, so a new one is too. These hold times, hashes and fixed words.
_TECHNICAL = re.compile(
    r"\w*(timestamp|expiry|expiration|touched|updated|registration|sha1|collation|collation_name|inferred_from)"
    r"|\w*(event_type|blocks|blocks_historical|bot_by|bot_by_historical|content_format|artificial_id)"
    r"|content_address|cl_type|cl_sortkey(_binary)?|event_entity|revision_deleted_parts|model_name|statistic"
    r"|ctd_name|pp_propname|error_type|reason|hostname|dbname|wiki_db|snapshot"
)


def plain(text):
    return text.replace("_", " ").casefold().strip()


def _strings(value):
    """The text in a value of any shape. Of a map, that is its values."""
    match value:
        case bytes():
            yield value.decode(errors="replace")
        case str():
            yield value
        case dict():
            yield from _strings(list(value.values()))
        case tuple():
            yield from _strings(value[1])
        case list():
            for each in value:
                yield from _strings(each)


class Crawl:
    """All that an anonymous visitor finds, at one moment."""

    def __init__(self, visitor):
        records = [part for parameters in _RECORDS for part in visitor.query(**parameters)]
        titles = sorted({page["title"] for part in records for page in part.get("allrevisions", ())})
        links = [
            part
            for start in range(0, len(titles), 50)
            for part in visitor.query(titles="|".join(titles[start : start + 50]), **_LINKS)
        ]
        self._records, self._links = (plain("\n".join(_strings(each))) for each in (records, links))

    def shows(self, text, links=True):
        return plain(text) in self._records or (links and plain(text) in self._links)

    def lacks(self, stored):
        """Those of `stored_text` that the crawl did not find. A link vouches only for a row of a link table."""
        missing = {
            text: {place for place in places if not self.shows(text, bool(_LINK_TABLES.match(place)))}
            for text, places in stored.items()
        }
        return {text: sorted(places) for text, places in missing.items() if places}


def stored_text(lake):
    """Each text in a lake's Parquet files, with the columns that hold it."""
    found = defaultdict(set)
    for file in lake.rglob("*.parquet"):
        dataset = "/".join(part for part in file.relative_to(lake).parent.parts if "=" not in part)
        for row in pq.ParquetFile(file).read().to_pylist():
            for column, value in row.items():
                if not _TECHNICAL.fullmatch(column):
                    for text in filter(None, _as_shown(column, value)):
                        found[text].add(f"{dataset}.{column}")
    return dict(found)


def _as_shown(column, value):
    """The texts of a stored value, in the form in which the API gives them."""
    for text in _strings(value):
        if column == "el_to_domain_index":
            scheme, _, host = text.partition("//")
            yield f"{scheme}//{'.'.join(reversed(host.strip('.').split('.')))}"
        elif column.endswith(("_range_start", "_range_end", "_ip_hex")):
            with suppress(ValueError):
                text = str(ip_address(int(text.removeprefix("v6-"), 16)))
            yield text
        elif column.endswith("params"):
            yield from _parameter_values(text)
        else:
            yield text


def _parameter_values(text):
    """The strings among a log entry's parameters, without keys, times, hashes and lists of flags."""
    if re.match(r"a:\d+:\{", text):
        values = re.findall(
            r'(?:i:\d+;|s:\d+:"[^"]*";)(?:s:\d+:"(.*?)";|a:\d+:\{|[bid]:[^;]*;|N;)', text, re.S
        )
    else:
        try:
            values = _strings(json.loads(text))
        except ValueError:
            values = [text]
    return [each for each in values if not re.fullmatch(r"\d*|[0-9a-z]{31}|[a-z]+(,[a-z]+)+", each)]
