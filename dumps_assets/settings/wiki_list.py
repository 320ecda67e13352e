"""The wiki list: `wiki,group[,size]`, as typed or as a spreadsheet saves it."""

import csv
import re
import unicodedata
from collections import Counter
from pathlib import Path

from dumps_assets.errors import UsageError, describe

MAX_BYTES = 20_000_000
WIKI_NAME = re.compile(r"\w[\w.$-]{0,99}")
_GROUP_NAME = re.compile(r"(?!.*\.\.\.)\w[\w .-]{0,63}")
_SIZE = re.compile(r"[-+$]?\d[\d\s.,'’_eE+]*")
_FIRST_SEPARATOR = re.compile(r"[\s,;|]*[^,;\t|]*([,;\t|])")
_TITLE_LINES = 5
_HEADER_LINES = 10
_SEPARATORS = ",;\t| "
_NO_SIZE = re.compile(r"#?n/?a|unknown|none|null|tbd|[-–—?]+", re.IGNORECASE)
# A spreadsheet's error values, and a first column that is headed "#", start no comment.
_COMMENT = re.compile(r"#(?!N/A\b|(REF|VALUE|NUM|DIV/0)!|NAME\?|(?<=^#)[,;](?i:wiki|db|group)\b).*")
# The likeliest heading comes first, as a list may have both a wiki's database and its name.
_WIKI_HEADINGS = (r"(wiki)?(db|database)(name)?|wikiid", r"wikis?", r"wikiname", r"name")
_GROUP_HEADINGS = (r"groups?", r"(wiki|parallel|run|dump)?group(name|id|no|number)?")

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
    for number, cells in _entries(unicodedata.normalize("NFC", text)):
        wiki, group, size = [*cells, "", ""][:3]
        place = f"{name}, line {number}"
        if wiki.lower().rstrip(":") in ("total", "sum"):
            continue
        if not groups and _column([wiki, group], _GROUP_HEADINGS[:1]) is not None:
            raise UsageError(
                f"{place}: this looks like a header, and no column is headed wiki; add or rename one"
            )
        if not WIKI_NAME.fullmatch(wiki):
            form = "write wiki,group[,size], with one separator throughout"
            raise UsageError(f"{place}: {wiki[:80]!r} is not a wiki name; {form}")
        if not group:
            raise UsageError(f"{place}: {wiki} has no group; write wiki,group[,size]")
        if not _GROUP_NAME.fullmatch(group):
            raise UsageError(f"{place}: {group[:80]!r} is not a group name; use letters, digits, '_', '-'")
        if size and not (_SIZE.fullmatch(size) or _NO_SIZE.fullmatch(size)):
            raise UsageError(f"{place}: the size of {wiki} is not a number; write wiki,group[,size]")
        if (first := seen.setdefault(wiki.lower(), number)) != number:
            raise UsageError(f"{name}: {wiki} is listed twice, on lines {first} and {number}")
        groups[wiki] = group
    if not groups:
        raise UsageError(f"{name} lists no wiki; add a line such as: mywiki,main")
    return groups


def _entries(text: str) -> list[Row]:
    """The rows that name wikis, with their cells in the order wiki, group, size."""
    lines = [(number, _COMMENT.sub("", line)) for number, line in enumerate(text.splitlines(), 1)]
    lines = [
        (number, line) for number, line in lines if re.search(r"\w", line) and not line.startswith("```")
    ]
    # A header settles both the separator and the columns, and every other column is then ignored.
    for index, (_, line) in enumerate(lines[:_HEADER_LINES]):
        for separator in _SEPARATORS:
            header = _cells(line, separator)
            wiki, group = _column(header, _WIKI_HEADINGS), _column(header, _GROUP_HEADINGS)
            if wiki is None or group is None or (separator == " " and _separator(lines) != " "):
                continue
            rows = [(number, _cells(line, separator)) for number, line in lines]
            above = [row for row in rows[:index] if not _is_title(row[1], rows)]
            return above + [
                (number, [cells[i] if i < len(cells) else "" for i in (wiki, group)])
                for number, cells in rows[index + 1 :]
                if cells != header
            ]
    separator = _separator(lines)
    rows = [(number, _cells(line, separator)) for number, line in lines]
    used = sorted({place for _, cells in rows for place, cell in enumerate(cells) if cell})
    rows = [(number, [cells[place] for place in used if place < len(cells)]) for number, cells in rows]
    return rows[next((i for i, row in enumerate(rows[:_TITLE_LINES]) if not _is_title(row[1], rows)), 0) :]


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _column(header: list[str], patterns: tuple[str, ...]) -> int | None:
    headings = [re.sub(r"[\W_]", "", cell).lower() for cell in header]
    return next((i for each in patterns for i, name in enumerate(headings) if re.fullmatch(each, name)), None)


def _separator(lines: list[tuple[int, str]]) -> str:
    """The one that most lines have first. On a tie the last line decides, as it is never a title."""
    firsts = Counter(
        match[1] if (match := _FIRST_SEPARATOR.match(line)) else " " for _, line in reversed(lines)
    )
    return max(firsts, key=lambda each: (firsts[each], each != " "), default=",")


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
