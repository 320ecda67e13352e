"""Nodes as N-Triples or Turtle. Both have one triple a line."""

import re
from codecs import unicode_escape_decode
from collections.abc import Callable, Iterable
from json.encoder import encode_basestring

from dumps_assets.rdf.mapping.memo import Memo
from dumps_assets.rdf.mapping.vocabulary import Node, T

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
        self._recurring = Memo(self._any_name)
        self._predicates = Memo(self._predicate)
        self._constants = {pair: self._pair(pair) for pair in list(T.values()) if " " in pair}

    def _any_name(self, term: str) -> str:
        match = _split_name(term)
        return self._prefixes[match[1]] + match[2] if match and match[1] in self._prefixes else term

    def _predicate(self, term: str) -> str:
        return "a" if term == T["a"] else self._any_name(term)

    def _name(self, term: str) -> str:
        """As `_any_name`, but quicker for the names of entities and nodes, which rarely recur."""
        folder, _, local = term.rpartition("/")
        if (prefix := self._by_folder.get(folder)) and _is_local_name(local):
            return prefix + local[:-1]
        return self._recurring[term]

    def _pair(self, pair: str) -> str:
        predicate, _, term = pair.partition(" ")
        if term[0] == "<":
            term = self._name(term)
        elif term[-1] == ">":
            text, _, datatype = term.rpartition("^")
            term = f"{text}^{self._recurring[datatype]}"
        elif "\\" in term:
            text, _, tag = term.rpartition('"')
            term = encode_basestring(unicode_escape_decode(text[1:])[0]) + tag
        return f"{self._predicates[predicate]} {term}"

    def __call__(self, nodes: Iterable[Node]) -> bytes:
        pieces: list[str] = []
        constant, shorten = self._constants.get, self._pair
        for subject, pairs in nodes:
            lines = [constant(pair) or shorten(pair) for pair in pairs]
            pieces += self._name(subject), " ", " ;\n\t".join(lines), " .\n"
        return "".join(pieces).encode()
