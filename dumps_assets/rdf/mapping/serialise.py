"""Nodes as N-Triples or Turtle. Both have one triple a line."""

import re
from collections.abc import Callable, Iterable
from json.encoder import encode_basestring

from dumps_assets.rdf.mapping.memo import Memo
from dumps_assets.rdf.mapping.vocabulary import Node, T

Serialiser = Callable[[Iterable[Node]], bytes]

_split_name = re.compile(r"<(.*[/#:])([A-Za-z0-9][A-Za-z0-9_-]*)>").fullmatch


def ntriples(nodes: Iterable[Node]) -> bytes:
    pieces: list[str] = []
    for subject, pairs in nodes:
        pieces += subject, " ", f" .\n{subject} ".join(pairs), " .\n"
    return "".join(pieces).encode()


class Turtle:
    def __init__(self, prefixes: dict[str, str]) -> None:
        self.preamble = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in prefixes.items()).encode()
        self._prefixes = {iri: name for name, iri in prefixes.items()}
        self._predicates: Memo[str, str] = Memo(lambda term: "a" if term == T["a"] else self._name(term))
        self._names = Memo(self._name)
        self._pairs = Memo(self._pair)

    def _name(self, term: str) -> str:
        match = _split_name(term)
        prefix = match and self._prefixes.get(match[1])
        return f"{prefix}:{match[2]}" if match and prefix else term

    def _pair(self, pair: str) -> str:
        predicate, _, term = pair.partition(" ")
        if term[0] == "<":
            term = self._names[term]
        elif term[0] == '"':
            text, _, suffix = term.rpartition('"')
            if suffix.startswith("^^"):
                term = f'{text}"^^{self._names[suffix[2:]]}'
            elif "\\" in text:
                term = encode_basestring(text[1:].encode().decode("unicode_escape")) + suffix
        return f"{self._predicates[predicate]} {term}"

    def __call__(self, nodes: Iterable[Node]) -> bytes:
        pieces: list[str] = []
        shorten = self._pairs.__getitem__
        for subject, pairs in nodes:
            pieces += self._names[subject], " ", " ;\n\t".join(map(shorten, pairs)), " .\n"
        return "".join(pieces).encode()
