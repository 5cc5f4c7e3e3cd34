"""A scenario as a campaign takes it: a built-in name, a file, or the settings of one as a dict."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from pydantic import BaseModel

from honor.documents import read_yaml
from honor.errors import InputError
from honor.files import write_whole
from honor_sim import RunSpec, resolved
from honor_sim.scenario_file import BUILT_IN, load_scenario
from honor_training.campaign.fingerprint import digest_of

Scenario: TypeAlias = str | Path | Mapping[str, Any]

_FILE_SETTINGS = ("sites", "mobility", "channels")


def name_or_file(scenario: Scenario) -> str:
    """What a `RunSpec` takes. A dict becomes a file that lasts as long as this process."""
    if not isinstance(scenario, Mapping):
        return str(scenario)
    text = json.dumps(_from_folder(scenario, Path.cwd()), default=_plain, sort_keys=True)
    path = Path(_scratch().name) / f"{digest_of(text)[:16]}.yaml"
    if not path.exists():
        write_whole(path, text.encode())
    try:
        load_scenario(str(path))
    except InputError as error:
        raise InputError(str(error).replace(str(path), "scenario")) from None
    return str(path)


def scenario_name(scenario: Scenario) -> str:
    """For results. A dict is spelled like a policy: `macro[reports=oai]`."""
    if not isinstance(scenario, Mapping):
        return Path(scenario).name
    settings = dict(_flat(scenario))
    kind = settings.pop("kind", "highway")
    pairs = ";".join(f"{name}={value}" for name, value in settings.items())
    return f"{kind}[{pairs}]" if pairs else str(kind)


def density_of(spec: RunSpec) -> float | None:
    """`None` where the traffic does not depend on it."""
    spec = resolved(spec)
    fixed = spec.mobility or spec.channels or load_scenario(spec.scenario).kind == "freeway"
    return None if fixed else spec.density


def with_setting(scenario: Scenario, name: str, value: object) -> dict[str, Any]:
    """Its settings as the user gave them, and one more, such as `radio.rsu_power_dbm`."""
    source = name_or_file(scenario)
    model: object = load_scenario(source)
    given: Any = BUILT_IN.get(source) or read_yaml(Path(source), str.lower)
    branch = tree = _from_folder(given, Path(source).parent)
    *sections, key = name.lower().split(".")
    for section in sections:
        model, own = getattr(model, section, None), branch.get(section, {})
        if not isinstance(own, Mapping):  # A short form, such as `reports: oai`.
            own = model.model_dump(exclude_unset=True) if isinstance(model, BaseModel) else {}
        branch[section] = dict(own)
        branch = branch[section]
    branch[key] = value
    return tree


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="honor-scenarios-")


def _from_folder(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    def absolute(value: object) -> object:
        if isinstance(value, list | tuple):
            return [absolute(item) for item in value]
        if isinstance(value, str | Path):
            return str((folder / Path(value).expanduser()).absolute())
        return value

    return {k: absolute(v) if k in _FILE_SETTINGS else v for k, v in settings.items()}


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
