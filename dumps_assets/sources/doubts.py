"""What in a siteinfo casts doubt on publishing a wiki. Each doubt is one line that ends with its remedy."""

import re
from pathlib import PurePath
from typing import Any

from dumps_assets.settings.wiki import Wiki

# Extensions that can keep some pages, files or histories from anonymous readers. They register under varying
# spellings ("Semantic ACL", "SemanticACL") and have many forks ("CategoryLockdown"), so these are parts of
# names, in the form that `_plain` gives.
_RESTRICTING = re.compile(
    "lockdown|accesscontrol|acl[0-9]*$|(semantic|intra|halo|permission)acl|nsfilerepo|namespacefilerepo"
    "|(page|category|namespace|file)permission|permissionmanager|pageaccess|pageownership|pageencryption"
    "|(simple|page)security|restrict(access|read)|(read|page|view)restrict|(view|read|user|password)protect"
    "|crudeprotection|private(page|namespace)|hidden(page|namespace)|^whitelist(edit)?$"
)


def other_wiki(wiki: Wiki, snapshot: str, siteinfo: dict[str, Any]) -> str | None:
    """The doubt, if the reply's id fits neither this wiki's name nor its database."""
    claimed = siteinfo["general"].get("wikiid")
    if claimed is None or _is_ignored("wiki_id", wiki) or str(claimed).lower() in _own_ids(wiki, snapshot):
        return None
    # The other id is left out, as this line may be shown in public.
    return (
        "the API answers under another wiki's id; correct `api` or `table_prefix`, "
        'or add "wiki_id" to `ignore_doubts` if both are right'
    )


def restricted_reading(wiki: Wiki, siteinfo: dict[str, Any]) -> str | None:
    """The doubt, if the reply lists extensions that restrict reading."""
    names = (" ".join(str(each.get("name", "")).split()) for each in siteinfo.get("extensions", []))
    found = [name for name in names if _RESTRICTING.search(_plain(name)) and not _is_ignored(name, wiki)]
    if not found:
        return None
    listed = ", ".join(f'"{name[:80]}"' for name in found[:10])
    return (
        f'the wiki runs {listed}, which can restrict reading; set visibility = "internal", '
        f"or add {listed} to `ignore_doubts` if anyone may read every page"
    )


def _own_ids(wiki: Wiki, snapshot: str) -> set[str]:
    """MediaWiki's id is `$wgDBname`, followed by `-$wgDBprefix` if there is a prefix."""
    address = wiki.source(snapshot).address
    database = PurePath(address.database).stem if address.engine == "sqlite" else address.database
    # A restored backup may add its month to the name, and Wikimedia's replicas add "_p".
    original = database.replace(snapshot, "").strip("_-.").removesuffix("_p")
    suffix = f"-{wiki.table_prefix}" if wiki.table_prefix else ""
    return {wiki.name.lower(), *(f"{name}{suffix}".lower() for name in (wiki.name, database, original))}


def _is_ignored(name: str, wiki: Wiki) -> bool:
    return _plain(name) in map(_plain, wiki.ignore_doubts)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
