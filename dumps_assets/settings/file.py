"""Finds and reads the settings file, and words its faults."""

import os
import tomllib
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from dumps_assets.errors import UsageError, describe, suggestion
from dumps_assets.settings.model import Paths, Settings, lake_at
from dumps_assets.settings.wiki import Wiki, WikiSettings
from dumps_assets.settings.wiki_list import read_wiki_list

CONFIG_VARIABLE = "DUMPS_ASSETS_CONFIG"
MAX_BYTES = 20_000_000

Model = TypeVar("Model", bound=BaseModel)


def read_settings(file: Path | None = None) -> Settings:
    file = Path(os.path.abspath(file or os.environ.get(CONFIG_VARIABLE) or "dumps.toml"))
    try:
        if file.stat().st_size > MAX_BYTES:
            raise UsageError(f"{file}: a settings file may hold at most {MAX_BYTES:,} bytes")
        raw = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise UsageError(f"no settings at {file}; give --config, or run `dumps-assets init DIR`") from None
    except OSError as error:
        raise UsageError(f"cannot read the settings: {describe(error)}") from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise UsageError(f"{file} is not TOML in UTF-8: {error}") from None
    return _settings(raw, file)


def _settings(raw: dict[str, Any], file: Path) -> Settings:
    known = {"defaults", *Settings.model_fields} - {"file"}
    for key in raw.keys() - known:
        hint = "; it belongs under [defaults]" if key in WikiSettings.model_fields else suggestion(key, known)
        raise UsageError(f"{file}: unknown key {key}{hint}")
    defaults = _section(raw.pop("defaults", {}), "defaults", file)
    overrides = _section(raw.pop("wikis", {}), "wikis", file)
    groups = read_wiki_list(file.parent / str(raw.get("wiki_file", "wikis.csv")))
    for name in overrides.keys() - groups.keys():
        raise UsageError(f"{file}: [wikis.{name}] is not in the wiki list{suggestion(name, groups)}")
    slots = lake_at(file.parent, _validated(Paths, raw.get("paths", {}), file, "paths")).slots

    wikis = {
        name: _wiki(file, slots, name, group, defaults, overrides.get(name, {}))
        for name, group in groups.items()
    }
    return _validated(Settings, raw | {"file": file, "wikis": wikis, "defaults": defaults}, file, "")


def unlisted_wiki(settings: Settings, name: str, overrides: dict[str, Any]) -> Wiki:
    """A wiki that has left the list, by today's defaults and the overrides that it had."""
    return _wiki(settings.file, settings.lake.slots, name, "", settings.defaults, overrides)


def _wiki(file: Path, slots: Path, name: str, group: str, defaults: dict[str, Any], overrides: Any) -> Wiki:
    own = _section(overrides, f"wikis.{name}", file)
    if "database" in own:
        if "dump_files" in own:
            raise UsageError(f"{file}: wikis.{name}: set either database or dump_files, not both")
        defaults = {key: value for key, value in defaults.items() if key != "dump_files"}
    stated = _validated(WikiSettings, _merged(defaults, own), file, "defaults", (f"wikis.{name}", own))
    return Wiki(**dict(stated), name=name, group=group, root=file.parent, slots=slots, overrides=own)


def _section(value: Any, name: str, file: Path) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise UsageError(f"{file}: {name} must be a table, written [{name}]")
    return value


def _merged(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merged(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in own.items()
    }


def _validated(
    model: type[Model], raw: Any, file: Path, section: str, override: tuple[str, dict[str, Any]] = ("", {})
) -> Model:
    try:
        return model.model_validate(raw)
    except ValidationError as error:
        # A mistyped key also makes the right one missing, and the former is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    path = [str(part) for part in first["loc"] if part != "[key]"]
    if override[1] and (not path or path[0] in override[1]):
        section = override[0]
    key = ".".join(filter(None, [section, *path]))
    if first["type"] == "extra_forbidden":
        hint = suggestion(path[-1], _keys_at(model, path[:-1]))
        if path[-1] in Settings.model_fields.keys() - {"file"} and not isinstance(first["input"], dict):
            hint = "; it belongs at the top of the file, above the first [section]"
        raise UsageError(f"{file}: unknown key {key}{hint}")
    if first["type"] == "missing":
        raise UsageError(f"{file}: {key} is not set")
    raise UsageError(": ".join(filter(None, [str(file), key, first["msg"].removeprefix("Value error, ")])))


def _keys_at(model: type[BaseModel], path: list[str]) -> list[str]:
    for part in path:
        if field := model.model_fields.get(part):
            kinds: tuple[Any, ...] = (field.annotation, *get_args(field.annotation))
            model = next((kind for kind in kinds if hasattr(kind, "model_fields")), None) or model
    return list(model.model_fields)
