"""Prints docs/history-columns.md from the declarations."""

from dumps_assets.history.catalog import ERROR_DATASETS, HISTORY_DATASETS
from dumps_assets.history.columns import ERRORS, PUBLISHED

_OPENING = """\
# History columns

`make docs` writes this page. [history.md](history.md) explains how the rows are made. Every table also
has `snapshot` and `wiki_db`, from its path. In `mediawiki_history`, `event_user_*` is who acted, `user_*` is
filled on user events, `page_*` on page and revision events, and `revision_*` on revisions.
"""


def reference() -> str:
    lines = [_OPENING]
    for output, dataset in zip((*PUBLISHED, *ERRORS), (*HISTORY_DATASETS, *ERROR_DATASETS), strict=True):
        lines += [
            f"## {output.name}",
            "",
            output.description,
            "",
            "| Column | Type | Meaning |",
            "|---|---|---|",
        ]
        lines += [
            f"| `{name}` | `{dataset.columns[name]}` | {meaning} |" for name, _, meaning in output.columns
        ]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference(), end="")
