"""Gathers the settings from a file, the environment and the command line."""

import difflib
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_snake
from pydantic_settings import EnvSettingsSource

from honor.documents import explain, read_limited, read_yaml
from honor.errors import InputError
from honor.ric.platforms import platform_variables
from honor.service.settings import XappSettings

DESCRIPTOR_FILE = "config-file.json"

_SCHEMAS = XappSettings.model_json_schema()["properties"]
_LISTS = {
    key
    for key, schema in _SCHEMAS.items()
    if any(form.get("type") == "array" for form in schema.get("anyOf", [schema]))
}
_WORDS = {"name", *(key for key, schema in _SCHEMAS.items() if "enum" in schema)}
"""The settings that may be written in any letter case."""
_PATHS = ("model", "models_dir", "record_dir", "rmr_seed_file")

Values = dict[str, Any]


def load_settings(
    file: Path | None,
    environ: Mapping[str, str],
    assignments: Iterable[str] = (),
    **options: object,
) -> XappSettings:
    """Later sources win: the file, the platform's variables, `HONOR_*`, `--set`, other options."""
    if file is None and (folder := environ.get("XAPP_DESCRIPTOR_PATH")):
        file = Path(folder) / DESCRIPTOR_FILE
    sources = {str(file): _from_file(file)} if file else {}
    sources |= _from_environment(environ)
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: write --set key=value")
        sources[f"--set {key}"] = {key: value}
    sources["the command line"] = {k: v for k, v in options.items() if v is not None}

    values: Values = {}
    origins: dict[str, str] = {}
    for origin, given in sources.items():
        tidy = _tidy(origin, given)
        values |= tidy
        origins |= dict.fromkeys(tidy, origin)
    try:
        return XappSettings.model_validate({k: v for k, v in values.items() if v not in (None, "")})
    except ValidationError as error:
        causes = explain(error)
        places = {origin for key, origin in origins.items() if re.search(rf"(^|; ){key}\b", causes)}
        raise InputError(f"{', '.join(sorted(places))}: {causes}") from None


def _unique(pairs: Iterable[tuple[Any, Any]]) -> Values:
    values: Values = {}
    for key, value in pairs:
        if key in values:
            raise ValueError(f"the key {key!r} is given twice")
        values[key] = value
    return values


def _read_json(path: Path) -> object:
    try:
        return json.loads(read_limited(path), object_pairs_hook=_unique)
    except ValueError as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None


def _from_file(path: Path) -> Values:
    document = _read_json(path) if path.suffix.lower() == ".json" else read_yaml(path)
    if isinstance(document, dict) and document.keys() & {"controls", "messaging", "containers"}:
        controls = document.get("controls") or {}
        name = {"name": document["name"]} if "name" in document else {}
        document = name | controls if isinstance(controls, dict) else controls
    if not isinstance(document, dict | None):
        raise InputError(f"{path}: expected settings as `key: value`, or an xApp descriptor")
    values = _tidy(str(path), document or {})
    paths = {key: values[key] for key in _PATHS if isinstance(values.get(key), Path)}
    return values | {key: path.parent / value for key, value in paths.items()}


def _from_environment(environ: Mapping[str, str]) -> dict[str, Values]:
    given = {name: value.strip() for name, value in environ.items() if value.strip()}
    # Other HONOR_ variables are no error: Kubernetes makes some for a Service named honor.
    own = EnvSettingsSource(XappSettings)
    own.env_vars = {name.lower(): value for name, value in given.items() if name.isupper()}
    named = {f"HONOR_{key.upper()}": {key: value} for key, value in own().items()}
    return platform_variables(given) | named


def _tidy(origin: str, given: Mapping[Any, Any]) -> Values:
    """The same settings, however their keys and lists were spelled."""
    spellings = {key.replace("_", ""): key for key in XappSettings.model_fields}
    values: Values = {}
    for written, value in given.items():
        key = spellings.get("".join(filter(str.isalnum, str(written))).lower())
        if key is None:
            near = difflib.get_close_matches(
                to_snake(str(written)[:80]), XappSettings.model_fields, 1
            )
            hint = f"did you mean {near[0]}?" if near else "see docs/settings.md"
            raise InputError(f"{origin}: there is no setting {written!r:.80}: {hint}")
        if key in values:
            raise InputError(f"{origin}: {key} is given twice")
        if isinstance(value, bool) and XappSettings.model_fields[key].annotation is not bool:
            raise InputError(f"{origin}: {key} takes a value, not yes or no")
        try:
            values[key] = _from_text(key, value.strip()) if isinstance(value, str) else value
        except (ValueError, RecursionError) as error:
            raise InputError(f"{origin}: {key}: {error}") from None
    return values


def _from_text(key: str, text: str) -> object:
    if not text:
        return None
    if key == "node_settings" or (key in _LISTS and text.startswith("[")):
        return json.loads(text)
    if key in _LISTS:
        return text.replace(",", " ").replace(";", " ").split()
    if key in _PATHS:
        return Path(text).expanduser()
    return text.lower() if key in _WORDS else text
