"""What a finished dump must satisfy before it is published."""

from collections import Counter
from typing import Any

from dumps_assets.datasets.growth import compared
from dumps_assets.lake.manifest import Finding
from dumps_assets.settings.wikibase import RdfSettings
from dumps_assets.wikibase import gaps
from dumps_assets.wikibase.parts import GapCount, PartCounts

_NAMED_TARGETS = 20
_STRAY_SITELINKS = 10

# A large entity. `growth_slack` is in entities, and this scales it to the other measures.
_PER_ENTITY = {"entities": 1, "triples": 500, "bytes": 5_000}


def integrity(tally: PartCounts, limits: RdfSettings, log: str) -> list[Finding]:
    accounted = tally.written + tally.redirects + tally.failures + tally.withheld
    findings = [
        Finding(
            "integrity",
            "ok" if accounted == tally.expected else "error",
            f"{tally.expected:,} entities expected; {tally.written:,} written, {tally.redirects:,} redirects "
            f"and {tally.failures:,} failures. Every file decompresses whole. It leaves out "
            f"{tally.broken_values:,} unparsable values, and has {tally.strict_rejects:,} terms that strict "
            "parsers reject",
        )
    ]
    if tally.withheld:
        message = f"entities left out, as the wiki has hidden their revision: {tally.withheld:,}"
        findings.append(Finding("integrity", "warning", message))
    problems = []
    if tally.failures:
        more = "; …" if tally.failures > len(tally.first_failures) else ""
        problems.append(f"{tally.failures:,} unreadable: {'; '.join(tally.first_failures)}{more}")
    if unknown := sorted(tally.unknown_datatypes.items()):
        names = ", ".join(f"{name} ({count:,} uses)" for name, count in unknown[:20])
        problems.append(f"{len(unknown):,} unknown datatypes: {names}")
    if problems:
        allowed = min(limits.max_failures, max(1, int(limits.max_failure_share * tally.expected)))
        held = tally.failures + len(unknown) > allowed
        verdict = f"At most {allowed} are allowed (rdf.max_failures, rdf.max_failure_share). " if held else ""
        message = f"{'. '.join(problems)}. {verdict}The log {log} lists them all"
        findings.append(Finding("integrity", "error" if held else "warning", message))
    return findings + [_gap(kind, found, tally.expected, log) for kind, found in tally.gaps.items()]


def _gap(kind: str, found: GapCount, entities: int, log: str) -> Finding:
    message = f"{kind}: {found.count:,}"
    if named := Counter(found.targets).most_common(_NAMED_TARGETS):
        more = ", …" if len(found.targets) > len(named) else ""
        message += f", to {', '.join(f'{name} ({count:,})' for name, count in named)}{more}"
    message += f". For example {'; '.join(found.examples)}. The log {log} lists them all"
    if kind == gaps.SITE_WITHOUT_PATH:
        return Finding("integrity", "error", f"{message}. Give each site its page path, or remove its row")
    # Deleting a property, and describing a file before its upload, are ordinary use, and lose no statement.
    ordinary = kind in (gaps.MISSING_PROPERTY, gaps.MISSING_FILE)
    if kind == gaps.MISSING_SITE:  # a closed site leaves a few links behind
        ordinary = found.count <= min(_STRAY_SITELINKS, entities // 100)
    return Finding("integrity", "ok" if ordinary else "warning", message)


def size(tally: PartCounts, sizes: dict[str, int], min_bytes: int, min_entities: int) -> Finding:
    entities = tally.written + tally.redirects
    ending = min(sizes, key=sizes.__getitem__)
    return Finding(
        "size",
        "ok" if entities >= min_entities and sizes[ending] >= min_bytes else "error",
        f"{entities:,} entities (minimum {min_entities:,}), and {sizes[ending]:,} bytes as {ending} "
        f"(minimum {min_bytes:,})",
        now=entities,
        acceptable=True,
    )


def growth(now: dict[str, Any], before: dict[str, Any] | None, limits: RdfSettings) -> list[Finding]:
    """Compare the `stats` of two manifests. Bytes are compared for each kind of file that both have."""
    if before is None:
        return [Finding("growth", "ok", "there is no earlier dump to compare with")]
    units: list[str] = [unit for unit in ("entities", "triples") if unit in now]  # JSON has no triples
    measures = [(unit, unit, now[unit], before[unit]) for unit in units]
    measures += [
        (f"bytes as {ending}", "bytes", count, before["sizes"][ending])
        for ending, count in now["sizes"].items()
        if ending in before["sizes"]
    ]
    return [
        compared(
            name, new, old, limits.max_shrink, limits.max_growth, limits.growth_slack * _PER_ENTITY[unit]
        )
        for name, unit, new, old in measures
    ]
