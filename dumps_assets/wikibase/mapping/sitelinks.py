"""Links from items to pages of other wikis."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from dumps_assets.wikibase.mapping import hashes
from dumps_assets.wikibase.mapping.context import Context, Graph
from dumps_assets.wikibase.mapping.ids import EntityIris
from dumps_assets.wikibase.mapping.layouts import Sitelink
from dumps_assets.wikibase.mapping.memo import Memo
from dumps_assets.wikibase.mapping.strictness import checked_iri, tagged
from dumps_assets.wikibase.mapping.terms import iri, literal, wiki_encode
from dumps_assets.wikibase.mapping.vocabulary import Node, T

# MediaWiki's language codes that are not BCP 47 tags.
_STANDARD_TAGS = {
    "als": "gsw",
    "bat-smg": "sgs",
    "be-x-old": "be-tarask",
    "bh": "bho",
    "cbk-zam": "cbk-x-zam",
    "crh": "crh-Latn",
    "de-formal": "de-x-formal",
    "eml": "egl",
    "en-rtl": "en-x-rtl",
    "es-formal": "es-x-formal",
    "fiu-vro": "vro",
    "hu-formal": "hu-x-formal",
    "map-bms": "jv-x-bms",
    "mo": "ro-Cyrl-MD",
    "nl-informal": "nl-x-informal",
    "no": "nb",
    "nrm": "fr-x-nrm",
    "roa-rup": "rup",
    "roa-tara": "it-x-tara",
    "simple": "en-simple",
    "sr-ec": "sr-Cyrl",
    "sr-el": "sr-Latn",
    "zh-classical": "lzh",
    "zh-cn": "zh-Hans-CN",
    "zh-hk": "zh-Hant-HK",
    "zh-min-nan": "nan",
    "zh-mo": "zh-Hant-MO",
    "zh-my": "zh-Hans-MY",
    "zh-sg": "zh-Hans-SG",
    "zh-tw": "zh-Hant-TW",
    "zh-yue": "yue",
}


def language_tag(code: str) -> str:
    if code in _STANDARD_TAGS:
        return _STANDARD_TAGS[code]
    parts = code.lower().split("-")
    for index in range(1, len(parts)):
        if parts[index - 1] != "x" and len(parts[index]) in (2, 4):
            parts[index] = parts[index].upper() if len(parts[index]) == 2 else parts[index].capitalize()
    return "-".join(parts)


class Sitelinks:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._entity = EntityIris(context.options).of
        self._sites = Memo(self._site)

    def _site(self, key: str) -> tuple[str, str, list[str], dict[str, Node]]:
        """The page path, the language, what all pages of the site say, and the site's own node."""
        group, code, path = self._context.sites[key]
        path = f"http:{path}" if path.startswith("//") else path
        address, language = urlsplit(path), language_tag(code)
        host = address.netloc.rpartition("@")[2].removesuffix(f":{address.port}")
        home = iri(f"{address.scheme}://{host}/")
        pairs = [f"{T['schema:inLanguage']} {literal(language)}", f"{T['schema:isPartOf']} {home}"]
        node = home, [f"{T['wikibase:wikiGroup']} {literal(group)}"]
        return path, language, pairs, {hashes.md5(home + group): node}

    def add(self, graph: Graph, subject: str, sitelinks: Iterable[Sitelink]) -> None:
        about = f"{T['schema:about']} {subject}"
        for link in sitelinks:
            key, title = link.site, link.title
            graph.facts.add("@" + key)
            if key not in self._context.sites:
                continue
            path, language, site_pairs, site_node = self._sites[key]
            pairs = [
                T["a schema:Article"],
                about,
                *site_pairs,
                f"{T['schema:name']} {tagged(graph, title, language)}",
            ]
            for badge in link.badges or ():
                pairs.append(f"{T['wikibase:badge']} {self._entity(badge)}")
            address = path.replace("$1", wiki_encode(title.replace(" ", "_")))
            graph.full.append((checked_iri(graph, address), pairs))
            graph.shared |= site_node
