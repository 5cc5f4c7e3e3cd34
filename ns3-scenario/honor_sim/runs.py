"""From a RunSpec to a running network. A kind's own module is imported only when it is opened."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from honor.cells import SLOT_S, Road
from honor.errors import InputError
from honor.ran import Ran
from honor_sim.extensions import extension
from honor_sim.freeway import Freeway, prepare_freeway
from honor_sim.macro import Macro
from honor_sim.mobility import Mobility
from honor_sim.notices import warn_of_reach
from honor_sim.recorded import Recorded
from honor_sim.rrc.settings import RrcScenario, a3_settings
from honor_sim.scenario import Highway
from honor_sim.scenario_file import Scenario, load_scenario
from honor_sim.spec import RunSpec

MAX_SEED = 2**31 - 1


def resolved(spec: RunSpec) -> RunSpec:
    """With the files that its scenario names, where it names none itself."""
    return _load(spec)[1]


def road_of(spec: RunSpec) -> Road:
    scenario, spec = _load(spec)
    if isinstance(scenario, Macro):
        from honor_sim.macro.ran import macro_road

        return macro_road(scenario, spec)
    if isinstance(scenario, Recorded):
        from honor_sim.recorded.ran import recorded_road

        return recorded_road(spec)
    return scenario.policy_road()


def recorded_runs(spec: RunSpec) -> int | None:
    """How many UEs `recorded` has to drive: the seeds from 0 name each once. Else `None`."""
    scenario, spec = _load(spec)
    if not isinstance(scenario, Recorded):
        return None
    from honor_sim.recorded.ran import channels_of

    return len(channels_of(spec).drives)


def check(spec: RunSpec) -> None:
    """Raise the `InputError` that `open_ran` would, without starting ns-3."""
    _prepare(spec)


def open_ran(spec: RunSpec) -> Ran:
    """The caller closes it."""
    return _prepare(spec)()


def _load(spec: RunSpec) -> tuple[Scenario, RunSpec]:
    scenario = load_scenario(spec.scenario)
    if spec.channels and not isinstance(scenario, Recorded):
        raise InputError("--channels is for --scenario recorded")
    if spec.mobility and isinstance(scenario, Recorded):
        raise InputError("`recorded` takes no --mobility: its channels hold the drives")
    if spec.sites and not isinstance(scenario, Macro):
        raise InputError("a site list is for --scenario macro")
    if spec.a3 is not None and not spec.ran_steers:
        raise InputError("a setting for the RAN's own A3 needs --ran-steers")
    if not isinstance(scenario, RrcScenario):
        if spec.ran_steers:
            raise InputError(f"`{scenario.kind}` has no A3 of its own; macro and recorded have")
        return scenario, spec
    if spec.a3 is not None:
        a3_settings(spec.a3)
    files = {name: getattr(spec, name) or getattr(scenario, name) for name in scenario.FILES}
    return scenario, replace(spec, **files)


def _prepare(spec: RunSpec) -> Callable[[], Ran]:
    if not 0 <= spec.seed <= MAX_SEED:
        raise InputError(f"--seed must be from 0 to {MAX_SEED}, not {spec.seed}")
    if spec.duration_s is not None and not SLOT_S <= spec.duration_s < math.inf:
        raise InputError(f"--duration must be at least {SLOT_S} s, not {spec.duration_s}")
    scenario, spec = _load(spec)
    if isinstance(scenario, Macro):
        from honor_sim.macro.ran import prepare_macro

        return prepare_macro(scenario, spec)
    if isinstance(scenario, Recorded):
        from honor_sim.recorded.ran import prepare_recorded

        return prepare_recorded(scenario, spec)
    if isinstance(scenario, Freeway):
        return prepare_freeway(scenario, spec)
    mobility = mobility_of(scenario, spec)
    if scenario.kind == "mmwave":
        from honor_sim.mmwave.ran import MmwaveRan, check_mmwave

        check_mmwave(scenario)
        return partial(MmwaveRan, scenario, mobility, spec.seed)
    from honor_sim.highway import HighwayRan

    extension("_highway", "highway")
    return partial(HighwayRan, scenario, mobility, spec.seed)


def mobility_of(scenario: Highway, spec: RunSpec) -> Mobility:
    from honor_sim.fcd import NEAR_M, check_near, user_mobility
    from honor_sim.sumo import generated_mobility

    if spec.mobility is None:
        mobility = generated_mobility(scenario.road, spec.density, spec.sumo_seed).until(
            spec.duration_s
        )
    else:
        mobility = user_mobility(Path(spec.mobility), spec.duration_s)
        check_near(Path(spec.mobility), mobility, scenario.rsu_positions())
    warn_of_reach(mobility, scenario.rsu_positions(), NEAR_M)
    return mobility
