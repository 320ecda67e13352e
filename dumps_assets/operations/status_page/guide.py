"""What each published file is for, and a line of code that opens it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dumps_assets.datasets.registry import Dataset

JOB_PURPOSES = {
    "xml": "Pages and their text in MediaWiki's own format. Take these to mirror, import or read a wiki.",
    "rdf": "Wikibase entities, to load into a triple store or to read one by one.",
    "metrics": "Edits and editors by month, as small Parquet files.",
    "history": "Every edit, page and account event with its context, as Parquet. Start here for research.",
    "history_tsv": "The same events as text files, laid out as Wikimedia's.",
    "tables": "The database tables as Parquet, without what the wiki hides.",
}
# By a part of the file's name. The first that fits is taken.
FILE_PURPOSES = {
    r"-multistream-index": "Where each article starts in the multistream file",
    r"-pages-articles-multistream": "The current articles and templates, in blocks that open one by one",
    r"-pages-articles": "Articles and templates with their current text",
    r"-pages-meta-current": "All pages with their current text, talk and user pages too",
    r"-pages-meta-history": "Every revision with its text: the whole wiki",
    r"-pages-logging": "The public logs",
    r"-stub-meta-history": "Every revision, without text",
    r"-stub-meta-current": "Each page's newest revision, without text",
    r"-stub-articles": "Each article's newest revision, without text",
    r"-siteinfo-namespaces": "The wiki's namespaces",
    r"-md5sums\.txt$": "MD5 checksums of the dumps",
    r"-sha1sums\.txt$": "SHA-1 checksums of the dumps",
    r"^dumpstatus\.json$": "Each dump's state and files, for scripts",
    r"^_manifest\.json$": "Rows, checks and SHA-256 checksums",
    r"^dcatap\.rdf$": "The catalogue of these dumps, in DCAT-AP",
    r"\.ttl\.\w+$": "RDF as Turtle",
    r"\.nt\.\w+$": "RDF as N-Triples",
    r"\.json\.\w+$": "JSON, one entity on each line",
}
_TRIPLE = r"(\S+) (\S+) (.*) \."
_AS_TEXT = "quoting=3, keep_default_na=False"  # or a page that is titled NaN would have no title
_PATTERNS = [(re.compile(pattern), purpose) for pattern, purpose in FILE_PURPOSES.items()]


class Recipe(NamedTuple):
    """The code is `before`, the quoted addresses with commas between them, and `after`."""

    tool: str
    before: str
    names: Sequence[str]
    after: str
    is_partial: bool = False  # it opens only the first of several parts


def purpose_of(name: str) -> str:
    return next((purpose for pattern, purpose in _PATTERNS if pattern.search(name)), "")


def recipe_for(dataset: Dataset, names: Sequence[str]) -> Recipe | None:
    """None if no tool here reads any of these files."""

    def first(pattern: str) -> list[str]:
        return [name for name in names if re.search(pattern, name)][:1]

    if dataset.is_parquet:
        return Recipe("DuckDB", "SELECT * FROM read_parquet([", names, "])")
    if dataset.layout == "tsv":
        options = f"sep='\\t', {_AS_TEXT}, na_values='', names='{' '.join(dataset.columns)}'.split()"
        return Recipe("pandas", "pandas.read_csv(", names[:1], f", {options})", len(names) > 1)
    if dataset.layout == "xml" and (found := first(r"\.xml(-p\d+p\d+)?\.\w+$")):
        element = "logitem" if "logitem" in dataset.columns else "revision"
        options = f"parser='etree', xpath='.//{{*}}{element}'"
        is_partial = bool(re.search(r"\d\.xml", found[0]))
        return Recipe("pandas", "pandas.read_xml(", found, f", {options})", is_partial)
    if found := first(r"\.json\.(gz|zst)$"):
        return Recipe("DuckDB", "SELECT json->>'id' AS id, json FROM read_json_objects(", found, ")")
    if found := first(r"\.nt\.(gz|zst)$"):
        split = f"unnest(regexp_extract(line, '{_TRIPLE}', ['subject', 'predicate', 'object']))"
        options = "columns={'line': 'text'}, sep=chr(0), quote='', auto_detect=false"
        return Recipe("DuckDB", f"SELECT {split} FROM read_csv(", found, f", {options})")
    if found := first(r"\.nt\.\w+$"):  # DuckDB reads no bzip2
        options = f"sep='\\x01', {_AS_TEXT}, names=['line']"
        return Recipe("pandas", "pandas.read_csv(", found, f", {options}).line.str.extract(r'{_TRIPLE}')")
    if found := first(r"\.ttl\.\w+$"):
        after = ", compression='infer').open(), pyoxigraph.RdfFormat.TURTLE, lenient=True)"
        return Recipe("Python", "pyoxigraph.parse(fsspec.open(", found, after)
    return None
