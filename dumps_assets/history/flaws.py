"""The checks on damaged input rows. They count each kind of flaw that `sql/flaws.sql` finds, and name ids."""

from typing import NamedTuple

from dumps_assets.history.counts import Counts
from dumps_assets.lake.manifest import Finding


class FlawKind(NamedTuple):
    check: str
    rows: str
    tables: tuple[str, ...] = ()
    """If one of these tables is withheld, what is missing is missing on purpose."""


_OLDER_PARENT = "revision_older_parent"
KINDS = {
    "revision_actor": FlawKind("references", "revisions with no actor", ("actor",)),
    "revision_comment": FlawKind("references", "revisions with no comment", ("comment",)),
    "revision_parent": FlawKind("references", "revisions with no valid parent id", ("revision",)),
    _OLDER_PARENT: FlawKind("references", "revisions whose parent is missing", ("revision",)),
    "revision_slot": FlawKind("references", "revisions with no main slot", ("slots", "slot_roles")),
    "revision_content": FlawKind("references", "revisions whose content is missing", ("content",)),
    "revision_model": FlawKind("references", "revisions with no content model", ("content_models",)),
    "revision_page": FlawKind("references", "revisions with no page", ("page",)),
    "revision_tag": FlawKind("references", "revisions with an undefined tag", ("change_tag_def",)),
    "page_latest": FlawKind("references", "pages whose page_latest is not their revision", ("revision",)),
    "page_revisions": FlawKind("references", "pages with no revision, left out", ("revision",)),
    "log_actor": FlawKind("references", "log rows with no actor", ("actor",)),
    "log_comment": FlawKind("references", "log rows with no comment", ("comment",)),
    "actor_user": FlawKind("references", "actors whose account is missing", ("user",)),
    "user_id": FlawKind("references", "accounts with no positive id, left out"),
    "revision_time": FlawKind("times", "revisions with no valid time, left out"),
    "revision_future_time": FlawKind("times", "revisions dated in the future"),
    "log_time": FlawKind("times", "log rows with an impossible time, left out"),
    "user_time": FlawKind("times", "accounts with an impossible registration time"),
    "shared_revision_id": FlawKind("reused_ids", "revision ids that different edits share"),
    "shared_page_id": FlawKind("reused_ids", "page ids that different pages share"),
}

FLAW_CHECKS = {
    "references": "Each actor, comment, parent, slot, content and page that a row names exists. A warning.",
    "times": "Each time is a real date, no later than the reading of the tables. A warning.",
    "reused_ids": "No two edits share a revision id, and no two pages a page id. A warning.",
}
_SOUND = {
    "references": "no reference points nowhere",
    "times": "no time is impossible",
    "reused_ids": "no id is reused",
}


def flaw_finding(check: str, counts: Counts) -> Finding:
    found = {
        name: counts.flaws[name]
        for name, kind in KINDS.items()
        if kind.check == check and name in counts.flaws and not set(kind.tables) & set(counts.withheld)
    }
    notes = []
    unseen = counts.left_out.get("archive", 0) if "archive" in counts.withheld else 0
    if unseen and check == "reused_ids":
        notes.append("not judged, as the archive is withheld: the ids of deleted edits")
    if unseen and _OLDER_PARENT in found:
        notes.append(
            f"not judged, as the withheld archive may hold the parent: {_worded(_OLDER_PARENT, counts)}"
        )
        del found[_OLDER_PARENT]
    parts = [_worded(name, counts) for name in found] or [_SOUND[check]]
    return Finding(check, "warning" if found else "ok", "; ".join(parts + notes), sum(found.values()))


def _worded(name: str, counts: Counts) -> str:
    rows, ids = counts.flaws[name], counts.flaw_examples.get(name, [])
    listed = ", ".join(map(str, ids)) + (", ..." if rows > len(ids) else "")
    return f"{KINDS[name].rows}: {rows:,}" + (f" ({'ids' if rows > 1 else 'id'} {listed})" if ids else "")
