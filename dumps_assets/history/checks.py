"""The checks on one wiki's history, as findings for its manifests."""

from collections.abc import Mapping, Sequence

from dumps_assets.history.columns import HISTORY, PAGE_HISTORY, STATS, USER_HISTORY
from dumps_assets.history.counts import Counts
from dumps_assets.history.deletions import Deletions
from dumps_assets.history.flaws import FLAW_CHECKS, flaw_finding
from dumps_assets.history.growth import MetricChange, Verdict
from dumps_assets.lake.manifest import Finding
from dumps_assets.settings.history import HistorySettings

_GROWTH = "Counts stay within their bounds since the month before, and earlier months keep their rows."
_CHAIN = "Each one's states begin with its creation and chain without gap or overlap."

# For each output, the names and descriptions of its checks.
CHECKS = {
    USER_HISTORY.name: {"growth": _GROWTH, "intervals": _CHAIN},
    PAGE_HISTORY.name: {"growth": _GROWTH, "intervals": _CHAIN},
    HISTORY.name: {
        "growth": _GROWTH,
        "revisions": "Every revision of the snapshot appears exactly once.",
        "anonymous_edits": "Anonymous edits are present when the snapshot has any.",
        **FLAW_CHECKS,
    },
    STATS.name: {
        "log_errors": "Parsing and matching errors are no more common than the month before. A warning.",
        "site_statistics": "Pages, edits and users are near the wiki's own statistics. A warning.",
    },
}

_NO_BASELINE = "skipped: there is no earlier month to compare with"
_SHOWN = 3
_LOG_STEPS = {
    "user parsing": ["userHistory.eventsParsing.{}"],
    "user matching": ["userHistory.eventsMatching.{}"],
    "page parsing": ["pageHistory.eventsParsing.{}"],
    "page matching": ["pageHistory.eventsMatching.{}.byId", "pageHistory.eventsMatching.{}.byTitle"],
}


def findings(
    counts: Counts,
    before: Counts | None,
    verdicts: Mapping[str, Verdict],
    site_statistics: Mapping[str, int],
    settings: HistorySettings,
) -> dict[str, list[Finding]]:
    """A finding for each of `CHECKS`."""
    baseline = next((verdict.baseline for verdict in verdicts.values()), "")
    deletions = Deletions(counts, before, baseline) if before else None
    return {
        USER_HISTORY.name: [_growth(verdicts.get(USER_HISTORY.name)), _intervals(counts, "user")],
        PAGE_HISTORY.name: [_growth(verdicts.get(PAGE_HISTORY.name)), _intervals(counts, "page")],
        HISTORY.name: [
            _growth(verdicts.get(HISTORY.name)),
            _revisions(counts),
            _anonymous_edits(counts),
            *(flaw_finding(check, counts) for check in FLAW_CHECKS),
        ],
        STATS.name: [_log_errors(deletions, settings), _site(counts, site_statistics, settings)],
    }


def _listed(changes: Sequence[MetricChange]) -> str:
    more = f", and {len(changes) - _SHOWN} more" if len(changes) > _SHOWN else ""
    return ", ".join(map(str, changes[:_SHOWN])) + more


def _growth(verdict: Verdict | None) -> Finding:
    if not verdict:
        return Finding("growth", "ok", _NO_BASELINE)
    kinds = {
        f"rows dated through {verdict.baseline} were lost": verdict.lost,
        f"out of bounds since {verdict.baseline}": verdict.wrong,
        f"rows dated through {verdict.baseline} were added": verdict.risen,
    }
    found = {
        kind: sorted(changes, key=lambda change: -abs(change.now - change.before))
        for kind, changes in kinds.items()
        if changes
    }
    if not found:
        return Finding("growth", "ok", f"in line with {verdict.baseline}")
    message = "; ".join(f"{kind}: {_listed(changes)}" for kind, changes in found.items())
    worst = next(iter(found.values()))[0]
    return Finding("growth", "error" if verdict.fails else "warning", message, worst.now, worst.before, True)


