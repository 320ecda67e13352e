"""What an XML dump must satisfy before it is published."""

from collections.abc import Mapping, Sequence
from typing import Any

from dumps_assets.datasets.accepted_loss import AcceptedLoss
from dumps_assets.datasets.growth import compared
from dumps_assets.lake.manifest import Finding
from dumps_assets.settings.xml import XmlSettings
from dumps_assets.xml.assembly import XmlFiles
from dumps_assets.xml.catalog import Document
from dumps_assets.xml.listing import Expected

# `growth_slack` is in revisions, and this scales it to compressed bytes.
_BYTES_PER_ITEM = 5000


def _items(document: Document) -> str:
    return "log items" if document.rows == "logging" else "revisions"


def allowing_for(loss: AcceptedLoss, limits: XmlSettings) -> XmlSettings:
    """Each row that the tables have lost may leave a page or a revision out of the dump."""
    return limits.model_copy(
        update={
            "max_missing": limits.max_missing + sum(loss.rows.values()),
            "max_shrink": limits.max_shrink + loss.share,
        }
    )


def integrity(
    document: Document, expected: Expected, written: Sequence[XmlFiles], limits: XmlSettings, log: str
) -> list[Finding]:
    """`written` has the document in each compression."""

    def worded(each: Expected | XmlFiles) -> str:
        return (
            "" if document.rows == "logging" else f"{each.pages:,} pages and "
        ) + f"{each.items:,} {_items(document)}"

    wrong = [each for each in written if (each.pages, each.items) != (expected.pages, expected.items)]
    held_in_files = worded((wrong or written)[0])
    message = f"{document.name}: the tables give {worded(expected)}, and the files hold {held_in_files}"
    findings = [Finding("integrity", "error" if wrong else "ok", message)]
    if expected.shortfalls:
        causes = "; ".join(
            f"{each.count:,} {each.what} ({', '.join(map(str, each.examples))}"
            f"{', …' if each.count > len(each.examples) else ''})"
            for each in expected.shortfalls
        )
        allowed = max(limits.max_missing, int(limits.max_missing_share * expected.items))
        held = sum(each.count for each in expected.shortfalls) > allowed
        verdict = (
            f"At most {allowed:,} are allowed (xml.max_missing, xml.max_missing_share). " if held else ""
        )
        message = f"{document.name}: {causes}. {verdict}The log {log} lists them all"
        findings.append(Finding("integrity", "error" if held else "warning", message, acceptable=True))
    return findings


def size(document: Document, items: int, table_rows: int) -> Finding:
    """`table_rows` are those of `revision` or `logging`. A wiki may well have no articles."""
    is_empty = not items and table_rows > 0 and document.rows != "articles"
    message = f"{document.name}: {items:,} {_items(document)}, from a table of {table_rows:,} rows"
    return Finding("size", "error" if is_empty else "ok", message, now=items, acceptable=True)


def growth(now: Mapping[str, Any], before: Mapping[str, Any] | None, limits: XmlSettings) -> list[Finding]:
    """Compare the `stats` of two manifests: each document's items, and its bytes in each compression."""
    if before is None:
        return [Finding("growth", "ok", "there is no earlier dump to compare with")]
    findings = []
    for measure, unit, scale in (("items", "items", 1), ("sizes", "bytes", _BYTES_PER_ITEM)):
        for name in sorted(now[measure].keys() & before[measure].keys()):
            limit = limits.max_shrink, limits.max_growth, limits.growth_slack * scale
            findings.append(compared(f"{unit} of {name}", now[measure][name], before[measure][name], *limit))
    return findings
