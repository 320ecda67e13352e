"""The serialization format of each content model."""

import re
from collections.abc import Mapping

from dumps_assets.lake.scratch_database import literal

# Each content model's default format, which no table holds. The first pattern that matches counts.
_FORMATS = {
    "wikitext|proofread-.*": "text/x-wiki",
    "css|sanitized-css": "text/css",
    "javascript": "text/javascript",
    "(?i).*json.*|wikibase-.*": "application/json",
    "EntitySchema|GadgetDefinition|flow-board|MassMessageListContent": "application/json",
    ".*": "text/plain",
}


def format_case(own: Mapping[str, str]) -> str:
    """SQL for the format of `model_name`. `own` has the formats that the settings give."""
    formats = {re.escape(model): kind for model, kind in own.items()} | _FORMATS
    cases = (
        f"WHEN regexp_full_match(model_name, {literal(p)}) THEN {literal(kind)}"
        for p, kind in formats.items()
    )
    return f"CASE {' '.join(cases)} END"
