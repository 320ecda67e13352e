"""Nodes as N-Triples or Turtle. Both have one triple a line."""

import re
from codecs import unicode_escape_decode
from collections.abc import Callable, Iterable
from json.encoder import encode_basestring

from dumps_assets.wikibase.mapping.memo import Memo
from dumps_assets.wikibase.mapping.vocabulary import Node, T

Serialiser = Callable[[Iterable[Node]], bytes]

_is_local_name = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*>").fullmatch
_split_name = re.compile(r"<(.*[/#:])([A-Za-z0-9][A-Za-z0-9_-]*)>").fullmatch


def ntriples(nodes: Iterable[Node]) -> bytes:
    pieces: list[str] = []
    for subject, pairs in nodes:
        pieces += subject, " ", f" .\n{subject} ".join(pairs), " .\n"
    return "".join(pieces).encode()


class Turtle:
    def __init__(self, prefixes: dict[str, str]) -> None:
        self.preamble = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in prefixes.items()).encode()
        self._prefixes = {iri: f"{name}:" for name, iri in prefixes.items()}
        self._by_folder = {f"<{iri[:-1]}": name for iri, name in self._prefixes.items() if iri.endswith("/")}
        self._recurring = Memo(self._name)
        self._predicates = Memo(self._predicate)
        constants = (pair.split(" ") for pair in list(T.values()) if " " in pair)
        self._constants = {f"{p} {o}": self._predicate(p) + self._name(o) for p, o in constants}

    def _name(self, term: str) -> str:
        match = _split_name(term)
        return self._prefixes[match[1]] + match[2] if match and match[1] in self._prefixes else term

    def _predicate(self, term: str) -> str:
        return "a " if term == T["a"] else f"{self._name(term)} "

    def _term(self, term: str) -> str:
        if term[0] == "<":
            # The names of entities and nodes rarely recur, so they go round the cache.
            folder, _, local = term.rpartition("/")
            if (prefix := self._by_folder.get(folder)) and _is_local_name(local):
                return prefix + local[:-1]
            return self._recurring[term]
        if term[-1] == ">":
            text, _, datatype = term.rpartition("^")
            return f"{text}^{self._recurring[datatype]}"
        if "\\" in term:
            text, _, tag = term.rpartition('"')
            return encode_basestring(unicode_escape_decode(text[1:])[0]) + tag
        return term

    def __call__(self, nodes: Iterable[Node]) -> bytes:
        pieces: list[bytes] = []
        seen: dict[str, str] = {}  # an entity repeats its labels, its best values and its statements' names
        constant, predicates, shorten = self._constants.get, self._predicates, self._term
        for subject, pairs in nodes:
            lines = []
            for pair in pairs:
                if not (line := constant(pair)):
                    predicate, _, term = pair.partition(" ")
                    if not (short := seen.get(term)):
                        short = seen[term] = shorten(term)
                    line = predicates[predicate] + short
                lines.append(line)
            body = " ;\n\t".join(lines)
            pieces.append(f"{seen.get(subject) or shorten(subject)} {body} .\n".encode())
        return b"".join(pieces)
