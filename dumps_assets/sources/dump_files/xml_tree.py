"""Parses a MediaWiki XML file with expat, and hands over elements as they end, so memory stays flat."""

import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser
from xml.parsers import expat

from dumps_assets.sources.dump_files.compression import BadFile, chunks
from dumps_assets.sources.dump_files.shares import Share

# For one revision, log item or upload, and for whatever lies between two of them.
MAX_RECORD_BYTES = 64 * 2**20
MAX_RECORD_TAGS = 1_000_000
_FEED_BYTES = 2**15  # the elements of this much XML stay in the processor's cache
_RECORD_START = re.compile(rb"<(?:page|logitem)[\s>]")
_DEFAULT_NAMESPACE = re.compile(rb'(<mediawiki\s[^>]*?)xmlns="[^"<>]*"')


@dataclass
class Ended:
    """The elements that ended in one stretch of the file."""

    root: Element
    prefix: str  # of every tag: its XML namespace in braces, or nothing
    size: int  # of the stretch
    siteinfo: Element | None = None
    pages: list[Element] = field(default_factory=list)
    revisions: list[Element] = field(default_factory=list)
    revision_pages: list[str | None] = field(default_factory=list)  # the page id of each revision
    log_items: list[Element] = field(default_factory=list)


def ended_elements(share: Share) -> Generator[Ended, None, None]:
    builder = TreeBuilder()
    document = builder.start("document", {})  # gives access to the root while it is open
    parser = XMLParser(target=builder)
    pending_bytes = pending_tags = 0
    try:
        with closing(chunks(share.path, share.threads)) as content:
            for data in _own_part(share, _checked(share, content)):
                for start in range(0, len(data), _FEED_BYTES):
                    parser.feed(fed := data[start : start + _FEED_BYTES])
                    pending_bytes += len(fed)
                    if len(document) and (ended := _take(document[0], pending_bytes, is_closed=False)):
                        pending_bytes = pending_tags = 0
                        yield ended
                        continue
                    pending_tags += fed.count(b"<") + fed.count(b"=")
                    if pending_bytes > MAX_RECORD_BYTES or pending_tags > MAX_RECORD_TAGS:
                        limits = f"{MAX_RECORD_BYTES:,} bytes or {MAX_RECORD_TAGS:,} tags"
                        raise BadFile(
                            share.path, f"has a revision or other element past the limit of {limits}"
                        )
    except (ParseError, expat.ExpatError, LookupError, ValueError) as error:
        # A share lacks the other shares' lines, so its line numbers would mislead.
        cause = str(error) if share.count == 1 else str(error).partition(":")[0]
        raise BadFile(share.path, f"is damaged, or is not XML: {cause}") from None
    try:
        parser.close()
    except ParseError:
        raise BadFile(share.path, "is cut: it does not end with </mediawiki>") from None
    yield _take(document[0], pending_bytes, is_closed=True) or Ended(document[0], "", 0)


def _checked(share: Share, content: Iterator[bytes]) -> Iterator[bytes]:
    """Refuses a DOCTYPE, the only place where entities can be declared, before the real parser sees it."""
    tags: list[str] = []

    def refuse(*_: object) -> None:
        raise BadFile(share.path, "has a DOCTYPE, which no MediaWiki dump has; entities are not read")

    first = next(content, b"")
    probe = expat.ParserCreate()
    probe.StartDoctypeDeclHandler = refuse
    probe.StartElementHandler = lambda name, _: tags.append(name)
    for start in range(0, min(len(first), _FEED_BYTES), 1024):
        probe.Parse(first[start : start + 1024])
        if tags:
            break
    if not tags or tags[0].rpartition(":")[2] != "mediawiki":
        raise BadFile(share.path, "is not a MediaWiki XML dump: it does not start with <mediawiki>")
    # Tags without a namespace are quicker to build and to find.
    yield _DEFAULT_NAMESPACE.sub(rb"\1", first[:_FEED_BYTES], 1) + first[_FEED_BYTES:]
    yield from content


def _own_part(share: Share, content: Iterable[bytes]) -> Iterator[bytes]:
    """A whole document with this share's pages. The first page that starts in a chunk begins a new turn."""
    if share.count == 1:
        yield from content
        return
    turn, previous, may_cut = -1, b"", True  # the header, which is turn -1, is for every share
    for chunk in content:
        # After the start of a comment or of CDATA, `<page>` may be mere text.
        may_cut = may_cut and b"<!" not in chunk and b"<!" not in previous + chunk[:1]
        previous = chunk[-1:]
        found = _RECORD_START.search(chunk) if may_cut else None
        if turn < 0 and not found:
            turn, may_cut = 0, False
            if not share.owns(turn):
                yield b"<mediawiki>"
        if turn < 0 or share.owns(turn):
            yield chunk[: found.start()] if found else chunk
        if found and share.owns(turn := turn + 1):
            yield chunk[found.start() :]
    if not share.owns(turn):
        yield b"</mediawiki>"


def _take(root: Element, size: int, is_closed: bool) -> Ended | None:
    """Remove what has ended from the tree. Only the last child of an open element can be open."""
    prefix = root.tag.removesuffix("mediawiki")
    page, revision, log_item, page_id = (prefix + name for name in ("page", "revision", "logitem", "id"))
    ended = Ended(root, prefix, size)
    children = root[:] if is_closed else root[:-1]
    del root[: len(children)]
    pages = ended.pages = [child for child in children if child.tag == page]
    if len(pages) < len(children):
        ended.log_items = [child for child in children if child.tag == log_item]
        ended.siteinfo = next((child for child in children if child.tag == prefix + "siteinfo"), None)
    if len(root) and root[0].tag == page:
        page_fields = {page_id, *(prefix + name for name in ("title", "ns", "redirect"))}
        open_page, finished = root[0], Element(page)
        if any(child.tag not in page_fields for child in open_page[:-1]):
            finished.extend(open_page[:-1])
            open_page[:-1] = [child for child in finished if child.tag in page_fields]
            pages = [*pages, finished]
    for each in pages:
        found = each.findall(revision)
        ended.revisions += found
        ended.revision_pages += [each.findtext(page_id)] * len(found)
        ended.log_items += each.findall(log_item)  # where schemas before 0.7 may put them
    return ended if children or pages else None
