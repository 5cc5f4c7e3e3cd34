"""Reads a scenario by name or from its YAML file."""

import os
from pathlib import Path
from typing import TypeAlias

from pydantic import ValidationError

from honor.documents import explain, read_yaml
from honor.errors import InputError
from honor_sim.freeway import Freeway
from honor_sim.macro import Macro
from honor_sim.recorded import Recorded
from honor_sim.rrc.settings import RrcScenario
from honor_sim.scenario import Highway

Scenario: TypeAlias = Highway | Freeway | Macro | Recorded
KINDS: dict[str, type[Scenario]] = {
    "highway": Highway,
    "mmwave": Highway,
    "freeway": Freeway,
    "macro": Macro,
    "recorded": Recorded,
}
BUILT_IN: dict[str, dict[str, object]] = {
    **{kind: {"kind": kind} for kind in KINDS},
    "macro-jam": {"kind": "macro", "road": {"jam": True}},
    "macro-oai": {"kind": "macro", "reports": "oai"},
    "macro-random": {"kind": "macro", "random_sites": True},
}
"""The scenarios that need no file."""


def load_scenario(name: str) -> Scenario:
    settings = BUILT_IN.get(name) or _read(Path(name))
    kind = settings.get("kind", "highway")
    model = KINDS.get(kind.strip().lower()) if isinstance(kind, str) else None
    if model is None:
        raise InputError(f"{name}: kind must be one of {', '.join(KINDS)}, not {kind!r}")
    try:
        scenario = model.model_validate(settings)
    except ValidationError as error:
        unknown = any(fault["type"] == "extra_forbidden" for fault in error.errors())
        hint = " (without `kind`, it is a highway)" if unknown and "kind" not in settings else ""
        raise InputError(f"{name}: {explain(error)}{hint}") from None
    return scenario.beside(Path(name).parent) if isinstance(scenario, RrcScenario) else scenario


def _read(path: Path) -> dict[str, object]:
    if not os.path.exists(path):  # noqa: PTH110 (Path's raises on a name that is too long)
        raise InputError(
            f"scenario {str(path)!r} is neither a file nor one of {', '.join(BUILT_IN)}"
        )
    settings = read_yaml(path, str.lower)
    if not isinstance(settings, dict):
        raise InputError(f"{path}: not a scenario: it needs settings such as `kind: highway`")
    return settings
