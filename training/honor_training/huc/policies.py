"""The policies that need the simulator at hand, by name."""

from collections.abc import Callable
from pathlib import Path

from honor.errors import InputError
from honor.policies import model_path
from honor.policies.model_file import load_model
from honor.policies.spec import PolicySettings, parse
from honor.policy import Policy
from honor.ran import Ran
from honor_sim.freeway import Freeway, FreewayRan
from honor_sim.scenario_file import load_scenario
from honor_training.huc.actor import Ddpg, DdpgSettings, Layout
from honor_training.huc.bound import Clairvoyant
from honor_training.huc.dual import Dual, DualSettings

NAMES = ("dual", "huc-ddpg", "clairvoyant")


def load_freeway(name: str) -> Freeway:
    scenario = load_scenario(name)
    if not isinstance(scenario, Freeway):
        raise InputError(f"--scenario {name}: this needs `kind: freeway`, not {scenario.kind}")
    return scenario


def builder(text: str, model: Path | None) -> Callable[[Ran], Policy]:
    """Refuses now what no road could use."""
    spec, path = parse(text), model_path(text, model)

    def freeway(ran: Ran) -> FreewayRan:
        if not isinstance(ran, FreewayRan):
            raise InputError(f"policy {spec.name} runs on the freeway only: add --scenario freeway")
        return ran

    if path:
        spec.validated(DdpgSettings)
        Layout.of_model(loaded := load_model(path))
        return lambda ran: Ddpg.of_model(freeway(ran), loaded)
    if model is not None:
        raise InputError(f"policy {spec.name} takes no model, and {model} was given")
    if spec.name == "dual":
        settings = spec.validated(DualSettings)
        return lambda ran: Dual(ran, settings)
    spec.validated(PolicySettings)
    return lambda ran: Clairvoyant(freeway(ran))
