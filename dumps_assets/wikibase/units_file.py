"""The table of unit conversions that `units_file` names."""

import json
import re
from decimal import Decimal
from pathlib import Path
from typing import Any

from dumps_assets.errors import Fault, describe

_is_item = re.compile(r"Q[1-9][0-9]{0,9}").fullmatch
_is_number = re.compile(r"\+?([0-9]{1,100}(\.[0-9]{1,100})?|\.[0-9]{1,100})([eE][-+]?[0-9]{1,2})?").fullmatch
_EXAMPLE = '{"Q3710": {"factor": "0.3048", "unit": "Q11573"}}'


def _without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise ValueError(f"{key} is given twice, with different values")
    return found


def _item(text: Any) -> str:
    if not isinstance(text, str) or not _is_item(item := text.strip().upper()):
        raise ValueError(f"{text!r} is not an item id; write entries as in {_EXAMPLE}")
    return item


def _conversion(unit: str, entry: Any) -> tuple[str, str]:
    match entry:
        case {"factor": factor, "unit": standard} | [factor, standard]:
            if not isinstance(factor, str) or not _is_number(factor.strip()) or not Decimal(factor):
                raise ValueError(f'{unit}: the factor {factor!r} is not a positive number such as "0.3048"')
            return f"{Decimal(factor):f}", _item(standard)
    raise ValueError(f"{unit} needs a factor and a unit, as in {_EXAMPLE}")


def read_units(path: Path) -> dict[str, tuple[str, str]]:
    """Factors and standard units by unit. Numbers are read as text, as their digits set the result's."""
    try:
        table = json.loads(
            path.read_bytes(), parse_float=str, parse_int=str, object_pairs_hook=_without_conflicts
        )
        if not isinstance(table, dict):
            raise ValueError(f"write one JSON object, as in {_EXAMPLE}")
        return _without_conflicts([(_item(unit), _conversion(unit, entry)) for unit, entry in table.items()])
    except OSError as error:
        raise Fault(f"cannot read units_file: {describe(error)}") from None
    except (ValueError, RecursionError) as error:
        raise Fault(f"units_file {path}: {error}") from None
