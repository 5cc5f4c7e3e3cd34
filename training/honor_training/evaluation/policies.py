"""Every policy that a campaign can run: the xApp's, and those that need the simulator at hand."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from honor import policies
from honor.controller import drive
from honor.errors import InputError
from honor.policies.model_file import SHIPPED, load_model
from honor.policies.spec import parse
from honor.policy import Policy
from honor.ran import Ran
from honor_sim import RunSpec, open_ran
from honor_sim.scenario_file import load_scenario
from honor_training.evaluation.clairvoyant import Clairvoyant, ClairvoyantSettings
from honor_training.huc import policies as huc


def check_policy(text: str, model: Path | None = None) -> None:
    spec = parse(text)
    if spec.name == "clairvoyant" and model is None:
        spec.validated(ClairvoyantSettings)
    elif spec.name in huc.NAMES:
        huc.builder(text, model)
    else:
        policies.check_policy(text, model)


def prepare_policy(text: str, run: RunSpec, model: Path | None = None) -> Callable[[Ran], Policy]:
    """Call this before the run is opened: a policy may preview it, and ns-3 holds one at a time."""
    spec = parse(text)
    if spec.name == "clairvoyant" and (kind := load_scenario(run.scenario).kind) != "freeway":
        if kind != "highway":
            raise InputError(f"policy clairvoyant: on {kind} a seed does not fix the future")
        care = spec.validated(ClairvoyantSettings).care
        with closing(open_ran(run)) as preview:
            future = list(drive(preview, policies.make_policy("honor", preview.road)))
        return lambda ran: Clairvoyant(ran.road, future, load_model(SHIPPED["honor"]), care)
    if spec.name in huc.NAMES:
        return huc.builder(text, model)
    return lambda ran: policies.make_policy(text, ran.road, model)