def _intervals(counts: Counts, entity: str) -> Finding:
    broken, rows = counts.total(f"broken_{entity}_states"), counts.total(f"{entity}History.writtenRows")
    message = f"{broken:,} of {rows:,} {entity} states break their chain"
    return Finding("intervals", "error" if broken else "ok", message, rows - broken, rows)


def _revisions(counts: Counts) -> Finding:
    written, stored = counts.total("revisions"), counts.total("snapshot_revisions")
    repeated, dropped = counts.total("repeated_revisions"), counts.total("denormalize.droppedRevisions")
    message = f"history has {written:,} revisions and the snapshot {stored:,}"
    if repeated:
        message += f"; {repeated:,} repeat an id"
    if dropped:
        message += f"; {dropped:,} have no valid time or no page, and are listed in history_errors"
    if repeated or written + dropped != stored:
        return Finding("revisions", "error", message, written, stored)
    return Finding("revisions", "warning" if dropped else "ok", message, written, stored)


def _anonymous_edits(counts: Counts) -> Finding:
    written, stored = counts.total("anonymous_edits"), counts.total("snapshot_anonymous_edits")
    missing = not written and stored > counts.total("denormalize.droppedRevisions")
    message = f"history has {written:,} anonymous edits and the snapshot {stored:,}"
    return Finding("anonymous_edits", "error" if missing else "ok", message, written, stored)


def _errors_and_rows(counts: Counts, names: Sequence[str]) -> tuple[int, int]:
    failed, passed = (counts.total(*(name.format(outcome) for name in names)) for outcome in ("KO", "OK"))
    return failed, failed + passed


def _log_errors(deletions: Deletions | None, settings: HistorySettings) -> Finding:
    if not deletions:
        return Finding("log_errors", "ok", _NO_BASELINE)
    counts, before = deletions.now, deletions.before
    explained = {"page matching": deletions.unmatched_log_rows(), "user matching": deletions.dropped_accounts}
    figures, risen = {}, {}
    for step, names in _LOG_STEPS.items():
        (now, rows), (then, earlier_rows) = _errors_and_rows(counts, names), _errors_and_rows(before, names)
        figures[step] = f"{step} errors went from {then:,} of {earlier_rows:,} rows to {now:,} of {rows:,}"
        # Judged against the new rows: in the whole of an old log, a month of errors would not show.
        added = max(rows - earlier_rows, 0)
        excess = now - then - explained.get(step, 0) - added * then / max(earlier_rows, 1)
        if excess >= settings.minimum_fall and excess > settings.error_rise * added:
            risen[step] = now, then
    if risen:
        return Finding(
            "log_errors", "warning", ", ".join(figures[step] for step in risen), *max(risen.values())
        )
    return Finding("log_errors", "ok", ", ".join(figures.values()))


def _site(counts: Counts, statistics: Mapping[str, int], settings: HistorySettings) -> Finding:
    totals = {
        "pages": counts.total("live_pages"),
        "edits": counts.total("revisions") + counts.left_out.get("archive", 0),  # deleted ones count too
        "users": counts.total("accounts"),
    }
    pairs = {name: (total, statistics[name]) for name, total in totals.items() if name in statistics}
    if not pairs:
        return Finding("site_statistics", "ok", "skipped: the wiki's API gave no statistics")
    drifted = {
        name: (ours, theirs)
        for name, (ours, theirs) in pairs.items()
        if (gap := abs(ours - theirs)) >= settings.minimum_fall and gap > settings.statistics_drift * theirs
    }
    message = ", ".join(
        f"{ours:,} {name} against the wiki's {theirs:,}"
        for name, (ours, theirs) in (drifted or pairs).items()
    )
    if drifted:
        return Finding("site_statistics", "warning", message, *next(iter(drifted.values())))
    return Finding("site_statistics", "ok", message)
