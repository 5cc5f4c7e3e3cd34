"""The policies that run from reports alone, by name.

They are imported when the first is named: with SciPy and ONNX Runtime that takes most of a second,
which a command that only reads or writes traces should not pay.
"""

import importlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from honor.cells import Road
from honor.errors import InputError
from honor.policies.spec import PolicySettings, PolicySpec, parse
from honor.policy import Policy

DEFAULT_POLICY = "honor"
NAMES = ("a3", "threshold", "dt", "tuned", "honor-paper", "honor", "huc", "huc-plus", "rss")
IN_PROCESS_ONLY = {"clairvoyant": "the future", "dual": "positions", "huc-ddpg": "positions"}
"""Policies that need what no report carries."""


def takes_model(text: str) -> bool:
    return model_path(text) is not None


def model_path(text: str, model: Path | None = None) -> Path | None:
    """The file that the policy would load: its own setting, else `model`, else the shipped one."""
    from honor.policies.model_file import SHIPPED

    spec = parse(text)
    if spec.name not in SHIPPED:
        return None
    return Path(spec.settings.get("model") or model or SHIPPED[spec.name])


def check_policy(text: str, model: Path | None = None) -> None:
    """Refuse a name, setting or model that no road could use, before anything starts."""
    _builder(text, model)


def make_policy(text: str, road: Road, model: Path | None = None) -> Policy:
    policy = _builder(text, model)(road)
    policy.spec = str(parse(text))
    return policy


def _builder(text: str, model: Path | None) -> Callable[[Road], Policy]:
    from honor.policies import paper
    from honor.policies.a3 import A3, A3Settings
    from honor.policies.dynamic_ttt import DynamicTtt
    from honor.policies.huc.plus import HucPlus, PlusSettings
    from honor.policies.huc.sequential import Huc, HucSettings, Rss
    from honor.policies.model_file import load_model
    from honor.policies.q_network import policy as learned
    from honor.policies.threshold import Threshold
    from honor.policies.tuned import Tuned, TunedSettings

    spec = parse(text)
    path = model_path(text, model)
    if model is not None and path is None:
        raise InputError(f"policy {spec.name} takes no model, and {model} was given")
    match spec.name:
        case "a3":
            return partial(A3, settings=spec.validated(A3Settings))
        case "threshold" | "dt":
            spec.validated(PolicySettings)
            return Threshold if spec.name == "threshold" else DynamicTtt
        case "tuned":
            return partial(Tuned, settings=spec.validated(TunedSettings))
        case "honor" if path:
            settings = spec.validated(learned.HonorSettings)
            learned.check_model(loaded := load_model(path))
            return partial(learned.honor, model=loaded, settings=settings)
        case "honor-paper" if path:
            spec.validated(paper.PaperSettings)
            paper.check_model(loaded := load_model(path))
            return partial(paper.HonorPaper, model=loaded)
        case "huc":
            return partial(Huc, settings=spec.validated(HucSettings))
        case "huc-plus":
            return partial(HucPlus, settings=spec.validated(PlusSettings))
        case "rss":
            spec.validated(PolicySettings)
            return Rss
        case name if name in IN_PROCESS_ONLY:
            raise InputError(
                f"policy {name} needs {IN_PROCESS_ONLY[name]}, which no report carries: "
                "it runs in `honor evaluate` only"
            )
        case name if ":" in name:
            return _users_class(spec)
    raise InputError(
        f"unknown policy {spec.name!r}: choose from {', '.join(NAMES)}, "
        "or name your own as package.module:Class"
    )


def _users_class(spec: PolicySpec) -> Callable[[Road], Policy]:
    module, _, name = spec.name.partition(":")
    try:
        found = getattr(importlib.import_module(module), name)
    except Exception as error:  # Their module may raise anything.
        raise InputError(f"policy {spec.name}: {error} (is its folder on PYTHONPATH?)") from error
    if not (isinstance(found, type) and issubclass(found, Policy)):
        raise InputError(f"policy {spec.name}: not a subclass of honor.policy.Policy")

    def build(road: Road) -> Policy:
        try:
            return found(road, **spec.settings)
        except TypeError as error:
            raise InputError(f"policy {spec}: {error}") from error

    return build
