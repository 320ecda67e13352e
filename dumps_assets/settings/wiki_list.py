"""The wiki list: `wiki,group[,size]`, as typed or as a spreadsheet saves it."""

import csv
import re
from collections import Counter
from pathlib import Path

from dumps_assets.errors import UsageError, describe

MAX_BYTES = 20_000_000
WIKI_NAME = re.compile(r"\w[\w.$-]{0,99}")
_GROUP_NAME = re.compile(r"(?!.*\.\.\.)\w[\w .-]{0,63}")
_SIZE = re.compile(r"[-+$]?\d[\d\s.,'’_eE+]*")
_FIRST_SEPARATOR = re.compile(r"[\s,;|]*[^,;\t|]*([,;\t|])")
_TITLE_LINES = 5
_WIKI_HEADINGS = {"db", "wiki", "wikis", "wikidb", "wikiname", "wikiid", "dbname", "database", "name"}
_GROUP_HEADINGS = {"group", "groups", "wikigroup", "groupname"}

Row = tuple[int, list[str]]


def read_wiki_list(path: Path) -> dict[str, str]:
    """Each wiki's group, in the order of the file."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path}: a wiki list may hold at most {MAX_BYTES:,} bytes")
        text = path.read_text(encoding="utf-8-sig")
        return parse_wiki_list(text, str(path))
    except UnicodeDecodeError:
        raise UsageError(f"{path}: the wiki list is not UTF-8; save it as UTF-8") from None
    except (OSError, csv.Error) as error:
        raise UsageError(f"cannot read the wiki list: {describe(error)}") from None


def parse_wiki_list(text: str, name: str) -> dict[str, str]:
    groups: dict[str, str] = {}
    seen: dict[str, int] = {}
    for number, cells in _body(_rows(text)):
        wiki, group, size = [*cells, "", ""][:3]
        place = f"{name}, line {number}"
        if wiki.lower().rstrip(":") in ("total", "sum"):
            continue
        if not WIKI_NAME.fullmatch(wiki):
            form = "write wiki,group[,size], with one separator throughout"
            raise UsageError(f"{place}: {wiki[:80]!r} is not a wiki name; {form}")
        if not group:
            raise UsageError(f"{place}: {wiki} has no group; write wiki,group[,size]")
        if not _GROUP_NAME.fullmatch(group):
            raise UsageError(f"{place}: {group[:80]!r} is not a group name; use letters, digits, '_', '-'")
        if size and not _SIZE.fullmatch(size):
            raise UsageError(f"{place}: the size of {wiki} is not a number; write wiki,group[,size]")
        if (first := seen.setdefault(wiki.lower(), number)) != number:
            raise UsageError(f"{name}: {wiki} is listed twice, on lines {first} and {number}")
        groups[wiki] = group
    if not groups:
        raise UsageError(f"{name} lists no wiki; add a line such as: mywiki,main")
    return groups


def _rows(text: str) -> list[Row]:
    lines = [(number, line.partition("#")[0]) for number, line in enumerate(text.splitlines(), 1)]
    lines = [
        (number, line) for number, line in lines if re.search(r"\w", line) and not line.startswith("```")
    ]
    first_separators = Counter(
        match[1] if (match := _FIRST_SEPARATOR.match(line)) else " " for _, line in reversed(lines)
    )
    # On a tie the last line decides, as it is never a title.
    separator = max(first_separators, key=lambda each: (first_separators[each], each != " "), default=",")
    rows = [
        (
            number,
            [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))],
        )
        for number, line in lines
    ]
    used = sorted({place for _, cells in rows for place, cell in enumerate(cells) if cell})
    return [(number, [cells[place] for place in used if place < len(cells)]) for number, cells in rows]


def _body(rows: list[Row]) -> list[Row]:
    """The rows below any title and header, with their columns in the order wiki, group, size."""
    for index, (_, cells) in enumerate(rows[:10]):
        headings = [re.sub(r"[\W_]", "", cell).lower() for cell in cells]
        wiki = next((i for i, heading in enumerate(headings) if heading in _WIKI_HEADINGS), None)
        group = next((i for i, heading in enumerate(headings) if heading in _GROUP_HEADINGS), None)
        if wiki is not None and group is not None:
            above = [row for row in rows[:index] if not _is_title(row[1], rows)]
            return above + [
                (number, [row[i] if i < len(row) else "" for i in (wiki, group)])
                for number, row in rows[index + 1 :]
                if row != cells
            ]
    start = next((i for i, (_, cells) in enumerate(rows[:_TITLE_LINES]) if not _is_title(cells, rows)), 0)
    return rows[start:]


def _is_title(cells: list[str], rows: list[Row]) -> bool:
    """Whether a leading line is prose. A line that could be a mistyped wiki is not, and gets an error."""
    first, second = [*cells, "", ""][:2]
    if ("/" in first and " " not in first) or re.fullmatch(r"[\w.$-]+[,;\t|] *[\w-]+([,;\t|] *\d+)?", first):
        return False
    if not second:
        # Capitalised prose, but no wiki that lacks its group, or has it after a space.
        return not re.fullmatch(r"([a-z0-9_.-]+|\w+[wW]iki)( +\S+){0,2}|\S+ +\d{1,3}( +\d+)?", first)
    if (
        first.islower()
        or re.fullmatch(r"\d{1,3}", second)
        or sum(row[1:2] == [second] for _, row in rows) > 1
    ):
        return False
    return not WIKI_NAME.fullmatch(first) or " " in second
