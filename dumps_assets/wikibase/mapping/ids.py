"""Entity ids and their IRIs."""

import re

from dumps_assets.wikibase.mapping.context import Options

LETTERS = {"item": "Q", "property": "P", "lexeme": "L", "mediainfo": "M", "entity-schema": "E"}

_TYPES = {letter: entity_type for entity_type, letter in LETTERS.items()}
_NUMBER = "[1-9][0-9]{0,9}"
is_id = re.compile(f"[{''.join(_TYPES)}]{_NUMBER}|L{_NUMBER}-[FS]{_NUMBER}").fullmatch


def checked_id(stored: str) -> str:
    entity_id = stored.upper()
    if not is_id(entity_id):
        raise ValueError("an entity id is malformed")
    return entity_id


def type_of(entity_id: str) -> str:
    return "form" if "-F" in entity_id else "sense" if "-S" in entity_id else _TYPES[entity_id[0]]


class EntityIris:
    def __init__(self, options: Options) -> None:
        self._bases = {letter: options.source_of(kind).concept_uri for letter, kind in _TYPES.items()}

    def of(self, entity_id: str) -> str:
        if not is_id(entity_id):
            entity_id = checked_id(entity_id)
        return f"<{self._bases[entity_id[0]]}{entity_id}>"
